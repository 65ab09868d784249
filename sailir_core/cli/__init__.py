"""The `sailir` command."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from sailir_core.cli import interrupts
from sailir_core.cli.arguments import COMMANDS, refuse_kiras_flags
from sailir_core.cli.site import become_site
from sailir_core.errors import Cancelled, InputError

BAD_INPUT, BROKEN_PIPE = 2, 141


def main(argv: Sequence[str] | None = None) -> int:
    as_program, argv = argv is None, list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="sailir", description="Reduce Feynman loop integrals to master integrals.")
    parser.add_argument("--version", action="store_true", help="print the version")
    choices = parser.add_subparsers(metavar="COMMAND")
    for add in COMMANDS:
        name, about = add.__name__.removeprefix("add_"), add.__doc__ or ""
        add(choices.add_parser(name, help=about.partition("\n")[0], description=about))
    if argv and argv[0] in choices.choices:
        refuse_kiras_flags(choices.choices[argv[0]], argv[1:])
        # Only the subcommand's own parser lets targets and options come in any order.
        return _run(argv[0], choices.choices[argv[0]].parse_intermixed_args(argv[1:]), as_program)
    if not parser.parse_args(argv).version:
        parser.print_help(sys.stderr)
        return BAD_INPUT
    print("sailir", import_module("importlib.metadata").version("sailir"))
    return 0


def _run(name: str, arguments: argparse.Namespace, as_program: bool) -> int:
    if not as_program:
        return _status(name, arguments, as_program)
    interrupts.exit_soon_after_a_signal()
    ended = list[int]()
    atexit.register(_exit_at_once, ended)  # The first to be registered is the last to run.
    ended.append(_status(name, arguments, as_program))
    return ended[0]


def _exit_at_once(ended: list[int]) -> None:
    """To free every module and kernel would take a tenth of a small run."""
    if ended:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ended[0])


def _status(name: str, arguments: argparse.Namespace, as_program: bool) -> int:
    try:
        with interrupts.interruptible():
            if name in ("serve", "worker"):
                become_site(name, *(f"--{option}={value}" for option, value in vars(arguments).items()))
            module = "families" if name == "families" else "commands"
            status: int = getattr(_commands(as_program, module), name)(arguments)
            sys.stdout.flush()
    except InputError as error:
        return _stop(f"error: {error}", BAD_INPUT)
    except (Cancelled, KeyboardInterrupt):
        return interrupts.exit_now() if as_program else _stop(interrupts.MESSAGE, interrupts.INTERRUPTED)
    except MemoryError:
        return _stop("error: out of memory", 1)
    except OSError as error:
        if as_program:
            # Python flushes once more as it exits, and would report the same fault with a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            return BROKEN_PIPE
        return _stop(f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}", BAD_INPUT)
    return status


def _commands(as_program: bool, module: str) -> ModuleType:
    """Importing takes longer than a small reduction."""
    if as_program:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would only spin.
        gc.disable()
    commands = import_module(f"sailir_core.cli.{module}")
    if as_program:
        gc.freeze()  # What the imports made stays to the end, so no collection need look at it.
        gc.enable()
    return commands


def _stop(message: str, status: int) -> int:
    print(f"sailir: {message}", file=sys.stderr)
    return status
