"""One reduction on several workers: its samples, the episodes of the strategy `paper`, or some targets each."""

from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from dataclasses import replace
from fractions import Fraction
from functools import partial
from io import BytesIO

from sailir_core import api
from sailir_core.api.front_ends import threads
from webapp.jobs.child import Report
from webapp.jobs.piece_queue import PieceQueue
from webapp.jobs.pieces import SiteWorkers, fetch, help_out
from webapp.reductions.submission import Submission, read
from webapp.reductions.viewer_events import ViewerEvents

SHOW_SECONDS = 0.2
Arguments = tuple[api.Topology, Sequence[api.Target], api.Options]  # of `api.reduce`


def goes_in_parts(request: api.Request) -> bool:
    """With at most one symbol open, samples are few and the sweep takes the time. Only a list can then be shared."""
    kinematics, at = request.topology.kinematics, request.options.at
    left = [name for name in kinematics.field.symbols if not isinstance(at.get(name), Fraction)]
    return request.options.strategy != "paper" and len(request.targets) > 1 and len({*left} - {kinematics.unit}) <= 1


def with_workers(request: api.Request, queue: PieceQueue, report: Report) -> api.Request:
    solve, options = partial(api.run_piece, fetch=partial(fetch, report)), request.options
    workers = SiteWorkers(report, queue, solve, _threads(options), keeps_answers=options.strategy == "paper")
    return replace(request, options=replace(options, executor=workers))


def reduce_in_parts(arguments: Arguments, parts: int, queue: PieceQueue, viewer: ViewerEvents) -> Iterator[str]:
    """The pack of the result."""
    workers = SiteWorkers(viewer.report, queue, partial(_part, arguments, viewer.watch), 1, keeps_answers=True)
    answers = [workers.ask(f"{part}/{parts}".encode()) for part in range(parts)]
    while waiting := wait(answers, SHOW_SECONDS).not_done:
        viewer.watch.check()
        if not workers.doing:  # or the engine reports its own part
            viewer.show("parts", done=parts - len(waiting), total=parts)
    return api.join_parts(*arguments, [map(bytes.decode, BytesIO(answer.result())) for answer in answers])


def help_with(submission: Submission, report: Report) -> None:
    """What the child of any other worker does."""
    if goes_in_parts(request := read(submission, {})):
        watch = api.Watch(cancel=report.cancel)
        help_out(report, submission.queue, partial(_part, request.prepared(watch), watch), 1)
    else:
        solve = partial(api.run_piece, fetch=partial(fetch, report))
        help_out(report, submission.queue, solve, _threads(request.options))


def _threads(options: api.Options) -> int:
    """As in the paper, a worker runs one episode at a time."""
    return 1 if options.strategy == "paper" else options.threads or threads()


def _part(arguments: Arguments, watch: api.Watch, question: bytes) -> bytes:
    part, parts = map(int, question.split(b"/"))
    return "".join(api.pack(api.reduce_part(*arguments, part, parts, watch))).encode()
