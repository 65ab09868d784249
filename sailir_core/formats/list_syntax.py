"""What lists and amplitudes have in common: comments, the names of our exports, and declarations of symbols."""

import re

from sailir_core.errors import InputError
from sailir_core.formats.expression import NAME

# FORM's comments count only at the top, since further down such a line may be a factor.
_COMMENT = re.compile(r"\A(?:\*[^\n]*+\n)++|#[^\n]*+|\(\*(?:.*?\*\)|(?P<unclosed>.*+))", re.DOTALL)
_FORM_NAME = re.compile(rf"(?<![\w\\])\[({NAME})(?:\.f)?\]")
_DECLARATION = re.compile(r"^[^\S\n]*+(?i:symbols?)[^\S\n]++((?:\w++[,\s]*+){1,200}+);", re.MULTILINE)


def plain_text(text: str, source: str | None) -> tuple[str, list[str]]:
    """Without comments and statements such as `Symbols CF, nf;`, but with all its line ends. Then those symbols."""

    def blank(found: re.Match[str]) -> str:
        if found.groupdict().get("unclosed") is not None:
            raise InputError("this comment is never closed", source, found.string.count("\n", 0, found.start()) + 1)
        return " " + "\n" * found[0].count("\n")

    text = _COMMENT.sub(blank, re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff").replace("\u2212", "-")))
    text = _FORM_NAME.sub(r"\1", text.replace("Global`", "").replace("$", "_"))  # as our exports spell names
    symbols = ",".join(_DECLARATION.findall(text)).replace(",", " ").split()
    return _DECLARATION.sub(blank, text) if symbols else text, symbols
