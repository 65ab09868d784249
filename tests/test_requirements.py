import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


def test_the_tested_versions_are_those_of_the_package_and_its_extras():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [*map(Requirement, sum(project["optional-dependencies"].values(), project["dependencies"]))]
    pinned = [*map(Requirement, (ROOT / "requirements.txt").read_text().split())]
    versions = {pin.name: specifier.version for pin in pinned for specifier in pin.specifier}
    assert versions.keys() == {each.name for each in wanted}
    assert not [each for each in wanted if versions[each.name] not in each.specifier]
