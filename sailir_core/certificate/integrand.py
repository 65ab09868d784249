"""What the checker knows about a family, derived anew from its lines, modulo a prime."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations, product
from typing import Any

from flint import nmod_mat

# A term (up, down, c) is c * seed[up] * I[seed, with index `up` raised and index `down` lowered].
# The number of lines stands for "none": as `up` it gives the factor one, and neither shifts anything.
ResidueTerm = tuple[int, int, int]


class Integrand:
    """Line n is `products[n]` times the scalar products `pairs`, plus `constants[n]`. Momenta are loops, then legs."""

    def __init__(
        self,
        family: dict[str, Any],
        gram: list[list[str]],
        null: list[list[str]],
        value: Callable[[str], int],
        prime: int,
    ) -> None:
        self.prime, self.dimension = prime, value("d")
        self.loops, self.size = len(family["loops"]), len(family["lines"])
        self.gram, self.null = ([[value(entry) for entry in row] for row in rows] for rows in (gram, null))
        self.momenta = range(self.loops + len(gram))
        self.pairs = [(i, j) for i in range(self.loops) for j in self.momenta[i:]]
        self.products = [[value(entry) for entry in line["products"]] for line in family["lines"]]
        self.constants = [value(line["constant"]) for line in family["lines"]]

    @cached_property
    def in_lines(self) -> dict[tuple[int, int], list[int]]:
        """Each scalar product by the lines, then its constant."""
        inverse, found = nmod_mat(self.products, self.prime).inv().tolist(), {}
        for pair, row in zip(self.pairs, inverse, strict=True):
            shares = [int(share) for share in row]
            found[pair] = [*shares, -sum(x * c for x, c in zip(shares, self.constants, strict=True))]
        for a, b in product(range(len(self.gram)), repeat=2):
            found[self.loops + a, self.loops + b] = [0] * self.size + [self.gram[a][b]]
        return found

    def moved(self, momenta: list[list[int]], image: "Integrand") -> list[dict[int, int]]:
        """Each line by those of `image`, then its constant, when each momentum is that sum of the image's."""
        every = [*product(self.momenta, repeat=2)]
        mixed = [[momenta[i][a] * momenta[j][b] for a, b in every] for i, j in self.pairs]
        matrices = self.products, mixed, [image.in_lines[min(pair), max(pair)] for pair in every]
        first, second, third = (nmod_mat(rows, self.prime) for rows in matrices)
        lines = (
            [*row[:-1], row[-1] + constant]
            for row, constant in zip((first * second * third).tolist(), self.constants, strict=True)
        )
        return [{down: int(share) for down, share in enumerate(line) if share} for line in lines]

    def is_unchanged_by(self, momenta: list[list[int]]) -> bool:
        """Whether new momenta keep the measure of the loops, and the legs with their scalar products."""
        loops, prime = self.loops, self.prime
        if int(nmod_mat([row[:loops] for row in momenta[:loops]], prime).det()) not in (1, prime - 1):
            return False
        legs, gram = nmod_mat([row[loops:] for row in momenta[loops:]], prime), nmod_mat(self.gram, prime)
        return not any(any(row[:loops]) for row in momenta[loops:]) and legs * gram * legs.transpose() == gram

    def identities(self) -> list[list[ResidueTerm]]:
        """d/dk.q for each loop momentum k and each momentum q, a Lorentz identity for every two legs, then k.n
        for each null vector n and each k.
        """
        in_lines = self.in_lines

        def acting(shifts: list[tuple[int, int, int]]) -> list[ResidueTerm]:
            """The change of the integrand when each momentum `by` gains `factor` times momentum `along`."""
            terms = []
            for up, weights in enumerate(self.products):
                change = [0] * (self.size + 1)
                for (by, along, factor), ((i, j), weight) in product(shifts, zip(self.pairs, weights, strict=True)):
                    for other in [j] * (i == by) + [i] * (j == by):
                        shares = in_lines[min(other, along), max(other, along)]
                        change = [x + factor * weight * share for x, share in zip(change, shares, strict=True)]
                terms += [(up, down, -x % self.prime) for down, x in enumerate(change) if x % self.prime]
            return terms

        found = []
        for by, along in product(range(self.loops), self.momenta):
            found.append(acting([(by, along, 1)]) + [(self.size, self.size, self.dimension)] * (by == along))
        for a, b in combinations(range(len(self.gram)), 2):
            turn = [(self.loops + leg, self.loops + a, row[b]) for leg, row in enumerate(self.gram)]
            turn += [(self.loops + leg, self.loops + b, -row[a]) for leg, row in enumerate(self.gram)]
            found.append(acting(turn))
        for vector, k in product(self.null, range(self.loops)):
            rows = [[x * share for share in in_lines[k, self.loops + leg]] for leg, x in enumerate(vector)]
            totals = map(sum, zip(*rows, strict=True))
            found.append([(self.size, down, total % self.prime) for down, total in enumerate(totals)])
        return found

    def is_quadratic(self, line: int) -> bool:
        return any(weight for (_, j), weight in zip(self.pairs, self.products[line], strict=True) if j < self.loops)

    def symanzik(self, parameters: Sequence[int]) -> tuple[int, int]:
        """U and F at one Feynman parameter for each line, by completing the square in the loop momenta."""
        prime, loops = self.prime, self.loops
        twice = [[0] * len(self.momenta) for _ in self.momenta]  # the sum of x_n D_n is q.twice.q / 2 + constant
        for x, weights in zip(parameters, self.products, strict=True):
            for (i, j), weight in zip(self.pairs, weights, strict=True):
                twice[i][j] += x * weight
                twice[j][i] += x * weight
        square = nmod_mat([row[:loops] for row in twice[:loops]], prime)
        if not (u := int(square.det())):
            return 0, 0
        f = -2 * sum(x * constant for x, constant in zip(parameters, self.constants, strict=True))
        if self.gram:
            mixed = nmod_mat([row[loops:] for row in twice[:loops]], prime)
            flow = mixed.transpose() * square.solve(mixed) * nmod_mat(self.gram, prime)
            f += sum(int(flow[leg, leg]) for leg in range(len(self.gram)))
        return u, u * f % prime
