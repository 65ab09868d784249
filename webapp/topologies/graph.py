"""Recovers a Feynman graph from the momenta of a sector's lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from sailir_core.api import Family, Rational
from webapp.topologies.lines import Legs, as_square, sum_text

MAX_EDGES = 15
MAX_VALENCE = 4  # of lines at a vertex, legs aside
MAX_VISITS = 20_000  # keeps the search to a fraction of a second
DIGIT = 64  # momenta are packed into integers, one digit each, so that adding them is one operation


@dataclass(frozen=True)
class Edge:
    line: int
    ends: tuple[int, int]
    massive: bool


@dataclass(frozen=True)
class Graph:
    legs: tuple[str, ...]  # the momentum that enters each vertex, or ""
    edges: tuple[Edge, ...]


@dataclass(frozen=True)
class Vertex:
    ends: int  # a bit mask: edge n starts at bit 2n and stops at bit 2n + 1
    leg: str
    cost: int


def find_graph(family: Family, sector: int, legs: Legs) -> Graph | None:
    """Of the graphs that conserve momentum at every vertex, the one with the simplest legs."""
    lines, loops = list(_bits(sector)), len(family.loops)
    squares = [square for line in lines if (square := as_square(family, family.lines[line]))]
    if not loops <= len(lines) <= MAX_EDGES or len(squares) < len(lines):
        return None
    if any(x not in (-1, 0, 1) for square in squares for x in square.momentum[:loops]):
        return None
    vertices = sorted(_vertices([square.momentum for square in squares], loops, legs), key=lambda v: v.cost)
    if not (chosen := _cheapest_cover(vertices, 2 * len(lines), len(lines) - loops + 1)):
        return None
    at = {end: place for place, vertex in enumerate(chosen) for end in _bits(vertex.ends)}
    edges = (Edge(line, (at[2 * n], at[2 * n + 1]), bool(squares[n].mass)) for n, line in enumerate(lines))
    return Graph(tuple(vertex.leg for vertex in chosen), tuple(edges))


def _vertices(momenta: Sequence[Sequence[Rational]], loops: int, legs: Legs) -> Iterator[Vertex]:
    """Every few ends of lines whose loop momenta cancel."""
    packed = [sum(((x == 1) - (x == -1)) * DIGIT**i for i, x in enumerate(q[:loops])) for q in momenta]
    flows = [sign * flow for flow in packed for sign in (1, -1)]
    zero = legs.kinematics.field(0)
    for valence in range(2, MAX_VALENCE + 1):
        for ends in combinations(range(len(flows)), valence):
            if not sum(flows[end] for end in ends):
                parts = zip(*([-x if end % 2 else x for x in momenta[end // 2][loops:]] for end in ends), strict=True)
                terms = legs.terms([sum(part, zero) for part in parts])
                if terms and terms[0][0] == -1:  # legs are drawn without arrows
                    terms = [(-x, name) for x, name in terms]
                yield Vertex(sum(1 << end for end in ends), sum_text(terms), len(terms))


def _cheapest_cover(vertices: list[Vertex], ends: int, count: int) -> list[Vertex]:
    """`count` vertices that use every end once and make a connected graph."""
    by_first = [[v for v in vertices if v.ends & -v.ends == 1 << end] for end in range(ends)]
    best: list[Vertex] = []
    bound, visits = float("inf"), 0

    def extend(chosen: list[Vertex], free: int, cost: int) -> None:
        nonlocal best, bound, visits
        visits += 1
        left = count - len(chosen)
        if cost >= bound or visits > MAX_VISITS or not 2 * left <= free.bit_count() <= MAX_VALENCE * left:
            return
        if not free:
            if _connected(chosen):
                best, bound = chosen, cost
            return
        for vertex in by_first[(free & -free).bit_length() - 1]:
            if not vertex.ends & ~free:
                extend([*chosen, vertex], free ^ vertex.ends, cost + vertex.cost)

    extend([], (1 << ends) - 1, 0)
    return best


def _connected(vertices: list[Vertex]) -> bool:
    edges = [{end // 2 for end in _bits(vertex.ends)} for vertex in vertices]
    reached = edges[0]
    for _ in edges:
        reached = reached.union(*(others for others in edges if others & reached))
    return all(others <= reached for others in edges)


def _bits(mask: int) -> Iterator[int]:
    return (bit for bit in range(mask.bit_length()) if mask >> bit & 1)
