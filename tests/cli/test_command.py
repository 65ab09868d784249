import errno
import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from numba import njit

from sailir_core import api
from sailir_core.cli import arguments, interrupts, terminal
from sailir_core.reconstruct import sampling

POINT = ("--at", "d=41,s=2,t=5", "--prime", "1009")
COMMAND = [sys.executable, "-m", "sailir_core.cli"]
ROOT = Path(__file__).parents[2]


def test_coefficients_are_functions_rationals_or_residues(sailir):
    def coefficient(*options):
        return sailir("reduce", "box", *options, "box[2,1,1,1]", "--format", "json").rules["box[2,1,1,1]"][
            "box[1,1,1,1]"
        ]

    assert coefficient() == "-(d-5)/s"
    assert coefficient("--at", "d=41/7") == "-6/(7*s)"
    assert coefficient("--at", "d=41/7", "--at", "s=2,t=5") == "-3/7"
    assert coefficient(*POINT) == str(-18 % 1009)


def test_targets_come_from_arguments_and_files_alike(sailir, tmp_path):
    (listed := tmp_path / "my list [1].m").write_text("{G[1,1,1,1], G[1,0,0,0], G[2,1,1,1]}")
    run = sailir(
        "reduce", "box", "2,1,1,1", listed, "amp = box[2,1,1,1] + (d-5)/s*box[1,1,1,1]", *POINT, "--format=json"
    )
    assert [(entry["target"], entry["status"]) for entry in run.json["reductions"]] == [
        ("box[2,1,1,1]", "reduced"),
        ("box[1,1,1,1]", "master"),
        ("box[1,0,0,0]", "zero"),
        ("amp", "reduced"),
    ]
    assert run.rules["amp"] == {"box[0,1,0,1]": run.rules["box[2,1,1,1]"]["box[0,1,0,1]"]}


def test_a_fire_table_keeps_the_lists_problem_number(sailir):
    assert ",{4242,{2,1,1,1}}}" in sailir("reduce", "box", "{{4242,{2,1,1,1}}}", *POINT, "--format", "fire").out


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["nowhere"], "nowhere: there is no such file or folder"),
        (["box", "nowhere"], "nowhere: cannot be read"),
        (["box", "{}"], "there is no integral to reduce"),
        (["box", "box[1,1,1]"], "has 3 indices"),
        (["box", "bub[1,1,1,1]"], "unknown family 'bub'"),
        (["box", "box[1,1,1,-200]"], "the limit is 100"),
        (["box", "--at", "u=1"], "--at: unknown symbol 'u'"),
        (["box", "--at", "d=41,s=2,t=5", "--prime", "1011"], "not a prime"),
        (["box", "--at", "d=6,s=2,t=5"], "pole"),
        (["box", "--masters", "nowhere"], "nowhere: cannot be read"),
        (["box", "a=box[1,1,1,1]", "a=box[2,1,1,1]"], "two different sums are called a"),
        (["box", "a=box[1,1,1,1]", "--format", "fire"], "a is a sum"),
        (["box", "--certificate", "nowhere/proof"], "nowhere/proof: cannot be written"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_output_alone(sailir, tmp_path, given, message):
    (output := tmp_path / "result").write_text("earlier")
    run = sailir("reduce", *given, "-o", output)
    assert (run.status, run.out, run.err.count("sailir: error: ")) == (2, "", 1)
    assert message in run.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["no/folder", ".", "targets"])
def test_a_bad_output_is_refused_before_the_work(sailir, tmp_path, monkeypatch, name):
    monkeypatch.setattr(api, "reduce", None)
    (targets := tmp_path / "targets").write_text("box[2,1,1,1]")
    assert sailir("reduce", "box", targets, "-o", tmp_path / name).status == 2
    assert targets.read_text() == "box[2,1,1,1]"


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        (["s=sqrt(2)"], "a value cannot hold sqrt: values are rational"),
        (["s=1+Log[2]"], "a value cannot hold Log"),
        (["s=t(1+x)"], "write a product with *"),
        (["s=1 t=2"], "a comma is missing in 's=1 t=2'"),
        (["s=1t=2"], "a comma is missing"),
        (["s=1", "t=2"], "'t=2' is no target; join values by commas"),
        (["s=1,", "t=2,d=3"], "join values by commas"),
    ],
)
def test_a_mistyped_value_gets_advice_that_fits(sailir, values, advice):
    run = sailir("reduce", "box", "box[2,1,1,1]", "--at", *values)
    assert run.status == 2 and advice in run.err


def test_a_model_that_cannot_be_written_is_refused_before_training(sailir, monkeypatch):
    monkeypatch.setattr(api, "train", None)
    assert "/proc/model: cannot be written" in sailir("train", "box", "-o", "/proc/model").err


def test_a_full_disk_damages_nothing(sailir, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (output := tmp_path / "result.json").write_text("earlier")
    sailir("reduce", "box", *POINT)
    monkeypatch.setattr(os, "fsync", full)
    run = sailir("reduce", "box", *POINT, "-o", output)
    assert run.status == 2
    assert run.err.endswith("result.json: cannot be written: No space left on device\n")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("command", [["reduce", "box"], ["derive", "box", "--by", "s"]])
def test_a_result_that_cannot_be_written_is_saved_elsewhere(sailir, command):
    run = sailir(*command, *POINT, "--format", "form", "-o", "/dev/full")
    assert run.status == 2 and run.err.endswith("/dev/full: cannot be written: No space left on device\n")
    saved = Path(re.search("the result is saved as (.*)", run.err)[1])
    assert saved.read_text() == sailir(*command, *POINT, "--format", "form").out


@pytest.mark.parametrize(
    "given", [["reduce", "box", "-o"], ["derive", "box", "--by=s", "-o"], ["reduce", "box", "--certificate"]]
)
def test_a_run_whose_output_cannot_be_written_resumes_from_its_samples(sailir, tmp_path, monkeypatch, given):
    def run(output):
        evaluated.clear()
        return sailir(*given, output).status, len(evaluated), any((tmp_path / "samples").iterdir())

    evaluated, batch_of = [], sampling.batch_of
    monkeypatch.setattr(sampling, "batch_of", lambda *batch: evaluated.append(1) or batch_of(*batch))
    monkeypatch.setenv("SAILIR_HOME", str(tmp_path))
    status, batches, kept = run("/dev/full")
    assert status == 2 and batches and kept
    assert run(tmp_path / "output") == (0, 0, False)


def test_a_result_that_its_format_cannot_hold_is_saved_as_json(sailir, monkeypatch, tmp_path):
    def refuse(*_):
        raise api.InputError("it does not fit")

    monkeypatch.setattr("sailir_core.formats.export.write_fire", refuse)
    monkeypatch.setenv("SAILIR_HOME", str(tmp_path))
    assert sailir("reduce", "box", *POINT, "--format", "fire").status == 2
    (saved,) = (tmp_path / "results").iterdir()
    assert (
        json.loads(saved.read_text())["reductions"]
        == sailir("reduce", "box", *POINT, "--format=json").json["reductions"]
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_writing_leaves_the_earlier_output_and_no_draft(sailir, tmp_path, monkeypatch, number):
    def pieces(*_):
        yield "begun"
        signal.raise_signal(number)

    monkeypatch.setattr(api, "export_numbered", pieces)
    (output := tmp_path / "result").write_text("earlier")
    assert sailir("reduce", "box", *POINT, "-o", output).status == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    "stage",
    [
        "sys.stdin.read()",
        "hashlib.pbkdf2_hmac('sha1', b'', b'', 2**31 - 1)",  # a long call, during which Python runs no handler
        "with contextlib.suppress(KeyboardInterrupt): sys.stdin.read()\n    sys.stdin.read()",
        "try: sys.stdin.read()\n    finally: raise ImportError",
    ],
)
def test_a_signal_ends_the_command_whatever_it_is_doing(stage):
    script = f"""
import contextlib, hashlib, sys, threading
from sailir_core.cli import commands, main
def run(_):
    threading.Thread(target=threading.Event().wait).start()
    threading.Timer(0.1, lambda: print(flush=True)).start()
    {stage}
commands.verify = run
main()
"""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script, "verify", "x"], cwd=ROOT, text=True, **pipes) as child:
        try:
            child.stdout.readline()
            child.terminate()
            assert child.wait(30) == 130
        finally:
            child.kill()
        assert child.stderr.read() == f"sailir: {interrupts.MESSAGE}\n"


def test_the_suffix_picks_the_format_and_a_link_stays_a_link(sailir, tmp_path):
    (link := tmp_path / "link.json").symlink_to(tmp_path / "real")
    assert sailir("reduce", "box", *POINT, "-o", link)[:2] == (0, "")
    assert link.is_symlink()
    assert json.loads((tmp_path / "real").read_text())["prime"] == 1009


def test_a_failed_target_gives_status_one_and_the_rest_of_the_result(sailir, monkeypatch):
    def failing(*given, reduce=api.reduce):
        result = reduce(*given)
        return replace(
            result, reductions=(result.reductions[0], api.Reduction(result.reductions[1].target, "failed", {}))
        )

    monkeypatch.setattr(api, "reduce", failing)
    run = sailir("reduce", "box", *POINT)
    assert run.status == 1
    assert "box[2,1,1,1] =\n" in run.out
    assert "1 of 2 targets failed: box[1,1,1,0]" in run.err


def test_masters_lists_the_basis(sailir):
    assert sailir("masters", "bubble").out == "bubble[1,1] # 3\nbubble[1,0] # 1\n"
    assert len(sailir("masters", "bubble", "--no-symmetries", "--format", "json").json["masters"]) == 3


@pytest.mark.parametrize(("text", "size"), [("500", 500), ("500M", 500), ("1.5g", 1536), ("2 GiB", 2048)])
def test_memory_is_read_in_megabytes(text, size):
    assert arguments.megabytes(text) == size


def test_the_command_offers_what_the_api_has():
    assert tuple(api.FORMATS) == arguments.FORMATS


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_run_shows_progress(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    event = api.Progress("sweep", 1, 4, 10, api.Stats(episodes=1234))
    with terminal.watching(quiet=False) as shown:
        shown.watch.tell(event)
        assert capsys.readouterr() == ("", "")
        shown.started -= 60
        shown.watch.tell(event)
    out, err = capsys.readouterr()
    assert not out
    assert "sweep:  25%" in err
    assert "1,234 episodes, 10 waiting" in err


def test_the_bar_gives_the_time_left(capsys):
    with terminal.watching(quiet=False) as shown:
        shown.started -= 60
        shown.watch.tell(api.Progress("sample", 1, 4, 0, api.Stats(), 94.2))
    assert "about 0:01:35 left" in capsys.readouterr().err


def test_compiling_is_announced_once(capsys):
    with terminal.watching(quiet=False):
        assert [njit(lambda x: x + 1)(1), njit(lambda x: x + 2)(1)] == [2, 3]
    assert capsys.readouterr().err == f"sailir: note: {terminal.COMPILING}\n"


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "-h"], cwd=ROOT, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "reduce" in run.stdout
    assert "argparse" in imported
    assert not imported & {"numpy", "numba", "flint", "torch", "sympy", "django"}


def test_ctrl_c_stops_the_run_and_keeps_the_plans(sailir, tmp_path):
    sailir("reduce", "box", *POINT)  # so that the child finds the kernels compiled
    given = ["reduce", "doublebox", "doublebox[5,5,5,5,5,5,5,-20,-20]", "--strategy", "exact", "--threads", "1"]
    given += [*POINT, "-o", str(tmp_path / "result")]
    environment = os.environ | {"SAILIR_HOME": str(tmp_path / "home")}
    with subprocess.Popen([*COMMAND, *given], cwd=ROOT, env=environment, stderr=subprocess.PIPE, text=True) as child:
        try:
            assert "episodes" in child.stderr.readline()
            child.send_signal(signal.SIGINT)
            assert child.wait(30) == 130
        finally:
            child.kill()
        assert "Traceback" not in child.stderr.read()
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert any(path.stat().st_size for path in (tmp_path / "home" / "books").rglob("*") if path.is_file())


def test_wl_is_mathematicas_suffix_too(sailir, tmp_path):
    assert sailir("reduce", "box", "box[2,1,1,1]", "-o", tmp_path / "rules.wl").status == 0
    assert (tmp_path / "rules.wl").read_text().startswith("{\nbox[2,1,1,1] -> ")


def test_a_coefficient_that_vanishes_at_four_dimensions_comes_with_a_note(sailir):
    physical, other = (sailir("reduce", "bubble", "bubble[3,0]", "--at", f"d={d}") for d in ("4", "9/2"))
    assert "bubble[3,0] = 0" in physical.out
    assert "Masters may diverge" in physical.err
    assert "Masters may diverge" not in other.err
