"""The files and command lines that AMFlow, alibrary and FeynHelpers make, and their checks of the answer."""

import re
import shutil

import pytest

from tests.kira_files import masters_in, rules_in, value


def amflow_files(lines, top, legs, rules, preferred):
    """Each line is written out, the kinematics are numbers, and a last leg balances the others."""
    return {
        "config/integralfamilies.yaml": 'integralfamilies:\n  - name: "fam"\n    loop_momenta: [l1, l2]\n'
        f"    top_level_sectors: [{top}]\n    propagators:"
        + "".join(f'\n      - [ "{line}", 0 ]' for line in lines)
        + "\n    cut_propagators: []",
        "config/kinematics.yaml": f"kinematics:\n  incoming_momenta: [{'p, famAuxLeg' * legs}]\n"
        "  outgoing_momenta: []\n"
        f"  momentum_conservation: [{'famAuxLeg, -p' * legs}]\n  kinematic_invariants:\n    - [eta, 2]\n"
        f"  scalarproduct_rules:{rules}",
        "preferred": "".join(f"{integral}\n\n" for integral in preferred),
    }


def amflow_job(top, selection, stages):
    seeds = f"topologies: [fam], sectors: [{top}], r: 4, s: 3"
    return (
        f"jobs:\n - reduce_sectors:\n    reduce:\n     - {{{seeds}}}\n    select_integrals:\n      "
        + selection.format(seeds)
        + f"\n    preferred_masters: preferred\n    integral_ordering: 5\n{stages}"
    )


SUNRISE = ["-1 - eta + l1^2", "-1/3 + l2^2", "(l1 + l2 + p)^2", "(l1 + p)^2", "(l2 + p)^2"]
VACUUM = ["-eta + l1^2", "-1 + l2^2", "(l1 + l2)^2"]


@pytest.mark.parametrize("mode", ["run_triangular: true\n    run_back_substitution: true", "run_firefly: true"])
@pytest.mark.parametrize(
    ("lines", "rules", "preferred", "count"),
    [(SUNRISE, "\n    - [[p,p], 100/7]", ["fam[1, 1, 1, 0, 0]", "fam[1, 2, 1, 0, 0]"], 4), (VACUUM, "", [], 2)],
)
def test_amflow_builds_a_differential_equation(kira, tmp_path, lines, rules, preferred, count, mode):
    command, results = ("-p4", "jobs.yaml", "-sd=1999/500"), tmp_path / "results" / "fam"
    first = amflow_job(7, "select_mandatory_recursively:\n        - {{{}, d: 1}}", "    run_initiate: masters")
    run = kira(tmp_path, *command, files=amflow_files(lines, 7, bool(rules), rules, preferred) | {"jobs.yaml": first})
    masters = masters_in(results / "masters")
    assert (run.status, run.err, len(masters)) == (0, "", count)
    assert {name.replace(" ", "") for name in preferred} <= set(masters)

    dotted = [re.sub(r"\[(\d)", lambda found: f"[{int(found[1]) + 1}", master) for master in masters]
    stages = f"    run_initiate: true\n    {mode}\n - kira2math:\n    target:\n     - [fam, target]"
    second = amflow_job(7, "select_mandatory_list:\n        - [fam, target]", stages)
    for targets in (dotted, []):
        files = {"jobs.yaml": second, "target": "".join(f"{name.replace(',', ', ')}\n\n" for name in targets)}
        assert kira(tmp_path, *command, files=files)[::2] == (0, "")
        assert set(masters_in(results / "masters")) <= set(masters)
        found = rules_in(results / "kira_target.m")
        assert found.keys() == set(targets) - set(masters)
        assert {master for terms in found.values() for master in terms} <= set(masters)
        assert {str(s) for terms in found.values() for c in terms.values() for s in c.free_symbols} <= {"eta"}
        if targets:  # Two tadpoles: d/2 - 1 over the squared mass.
            mass, rest = ("1+eta", ",0,0") if rules else ("eta", "")
            assert found[f"fam[2,1,0{rest}]"] == {f"fam[1,1,0{rest}]": value(f"999/1000/({mass})")}


BASES = {"b00001": ("l1", "l1 - q"), "b00002": ("l1 + q", "l1")}
ALIBRARY = {
    "config/kinematics.yaml": "kinematics:\n incoming_momenta: [q]\n kinematic_invariants:\n"
    "  - [mt2, 2]\n  - [sqrq, 2]\n scalarproduct_rules:\n  - [[q,q], sqrq]\n symbol_to_replace_by_one: mt2\n",
    "config/integralfamilies.yaml": "integralfamilies:\n"
    + "".join(
        f'  - name: "{name}"\n    loop_momenta: [l1]\n    top_level_sectors: [b11]\n    propagators:\n'
        f'      - ["{first}", "mt2"]\n      - ["{second}", {mass}]\n'
        for (name, (first, second)), mass in zip(BASES.items(), ['"mt2"', "0"], strict=True)
    ),
    "b00001.integrals": "b00001[1,1]\nb00001[2,1]\n",
    "b00002.integrals": "b00002[0,1]\nb00002[2,0]\n",
    "preferred-masters": "",
}
LISTS = "".join(f'      - [{name}, "{name}.integrals"]\n' for name in BASES)
SEEDS = "    reduce:\n" + "".join(
    f"     - {{topologies: [{name}], sectors: [b11], r: 3, s: 1, d: 1}}\n" for name in BASES
)
TRUNCATE = "    truncate_sp:\n" + "".join(f"     - {{topologies: [{name}], l: 2}}\n" for name in BASES)
SELECT = (
    f"    select_integrals:\n     select_mandatory_list:\n{LISTS}#     select_mandatory_recursively:\n"
    '    integral_ordering: 8\n    preferred_masters: "preferred-masters"\n'
)
EXPORT = f"    run_firefly: true\n - kira2math:\n    target:\n{LISTS}    reconstruct_mass: false\n"
IDLE = "    run_triangular: false\n    run_back_substitution: false\n"
FLAGS = "--parallel=2", "--bunch_size=8"
TADPOLE = {"b00001[1,0]": value("(d-2)/2")}
TABLES = {
    "b00001": {"b00001[2,1]": {"b00001[1,1]": value("(3-d)/(sqrq-4)"), "b00001[1,0]": value("(d-2)/(2*(sqrq-4))")}},
    "b00002": {"b00002[0,1]": {}, "b00002[2,0]": TADPOLE},
}


def alibrary_tables(folder):
    return {name: rules_in(folder / "results" / name / f"kira_{name}.integrals.m") for name in BASES}


def alibrary_system(folder, *first):
    """A new folder with only what its Makefile carries over, and the start of the job for it."""
    shutil.copytree(folder / "input_kira", folder / "next" / "input_kira")
    files = "".join(f'       - "{name}"\n' for name in [*first, *(f"input_kira/{name}" for name in BASES)])
    return (
        folder / "next",
        f"jobs:\n - reduce_user_defined_system:\n    input_system:\n      files:\n{files}"
        "      config: false\n      otf: true\n",
    )


def test_alibrary_reduces(kira, tmp_path):
    job = f"jobs:\n - reduce_sectors:\n{SEEDS}{TRUNCATE}{SELECT}    run_symmetries: true\n"
    job += f"    run_initiate: true\n{EXPORT}"
    assert kira(tmp_path, "reduce.yaml", *FLAGS, files=ALIBRARY | {"reduce.yaml": job}).status == 0
    assert alibrary_tables(tmp_path) == TABLES
    listed = {master for path in tmp_path.glob("results/b*/masters") for master in masters_in(path)}
    assert listed == {"b00001[1,1]", "b00001[1,0]"}
    assert (tmp_path / "kira.log").exists()


def test_alibrary_prepares_equations_and_finishes_from_them(kira, tmp_path):
    job = f"jobs:\n - reduce_sectors:\n{SEEDS}{TRUNCATE}{SELECT}    run_initiate: input\n{IDLE}    run_firefly: false\n"
    assert kira(tmp_path, "prepare-uds.yaml", *FLAGS, files=ALIBRARY | {"prepare-uds.yaml": job}).status == 0
    folder, job = alibrary_system(tmp_path)
    files = {name: text for name, text in ALIBRARY.items() if "config" not in name}
    job += f"{SELECT}    run_symmetries: false\n    run_initiate: false\n{IDLE}{EXPORT}"
    assert kira(folder, "finish-uds.yaml", *FLAGS, files=files | {"finish-uds.yaml": job}).status == 0
    assert alibrary_tables(folder) == TABLES


def test_alibrary_reduces_tagged_expressions(kira, tmp_path):
    job = f"jobs:\n - reduce_sectors:\n{SEEDS}    generate_input: {{level: 0}}\n    weight_notation: false\n"
    assert kira(tmp_path, "prepare.yaml", *FLAGS, files=ALIBRARY | {"prepare.yaml": job}).status == 0
    assert list(tmp_path.glob("results/*/id2int"))
    folder, job = alibrary_system(tmp_path, "expressions")
    job += '    select_integrals:\n     select_mandatory_list:\n      - ["weights"]\n'
    job += '    preferred_masters: "preferred-masters"\n'
    job += '    run_initiate: true\n    run_firefly: true\n - kira2math:\n    target:\n      - ["weights"]\n'
    expressions = "amplitude[1,0]*(-1)\nb00002[2,0]*(1)\n\namplitude[0,1]*(-1)\nb00002[0,1]*(1)\n"
    files = {"expressions": expressions, "weights": "amplitude[1,0]\namplitude[0,1]\n", "preferred-masters": ""}
    assert kira(folder, "solve.yaml", *FLAGS, files=files | {"solve.yaml": job}).status == 0
    (table,) = folder.glob("results/*/kira_weights.m")
    assert rules_in(table) == {"amplitude[1,0]": TADPOLE, "amplitude[0,1]": {}}


def test_alibrary_asks_for_the_zero_sectors(kira, tmp_path):
    job = f"jobs:\n - reduce_sectors:\n    integral_ordering: 6\n    run_initiate: false\n    run_pyred: false\n{IDLE}"
    assert kira(tmp_path, files=ALIBRARY | {"jobs.yaml": job}).status == 0
    assert [(tmp_path / "sectormappings" / name / "trivialsector").read_text() for name in BASES] == ["0", "0,2"]


def test_feynhelpers_imports_a_table(kira, tmp_path):
    files = {
        "config/integralfamilies.yaml": "integralfamilies:\n  - name: prop1L\n    loop_momenta: [p1]\n"
        '    top_level_sectors: [b11]\n    propagators:\n      - [ "-m1^2 + p1^2", 0]\n      - [ "(p1 + q)^2", 0]\n',
        "config/kinematics.yaml": "kinematics:\n  incoming_momenta: [q]\n  outgoing_momenta: []\n"
        "  momentum_conservation: []\n  kinematic_invariants:\n    - [m1, 1]\n"
        "  scalarproduct_rules:\n    - [ [ q, q],m1^2]\n",
        "KiraLoopIntegrals": "prop1L[1, 1]\nprop1L[1, 0]\nprop1L[0, 2]",
        "job.yaml": "jobs:\n  - reduce_sectors:\n      reduce:\n"
        "        - {topologies: [prop1L], sectors: [b11], r: 2, s: 0 }\n\n      select_integrals:\n"
        '        select_mandatory_list:\n          - "KiraLoopIntegrals"\n      run_initiate: true\n'
        "      run_triangular: true\n      run_back_substitution: true\n      integral_ordering: 2\n"
        '  - kira2math:\n      target:\n       - [prop1L, "KiraLoopIntegrals"]\n\n',
    }
    assert kira(tmp_path, "job.yaml", files=files).status == 0
    assert rules_in(tmp_path / "results" / "prop1L" / "kira_KiraLoopIntegrals.m") == {
        "prop1L[0,2]": {},
        "prop1L[1,1]": {"prop1L[1,0]": value("(d-2)/(2*(d-3)*m1^2)")},
    }
