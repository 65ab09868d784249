"""`sailir reduce --points`, and the subcommands that save a tape and replay it. Each returns the exit status."""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from sailir_core import api
from sailir_core.api.front_ends import read_text
from sailir_core.cli.inputs import InputFiles
from sailir_core.cli.output import check_outputs, emit, format_of
from sailir_core.cli.terminal import Terminal, note, watching

MAX_NOTES = 10  # on standard error; the output has them all


def reduce_points(arguments: argparse.Namespace) -> int:
    for flag in ("certificate", "scheduler"):
        if getattr(arguments, flag):
            raise api.InputError(f"--points cannot be used with --{flag}")
    request = (inputs := InputFiles(arguments)).request(arguments.targets)
    points = _read(arguments.points)
    check_outputs([arguments.output], [*inputs.files, arguments.points])
    with watching(arguments.quiet) as terminal:
        # A job's basis is found before any point has given its values.
        topology, targets, options = replace(request, options=replace(request.options, prime=None)).prepared(
            terminal.watch
        )
        options = replace(options, prime=arguments.prime)
        return _write(api.reduce_points(topology, targets, points, options, terminal.watch), arguments, terminal)


def record(arguments: argparse.Namespace) -> int:
    request = (inputs := InputFiles(arguments)).request(arguments.targets)
    check_outputs([arguments.output], inputs.files)
    if arguments.output.exists() and not arguments.output.is_file():
        raise api.InputError("a tape can only be written to a plain file", str(arguments.output))
    with watching(arguments.quiet) as terminal:
        tape = api.record_tape(*request.prepared(terminal.watch), terminal.watch)
    tape.save(arguments.output.resolve())
    note(
        f"wrote {arguments.output}: {len(tape.coefficients):,} coefficients in {', '.join(tape.symbols) or 'no symbol'}"
    )
    if tape.failed:
        note(f"{len(tape.failed)} of {len(tape.targets)} targets failed: {', '.join(map(str, tape.failed[:10]))}")
    return 1 if tape.failed else 0


def evaluate(arguments: argparse.Namespace) -> int:
    if not arguments.points and not arguments.at:
        raise api.InputError("give a file of points with --points, or one point with --at")
    given = api.read_points(",".join(arguments.at), "--at").by_prime.get(None, []) if arguments.at else [{}]
    if len(given) != 1:
        raise api.InputError("expected values as in d=41/7,s=1.5", "--at")
    check_outputs([arguments.output], filter(None, [arguments.tape, arguments.points]))
    points = _read(arguments.points) if arguments.points else api.Points(None, [], {None: [{}]})
    tape = api.Tape.load(arguments.tape)
    with watching(arguments.quiet) as terminal:
        return _write(api.tape_results(tape, points, arguments.prime, given[0], terminal.watch), arguments, terminal)


def _read(path: Path) -> "api.Points":
    return api.read_points(read_text(Path("/dev/stdin") if str(path) == "-" else path), str(path))


def _write(results: Iterable[api.Result], arguments: argparse.Namespace, terminal: Terminal) -> int:
    failed, total = list[int](), 0

    def noted() -> Iterator[api.Result]:
        nonlocal total
        for total, result in enumerate(results, 1):
            terminal.notes(result.notes[: max(MAX_NOTES - len(terminal.said), 0)])
            if any(reduction.status == "failed" for reduction in result.reductions):
                failed.append(total)
            yield result

    emit(api.export_points(noted(), format_of(arguments)), arguments.output)
    terminal.close()
    if failed:
        numbers = ", ".join(map(str, failed[:MAX_NOTES])) + ", ..." * (len(failed) > MAX_NOTES)
        note(f"targets failed at {len(failed):,} of {total:,} points: number {numbers}")
    return 1 if failed else 0
