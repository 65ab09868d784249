"""Forward elimination of a large sparse system modulo a prime."""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.montgomery import Modulus, add, invert, mul, negate


class Rows(NamedTuple):
    """Row r has the entries from starts[r] to starts[r + 1]. A column may occur twice in a row."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray  # in Montgomery form


@kernel
def reduce_rows(
    system: Rows, turns: np.ndarray, queries: int, width: int, modulus: Modulus
) -> tuple[Rows, np.ndarray, np.ndarray]:
    """Takes the rows in `turns`, and solves each but the last `queries` for its first column that is left.

    Gives what is left of the queries, the turn that solved for each column (or -1), and which turns the queries need.
    """
    first_query, pivot_of = len(turns) - queries, np.full(width, -1, np.int64)
    dense, queued, queue = np.zeros(width, np.int64), np.zeros(width, np.bool_), [0]
    # What each turn's pivot equals, and the earlier turns that were put into it.
    starts, columns, values = np.zeros(len(turns) + 1, np.int64), [0], [0]
    used_starts, used = np.zeros(len(turns) + 1, np.int64), [0]
    queue.pop(), columns.pop(), values.pop(), used.pop()
    for turn, row in enumerate(turns):
        for entry in range(system.starts[row], system.starts[row + 1]):
            column = system.columns[entry]
            dense[column] = add(dense[column], system.values[entry], modulus)
            if not queued[column]:
                queued[column] = True
                heappush(queue, column)
        scale = modulus.one if turn >= first_query else 0
        while queue:
            column = heappop(queue)
            value, pivot = dense[column], pivot_of[column]
            dense[column], queued[column] = 0, False
            if value and pivot >= 0:
                used.append(pivot)
                for entry in range(starts[pivot], starts[pivot + 1]):
                    later = columns[entry]
                    dense[later] = add(dense[later], mul(value, values[entry], modulus), modulus)
                    if not queued[later]:
                        queued[later] = True
                        heappush(queue, later)
            elif value and scale:
                columns.append(column)
                values.append(mul(value, scale, modulus))
            elif value:
                pivot_of[column], scale = turn, negate(invert(value, modulus), modulus)
        while not scale and len(used) > used_starts[turn]:
            used.pop()
        starts[turn + 1], used_starts[turn + 1] = len(columns), len(used)
    needed = np.arange(len(turns)) >= first_query
    for turn in range(len(turns) - 1, -1, -1):
        for entry in range(used_starts[turn], used_starts[turn + 1] if needed[turn] else 0):
            needed[used[entry]] = True
    first = starts[first_query]
    left = Rows(starts[first_query:] - first, np.array(columns[first:]), np.array(values[first:]))
    return left, pivot_of, needed[:first_query]
