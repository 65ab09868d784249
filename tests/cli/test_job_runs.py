import pytest

from sailir_core import api


@pytest.fixture
def job(copied):
    """Writes a job file, and the files that it names, beside a copy of an example."""

    def write(example, *entries, **files):
        folder = folders[example] = folders.get(example) or copied(api.examples()[example])
        for name, text in (files | {"jobs.yaml": "jobs:\n" + "".join(f"  - {entry}\n" for entry in entries)}).items():
            (folder / name).write_text(text)
        return folder / "jobs.yaml"

    folders = {}
    return write


def selecting(more=""):
    return f"reduce_sectors: {{select_integrals: {{select_mandatory_list: [[list]]}}, {more}}}"


MATH = "kira2math: {target: [[list]]}"


def test_an_earlier_result_is_kept(sailir, job):
    for target in ("bubble[2,0]", "bubble[3,0]", "bubble[3,0]", "bubble[4,0]"):
        run = sailir("reduce", path := job("bubble", selecting(), MATH, list=target))
    kept = {file.name: file.read_text().split()[1] for file in (path.parent / "results" / "bubble").glob("kira*")}
    assert kept == {"kira_list.m": "bubble[4,0]", "kira_list.m.1": "bubble[2,0]", "kira_list.m.2": "bubble[3,0]"}
    assert "the earlier file is now kira_list.m.2" in run.err
    assert "#   bubble[1,0]" in run.out


def test_each_export_sets_the_scale_to_one_or_restores_it(sailir, job):
    path = job("bubble", selecting(), MATH, "kira2form: {target: [[list]], reconstruct_mass: true}", list="bubble[3,0]")
    with (path.parent / "config" / "kinematics.yaml").open("a") as kinematics:
        kinematics.write("  symbol_to_replace_by_one: m2\n")
    assert sailir("reduce", path).status == 0
    results = path.parent / "results" / "bubble"
    assert "bubble[1,0]*((d-2)*(d-4)/8)" in (results / "kira_list.m").read_text()
    assert "(* at m2=1 *)" in (results / "kira_list.m").read_text()
    assert "m2=1" not in (results / "kira_list.inc").read_text()
    assert "bubble(1,0)*(num((d-2)*(d-4))*den(8*m2^2))" in (results / "kira_list.inc").read_text()
    assert "((d-2)/2)" in sailir("reduce", path.parent, "bubble[2,0]").out
    assert "((d-2)/(2*m2))" in sailir("reduce", path.parent, "bubble[2,0]", "--keep-scale").out


def test_check_masters_stops_the_job_if_another_is_needed(sailir, job):
    path = job("bubble", selecting("preferred_masters: basis, check_masters: true"), list="[2,1]", basis="[1,1]")
    run = sailir("reduce", path)
    assert run.status == 2
    assert "needed but not preferred: bubble[1,0]" in run.err
    assert not (path.parent / "results").exists()


def test_a_file_that_only_exports_keeps_the_basis_of_the_reduction_before_it(sailir, job):
    sailir("reduce", job("bubble", selecting("preferred_masters: basis"), list="[3,0]", basis="[2,0]"))
    assert sailir("reduce", job("bubble", MATH), "--format", "json").json["masters"] == ["bubble[2,0]"]


@pytest.mark.parametrize(("ordering", "dots", "rank"), [(2, 1, 0), (3, 0, 1), (8, 1, 0)])
def test_integral_ordering_chooses_between_dots_and_numerators(sailir, job, ordering, dots, rank):
    path = job("doublebox", selecting(f"integral_ordering: {ordering}"), list="[1,1,1,1,1,1,1,-2,0]")
    reduced = sailir("reduce", path, "--at", "d=41/7,s=2,t=5", "--prime", 2**31 - 1, "--format", "json")
    listed = sailir("masters", path, "--format", "json")
    masters = api.parse_targets(" ".join(reduced.json["masters"]), api.load_family(path))
    assert sorted((master.dots, master.rank) for master in masters) == [(0, 0)] * 7 + [(dots, rank)]
    assert listed.json["masters"] == reduced.json["masters"]
    assert "dropped" not in reduced.err + listed.err


def test_named_targets_take_the_jobs_basis_and_write_no_files(sailir, job):
    path = job("bubble", selecting("preferred_masters: basis"), MATH, list="[3,0]", basis="[2,0]")
    assert sailir("reduce", path, "bubble[1,0]", "--format", "json").rules == {
        "bubble[1,0]": {"bubble[2,0]": "2*m2/(d-2)"}
    }
    assert not (path.parent / "results").exists()


def test_a_results_folder_that_cannot_be_made_stops_the_job_before_the_work(sailir, job, monkeypatch):
    monkeypatch.setattr(api, "reduce", None)
    run = sailir("reduce", job("bubble", selecting(), MATH, list="[3,0]", results="a file"))
    assert run.status == 2
    assert "kira_list.m: cannot be written" in run.err
