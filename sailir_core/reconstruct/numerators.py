"""Rebuilt numerators. Long ones are kept as the text that a result's file needs, on disk once there are many."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from flint import fmpz_mpoly, fmpz_mpoly_ctx

from sailir_core.arithmetic.factored import LONG, Factor, primitive_part
from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import Integers
from sailir_core.reconstruct.grid import sorting_keys
from sailir_core.reconstruct.rational_numbers import BASE, BASE_DIGITS, Lifted, in_limbs
from sailir_core.tape.spill import Spill, Stored

MAX_BITS = 14_000  # Python refuses to read an integer of more than 4,300 digits.


def primitive(ring: fmpz_mpoly_ctx, exponents: np.ndarray, numbers: Sequence[int]) -> tuple[int, Factor]:
    """The content, with the sign of the leading number, and what is left. `exponents` is [symbol, term]."""
    content, rest = primitive_part(_polynomial(ring, exponents, numbers))
    return content, Factor(rest)


def written(ring: fmpz_mpoly_ctx, exponents: np.ndarray, lifted: Lifted, spill: Spill) -> tuple[int, Factor]:
    """As `primitive`, but what is left is kept as text if it is long."""
    if exponents.shape[1] <= LONG or lifted.lifter.modulus.bit_length() > MAX_BITS:
        return primitive(ring, exponents, lifted.numerators)
    totals = exponents.sum(axis=0, dtype=np.int16)
    order = np.argsort(sorting_keys(np.vstack([totals.max() - totals, exponents[::-1]])))  # the ring's: degrevlex
    content = lifted.content() * (1 if lifted.numerator(order[0]) > 0 else -1)
    exponents, powers = exponents.take(order, 1), _powers(ring.names(), 1 << int(exponents.max()).bit_length())
    text = _text(lifted.digits_over(content).take(order, 1), lifted.lifter.limbs, exponents, *powers)
    return content, _Written(ring, spill.put(text), spill.put(exponents), len(order))


class _Written(Factor):
    def __init__(self, ring: fmpz_mpoly_ctx, text: Stored, exponents: Stored, length: int) -> None:
        self._ring, self._text, self._exponents, self.length = ring, text, exponents, length

    @property
    def polynomial(self) -> fmpz_mpoly:
        numbers = [int(sign + (digits or "1")) for sign, digits in re.findall(r"([+-])(\d*)", "+" + self.text())]
        return _polynomial(self._ring, self._exponents.get()[0], numbers)

    def text(self) -> str:
        return str(self._text.get()[0].data, "utf-8")


def _polynomial(ring: fmpz_mpoly_ctx, exponents: np.ndarray, numbers: Sequence[int]) -> fmpz_mpoly:
    return ring.from_dict(dict(zip(zip(*exponents.tolist(), strict=True), numbers, strict=True)))


@lru_cache(maxsize=256)
def _powers(names: tuple[str, ...], count: int) -> tuple[np.ndarray, Integers]:
    """Each power of each symbol as a factor: its bytes by [symbol, power, place], aligned right, and their number."""
    texts = np.array([[(f"*{name}" * (n > 0) + f"^{n}" * (n > 1)).encode() for n in range(count)] for name in names])
    aligned = np.strings.rjust(texts, texts.itemsize)
    return aligned.view(np.uint8).reshape(len(names), count, -1), np.strings.str_len(texts)


@kernel
def _text(digits: Integers, worths: Integers, exponents: np.ndarray, powers: np.ndarray, sizes: Integers) -> np.ndarray:
    """The bytes of a polynomial whose first term is positive.

    `digits` is [prime, term], `worths` a lifter's `limbs`, and `exponents` [symbol, term].
    """
    limbs, terms, width = np.empty(worths.shape[1], np.int64), digits.shape[1], powers.shape[2]
    text = np.empty(terms * (1 + BASE_DIGITS * len(limbs) + len(powers) * width), np.uint8)
    start = len(text)
    for term in range(terms - 1, -1, -1):  # Decimal digits come from the right, and so does all else.
        end = start
        for symbol in range(len(powers) - 1, -1, -1):
            power = np.uint16(exponents[symbol, term])
            for place in range(width):
                text[np.uint64(start - width + place)] = powers[symbol, power, place]
            start -= sizes[symbol, power]
        sign, used = in_limbs(digits, term, worths, BASE, limbs)
        if used == 1 and limbs[0] == 1 and start < end:
            start, used = start + 1, 0
        for limb in range(used):
            left, stop = np.uint32(limbs[limb]), start - BASE_DIGITS * (limb < used - 1)
            while left or start > stop:
                start -= 1
                text[start], left = ord("0") + left % np.uint32(10), left // np.uint32(10)
        start -= 1
        text[start] = ord("+") if sign > 0 else ord("-")
    return text[start + 1 :].copy()
