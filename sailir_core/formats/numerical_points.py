"""Kira's `numerical_points`: the file of points, and the files of rules at them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from flint import fmpz

from sailir_core.arithmetic.rational import residue
from sailir_core.errors import InputError
from sailir_core.family.family import Kinematics
from sailir_core.formats.export.common import names_in
from sailir_core.formats.export.mathematica import mathematica_names
from sailir_core.formats.expression import NAME, quoted
from sailir_core.formats.input_file import located
from sailir_core.reduction.result import Result

POINTS_PER_FILE = 1000
MIN_PRIME, MAX_PRIME = 1009, 2**63


class Points(NamedTuple):
    name: str
    symbols: list[str]
    by_prime: dict[int, list[dict[str, Fraction]]]
    per_file: int


def parse_points(text: str, source: str, kinematics: Kinematics, per_file: int) -> Points:
    """Blocks of a line `prime P`, a line of symbols, and a line of values for each point."""
    by_prime = dict[int, list[dict[str, Fraction]]]()
    prime, symbols, named = 0, list[str](), False
    for number, line in enumerate(text.splitlines(), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        with located(source, number):
            if words[0] == "prime" or not prime:
                prime, named = _prime(words), False
            elif not named:
                if not all(re.fullmatch(NAME, word) for word in words):
                    raise InputError(f"expected a line of symbols, but found {quoted(line)}")
                if len(set(words)) < len(words) or words != (symbols or words):
                    raise InputError("every block must name the same symbols, each once and in the same order")
                symbols, named = words, True
            else:
                by_prime.setdefault(prime, []).append(_point(words, symbols, prime, kinematics.unit))
    if not by_prime:
        raise InputError("there is no point in this file", source)
    return Points(source, symbols, by_prime, per_file)


def _prime(words: list[str]) -> int:
    if not re.fullmatch("prime [0-9]{1,19}", " ".join(words)):
        raise InputError(f"expected the word prime and a number, but found {quoted(' '.join(words))}")
    if not MIN_PRIME <= (prime := int(words[1])) < MAX_PRIME or not fmpz(prime).is_prime():
        raise InputError(f"{prime} is not a prime from {MIN_PRIME} to below 2^63")
    return prime


def _point(words: list[str], symbols: list[str], prime: int, unit: str | None) -> dict[str, Fraction]:
    if len(words) != len(symbols):
        raise InputError(f"there are {len(symbols)} symbols, but this point has {len(words)} values")
    point = {}
    for symbol, word in zip(symbols, words, strict=True):
        found = re.fullmatch(r"([-+]?[0-9]{1,4000})(?:/([0-9]{1,4000}))?", word)
        if not found or not int(found[2] or 1) % prime:
            raise InputError(f"{quoted(word)} is no whole number or fraction modulo {prime}")
        point[symbol] = Fraction(int(found[1]), int(found[2] or 1))
    if unit and point.get(unit, 1) != 1:
        raise InputError(f"{unit} is the symbol_to_replace_by_one, so its value must be 1")
    return point


def write_points(prime: int, symbols: Sequence[str], results: Iterable[Result]) -> Iterator[str]:
    """One Mathematica list: the prime, then each point with its rules."""
    yield f"{{{prime}"
    for result in results:
        spelled, rules = mathematica_names(names_in(result))[0], []
        for rule in (reduction for reduction in result.reductions if reduction.status != "master"):
            terms = "".join(f" + {master}*{value}\n" for master, value in rule.terms.items())
            rules.append(
                spelled(f"{rule.target} ->\n{terms}") + {"zero": "0\n", "failed": "$Failed\n"}.get(rule.status, "")
            )
        values = ", ".join(str(residue(result.at[symbol], prime)) for symbol in symbols)
        yield f",\n{{{{{values}}},\n{{" + ",\n".join(rules) + "}}"
    yield "}\n"
