"""`sailir-kira`: its flags, and the keys that ask for more than rules."""

import json
import re
from fractions import Fraction

import pytest

from sailir_core import api
from tests.kira_files import MATH, jobs, masters_in, reducing, rules_in, value

RULE = {"bubble[1,1]": value("-(d-3)/(s-4*m2)"), "bubble[1,0]": value("(d-2)/(2*m2*(s-4*m2))")}
PLAIN = {"jobs.yaml": jobs(reducing(), MATH), "list": "bubble[2,1]"}
RELATION = "bubble[1,1]*(1)\nbubble[1,0] -1/m2\n"


@pytest.fixture
def bubble(copied):
    return copied(api.examples()["bubble"])


def exported(folder, family="bubble"):
    return rules_in(folder / "results" / family / "kira_list.m")


def job_with(more, **files):
    return PLAIN | {"jobs.yaml": jobs(reducing(more), MATH)} | files


@pytest.mark.parametrize(
    "line",
    [
        "-p4 jobs.yaml -ss=5 -sd=7/2",
        "--parallel jobs.yaml --set_value=s=5 --set_value d=7/2 --bunch_size=8 --integral_ordering=1",
        "-p -s s=5 -set_value=d=3.5 -b8 -i1 -P2147483647 -dfermat -l -sunknown=1 jobs.yaml",
        "jobs.yaml --parallel=logical --set_v=s=5 -sd=4-2/4 -silent",
    ],
)
def test_kiras_flags_are_taken(kira, bubble, line):
    run = kira(bubble, *line.split(), files=PLAIN)
    assert (run.status, run.err) == (0, "")
    assert exported(bubble) == {
        "bubble[2,1]": {m: value(str(c.subs({"s": 5, "d": value("7/2")}))) for m, c in RULE.items()}
    }
    assert len(run.out.splitlines()) <= (0 if "silent" in line else 6)
    assert "wrote results/bubble/kira_list.m" in next(bubble.glob("kira*.log")).read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--set_sector=3 jobs.yaml", "--set_sector is not supported"),
        ("-ss=2*m2 jobs.yaml", "--set_value: the value of s must be a number"),
        ("-ss=1 -ss=2 jobs.yaml", "s is 1 already"),
        ("-i2 jobs.yaml", "the job has integral_ordering: 1"),
        ("--trim=box:3 jobs.yaml", "unknown family 'box'"),
        ("-p2", "name a job file"),
        ("nowhere.yaml", "nowhere.yaml: cannot be read"),
    ],
)
def test_a_bad_command_line_is_refused_before_any_work(kira, bubble, line, message):
    run = kira(bubble, *line.split(), files=job_with("integral_ordering: 1"))
    assert run.status == 2
    assert message in run.err
    assert not (bubble / "results").exists()


@pytest.mark.parametrize(("flag", "advice"), [("--set_value=s=1", "--at"), ("-sd=3", "--at"), ("-p4", "--threads")])
def test_sailir_points_from_kiras_flags_to_its_own(sailir, flag, advice):
    run = sailir("reduce", "bubble", flag)
    assert run.status == 2
    assert f"{flag} is a flag of Kira: use {advice}" in run.err


@pytest.mark.parametrize("unit", [False, True])
def test_values_go_in_before_the_masters_are_chosen(kira, bubble, unit):
    """At its threshold the bubble is a tadpole, even if no target has a pole there."""
    with (bubble / "config" / "kinematics.yaml").open("a") as kinematics:
        kinematics.write("  symbol_to_replace_by_one: m2\n" * unit)
    kira(bubble, "jobs.yaml", "-ss=4", *["-sm2=1"] * (not unit), files=PLAIN | {"list": "bubble[1,1]"})
    assert exported(bubble) == {"bubble[1,1]": {"bubble[1,0]": value("(d-2)/(2*(d-3))")}}


def test_values_that_only_choose_equations_stay_out_of_the_rules(kira, bubble):
    kira(bubble, "jobs.yaml", "-ss=5", files=job_with("symbols_2_nums: false"))
    assert exported(bubble) == {"bubble[2,1]": RULE}


@pytest.mark.parametrize(("initiate", "files"), [("masters", ["masters"]), ("true", ["masters", "masters.final"])])
def test_a_job_that_exports_nothing_finds_no_coefficient(sailir, bubble, monkeypatch, initiate, files):
    monkeypatch.delattr("sailir_core.api.job_masters.reduce")
    (bubble / "jobs.yaml").write_text(jobs(reducing(f"run_initiate: {initiate}")))
    (bubble / "list").write_text("bubble[3,0]")
    run = sailir("reduce", bubble / "jobs.yaml")
    assert (run.status, run.out) == (0, "bubble[1,0] # 1\n")
    assert sorted(path.name for path in (bubble / "results" / "bubble").iterdir()) == files


def test_a_range_lists_only_the_masters_that_it_reaches(kira, copied):
    folder = copied(api.examples()["doublebox"])
    for rank, count in [(0, 7), (1, 8)]:
        kira(
            folder,
            files={
                "jobs.yaml": jobs(f"reduce_sectors: {{reduce: [{{r: 7, s: {rank}, d: 0}}], run_initiate: masters}}")
            },
        )
        assert len(masters_in(folder / "results" / "doublebox" / "masters")) == count


def test_empty_exports_and_lists_are_no_error(kira, bubble):
    run = kira(bubble, files={"jobs.yaml": jobs(reducing(), "kira2form: {target: }", MATH), "list": "# nothing\n"})
    assert (run.status, exported(bubble)) == (0, {})


@pytest.mark.parametrize(("permutation", "tadpole"), [("[2, 1]", "bubble[0,1]"), ("[0, 1]", "bubble[1,0]")])
def test_a_permutation_chooses_among_equal_masters(kira, bubble, permutation, tadpole):
    with (bubble / "config" / "integralfamilies.yaml").open("a") as families:
        families.write(f"    permutation: {permutation}\n")
    kira(bubble, files=PLAIN)
    assert exported(bubble) == {"bubble[2,1]": {"bubble[1,1]": RULE["bubble[1,1]"], tadpole: RULE["bubble[1,0]"]}}


@pytest.mark.parametrize(
    ("more", "flags", "files", "rule"),
    [
        ("preferred_masters: basis", [], {"basis": "bubble[2,1]*s-4*m2"}, {"BASISLC[1]": value("1/(s-4*m2)")}),
        ("extra_relations: relation", [], {"relation": RELATION}, {"bubble[1,0]": value("(4-d)/(2*m2*(s-4*m2))")}),
        ("", ["-ss=4", "-sm2=1"], {}, {"bubble[1,0]": value("(d-2)*(d-4)/(8*(d-5))")}),
        ("select_masters_reduction: [[bubble, [2]]]", [], {}, {"bubble[1,1]": RULE["bubble[1,1]"]}),
        ("select_masters_reduction: [kept]", [], {"kept": "bubble[3,1]"}, {"bubble[1,1]": RULE["bubble[1,1]"]}),
        ("set_zero_sectors: {files: [kept]}", [], {"kept": "bubble[0,1]"}, {"bubble[1,0]": RULE["bubble[1,0]"]}),
        ("", ["--trim=bubble:b11"], {}, {"bubble[1,1]": RULE["bubble[1,1]"]}),
        ("insert_prefactors: [known]", [], {"known": "bubble[2,1]*1\nbubble[1,1]*1/(s-4*m2)"}, RULE),
    ],
)
def test_a_key_holds_in_its_own_export_and_in_a_later_one(kira, bubble, more, flags, files, rule):
    assert kira(bubble, "jobs.yaml", *flags, files=job_with(more, **files)).status == 0
    assert exported(bubble) == {"bubble[2,1]": rule}
    (bubble / "results" / "bubble" / "kira_list.m").unlink()
    assert kira(bubble, "export.yaml", files={"export.yaml": jobs(MATH)}).status == 0
    assert exported(bubble) == {"bubble[2,1]": rule}
    # The next reduction starts anew.
    kira(bubble, files=PLAIN)
    kira(bubble, "export.yaml")
    assert exported(bubble) == {"bubble[2,1]": RULE}


def test_the_places_of_masters_are_those_in_the_whole_list(kira, bubble):
    kira(bubble, files=job_with("select_masters_reduction: [[bubble, [2]]]"))
    lists = [masters_in(bubble / "results" / "bubble" / name) for name in ("masters", "masters.final")]
    assert lists == [["bubble[1,0]", "bubble[1,1]"], ["bubble[1,1]"]]
    assert (
        "bubble has 2 masters, and not 3"
        in kira(bubble, files=job_with("select_masters_reduction: [[bubble, [3]]]")).err
    )


def test_places_count_in_the_list_that_the_user_saw(kira, bubble):
    listing = reducing("run_initiate: masters")
    kira(bubble, "jobs.yaml", "-sm2=0", files=PLAIN | {"jobs.yaml": jobs(listing)})
    for place, master in enumerate(["bubble[1,1]", "bubble[1,0]"], 1):
        kira(bubble, files=job_with(keeping := f"select_masters_reduction: [[bubble, [{place}]]]"))
        assert exported(bubble) == {"bubble[2,1]": {master: RULE[master]}}
    run = kira(bubble, "jobs.yaml", "-sm2=0")
    assert run.status == 2
    assert "bubble[1,0] is no master of this job" in run.err
    kira(bubble, files={"jobs.yaml": jobs(listing, reducing(keeping), MATH)})
    assert exported(bubble) == {"bubble[2,1]": {"bubble[1,1]": RULE["bubble[1,1]"]}}


@pytest.mark.parametrize(
    ("relation", "flags"),
    [
        ("bubble[2,0]*(2*m2)\nbubble[1,0]*(2-d)", ["-sm2=3", "-sd=7"]),
        ("bubble[2,0]*(6)\nbubble[1,0]*(-5)", ["-sm2=3", "-sd=7"]),
        ("bubble[2,0]*(6)\nbubble[1,0]*(2-d)", ["-sm2=3"]),
    ],
)
def test_a_relation_that_the_identities_imply_at_the_point_changes_nothing(kira, bubble, relation, flags):
    kira(bubble, "jobs.yaml", *flags, files=PLAIN)
    expected = exported(bubble)
    assert kira(bubble, "jobs.yaml", *flags, files=job_with("extra_relations: relation", relation=relation)).status == 0
    assert exported(bubble) == expected


def test_relations_that_become_dependent_at_a_point_give_no_limit(kira, bubble):
    """Together they would set both masters to zero."""
    files = {"relation": "bubble[1,1]*(1)\nbubble[1,0]*(d)\n\nbubble[1,1]*(1)\nbubble[1,0]*(7)"}
    kira(bubble, "jobs.yaml", "-sd=7", files=job_with("extra_relations: relation", **files))
    assert exported(bubble) == {"bubble[2,1]": {"bubble[1,0]": value("(28+5/(2*m2))/(s-4*m2)")}}
    files |= {"jobs.yaml": jobs(reducing("extra_relations: relation, numerical_points: points"))}
    run = kira(bubble, files=files | {"points": "prime 1009\nd s m2\n7 1 1"})
    assert run.status == 1
    assert points_in(bubble / "results" / "bubble" / "points_1009_0.m") == [1009, [[7, 1, 1], ["bubble[2,1] $Failed"]]]


def test_the_masters_that_successive_jobs_keep_add_up_in_a_later_export(kira, bubble):
    for place in (1, 2):
        kira(bubble, files=job_with(f"select_masters_reduction: [[bubble, [{place}]]]"))
        assert len(exported(bubble)["bubble[2,1]"]) == 1
    assert "note" not in kira(bubble, "export.yaml", files={"export.yaml": jobs(MATH)}).out
    assert exported(bubble) == {"bubble[2,1]": RULE}


def test_a_value_that_relations_put_into_the_family_cannot_be_derived_by(sailir, kira, bubble):
    kira(bubble, "--help", files=job_with("extra_relations: relation", relation=RELATION))
    assert "cannot derive by m2" in sailir("derive", "jobs.yaml", "--by", "m2", "--at", "m2=1").err
    assert "bubble[1,0] * ((d-2)/(2*m2))" in sailir("derive", "jobs.yaml", "--by", "m2", "--at", "s=1").out


def test_no_certificate_is_begun_for_a_job_with_relations(sailir, kira, bubble):
    kira(bubble, "--help", files=job_with("extra_relations: relation", relation=RELATION))
    assert "no certificate can prove" in sailir("reduce", "jobs.yaml", "--certificate", "proof").err
    assert not (bubble / "results").exists()


def points_in(path):
    text = re.sub(r"(\w+\[[-\d,]+\]) ->\n(.*?)(?=,\n\w|}})", r"<\1|\2>", path.read_text(), flags=re.DOTALL)
    text = re.sub(r"<(.*?)\|(.*?)>", lambda m: json.dumps(f"{m[1]} {' '.join(m[2].split())}"), text, flags=re.DOTALL)
    return json.loads(text.replace("{", "[").replace("}", "]"))


@pytest.mark.parametrize("own_system", [False, True])
def test_numerical_points(kira, bubble, own_system):
    """Enough points for a tape at the smaller prime; the last is in a file of its own."""
    primes, points = [2**31 - 1, 2**63 - 25], [(Fraction(-n, 7), n + 5, 1) for n in range(1, 34)]
    block = "".join(f"{d} {s} {m2}\n" for d, s, m2 in points)
    files = {"list": "bubble[2,1]\nbubble[1,1]", "in/points": "".join(f"prime {p}\nd s m2\n{block}" for p in primes)}
    job = reducing(more := "numerical_points: {file: in/points, points_per_output_file: 32}")
    if own_system:
        kira(bubble, files=files | {"jobs.yaml": jobs(reducing("run_initiate: input"))})
        job = reducing(f"input_system: input_kira/bubble, {more}", "reduce_user_defined_system")
    run = kira(bubble, "jobs.yaml", "-ss=6", "-sm2=1", files=files | {"jobs.yaml": jobs(job)})
    assert run.status == 0
    assert "The points have their own values, so s=6 is not used for them." in run.out
    for prime in primes:

        def residue(number, prime=prime):
            return int(number.numerator) * pow(int(number.denominator), -1, prime) % prime

        expected = []
        for point in points:
            at = dict(zip(("d", "s", "m2"), point, strict=True))
            terms = " ".join(f"+ {master}*{residue(c.subs(at))}" for master, c in RULE.items())
            expected.append([[*map(residue, point)], [f"bubble[2,1] {terms}"]])
        found = [points_in(bubble / "results" / "bubble" / f"inpoints_{prime}_{k}.m") for k in range(2)]
        assert found == [[prime, *expected[:32]], [prime, expected[32]]]
    assert not (bubble / "results" / "bubble" / "masters.final").exists()


@pytest.mark.parametrize(("own_system", "count"), [(False, 3), (False, 40), (True, 3)])
def test_a_special_point_spoils_no_other(kira, bubble, own_system, count):
    """The second point is the threshold, and the third is that only modulo the prime."""
    values = [5, 4, 1013, *range(6, count + 3)]
    files = {"list": "bubble[2,1]\nbubble[1,1]", "points": "prime 1009\nd s\n" + "".join(f"7 {s}\n" for s in values)}
    job = reducing(more := "numerical_points: points")
    if own_system:
        kira(bubble, files=files | {"jobs.yaml": jobs(reducing("run_initiate: input"))})
        job = reducing(f"input_system: input_kira/bubble, {more}", "reduce_user_defined_system")
    run = kira(bubble, "jobs.yaml", "-sm2=1", files=files | {"jobs.yaml": jobs(job)})
    assert run.status == 1
    assert re.search(r"\$Failed: \S*s=4\S* modulo 1009; \S*s=1013\S* modulo 1009\. ", run.out)
    _, *found = points_in(bubble / "results" / "bubble" / "points_1009_0.m")
    for s, (_, rules) in zip(values, found, strict=True):
        if (s - 4) % 1009:
            top, low = (-4 * pow(s - 4, -1, 1009) % 1009, 5 * pow(2 * (s - 4), -1, 1009) % 1009)
            assert rules == [f"bubble[2,1] + bubble[1,1]*{top} + bubble[1,0]*{low}"]
        else:
            assert rules == ["bubble[2,1] $Failed"]


def test_a_value_that_all_points_share_goes_into_the_family(kira, bubble):
    files = job_with("numerical_points: points", points="prime 1009\nd s m2\n3 1 0\n4 1 0")
    assert kira(bubble, "jobs.yaml", "-sm2=0", files=files).status == 0
    assert points_in(bubble / "results" / "bubble" / "points_1009_0.m")[2][1] == ["bubble[2,1] + bubble[1,1]*1008"]


def test_a_value_that_contradicts_the_first_point_is_refused(kira, bubble):
    run = kira(
        bubble, "jobs.yaml", "-ss=3", files=job_with("numerical_points: points", points="prime 1009\nd s m2\n1 2 3")
    )
    assert run.status == 2
    assert "--set_value gives s=3, but the first point has s=2" in run.err


def test_an_export_goes_to_the_alt_dir_of_its_reduction(kira, bubble):
    kira(bubble, files=PLAIN | {"jobs.yaml": jobs(MATH, reducing("alt_dir: out"))})
    assert exported(bubble / "out") == {"bubble[2,1]": RULE}
    assert not (bubble / "results").exists()


def test_a_pole_at_values_that_are_in_the_family_is_one_error(kira, bubble):
    run = kira(bubble, "jobs.yaml", "-ss=4", "-sm2=1", "-sd=5", files=PLAIN)
    assert (run.status, run.out) == (2, "")
    assert "has a pole at d=5,s=4,m2=1" in run.err


def test_points_that_lack_a_symbol_are_refused(kira, bubble):
    run = kira(bubble, files=job_with("numerical_points: points", points="prime 1009\nd s\n1 2"))
    assert "points: the points give no value for m2" in run.err
    assert not (bubble / "results").exists()
