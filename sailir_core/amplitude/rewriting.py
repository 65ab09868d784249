"""The whole way from amplitudes to families, and to sums of their integrals."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import count

from flint import fmpz_mpoly

from sailir_core.amplitude.in_lines import InLines, Total
from sailir_core.amplitude.integrands import Amplitude, IntegrandTerm, LinePowers, LoopProducts, cancelled
from sailir_core.amplitude.partial_fractions import PartialFractions
from sailir_core.amplitude.placing import Diagram, Placement, placed
from sailir_core.arithmetic.limited import LimitedArithmetic
from sailir_core.arithmetic.rational import Rational
from sailir_core.errors import InputError
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices, Integral, Sum, sector_of

Split = tuple[IntegrandTerm, list[tuple[Diagram, LinePowers, Rational]]]  # a term, and its partial fractions
ByFamily = dict[Family, dict[Indices, Rational]]


def rewritten(
    amplitudes: Sequence[Amplitude],
    given: Sequence[Family],
    taken: Collection[str],
    arithmetic: LimitedArithmetic,
    guessed: bool,
) -> tuple[list[Family], list[Sum]]:
    """The new families, whose names are not among those `taken`, and a sum for each amplitude.

    If the loop momenta were `guessed`, a mistyped leg could make all terms scaleless, so that is refused.
    """
    terms: dict[str, ByFamily] = {}
    for products in dict.fromkeys(amplitude.products for amplitude in amplitudes):
        own = [amplitude for amplitude in amplitudes if amplitude.products is products]
        fitting = [family for family in [*given, *_used(terms)] if len(family.loops) == len(products.loops.names)]
        terms |= _of_equal_loops(own, [*dict.fromkeys(fitting)], arithmetic)
        is_scaleless = any(each.terms for each in own) and not any(terms[each.name] for each in own)
        if guessed and is_scaleless and products.loops.names[1:]:
            raise InputError(
                f"the loop momenta of {own[0].name} seem to be {','.join(products.loops.names)}, and then all its "
                "terms are scaleless. If that is meant, say so with --loops"
            )
    new = {family: _tops(masks) for family, masks in _used(terms).items() if family not in given}
    if not given and not new:  # All is zero, but a folder needs a family.
        loops = max((amplitude.products.loops for amplitude in amplitudes), key=lambda loops: len(loops.names))
        new[loops.family_of((), complete=True)] = ((1 << len(loops.pairs)) - 1,)
    names = (name for number in count(1) if (name := f"fam{number}") not in taken)
    # Masters come from earlier families, so those of the largest diagrams go first.
    order = sorted(new, key=lambda family: (len(family.loops), -new[family][0].bit_count()))
    named = {family: replace(family, name=next(names), top_sectors=new[family]) for family in order}
    families = {family: family for family in given} | named
    sums = [Sum(amplitude.name, tuple(_integrals(terms[amplitude.name], families))) for amplitude in amplitudes]
    return [*named.values()], sums


def _of_equal_loops(
    amplitudes: Sequence[Amplitude], given: Sequence[Family], arithmetic: LimitedArithmetic
) -> dict[str, ByFamily]:
    products = amplitudes[0].products
    fractions = PartialFractions(products.loops, arithmetic)
    splits = {amplitude.name: [*_split(amplitude, fractions)] for amplitude in amplitudes}
    diagrams = {diagram for own in splits.values() for _, pieces in own for diagram, _, _ in pieces}
    places = placed(diagrams, products.loops, given)
    in_lines = {key: InLines(products, place) for key, place in {_key(each): each for each in places.values()}.items()}
    by_diagram = {diagram: in_lines[_key(place)] for diagram, place in places.items()}
    return {name: _in_families(own, products, by_diagram) for name, own in splits.items()}


def _key(place: Placement) -> tuple[object, ...]:
    return place.family, *place.momenta.flat


def _split(amplitude: Amplitude, fractions: PartialFractions) -> Iterator[Split]:
    for term in filter(None, (cancelled(term, amplitude.products) for term in amplitude.terms)):
        if fractions.loops.all_propagate(each.line for each in term.powers):
            yield term, [(tuple(sorted(powers)), powers, factor) for powers, factor in fractions(term.powers)]


def _in_families(splits: Sequence[Split], products: LoopProducts, by_diagram: dict[Diagram, InLines]) -> ByFamily:
    totals: dict[Family, Total] = {}
    for term, pieces in splits:
        numerators: dict[InLines, tuple[fmpz_mpoly, fmpz_mpoly]] = {}
        for diagram, powers, factor in pieces:
            if not (in_lines := by_diagram.get(diagram)) or in_lines.vanishes(powers):
                continue
            if in_lines not in numerators:
                numerators[in_lines] = in_lines.polynomial(term.numerator)
            if in_lines.family not in totals:
                totals[in_lines.family] = Total(products, in_lines.family)
            (above, below), (over, under) = numerators[in_lines], in_lines.propagators(powers, factor)
            totals[in_lines.family].add(above * over, below * under * term.denominator)
    return {family: dict(total.coefficients()) for family, total in totals.items()}


def _used(terms: dict[str, ByFamily]) -> dict[Family, set[int]]:
    """The sectors that have integrals."""
    used: dict[Family, set[int]] = {}
    for own in terms.values():
        for family, coefficients in own.items():
            used.setdefault(family, set()).update(map(sector_of, coefficients))
    return {family: masks for family, masks in used.items() if masks}


def _tops(masks: Collection[int]) -> tuple[int, ...]:
    tops: list[int] = []
    for mask in sorted(masks, key=lambda mask: (-mask.bit_count(), mask)):
        tops += [mask] * all(mask & ~top for top in tops)
    return tuple(tops)


def _integrals(terms: ByFamily, families: dict[Family, Family]) -> Iterator[tuple[Integral, Rational]]:
    for own, family in families.items():
        for indices, coefficient in sorted(terms.get(own, {}).items(), reverse=True):
            yield Integral(family.name, indices), coefficient
