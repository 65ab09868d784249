"""The executor through which a run uses other machines. `api/remote.py` has the rest."""

from concurrent.futures import Executor

from sailir_core.tape.black_box import BlackBox


class Workers(Executor):
    """Takes `submit(function, piece)`, for samples, a sector or an episode. It repeats a lost one."""

    def slots(self) -> int:
        """How many pieces it can do at once, at the moment. At least one."""
        raise NotImplementedError

    def carries(self, box: BlackBox) -> bool:
        """Whether a piece can hold this box."""
        raise NotImplementedError
