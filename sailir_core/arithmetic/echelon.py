"""Exact elimination on the small matrices that define a family."""

import operator

from flint import fmpq_mat, nmod_mat

from sailir_core.arithmetic.limited import LimitedArithmetic
from sailir_core.arithmetic.rational import Rational

Matrix = list[list[Rational]]


def echelon(matrix: Matrix, columns: int, limits: LimitedArithmetic | None = None) -> tuple[Matrix, list[int]]:
    """The reduced row echelon form, with pivots among the first `columns` only, and each leading row's pivot."""
    add, multiply = (limits.add, limits.multiply) if limits else (operator.add, operator.mul)
    rows = [list(row) for row in matrix]
    pivots: list[int] = []
    for column in range(columns):
        top = len(pivots)
        found = next((r for r in range(top, len(rows)) if rows[r][column]), None)
        if found is None:
            continue
        rows[top], rows[found] = rows[found], rows[top]
        inverse = rows[top][column] ** -1
        lead = rows[top] = [multiply(entry, inverse) if entry else entry for entry in rows[top]]
        for r, row in enumerate(rows):
            if r != top and row[column]:
                rows[r] = [add(x, multiply(-row[column], y)) if y else x for x, y in zip(row, lead, strict=True)]
        pivots.append(column)
    return rows, pivots


def independent_columns(matrix: fmpq_mat | nmod_mat) -> list[int]:
    """Those that do not follow from the ones before."""
    reduced, rank = matrix.rref()
    if rank == matrix.ncols():
        return [*range(rank)]
    return [next(column for column, entry in enumerate(row) if entry) for row in reduced.tolist()[:rank]]
