"""The manual's examples are true."""

import doctest
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from sailir_core import api

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)
    return [text for kind, text in found if kind == language]


@pytest.mark.parametrize("session", blocks("command.md", "console"), ids=lambda session: session.split()[2])
def test_a_command_prints_what_is_shown(sailir, session):
    command, _, shown = session.partition("\n")
    assert sailir(*shlex.split(command)[2:]).out == shown


def test_the_sample_files_are_read(sailir):
    bubble, box = api.parse_family(*blocks("formats.md", "yaml")), api.load_family(api.examples()["box"])
    amplitude, preferred = blocks("formats.md", "")
    assert len(api.parse_targets(amplitude, box)[0].terms) == 3
    assert list(map(str, api.parse_preferred(preferred, box))) == ["box[1,0,2,0]", "BASISLC[1]", "top"]
    (sample,) = blocks("formats.md", "json")
    found = sailir("reduce", "bubble", "bubble[2,0]", "--format", "json").json
    assert (found.keys(), found["reductions"]) == (json.loads(sample).keys(), json.loads(sample)["reductions"])
    assert len(api.load_result(sample, bubble).reductions) == 1


@pytest.fixture
def tutorial(tmp_path, monkeypatch):
    """Works in a folder with the tutorial's files, each of which opens with its name as a comment."""
    monkeypatch.chdir(tmp_path)
    for text in (text for language in ("yaml", "text", "form") for text in blocks("tutorial.md", language)):
        path = Path(text.split()[1])
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def test_the_tutorial(sailir, tutorial):
    for step in "".join(blocks("tutorial.md", "console")).split("$ ")[1:]:
        command, _, shown = step.partition("\n")
        program, *arguments = shlex.split(command)
        if program == "sailir":
            run = sailir(*arguments)
            assert run.status == 0
            assert doctest.OutputChecker().check_output(shown, run.out, doctest.ELLIPSIS), run.out
        elif shutil.which(program) or "CI" in os.environ:
            assert subprocess.check_output([program, *arguments], text=True).strip() == shown.strip()


def test_the_python_examples(tutorial):
    examples = doctest.DocTestParser().get_doctest("".join(blocks("python.md", "pycon")), {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted
    assert not failed


def test_the_certificates_commands(sailir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reduce, verify = (shlex.split(line)[1:] for line in blocks("certificates.md", "")[0].splitlines())
    assert sailir(*reduce).status == 0
    assert sailir(*verify).out.startswith("valid: ")
    (tmp_path / "result.json").write_text((tmp_path / "result.json").read_text().replace("(d-3)", "(d-2)", 1))
    assert sailir(*verify)[:2] == (1, "NOT valid: it is about another result\n")
