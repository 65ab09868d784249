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
    powers = _powers(ring.names(), 1 << int(exponents.max()).bit_length())
    text = _text(lifted.digits_over(content), lifted.lifter.limbs, exponents, order, powers)
    return content, _Written(ring, spill.put(text), spill.put(exponents.take(order, 1)), len(order))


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
def _powers(names: tuple[str, ...], count: int) -> np.ndarray:
    """[symbol, power, byte]: that power of the symbol as a factor, and then at least one zero."""
    texts = np.array([[(f"*{name}" * (n > 0) + f"^{n}" * (n > 1)).encode() for n in range(count)] for name in names])
    return np.pad(texts.view(np.uint8).reshape(len(names), count, -1), [(0, 0), (0, 0), (0, 1)])


@kernel
def _text(digits: Integers, worths: Integers, exponents: np.ndarray, order: Integers, powers: np.ndarray) -> np.ndarray:
    """The bytes of a polynomial, with its terms in this order, of which the first is positive.

    `digits` is [prime, term], `worths` a lifter's `limbs`, and `exponents` [symbol, term].
    """
    limbs = np.empty(worths.shape[1], np.int64)
    text = np.empty(len(order) * (1 + BASE_DIGITS * len(limbs) + len(powers) * powers.shape[2]), np.uint8)
    start = len(text)
    for term in order[::-1]:  # Decimal digits come from the right, and so does all else.
        end = start
        for symbol in range(len(powers) - 1, -1, -1):
            for place in range(powers.shape[2] - 2, -1, -1):
                text[start - 1] = powers[symbol, exponents[symbol, term], place]
                start -= text[start - 1] != 0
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
