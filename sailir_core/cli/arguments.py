"""What each subcommand takes. A docstring here is its help, which must show without importing the engine."""

import argparse
import re
from collections.abc import Callable
from itertools import product
from pathlib import Path

FORMATS = ("text", "json", "mathematica", "form", "formfill", "fire", "latex")
# Each is a field of TrainSettings, whose defaults hold unless the preset has its own.
TRAIN_SETTINGS = {
    "trajectories": (int, "episodes to learn from; a tenth is kept for validation"),
    "epochs": (int, "passes over the samples"),
    "batch_size": (int, "samples in a batch"),
    "learning_rate": (float, "at its peak"),
    "width": (int, "of the network"),
    "layers": (int, "of the network"),
    "scrambled": (float, "the share of trajectories made by scrambling; the rest follow a plan"),
    "seed": (int, "fixes the data, the first weights and the batches"),
    "workers": (int, "processes that make data"),
}
# What to say in place of each of Kira's flags.
KIRA_FLAGS = {
    r"--set_value|-s\w*=.*|-s": "use --at NAME=VALUE",
    r"--parallel|-p(?:[0-9]*|physical|logical)": "use --threads N",
    r"--silent": "use --quiet",
    r"--integral_ordering|-i[0-9]?": "write integral_ordering in the job file",
    r"--trim": "write set_zero_sectors in the job file",
    r"--(?:bunch_size|log_time_stamp|force_database_format|pyred_config)": "leave it out",
}


def add_reduce(parser: argparse.ArgumentParser) -> None:
    """Reduce integrals to master integrals.

    Exit status 0: all were reduced; 1: a target failed; 2: bad input.
    """
    _add_family(parser)
    _add_targets(parser)
    _add_point(parser)
    _add_points(parser)
    _add_scheduler(parser)
    _add_output(parser, FORMATS)
    about = "also write the identities that prove the result, for `sailir verify`; a name in .gz is packed"
    parser.add_argument("--certificate", type=Path, metavar="FILE", help=about)


def add_families(parser: argparse.ArgumentParser) -> None:
    """Sort integrals that are given by their propagators into families.

    It writes a Kira folder with each sum as a target, for `sailir reduce FOLDER`.
    """
    add = parser.add_argument
    about = "sums such as 'amp = k.p*den(k)*den(k+p,m2);' from FORM or Mathematica; - is standard input"
    add("amplitudes", metavar="FILE", help=about)
    add("--kinematics", metavar="FILE", help="Kira's kinematics.yaml; default: the one beside --families")
    add("--families", metavar="FAMILY", help="use these where they fit: an integralfamilies.yaml, or a folder with one")
    about = "the loop momenta; default: the names k, l, p and q, with or without a number, that are not in use"
    add("--loops", action="append", default=[], metavar="k1,k2", help=about)
    add("--symbols", action="append", default=[], metavar="CF,nf", help="symbols that occur only in coefficients")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="where config/ and targets.txt go")
    add("--force", action="store_true", help="replace those files if they are there")


def add_masters(parser: argparse.ArgumentParser) -> None:
    """List the master integrals of a family's top sectors and their subsectors."""
    _add_family(parser)
    _add_output(parser, ("text", "json"))
    parser.set_defaults(at=[], expand=None, prime=None, keep_scale=False)


def add_derive(parser: argparse.ArgumentParser) -> None:
    """Give the differential equations of the masters, as rules for diff[master,x]."""
    _add_family(parser)
    parser.add_argument(
        "--by",
        action="append",
        required=True,
        metavar="s,t",
        help="the invariants to derive by, or new symbols of --at",
    )
    _add_point(parser)
    _add_scheduler(parser)
    _add_output(parser, ("text", "json", "mathematica", "form", "latex"))


def add_record(parser: argparse.ArgumentParser) -> None:
    """Save a reduction as a tape, which `sailir evaluate` replays at any points without the family."""
    _add_family(parser)
    _add_targets(parser)
    add = parser.add_argument
    add("--at", action="append", default=[], metavar="m2=0", help="numbers for symbols that no point will change")
    add("--keep-scale", action="store_true", help="do not set Kira's symbol_to_replace_by_one to 1")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the tape")
    add("-q", "--quiet", action="store_true", help="show no progress bar")
    parser.set_defaults(expand=None, prime=None)


def add_evaluate(parser: argparse.ArgumentParser) -> None:
    """Replay a tape that `sailir record` saved, for exact rationals or residues at some points.

    Exit status 0: every point has its result; 1: a point is special, or a target failed; 2: bad input.
    """
    add = parser.add_argument
    add("tape", type=Path, metavar="TAPE")
    _add_points(parser)
    add("--at", action="append", default=[], metavar="d=41/7,s=1", help="numbers that all points share, or one point")
    add("--prime", type=int, metavar="P", help="give residues modulo P")
    _add_output(parser, ("text", "json", "mathematica"))


def add_verify(parser: argparse.ArgumentParser) -> None:
    """Check a certificate that `sailir reduce --certificate` wrote.

    Exit status 0: it proves its reductions; 1: it does not; 2: bad input.
    """
    parser.add_argument("certificate", type=Path, metavar="CERTIFICATE")
    parser.add_argument("--family", metavar="FAMILY", help="also check that it is about these Kira files")
    parser.add_argument("--result", type=Path, metavar="FILE", help="also check that it is about this JSON result")


def add_train(parser: argparse.ArgumentParser) -> None:
    """Train a classifier on some families, or fine-tune one.

    The same command resumes a run that was cut off. It uses a GPU if torch finds one.
    """
    add = parser.add_argument
    add("families", nargs="+", metavar="FAMILY", help="a folder with Kira's config/, or the name of an example")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the model, in safetensors")
    add("--preset", choices=("portable", "paper"), default="portable", help="paper: the published network and data")
    add("--start-from", metavar="FILE", help="a model to fine-tune, or the word shipped")
    for name, (kind, about) in TRAIN_SETTINGS.items():
        add("--" + name.replace("_", "-"), type=kind, metavar="N" if kind is int else "X", help=about)
    add("-q", "--quiet", action="store_true", help="show no progress bar")


def add_serve(parser: argparse.ArgumentParser) -> None:
    """Start the site, with its broker and workers, and print a link that signs you in."""
    add = parser.add_argument
    add("--port", type=between(0, 65535), default=8000, metavar="N", help="default 8000; 0 picks one")
    add("--workers", type=between(0, 256), default=2, metavar="N", help="jobs run at once (default 2)")
    add("--host", default="127.0.0.1", help="the IPv4 address to listen on (default: this machine only)")


def add_worker(parser: argparse.ArgumentParser) -> None:
    """Add this machine's workers to the site that SAILIR_DATABASE_URL and SAILIR_BROKER_URL name."""
    parser.add_argument("--workers", type=between(1, 256), default=1, metavar="N", help="jobs run at once (default 1)")


def refuse_kiras_flags(parser: argparse.ArgumentParser, words: list[str]) -> None:
    for word, (flag, advice) in product(words, KIRA_FLAGS.items()):
        if re.fullmatch(f"(?:{flag})(?:=.*)?", word):
            parser.error(f"{word} is a flag of Kira: {advice}, or run `sailir-kira`, which takes Kira's command line")


def between(low: int, high: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}")
        return int(text)

    return number


def megabytes(text: str) -> int:
    size = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(?:([MGT])i?B?)?", text, re.IGNORECASE)
    if not size or not (found := int(float(size[1]) * 1024 ** "MGT".index((size[2] or "M").upper()))):
        raise argparse.ArgumentTypeError(f"expected a size such as 500M or 4G, but found {text!r:.60}")
    return found


def _add_family(parser: argparse.ArgumentParser) -> None:
    about = "a folder that holds Kira's config/, that folder itself, a Kira job file, or the name of an example"
    parser.add_argument("family", metavar="FAMILY", help=about)
    about = "symbols that occur only in the coefficients of sums; they are carried along"
    parser.add_argument("--symbols", action="append", default=[], metavar="CF,CA,nf", help=about)
    add = parser.add_argument_group("the basis").add_argument
    add("--masters", type=Path, metavar="FILE", help="preferred masters, in Kira's format")
    add("--no-symmetries", action="store_true", help="use IBP and Lorentz identities only")
    add = parser.add_argument_group("the work").add_argument
    strategies = ("guided", "beam", "exact", "paper")
    add("--strategy", choices=strategies, default="guided", help="how plans are found (default guided)")
    add("--model", type=Path, metavar="FILE", help="a classifier made by `sailir train`")
    add("--beam-width", type=int, metavar="N", help="the states that beam search keeps")
    add("--fresh-book", action="store_true", help="use no plan from an earlier run")
    add("--threads", type=int, metavar="N", help="default: one for each core that this process may use")
    add(
        "--max-memory",
        type=megabytes,
        metavar="SIZE",
        help="the budget past which work goes to disk, such as 500M or 4G",
    )


def _add_targets(parser: argparse.ArgumentParser) -> None:
    about = "an integral such as 'box[2,1,1,1]', or a file of them; default: those of the job, or FAMILY/targets.txt"
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=about)


def _add_points(parser: argparse.ArgumentParser) -> None:
    about = "give a result at each point of this file: a line of symbols, then a line of numbers for each"
    parser.add_argument("--points", type=Path, metavar="FILE", help=about)


def _add_point(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the coefficients").add_argument
    about = "give symbols numbers or expressions, also in new symbols; the others stay symbolic"
    add("--at", action="append", default=[], metavar="d=4-2*eps,s=1", help=about)
    about = "give Laurent series in eps through eps^N, with d=4-2*eps unless --at says otherwise"
    add("--expand", type=int, metavar="N", help=about)
    add("--prime", type=int, metavar="P", help="give residues modulo P; --at must fix every symbol")
    add("--keep-scale", action="store_true", help="do not set Kira's symbol_to_replace_by_one to 1")


def _add_scheduler(parser: argparse.ArgumentParser) -> None:
    about = "take samples on a Dask cluster: tcp://HOST:PORT, or the scheduler's .json file"
    parser.add_argument_group("several machines").add_argument("--scheduler", metavar="ADDRESS", help=about)


def _add_output(parser: argparse.ArgumentParser, formats: tuple[str, ...]) -> None:
    add = parser.add_argument_group("the output").add_argument
    parser.set_defaults(formats=formats)
    add("--format", choices=formats, help="default: by the suffix of the output file, or else text")
    add("-o", "--output", type=Path, metavar="FILE", help="write here, whole or not at all, and not to standard output")
    add("-q", "--quiet", action="store_true", help="show no progress bar")


COMMANDS = (
    *(add_reduce, add_families, add_masters, add_derive, add_record, add_evaluate),
    *(add_verify, add_train, add_serve, add_worker),
)
