"""Reading time against size. Goal: ten times the input takes at most about ten times as long, also when refused."""

import time
from contextlib import suppress

from sailir_core import api

BOX = api.load_family(api.examples()["box"])
KINEMATICS = (api.examples()["box"] / "config" / "kinematics.yaml").read_text()
FAMILY = "  - {name: f%d, loop_momenta: [k], propagators: [[k, 0], [k+p1, 0], [k+p1+p2, 0], [k-p4, 0]]}\n"


def indices(count: int) -> list[str]:
    return [f"{n % 25},{n // 25 % 25},{n // 625 % 25},{-(n // 15625)}" for n in range(count)]


def targets(text: str) -> object:
    return api.parse_targets(text, BOX)


# What is read, how much of it is usual, the text of some amount, and its reader.
INPUTS = [
    ("Kira list", 30_000, lambda n: "".join(f"box[{i}]\n" for i in indices(n)), targets),
    ("FIRE list on one line", 30_000, lambda n: "{" + ",".join(f"{{7,{{{i}}}}}" for i in indices(n)) + "}", targets),
    ("bare indices", 30_000, lambda n: "\n".join(indices(n)), targets),
    ("one sum", 3_000, lambda n: "a = " + "+".join(f"(d-4)/(s+t)*box[{i}]" for i in indices(n)), targets),
    (
        "one preferred combination",
        3_000,
        lambda n: "".join(f"box[{i}]*(s)\n" for i in indices(n)),
        lambda text: api.parse_preferred(text, BOX),
    ),
    (
        "families",
        200,
        lambda n: "integralfamilies:\n" + "".join(FAMILY % number for number in range(n)),
        lambda text: api.parse_family(text, KINEMATICS),
    ),
    ("spaces", 300_000, lambda n: "box" + " " * n + "[" + " " * n, targets),
    ("open comments", 300_000, lambda n: "(*" * n, targets),
    ("empty brackets", 30_000, lambda n: "{}" * n, targets),
    ("digits in brackets", 300_000, lambda n: "[" * 9 + "1," * n, targets),
    ("open integrals in a sum", 30_000, lambda n: "a = " + "s*(1" * n, targets),
]


def seconds(read, text: str) -> float:
    began = time.process_time()
    with suppress(api.InputError):
        read(text)
    return time.process_time() - began


if __name__ == "__main__":
    for name, usual, make, read in INPUTS:
        small, large = (min(seconds(read, make(count)) for _ in range(2)) for count in (usual, 10 * usual))
        print(f"{name:28}{usual:>8,}: {small:6.3f} s   ten times as many: {large:6.3f} s   ratio {large / small:4.1f}")
