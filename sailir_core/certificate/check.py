"""The checker. It solves nothing: it adds up what the certificate lists, and sees that nothing is left.

Each claim says that a target less its masters is zero. A hash of all the claims picks a weight for each, and a prime
and values for whatever the result leaves open. The weighted claims, plus the listed identities, must cancel.
"""

import ast
import json
import random
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from hashlib import sha256
from itertools import chain, product
from typing import Any, NamedTuple

from flint import fmpz

from sailir_core.certificate.integrand import Integrand
from sailir_core.certificate.ledger import Invalid, Ledger
from sailir_core.errors import InputError
from sailir_core.formats.expression import Reader

FORMAT, FORMAT_VERSION = "sailir certificate", 2
SURE_BITS = 40  # a small prime gets several rounds, so that two wrong claims cancel with a chance below 2^-40
MAX_LINES = 64


class Verdict(NamedTuple):
    valid: bool
    reason: str

    def __bool__(self) -> bool:
        return self.valid


class Residues(Reader[int]):
    limited = False  # Residues do not grow, and a result may be longer than anything a person types.

    def __init__(self, values: dict[str, int], prime: int) -> None:
        self.values, self.prime = values, prime

    def number(self, value: Fraction) -> int:
        return value.numerator * self.invert(value.denominator) % self.prime

    def symbol(self, name: str) -> int:
        return self.values[name]

    def add(self, a: int, b: int) -> int:
        return (a + b) % self.prime

    def multiply(self, a: int, b: int) -> int:
        return a * b % self.prime

    def invert(self, a: int) -> int:
        if a % self.prime == 0:
            raise ZeroDivisionError
        return pow(a, -1, self.prime)

    def _exponent(self, node: ast.expr, atoms: list[str]) -> Fraction | None:
        """A residue would be wrong here. Results hold plain numbers as powers."""
        return (
            Fraction(int(atoms[node.value])) if isinstance(node, ast.Constant) and isinstance(node.value, int) else None
        )


class Proof:
    """The claims, and the sum that the steps must cancel."""

    def __init__(self, header: dict[str, Any], claims: list[dict[str, Any]]) -> None:
        digest = sha256()
        for part in chain([header], claims):
            digest.update(json.dumps(part, sort_keys=True).encode())
        self._seed, self._drawn = digest.digest(), 0
        self.header, self.claims = header, [claim for claim in claims if claim["status"] != "failed"]
        large = self._draw(2**61) + 2**61
        while not fmpz(large).is_prime():
            large += 1
        generic = Residues({name: self._draw(large) for name in header["symbols"]}, large)
        self.prime = header["prime"] or large
        if not 2 < self.prime < 2**63 or not fmpz(self.prime).is_prime():
            raise Invalid("its modulus is not an odd prime below 2^63")
        if header["prime"] and set(header["at"]) != set(header["symbols"]):
            raise Invalid("a result modulo a prime must fix every symbol")
        fixed = {name: Residues({}, self.prime).evaluate(text) for name, text in header["at"].items()}
        self.values = generic.values | fixed
        self.value = Residues(self.values, self.prime).evaluate
        self.rounds = 1 if len(self.claims) < 2 else -(-SURE_BITS // (self.prime.bit_length() - 1))
        # What holds for the integrals themselves is checked at the user's values too, but modulo the large prime.
        generic.values = generic.values | {
            name: Residues({}, large).evaluate(text) for name, text in header["at"].items()
        }
        self._generic, self.ledgers, null = generic.evaluate, {}, header.get("null_vectors", [])
        for vector, row in product(null, header["gram"]):
            if sum(generic.evaluate(x) * generic.evaluate(y) for x, y in zip(vector, row, strict=True)) % large:
                raise Invalid("a null vector is not orthogonal to every leg")
        for name, family in header["families"].items():
            if len(family["loops"]) + len(header["gram"]) > MAX_LINES or len(family["lines"]) > MAX_LINES:
                raise Invalid("a family is too large")
            here = Integrand(family, header["gram"], null, self.value, self.prime)
            elsewhere = Integrand(family, header["gram"], [], generic.evaluate, large)
            self.ledgers[name] = Ledger(here, elsewhere, family["cut"], family["zero_sectors"])
        # The checker's own dice, which no writer can foresee.
        self._random = lambda: random.SystemRandom().randrange(2, large)

    def _draw(self, below: int) -> int:
        self._drawn += 1
        return int.from_bytes(sha256(self._seed + str(self._drawn).encode()).digest()) % below

    def open_round(self) -> None:
        totals: dict[str, int] = {}
        for claim in self.claims:
            weight = 1 + self._draw(self.prime - 1)
            totals[claim["target"]] = totals.get(claim["target"], 0) + weight
            for master, text in claim["terms"].items():
                totals[master] = totals.get(master, 0) - weight * self.value(text)
        for name, total in totals.items():
            for integral, text in self.header["sums"].get(name, {name: "1"}).items():
                family, indices = integral.removesuffix("]").split("[")
                ledger = self.ledgers[family]
                ledger.add(ledger.key(list(map(int, indices.split(",")))), total * self.value(text))

    def take(self, step: Any) -> None:
        match step:
            case ["identities", family, seed, weights]:
                self.ledgers[family].add_identities(seed, weights)
            case ["zero", family, sector, degree, powers]:
                self.ledgers[family].drop_sector(sector, degree, powers, self._random)
            case ["symmetry", family, indices, image, lines, weight]:
                ratios = [(old, new, ratio[0] if ratio else "1") for old, new, *ratio in lines]
                pairs = [(old, new, self.value(ratio), self._generic(ratio)) for old, new, ratio in ratios]
                self.ledgers[family].add_symmetry(indices, self.ledgers[image], pairs, weight, self._random)
            case ["map", family, image, momenta, weights]:
                here, generic = ([[*map(value, row)] for row in momenta] for value in (self.value, self._generic))
                self.ledgers[family].add_map(self.ledgers[image], here, generic, weights)
            case _:
                raise Invalid("a step is of no known kind")

    def close_round(self) -> None:
        if left := sum(len(ledger.left()) for ledger in self.ledgers.values()):
            raise Invalid(f"the identities do not add up to the claims: {left:,} integrals are left over")


def read_header(line: str) -> dict[str, Any]:
    try:
        header = json.loads(line)
        kind, version = header["format"], header["format_version"]
    except (ValueError, LookupError, TypeError, RecursionError):
        kind = version = None
    if kind != FORMAT:
        raise InputError("this is not a certificate")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"this certificate has format version {version!s:.20}; this release reads 1 to {FORMAT_VERSION}"
        )
    return dict(header)


def check(
    lines: Iterable[str], compare: Callable[[dict[str, Any], list[dict[str, Any]]], None] | None = None
) -> Verdict:
    """`compare` sees the header and the claims, and raises Invalid if they are not the ones expected."""
    rest = iter(lines)
    header = read_header(next(rest, ""))
    try:
        return _check(header, (json.loads(line) for line in rest if line.strip()), compare)
    except Invalid as fault:
        return Verdict(False, str(fault))
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, StopIteration):
        return Verdict(False, "it is damaged")


def _check(header: dict[str, Any], records: Iterator[Any], compare: Callable[..., None] | None) -> Verdict:
    claims = []
    while isinstance(record := next(records), dict):
        claims.append(record)
    if compare:
        compare(header, claims)
    proof, steps, identities = Proof(header, claims), chain([record], records), 0
    for _ in range(proof.rounds):
        proof.open_round()
        for step in steps:
            if step == ["end"]:
                break
            proof.take(step)
            identities += len(step[3]) if step[0] == "identities" else 0
        else:
            raise Invalid("it is cut short")
        proof.close_round()
    if next(steps, None) is not None:
        raise Invalid("it goes on after its end")
    proven = f"{len(proof.claims):,} reduction{'s' * (len(proof.claims) != 1)}"
    point = ", ".join(f"{name}={header['at'].get(name, 'random')}" for name in header["symbols"])
    reason = f"{identities:,} identities prove {proven}, at {point} modulo {proof.prime}"
    failed = len(claims) - len(proof.claims)
    return Verdict(True, reason + (f"; {failed:,} failed targets claim nothing" if failed else ""))
