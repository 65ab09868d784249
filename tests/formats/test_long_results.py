import errno
import gzip
import io

import pytest

from sailir_core.arithmetic.factored import LONG, Factor, Factored, irreducible_factors
from sailir_core.arithmetic.rational import Field
from sailir_core.formats import output_file
from sailir_core.formats.coefficient_text import FactoredReader, coefficient_text

FIELD = Field(["d", "s"])
D, S = FIELD.ring.gens()
SUM, LONGER = (str((D + S + 1) ** n + 1).replace(" ", "") for n in (11, 12))


@pytest.mark.parametrize(
    ("given", "written"),
    [
        *((f"({{}}){end}", f"({{}}){end}") for end in ("/s", "/(2*s)", "/(d-4)", "/(d-4)^2", "^2/3")),
        *((f"{start}({{}})", f"{start}({{}})") for start in ("-", "3*", "s*", "(d-3)*", "-(d-3)*", "2*s^2*(d-3)*")),
        ("({})", "{}"),
        (f"({LONGER})*({{}})/s", f"({{}})*({LONGER})/s"),
        (f"1/({LONGER})*({{}})", f"({{}})/({LONGER})"),
    ],
    ids=lambda text: text[:12],
)
def test_a_long_numerator_is_written_like_any_other_and_not_kept(given, written):
    value = FactoredReader(FIELD).evaluate(given.format(SUM))
    last = sorted(value.factors, key=lambda entry: entry[0].text() == SUM)
    for each in (value, rebuilt := Factored(value.ring, value.constant, tuple(last))):
        assert coefficient_text(each) == coefficient_text(each) == written.format(SUM)
    assert SUM not in rebuilt.text or ")^2/3" in given


def test_a_long_denominator_is_written_out_once(monkeypatch):
    shared, calls, text = Factor((D + S + 1) ** 12 + 1), [], Factor.text
    monkeypatch.setattr(Factor, "text", lambda factor: calls.append(factor) or text(factor))
    for number in range(1, 4):
        assert coefficient_text(Factored(FIELD.ring, number, ((shared, -1),))) == f"{number}/({LONGER})"
    assert shared.length > LONG and calls == [shared]


@pytest.mark.parametrize("factors", [[D * S + 1], [D - 4, S**2 + 1], [S, D + S], [D], [D + 1, S + 1]])
def test_a_polynomial_that_is_linear_in_a_symbol_is_factored(factors):
    content, found = irreducible_factors(-6 * factors[0] * (factors[1] if factors[1:] else 1))
    assert (content, sorted(map(str, found))) == (-6, sorted(str((factor, 1)) for factor in factors))


def test_chunks_are_written_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(output_file, "CHUNK", 50)
    pieces = [f"é{number}" * (number % 30) for number in range(500)]
    output_file.write_keeping(tmp_path / "a.gz", pieces)
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()).decode() == "".join(pieces)


@pytest.mark.parametrize("failing", "abc")
def test_a_chunk_that_cannot_be_written_is_an_error(monkeypatch, failing):
    class Full(io.BytesIO):
        def write(self, content):
            if failing.encode() in content:
                raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(output_file, "CHUNK", 2)
    with pytest.raises(OSError, match="full"):
        output_file.write_pieces(Full(), ["aa", "bb", "c"])
