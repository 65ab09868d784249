"""Recorded sweeps become the graph of a tape."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain

import numpy as np

from sailir_core.arithmetic.lanes import Integers
from sailir_core.arithmetic.montgomery import Modulus
from sailir_core.arithmetic.rational import Point, Rational
from sailir_core.episode.sector import coefficients
from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import Combination, Integral
from sailir_core.sweep.mapping import terms_of_map
from sailir_core.sweep.passes import Method, Pass, Record
from sailir_core.sweep.session import Session
from sailir_core.sweep.sweep import Sweep
from sailir_core.tape.circuit import LOAD
from sailir_core.tape.graph import NOTHING, Block, Graph, Recurrence, block_of
from sailir_core.tape.spill import ArrayType, Stored

MasterResidues = dict[Integral, int]
BEFORE_RECURRENCES = 5 + len(Block._fields)  # of `Pass.arrays`


def random_weights(count: int) -> np.ndarray:
    """Generic coefficients for a sweep's integrals. They are not the user's own, which could vanish at any prime."""
    return np.random.default_rng(0).integers(1, 2**61, (count, 1))


def in_families(topology: Topology, sums: Iterable[Combination]) -> dict[Family, list[Integral]]:
    """The distinct integrals of some sums."""
    grouped = defaultdict(list)
    for integral in {integral: None for terms in sums for integral, factor in terms.items() if factor}:
        grouped[topology.families[integral.family]].append(integral)
    return grouped


def given(grouped: Mapping[Family, list[Integral]], values: np.ndarray) -> dict[Family, tuple[np.ndarray, np.ndarray]]:
    """For a `Sweep`. `values` has the rows of one family after another."""
    parts = np.split(values, np.cumsum([*map(len, grouped.values())])[:-1])
    return {
        f: (np.array([i.indices for i in own]), part) for (f, own), part in zip(grouped.items(), parts, strict=True)
    }


class Recording:
    """A graph, the functions that are its inputs, and the nodes of the integrals in it."""

    def __init__(self, session: Session, point: Point) -> None:
        self.session, self.point, self.modulus = session, point, Modulus.of(point.prime)
        self.graph, self.functions = Graph(session.memory, session.monitor.check), list[Rational]()
        self.nodes: dict[Integral, int] = {}  # of those that were asked for
        self.masters: dict[Integral, int] = {}  # and of the integrals that no plan lowers
        self.steps = 0  # that the recurrences take, at one point
        self._inputs: dict[Rational, int] = {}

    def sweep(self, topology: Topology, sums: Sequence[Combination], record: Record) -> Integers:
        """Adds some sums, with the rules that take them to the masters of single sectors, and gives their nodes."""
        if grouped := in_families(topology, sums):
            integrals = [*chain(*grouped.values())]
            swept = Sweep(self.session, self.point, given(grouped, random_weights(len(integrals))), record).run()
            nodes = np.full(swept.rows, NOTHING, np.int32)
            self.graph.blocks += self.graph.stored(self._blocks(swept, nodes))
            self.nodes.update(zip(integrals, nodes[: len(integrals)].tolist(), strict=True))
        return self.add_sums(sums)

    def _blocks(self, swept: Sweep, nodes: np.ndarray) -> Iterator[Block]:
        """From the last pass to the first, it gives each of the sweep's rows its node."""
        inputs_of = cache(lambda family: self._numbered(coefficients(family)))
        while swept.passes:
            self.graph.check()
            stored = swept.passes.pop()
            made = Pass.of(stored.part(0, BEFORE_RECURRENCES).get())
            family, own, block = swept.families[made.family], nodes[made.first :], made.block
            for each, row in zip(made.left.tolist(), made.left_rows, strict=True):
                if (master := Integral(family.name, tuple(each))) not in self.masters:
                    self.masters[master] = int(self.graph.new_nodes(1)[0])
                own[row] = self.masters[master]
            own[block.nodes] = self.graph.new_nodes(len(block.nodes))
            nodes[made.senders], known = own[made.arrivals], len(self.graph.recurrences)
            symmetry = made.method == Method.SYMMETRY and self.session.symmetries.onto(family, made.sector)
            firsts = range(BEFORE_RECURRENCES, len(stored.types), len(Recurrence._fields))
            for uses, first in zip(np.bincount(block.recurrences), firsts, strict=False):
                inputs = self._numbered(terms_of_map(symmetry).factors) if symmetry else inputs_of(family)
                self.graph.recurrences.append(_Renumbered(stored.part(first, first + firsts.step), inputs))
                (rows, _), _ = self.graph.recurrences[-1].types[0]
                self.steps += rows * (int(uses) if made.method == Method.EPISODES else 1)
            yield block._replace(
                nodes=own[block.nodes], recurrences=block.recurrences + known, children=own[block.children]
            )

    def _numbered(self, functions: Iterable[Rational]) -> Integers:
        """As inputs. Equal ones share a number."""
        numbers = []
        for function in functions:
            numbers.append(self._inputs.setdefault(function, len(self.functions)))
            self.functions += [function] * (numbers[-1] == len(self.functions))
        return np.array(numbers)

    def add_sums(self, sums: Sequence[Combination]) -> Integers:
        """Of integrals that have their nodes."""
        roots, added = [], {}
        for terms in sums:
            nodes, factors = [self.nodes[i] for i, factor in terms.items() if factor], [*filter(None, terms.values())]
            if len(nodes) == 1 and factors[0].numerator.is_one() and factors[0].denominator.is_one():
                roots += nodes
                continue
            roots.append(int(self.graph.new_nodes(1)[0]))
            inputs = range(len(self.functions), len(self.functions) + len(factors))
            values = self.modulus.encode(factor.at(self.point) for factor in factors).tolist()
            added[roots[-1]] = list(zip(nodes, inputs, values, strict=True))
            self.functions += factors
        self.graph.blocks += self.graph.stored([block_of(added)])
        return np.array(roots, np.int64)

    def residues(self, roots: Integers) -> list[MasterResidues]:
        """At the point of the sweep."""
        masters, leaves = list(self.masters), np.array([*self.masters.values()], np.int64)
        found: list[MasterResidues] = [{} for _ in roots]
        for root, leaf, value in self.graph.recorded(roots, leaves, self.modulus):
            found[root][masters[leaf]] = value
        return found


class _Renumbered(Stored):
    """A recurrence that stays where the sweep put it, since a Laporta tape may replace gigabytes of them unread."""

    def __init__(self, stored: Stored, inputs: Integers) -> None:
        self._stored, self._inputs = stored, inputs

    @property
    def types(self) -> list[ArrayType]:
        return self._stored.types

    def get(self) -> list[np.ndarray]:
        rows, outputs = self._stored.get()
        rows, loads = rows.copy(), rows[:, 1] == LOAD
        rows[loads, 0] = self._inputs[rows[loads, 0]]
        return [rows, outputs]
