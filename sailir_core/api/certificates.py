"""Proving a result, and checking the proof."""

import gzip
import re
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sailir_core.api.job_masters import without_notes
from sailir_core.api.reducing import Options, reduce, run
from sailir_core.certificate.check import Verdict, check
from sailir_core.certificate.ledger import Invalid
from sailir_core.certificate.write import setting_of, write_certificate
from sailir_core.errors import InputError, Pole
from sailir_core.family.family import Topology
from sailir_core.formats.export.json import reading_json
from sailir_core.formats.input_file import located, read_lines
from sailir_core.formats.output_file import writing
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.result import Result
from sailir_core.sweep.events import Watch


def certificate(topology: Topology, result: Result, options: Options, path: Path, watch: Watch | None = None) -> None:
    """Writes the identities that prove a result, which `options` gave. A name that ends in `.gz` is packed."""
    if options.vanishing:
        raise InputError("no certificate can prove a result with extra relations, or with masters set to zero")
    targets = [reduction.target for reduction in result.reductions if reduction.status != "failed"]
    options = replace(options, at=result.at, strategy="exact", fresh_book=False, expand=None)  # Any plan will do.
    watch = without_notes(watch or Watch())
    exact = reduce(topology, targets, options, watch) if result.series else result

    def work(problem: Problem) -> None:
        try:
            with writing(path) as plain:
                packing = gzip.GzipFile("", "wb", 3, plain, mtime=0) if path.suffix == ".gz" else nullcontext(plain)
                with packing as file:
                    file.writelines(map(str.encode, write_certificate(topology, problem, result, exact)))
        except (ArithmeticError, Invalid):
            if result.at.keys() - {topology.kinematics.unit}:
                advice = "a step may divide by zero at this point; leave a symbol open, or take a larger prime"
            else:
                advice = "the result does not follow from the identities"
            raise Pole(f"no certificate was written: {advice}", str(path)) from None

    run(work, topology, [*targets, *result.masters], options, watch)


def verify(path: Path, topology: Topology | None = None, result: Path | None = None) -> Verdict:
    """Also checks that the certificate is about these families, and about this JSON result, if they are given."""
    document = _document(result) if result else None
    with located(str(path)):
        return check(read_lines(Path(path)), partial(_compare, topology, document))


def _document(path: Path) -> dict[str, Any]:
    """What a result claims. The other keys only describe the run."""
    with located(str(path)), reading_json("".join(read_lines(path))) as document:
        claimed = {key: document[key] for key in ("masters", "reductions", "sums", "symbols", "at", "prime")}
        return claimed | {"series": document.get("series")}


def _compare(
    topology: Topology | None, document: dict[str, Any] | None, header: dict[str, Any], claims: list[dict[str, Any]]
) -> None:
    if topology and any(header[key] != value for key, value in setting_of(topology, set(header["families"])).items()):
        raise Invalid("it is about other families or kinematics")
    if not document:
        return
    symbolic = not header["prime"] and any(claim["terms"] for claim in claims)
    rules = [{key: value for key, value in claim.items() if key != "exact"} for claim in claims]
    proven = header | {"reductions": rules, "symbols": header["symbols"] if symbolic else []}
    document = document | {"symbols": [name for name in document["symbols"] if name not in header.get("further", ())]}
    if any(proven.get(key) != value for key, value in document.items() if key != "masters"):
        raise Invalid("it is about another result")
    if not _are_masters_of(document["masters"], claims):
        raise Invalid("the result lists other masters than its reductions use")


def _are_masters_of(masters: Any, claims: list[dict[str, Any]]) -> bool:
    """Each master that is used, once, in the order of the terms. Differential equations list those derived too."""
    used = {master for claim in claims for master in claim["terms"]}
    derived = {found[1] for claim in claims if (found := re.fullmatch(r"diff\[(.*),\w+\]", claim["target"]))}
    if not isinstance(masters, list) or sorted(masters, key=str) != sorted(used | derived):
        return False
    places = {master: place for place, master in enumerate(masters) if master in (derived or used)}
    orders = ([places[master] for master in claim["terms"] if master in places] for claim in claims)
    return all(order == sorted(order) for order in orders)
