"""Numbers as people write them, with one decimal mark for a whole file."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cogmodels import checks

_TRUTH_VALUES = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_PATTERNS = {
    decimal: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{grouping} ]\d{{3}})+|\d+)([{decimal}]\d*)?|[{decimal}]\d+)"
        r"(e[+-]?\d+)?",
        re.ASCII,
    )
    for decimal, grouping in (".,", ",.")
}


def parse_numbers(
    texts: Sequence[str] | np.ndarray,
    locate: Callable[[int], str],
    decimal: str | None = None,
    delimiter: str | None = None,
) -> np.ndarray:
    """Return the finite number that each of `texts` spells, or NaN.

    Args:
        texts: The numeric fields of one file.
        locate: Gives the location of a text from its index, for a message.
        decimal: `"."` or `","`. By default it is the only mark that suits all of `texts`.
        delimiter: The file's delimiter. A semicolon suggests a decimal comma.

    Raises:
        ValueError: If the texts use both marks, or do not show which one they use.

    >>> parse_numbers(["1,5", "1.040", "yes", "NA"], str).tolist()
    [1.5, 1040.0, 1.0, nan]
    """
    checks.choice("decimal", decimal, [None, ".", ","])
    if decimal != "," and delimiter != ";" and "_" not in "".join(texts):
        with suppress(ValueError):
            values = np.fromiter(map(float, texts), float)
            return np.where(np.isfinite(values), values, np.nan)
    texts = [" ".join(text.lower().replace("\N{MINUS SIGN}", "-").split()) for text in texts]
    texts = [_TRUTH_VALUES.get(text, text) for text in texts]
    matches = {
        mark: np.array([bool(pattern.fullmatch(text)) for text in texts], bool)
        for mark, pattern in _PATTERNS.items()
    }
    decimal = decimal or _choose_decimal(texts, matches, locate, delimiter)
    translation = str.maketrans(decimal, ".", " ,.".replace(decimal, ""))
    pairs = zip(texts, matches[decimal], strict=True)
    values = np.array(
        [float(text.translate(translation)) if valid else np.nan for text, valid in pairs]
    )
    return np.where(np.isfinite(values), values, np.nan)


def parse_number(value: Any) -> float:
    """Return the finite number that `value` is or spells.

    >>> parse_number("-0,5")
    -0.5
    """
    number = value if type(value) is float else parse_numbers([str(value)], lambda _: "a number")[0]
    if not math.isfinite(number):
        raise ValueError(describe_invalid_number(value))
    return float(number)


def describe_invalid_number(value: Any) -> str:
    """Return the message for a field that is not a finite number."""
    return f"expected a number, not {'an empty cell' if value == '' else f'{value!r:.60}'}"


def _choose_decimal(
    texts: list[str],
    matches: dict[str, np.ndarray],
    locate: Callable[[int], str],
    delimiter: str | None,
) -> str:
    needs_point = matches["."] & ~matches[","]
    needs_comma = matches[","] & ~matches["."]
    if needs_point.any() and needs_comma.any():
        point_index, comma_index = int(needs_point.argmax()), int(needs_comma.argmax())
        raise ValueError(
            f"{locate(comma_index)}: {texts[comma_index]!r} has a decimal comma, but "
            f"{texts[point_index]!r} has a decimal point ({locate(point_index)}); use one mark"
        )
    if needs_point.any() or needs_comma.any():
        return "." if needs_point.any() else ","
    ambiguous = {text[-4]: index for index, text in enumerate(texts) if _AMBIGUOUS.fullmatch(text)}
    if delimiter == ";" and list(ambiguous) == [","]:
        return ","
    # Beside 950 in a file with semicolons, 1.040 is as likely to be 1,040.
    has_hundreds = delimiter == ";" and any(len(text) == 3 and text.isdecimal() for text in texts)
    if "," in ambiguous or (ambiguous and has_hundreds):
        index = ambiguous.get(",", ambiguous.get(".", 0))
        raise ValueError(
            f"{locate(index)}: the mark in {texts[index]!r} may separate decimals or thousands; "
            "give `decimal`, or use a decimal point and no grouping"
        )
    return "."
