"""Known answers from other reducers, on their users' own files."""

import json
import re

import pytest

from sailir_core import api
from sailir_core.family.sectors import sectors
from tests.kira_files import MATH, jobs, reducing
from tests.plain import parse_rational


def kira_rules(text, field):
    rules = {}
    for rule in re.sub(r"\(\*.*", "", text).strip("{}\n").split("\n,\n"):
        terms = re.findall(r" \+ (\S+?\])\*(.*)", rule)
        rules[rule.split()[0]] = {master: parse_rational(value, field) for master, value in terms}
    return rules


def listed(path):
    return set(re.findall(r"\S+\]", path.read_text()))


def test_a_job_file_gives_the_rules_that_kira_wrote(sailir, copied, shared):
    folder = copied(shared / "public" / "feynhelpers_asyR1")
    assert sailir("reduce", folder / "job.yaml").status == 0
    topology = api.load_family(folder)
    (name,), field = topology.families, topology.kinematics.field
    ours, theirs = folder / "results" / name, folder / "expected"
    found, expected = (kira_rules((place / f"kira_{name}.m").read_text(), field) for place in (ours, theirs))
    assert len(found) == 10_727
    assert found == expected
    assert (ours / "masters").read_text() == (theirs / "masters").read_text()


def test_a_job_with_its_scale_set_to_one(sailir, copied, shared):
    folder = copied(shared / "public" / "feynfacet_sunset")
    assert sailir("reduce", folder / "jobs.yaml").status == 0
    field = api.load_family(folder).kinematics.field
    found, expected = ((folder / name).read_text() for name in ("results/sunset/kira_targets.m", "expected/rules.m"))
    assert kira_rules(found, field) == kira_rules(expected, field)


def fire_rules(text, field):
    rules, names = json.loads(text.partition("(*")[0].replace("{", "[").replace("}", "]"))
    indices = {number: tuple(integral) for number, (_, integral) in names}
    return {indices[number]: {indices[m]: parse_rational(x, field) for m, x in terms} for number, terms in rules}


@pytest.mark.parametrize(("name", "count"), [("feynhelpers_asyR2_fire", 497), ("feynhelpers_prop3L_fire", 115)])
def test_fire_tables_agree_in_fires_basis(sailir, shared, tmp_path, name, count):
    folder = shared / "public" / name
    field = api.load_family(folder).kinematics.field
    expected = fire_rules(next(folder.glob("expected/*.tables")).read_text(), field)
    (tmp_path / "targets").write_text(str(list(expected)))
    (tmp_path / "basis").write_text(str([integral for integral, terms in expected.items() if integral in terms]))
    run = sailir("reduce", folder, tmp_path / "targets", "--masters", tmp_path / "basis", "--format", "fire")
    assert len(expected) == count
    assert fire_rules(run.out, field) == expected


@pytest.mark.parametrize(
    ("name", "job", "counts"),
    [
        ("kira_prop2L", "jobs.yaml", {"b1": 2, "b2": 5}),
        ("feynfacet_cut_real", "jobs.yaml", {"real_a_tau": 2, "real_b_tau": 2}),
        ("kira_general_propagators", "jobs.yaml", {"box": 5}),
    ],
)
def test_a_job_lists_as_many_masters_as_kira(sailir, copied, shared, name, job, counts):
    folder = copied(shared / "public" / name)
    assert sailir("reduce", folder / job).status == 0
    assert {family: len(listed(folder / "results" / family / "masters")) for family in counts} == counts


@pytest.mark.parametrize(
    ("name", "family", "listed", "option"),
    [("kira_prop2L", "b2", "b2.masters", ""), ("pentagonbox", "TA", "masters", "    permutation_option: 1\n")],
)
def test_the_masters_and_their_order_are_kiras(kira, copied, shared, name, family, listed, option):
    folder = copied(shared / "public" / name)
    config = folder / "config" / api.FAMILIES
    config.write_text(config.read_text().replace("    loop_momenta", f"{option}    loop_momenta"))
    assert kira(folder, files={"jobs.yaml": "jobs: [reduce_sectors: ]"} if option else {}).status == 0
    assert (folder / "results" / family / "masters").read_text() == (folder / "expected" / listed).read_text()


def test_three_loop_rules_with_five_cut_lines_are_kiras(kira, copied, shared):
    folder = copied(shared / "public" / "dy_rrr_3loop_cut")
    job = jobs(reducing("preferred_masters: expected/masters"), MATH).replace("[list]", "[targets_expected]")
    assert kira(folder, files={"jobs.yaml": job}).status == 0
    files = "results/topo1/kira_targets_expected.m", "expected/kira_toreducetoreduce.txt.m"
    found, expected = (
        kira_rules((folder / name).read_text(), api.load_family(folder).kinematics.field) for name in files
    )
    assert len(expected) == 164  # Its 191 rules repeat some.
    assert found == expected


def test_linear_combinations_are_masters(sailir, copied, shared):
    folder = copied(shared / "public" / "kira_master_equations")
    run = sailir("reduce", folder / "jobs.yaml", "--format", "json", "--certificate", folder / "proof")
    assert {"BASISLC[1]", "BASISLC[2]", "BASISLC[3]", "box[1,0,0,2]"} <= set(run.json["masters"])
    assert run.rules["box[0,1,0,1]"] == {"BASISLC[3]": "1/s"}
    assert sailir("verify", folder / "proof", "--family", folder).status == 0


def test_dotted_masters_of_two_families_are_kiras_own(sailir, copied, shared):
    folder = copied(shared / "public" / "kira_hqet2L")
    assert sailir("reduce", folder / "jobs.yaml").status == 0
    assert listed(folder / "results" / "III" / "masters") == listed(folder / "expected" / "III.masters")
    assert listed(folder / "results" / "IX" / "masters.final") == listed(folder / "expected" / "IX.masters.final")
    # Four lines are linear and five quadratic: the scale comes back by each line's own dimension.
    field = api.load_family(folder).kinematics.field
    scale = field.symbol("mq2")
    for target, terms in kira_rules((folder / "results" / "IX" / "kira_select_IX.dat.m").read_text(), field).items():
        for master, value in terms.items():
            before, after = (json.loads(name[name.index("[") :]) for name in (target, master))
            dimension = sum(
                (b - a) * (1 if line < 4 else 2) for line, (a, b) in enumerate(zip(before, after, strict=True))
            )
            assert 2 * scale * value.derivative("mq2") == dimension * value


@pytest.mark.parametrize(("name", "count"), [("doublebox", 8), ("npdoublebox", 12), ("sunrise", 3)])
def test_symmetries_leave_the_known_number_of_masters(sailir, shared, name, count):
    assert len(sailir("masters", shared / "reference" / name, "--format", "json").json["masters"]) == count


def test_a_permuted_family_adds_no_master(sailir, shared):
    masters = sailir("masters", shared / "public" / "kira_topo7", "--format", "json").json["masters"]
    assert [master.partition("[")[0] for master in masters] == ["topo7"] * 31


@pytest.mark.parametrize(
    ("basis", "options", "count"), [("masters", [], 61), ("masters_nosym", ["--no-symmetries"], 62)]
)
def test_kiras_masters_are_a_basis_of_the_pentagonbox(sailir, shared, basis, options, count):
    folder = shared / "public" / "pentagonbox"
    run = sailir("masters", folder, "--masters", folder / "expected" / basis, "--format", "json", *options)
    assert len(run.json["masters"]) == count
    assert set(run.json["masters"]) == listed(folder / "expected" / basis)


def test_the_triangleboxs_sixteen_masters_hold_one_sunrise_twice(sailir, shared):
    folder = shared / "public" / "trianglebox"
    run = sailir("masters", folder, "--masters", folder / "expected" / "masters", "--format", "json")
    assert listed(folder / "expected" / "masters") ^ set(run.json["masters"]) == {"trianglebox[1,0,1,0,0,1,0]"}
    assert sailir("reduce", folder, "[1,0,1,0,0,1,0]", "--format", "json").rules == {
        "trianglebox[1,0,1,0,0,1,0]": {"trianglebox[0,1,1,1,0,0,0]": "1"}
    }


def test_the_double_pentagon_at_rank_three(sailir, shared):
    folder = shared / "public" / "double_pentagon"
    expected = dict(re.findall(r"^(\S+\])\*\((\d+)\)", (folder / "expected" / "rank3_mod_p.txt").read_text(), re.M))
    point = "--at", "d=73,s12=1,s23=17,s34=31,s45=53,s51=97", "--prime", 2**31 - 1
    basis = "--masters", folder / "expected" / "masters_nosym", "--no-symmetries"
    (terms,) = sailir("reduce", folder, folder / "targets", *point, *basis, "--format", "json").rules.values()
    assert terms == {master: value for master, value in expected.items() if value != "0"}


@pytest.mark.parametrize(
    ("name", "file", "count"),
    [
        ("double_pentagon", "trivialsector", 466),
        ("kira_prop2L", "b1.trivialsector", 24),
        ("kira_prop2L", "b2.trivialsector", 14),
        ("kira_hqet2L", "III.trivialsector", 360),
    ],
)
def test_the_zero_sectors_are_kiras(shared, name, file, count):
    families = api.load_family(shared / "public" / name).families
    family = families.get(file.partition(".")[0]) or families["doublePentagon"]
    expected = {int(number) for number in (shared / "public" / name / "expected" / file).read_text().split(",")}
    assert {sector for sector in range(2**family.size) if sectors(family).is_zero(sector)} == expected
    assert len(expected) == count


def test_neatibps_relations_are_sums_that_reduce_to_zero(sailir, shared, tmp_path):
    folder = shared / "public" / "neatibp_dbox"
    relations = re.split(r",\s*(?![^\[]*\])", (folder / "expected" / "IBP_all.txt").read_text().strip("{}\n"))
    (tmp_path / "sums").write_text("".join(f"r{number} = {text};\n" for number, text in enumerate(relations)))
    run = sailir(
        "reduce", folder, tmp_path / "sums", "--at", "d=41/7,s=2,t=5", "--prime", 2**61 - 1, "--format", "json"
    )
    assert [entry["status"] for entry in run.json["reductions"]] == ["zero"] * 676
