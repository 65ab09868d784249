"""The `sailir-kira` command, which takes Kira's command line."""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from sailir_core.cli import _run
from sailir_core.cli.arguments import between

ABOUT = "Run a Kira job file in the working folder, and write the files that Kira would."
TUNING = ("bunch_size -b", "prime -P", "force_database_format -d", "pyred_config -c")
REFUSED = ("set_sector -S", "dir_num -w", "auxiliary_name -a")


def main(argv: Sequence[str] | None = None) -> int:
    as_program, argv = argv is None, list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(description=ABOUT, prog="sailir-kira")
    add = parser.add_argument
    add("job", nargs="?", type=Path, metavar="JOBFILE")
    about = "put a number into the family, before the masters are chosen"
    add("-s", "--set_value", action="append", default=[], metavar="NAME=VALUE", help=about)
    about = "at most this many threads; without a number, or by default, one for each core that this process may use"
    add("-p", "--parallel", type=_threads, metavar="N", help=about)
    add("-i", "--integral_ordering", type=between(1, 8), metavar="N", help="as the job's key, from 1 to 8")
    about = "keep only the masters of this sector"
    add("-t", "--trim", action="append", default=[], metavar="FAMILY:SECTOR", help=about)
    add("--silent", action="store_true", help="print errors only")
    add("-v", "--version", action="store_true", help="print the version")
    add("-l", "--log_time_stamp", action="store_true", help="put the time in the name of kira.log")
    for name, short in map(str.split, TUNING):
        add(short, f"--{name}", metavar="X", help="accepted, and changes nothing")
    for name, short in map(str.split, REFUSED):
        add(short, f"--{name}", help=argparse.SUPPRESS)
    long = "|".join(["help", *vars(parser.parse_args([]))])
    arguments = parser.parse_args(_spelled(argv, long))
    if arguments.version:
        print(f"SAILIR {import_module('importlib.metadata').version('sailir')}, with the command line of Kira 3.1")
        return 0
    for name, _ in map(str.split, REFUSED):
        if getattr(arguments, name) is not None:
            parser.error(f"--{name} is not supported")
    if not arguments.job:
        parser.error("name a job file")
    return _run("kira", arguments, as_program)


def _spelled(argv: list[str], long: str) -> list[str]:
    """Kira takes a long flag after one dash too, and `--parallel` without a value."""
    words = [re.sub(rf"^-(?=(?:{long})(?:=|$))", "--", word) for word in argv]
    return [
        "--parallel=physical" if word in ("-p", "--parallel") and not after.isdigit() else word
        for word, after in zip(words, [*words[1:], ""], strict=False)
    ]


def _threads(text: str) -> int | None:
    return None if text in ("physical", "logical") else between(1, 1_000_000)(text)


if __name__ == "__main__":
    raise SystemExit(main())
