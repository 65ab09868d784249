"""What each subcommand does. Each returns the exit status."""

import argparse
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from sailir_core import api
from sailir_core.api.front_ends import (
    UserSystem,
    merged,
    plain_integrals,
    threads,
    write_masters,
    write_masters_json,
    write_summary,
)
from sailir_core.cli.arguments import TRAIN_SETTINGS
from sailir_core.cli.inputs import InputFiles, family_path
from sailir_core.cli.output import check_outputs, emit, format_of, rescuing, status_of
from sailir_core.cli.points import evaluate as evaluate
from sailir_core.cli.points import record as record
from sailir_core.cli.points import reduce_points
from sailir_core.cli.scheduler import on_cluster
from sailir_core.cli.terminal import logging, note, watching

MAX_LOGGED = 20  # lines about the files written


def reduce(arguments: argparse.Namespace) -> int:
    if arguments.points:
        return reduce_points(arguments)
    request = (inputs := InputFiles(arguments)).request(arguments.targets)
    job, format = request.job, format_of(arguments)
    named = merged([request.targets, request.options.preferred or (job.preferred if job else [])])
    if format == "fire":
        plain_integrals(named)
    check_outputs([arguments.output, arguments.certificate], inputs.files)
    if job:
        api.check_job_files(job, inputs.folder)
        if arguments.certificate and (job.relations or job.is_partial or isinstance(request.topology, UserSystem)):
            raise api.InputError("no certificate can prove a job that brings equations, or sets masters to zero")
    printing = bool(not job or arguments.targets or arguments.format or arguments.output)

    with api.keeping_work(), on_cluster(request, arguments.scheduler) as request:
        with watching(arguments.quiet) as terminal:
            topology, options, watch = request.topology, request.options, terminal.watch
            if run := job and api.JobRun(topology, job, options, watch, printing or bool(arguments.certificate)):
                topology, options = run.topology, run.options
            result = run.result if run else api.reduce(topology, request.targets, options, watch)
            terminal.notes(result.notes)
            with rescuing(result, format if printing else "json", request.problems):
                lines = run.write(inputs.folder) if run else []
                terminal.close()
                for line in lines:
                    note(line)
                pieces = api.export_numbered(result, format, request.problems) if printing or not run else _basis(run)
                emit(pieces, arguments.output)
        if arguments.certificate:
            with watching(arguments.quiet) as terminal:
                api.certificate(topology, result, options, arguments.certificate, terminal.watch)
    return status_of(result, run.failed if run else ())


def _basis(run: "api.JobRun") -> Iterable[str]:
    return write_summary(run.result) if run.job.exports else write_masters(merged(run.masters.values()))


def kira(arguments: argparse.Namespace) -> int:
    began, folder = time.perf_counter(), Path()
    flags = [(flag, text) for flag in ("set_value", "trim") for text in getattr(arguments, flag)]
    flags += [("integral_ordering", str(number)) for number in filter(None, [arguments.integral_ordering])]
    topology = api.job_topology(arguments.job, folder)
    job, _ = api.load_job(arguments.job, topology, folder, flags=flags)
    api.check_job_files(job, folder)
    options = api.Options(strategy="exact", threads=arguments.parallel and min(arguments.parallel, threads()))
    name = time.strftime("kira_%F_%T.log", time.gmtime()) if arguments.log_time_stamp else "kira.log"
    with api.keeping_work(), logging(folder / name, arguments.silent) as log:
        with watching(arguments.silent or not sys.stderr.isatty(), log) as terminal:
            run = api.JobRun(topology, job, options, terminal.watch)
            with rescuing(run.result, "json", {}):
                lines = run.write(folder)
        for line in lines[:MAX_LOGGED] + [f"and {len(lines) - MAX_LOGGED} more files"] * (len(lines) > MAX_LOGGED):
            log(line)
        masters, rules = len(merged(run.masters.values()) or run.result.masters), len(run.result.reductions)
        log(f"masters: {masters}; integrals exported: {rules}; {time.perf_counter() - began:.1f} s")
    return status_of(run.result, run.failed)


def masters(arguments: argparse.Namespace) -> int:
    request = (inputs := InputFiles(arguments)).request()
    check_outputs([arguments.output], inputs.files)
    with watching(arguments.quiet) as terminal:
        topology, options = request.basis(watch=terminal.watch)
        masters = api.masters(topology, options, terminal.watch)
    emit((write_masters_json if format_of(arguments) == "json" else write_masters)(masters), arguments.output)
    note(f"{len(masters)} master{'s' * (len(masters) != 1)}, {'with' if options.symmetries else 'without'} symmetries")
    return 0


def derive(arguments: argparse.Namespace) -> int:
    request = (inputs := InputFiles(arguments)).request()
    by = [name.strip() for listed in arguments.by for name in listed.split(",")]
    check_outputs([arguments.output], inputs.files)
    with api.keeping_work(), on_cluster(request, arguments.scheduler) as request:
        with watching(arguments.quiet) as terminal:
            topology, options = request.basis(watch=terminal.watch)
            result = api.derive(topology, by, options, terminal.watch)
            terminal.notes(result.notes)
        with rescuing(result, format := format_of(arguments), request.problems):
            emit(api.export_numbered(result, format), arguments.output)
    return status_of(result)


def verify(arguments: argparse.Namespace) -> int:
    topology = api.load_family(family_path(arguments.family)) if arguments.family else None
    verdict = api.verify(arguments.certificate, topology, arguments.result)
    print(f"{'valid' if verdict.valid else 'NOT valid'}: {verdict.reason}")
    return 0 if verdict.valid else 1


def train(arguments: argparse.Namespace) -> int:
    changes = {name: value for name in TRAIN_SETTINGS if (value := getattr(arguments, name)) is not None}
    if start := arguments.start_from:
        changes["start_from"] = api.SHIPPED_MODEL if start == "shipped" else Path(start)
    settings = api.TrainSettings.of_preset(arguments.preset, **changes)
    topologies = [api.load_family(family_path(text)) for text in arguments.families]
    check_outputs([arguments.output], [])
    with watching(arguments.quiet) as terminal:
        info = api.train(topologies, arguments.output, settings, terminal.training)
    note(f"wrote {arguments.output}: {info.parameters:,} parameters, checksum {info.checksum}")
    return 0
