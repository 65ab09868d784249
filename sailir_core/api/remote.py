"""Pieces of a run on other machines. Both ways they travel as JSON and arrays, so nothing is unpickled."""

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import sailir_core
from sailir_core.api.plain_data import Fetch, Parts, is_plain, read, written
from sailir_core.errors import InputError, Unlucky
from sailir_core.family.family import Topology
from sailir_core.reconstruct.sample_pieces import SamplePiece, sampled
from sailir_core.sweep.sector_pieces import MastersPiece, SyzygyPiece
from sailir_core.sweep.sector_threads import answered
from sailir_core.tape.black_box import BlackBox
from sailir_core.tape.remote_executor import Workers

T = TypeVar("T")
FUNCTIONS: dict[type, Callable[[Any], Any]] = {  # or else it is an episode
    SamplePiece: sampled,
    MastersPiece: answered,
    SyzygyPiece: answered,
}


class RemoteWorkers(Workers):
    """For `Options.executor`. A subclass moves bytes: it has `slots`, `ask`, `put` and `drop`."""

    def __init__(self) -> None:
        self._parts, self._writing = Parts(self.put, self.drop), threading.Lock()

    def ask(self, question: bytes) -> Future[bytes]:
        """Takes a question to `run_piece` somewhere, and gives its answer."""
        raise NotImplementedError

    def put(self, name: str, content: bytes) -> None:
        """Stores at most 32 MB where the `fetch` of any worker finds them."""
        raise NotImplementedError

    def drop(self, name: str) -> None:
        raise NotImplementedError

    def carries(self, box: BlackBox) -> bool:
        return is_plain(box)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        (piece,) = arguments  # Its class says what is to be done with it.
        with self._writing:
            question = version().encode() + b"\n" + written(piece, self._parts)
            self._parts.drop_unused()
        answer = self.ask(question)
        return followed(answer, lambda: _outcome(answer.result()))


def run_piece(question: bytes, fetch: Fetch) -> bytes:
    """On one thread. `fetch` gives what was `put` under a name."""
    theirs, _, content = question.partition(b"\n")
    if theirs.decode() != version():
        raise InputError("a worker runs another version of SAILIR; install the same one on every machine")
    piece = read(content, fetch)
    try:
        return written(FUNCTIONS.get(type(piece), _episode)(piece))
    except Unlucky:
        return written(None)


@cache
def version() -> str:
    """A hash of the source, since two checkouts with one version number may lay out a tape differently."""
    sources = sorted(Path(sailir_core.__file__).parent.rglob("*.py"))
    return sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]


class RemoteEpisodes(Executor):
    """For `Options.executor`. `ask` takes a question to `run_episode` somewhere, and gives the answer in a file."""

    def __init__(self, ask: Callable[[str], Future[Path]]) -> None:
        self._ask = ask

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        (job,) = arguments
        answer = self._ask(written(job._replace(model=None)).decode())
        return followed(answer, lambda: _outcome(answer.result().read_bytes()))


def run_episode(topology: Topology, model: Path | None, question: str) -> str:
    """The question holds its family, with any special values, so the topology adds nothing."""
    return written(_episode(read(question.encode())._replace(model=model))).decode()


def _episode(job: Any) -> Any:
    from sailir_core.paper.orchestrator import measured

    return measured(job)


def _outcome(answer: bytes) -> Any:
    if (outcome := read(answer)) is None:
        raise Unlucky
    return outcome


def followed(first: Future[Any], outcome: Callable[[], T]) -> Future[T]:
    """What `outcome` gives or raises once the first has ended."""
    second = Future[T]()
    second.set_running_or_notify_cancel()  # A question cannot be taken back.

    def pass_on(_: object) -> None:
        try:
            second.set_result(outcome())
        except Exception as error:
            second.set_exception(error)

    first.add_done_callback(pass_on)
    return second
