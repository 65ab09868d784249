"""Writing job files, and reading what a job wrote with none of our readers."""

import re

import sympy


def jobs(*entries):
    return "jobs:\n" + "".join(f"  - {entry}\n" for entry in entries)


def reducing(more="", kind="reduce_sectors"):
    return f"{kind}: {{select_integrals: {{select_mandatory_list: [[list]]}}, {more}}}"


MATH = "kira2math: {target: [[list]]}"


def value(text):
    names = {name: sympy.Symbol(name) for name in re.findall(r"[A-Za-z]\w*", text)}
    return sympy.factor(sympy.parse_expr(text.replace("^", "**"), names))


def rules_in(path):
    """A Mathematica list of rules, as each integral's coefficients by master."""
    text = re.sub(r"\(\*.*?\*\)", "", path.read_text()).strip()
    assert text[0] + text[-1] == "{}"
    rules = (rule.split("->") for rule in text[1:-1].split("\n,\n") if rule.strip())
    return {left.strip(): {m: value(c) for m, c in re.findall(r"\+ (\S+?\])\*(.*)", right)} for left, right in rules}


def masters_in(path):
    """The first word of each line."""
    return [line.split()[0] for line in path.read_text().splitlines()]
