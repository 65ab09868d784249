"""The checker. It solves nothing: it adds up what the certificate lists, and sees that nothing is left.

Each claim says that a target less its masters is zero. A hash of all the claims picks a weight for each, and a prime
and values for whatever the result leaves open. The weighted claims, plus the listed identities, must cancel.
"""

import json
import random
import re
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from hashlib import sha256
from itertools import chain, product
from typing import Any, NamedTuple

from flint import fmpz, nmod, nmod_poly

from sailir_core.certificate.integrand import Integrand
from sailir_core.certificate.ledger import Invalid, Ledger
from sailir_core.errors import InputError
from sailir_core.formats.expression import NAME, Reader, tokens

FORMAT, FORMAT_VERSION = "sailir certificate", 3
SURE_BITS = 40  # a small prime gets several rounds, so that two wrong claims cancel with a chance below 2^-40
MAX_LINES = 64
MAX_DRAWS = 100_000  # of a prime and a point at which all the square roots exist

Quotient = tuple[nmod_poly, nmod_poly]


class Verdict(NamedTuple):
    valid: bool
    reason: str

    def __bool__(self) -> bool:
        return self.valid


class ResidueReader(Reader[int]):
    limited = False  # Residues do not grow, and a result may be longer than anything a person types.

    def __init__(self, values: dict[str, int], prime: int) -> None:
        self.values, self.prime, self.tokens = values, prime, _tokens(values)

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


class QuotientReader(Reader[Quotient]):
    """Functions of one symbol, with residues for the others."""

    limited = False

    def __init__(self, residues: ResidueReader, variable: str) -> None:
        self.residues, self.variable, self.tokens = residues, variable, residues.tokens
        self.one = nmod_poly([1], residues.prime)

    def number(self, value: Fraction) -> Quotient:
        return self.one * self.residues.number(value), self.one

    def symbol(self, name: str) -> Quotient:
        return nmod_poly(
            [0, 1] if name == self.variable else [self.residues.symbol(name)], self.residues.prime
        ), self.one

    def add(self, a: Quotient, b: Quotient) -> Quotient:
        return a[0] * b[1] + b[0] * a[1], a[1] * b[1]

    def multiply(self, a: Quotient, b: Quotient) -> Quotient:
        return a[0] * b[0], a[1] * b[1]

    def invert(self, a: Quotient) -> Quotient:
        if a[0].is_zero():
            raise ZeroDivisionError
        return a[1], a[0]

    def agree(self, first: str, second: str, order: int) -> bool:
        """Through that power of the symbol."""
        (a, b), (c, d) = self.evaluate(first), self.evaluate(second)
        above, below = (next((n for n, x in enumerate(p.coeffs()) if x), None) for p in (a * d - c * b, b * d))
        return above is None or above - (below or 0) > order


def _tokens(names: Iterable[str]) -> re.Pattern[str]:
    """A square root is a symbol, whose name is `sqrt(..)`."""
    return tokens("|".join([*(re.escape(name) for name in names if name.startswith("sqrt(")), NAME]))


def _placed(header: dict[str, Any], free: dict[str, int], prime: int) -> ResidueReader | None:
    """With the result's values, and with its square roots if they all exist here."""
    at, further, found = header["at"], header.get("further", []), ResidueReader(dict(free), prime)
    own = {name: text for name, text in at.items() if name in header["symbols"]}
    held = {name for text in own.values() for name in re.findall(NAME, text)}
    if held & at.keys():
        raise Invalid("a value holds a symbol that has a value itself")
    found.values |= {name: found.evaluate(text) for name, text in own.items()}
    if "eps" in further and "eps" not in held:
        found.values["eps"] = found.evaluate("(4-d)/2")
    found.values |= {name: found.evaluate(text) for name, text in at.items() if name not in own}
    squares = {name: found.evaluate(name[5:-1]) for name in further if name.startswith("sqrt(")}
    for name, square in squares.items():
        if pow(square, prime // 2, prime) > 1:
            return None
        root = int(nmod(square, prime).sqrt())
        found.values[name] = min(root, prime - root)
    # The result may have chosen a root's sign: by name, or for all with one square, as in sqrt(8) = 2*sqrt(2).
    chosen = {x * x % prime: x for x in map(found.evaluate, header.get("roots", []))}
    named = {name: found.evaluate(text) for name, text in header.get("signed_roots", {}).items()}
    if any(x * x % prime != squares[name] for name, x in named.items()):
        raise Invalid("a root is given a value that has another square")
    found.values |= {name: chosen[square] for name, square in squares.items() if square in chosen} | named
    return found


class Proof:
    """The claims, and the sum that the steps must cancel."""

    def __init__(self, header: dict[str, Any], claims: list[dict[str, Any]]) -> None:
        digest = sha256()
        for part in chain([header], claims):
            digest.update(json.dumps(part, sort_keys=True).encode())
        self._seed, self._drawn = digest.digest(), 0
        self.header, self.claims = header, [claim for claim in claims if claim["status"] != "failed"]
        names = [*header["symbols"], *header.get("further", [])]
        # What holds for the integrals themselves is checked at the user's values too, but modulo a large prime.
        for _ in range(MAX_DRAWS):
            large = self._draw(2**61) + 2**61
            while not fmpz(large).is_prime():
                large += 1
            if generic := _placed(header, free := {name: self._draw(large) for name in names}, large):
                break
        self.prime = header["prime"] or large
        if not 2 < self.prime < 2**63 or not fmpz(self.prime).is_prime():
            raise Invalid("its modulus is not an odd prime below 2^63")
        if header["prime"] and any(re.search(NAME, header["at"].get(name, name)) for name in header["symbols"]):
            raise Invalid("a result modulo a prime must fix every symbol")
        if not generic or not (here := _placed(header, free, self.prime)):
            raise Invalid("a square root does not exist modulo its prime")
        self.values, self.value = here.values, here.evaluate
        if series := header.get("series"):
            self.claims = [*_exact(self.claims, QuotientReader(here, series["symbol"]), series["order"])]
        self.rounds = 1 if len(self.claims) < 2 else -(-SURE_BITS // (self.prime.bit_length() - 1))
        self._generic, self.ledgers, null = generic.evaluate, {}, header.get("null_vectors", [])
        for vector, row in product(null, header["gram"]):
            if sum(generic.evaluate(x) * generic.evaluate(y) for x, y in zip(vector, row, strict=True)) % large:
                raise Invalid("a null vector is not orthogonal to every leg")
        for name, family in header["families"].items():
            if len(family["loops"]) + len(header["gram"]) > MAX_LINES or len(family["lines"]) > MAX_LINES:
                raise Invalid("a family is too large")
            own = Integrand(family, header["gram"], null, self.value, self.prime)
            elsewhere = Integrand(family, header["gram"], [], generic.evaluate, large)
            self.ledgers[name] = Ledger(own, elsewhere, family["cut"], family["zero_sectors"])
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


def _exact(claims: list[dict[str, Any]], functions: QuotientReader, order: int) -> Iterator[dict[str, Any]]:
    """A series is proved by way of the exact coefficient, which it must agree with."""
    for claim in claims:
        series, exact = claim["terms"], claim["exact"]
        if not exact.keys() <= series.keys():
            raise Invalid(f"the series of {claim['target']!s:.60} lacks a master")
        if not all(functions.agree(text, exact.get(master, "0"), order) for master, text in series.items()):
            raise Invalid(f"a series of {claim['target']!s:.60} is not that of the exact coefficient")
        yield claim | {"terms": exact}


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
