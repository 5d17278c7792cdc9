"""Parsing the values of `--set`, without altering any that was not meant as a number."""

import math
import re
from typing import Any

_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]*|[1-9][0-9]{0,2}(_[0-9]{3})+)")
_FLOAT = re.compile(r"[+-]?(((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?|inf)")
_CONSTANTS = {"none": None, "true": True, "false": False}
# A quotation mark inside a word, as in "it's" or 5", quotes nothing.
_TOKEN = re.compile(r"""(?<![\w'"])("[^"]*"|'[^']*')(?!\w)|.""", re.DOTALL)
_CLOSING_BRACKETS = {"[": "]", "(": ")", "{": "}"}
_MAX_DEPTH = 20


def parse_values(text: str, keep_double_quotes: bool = False) -> list[Any]:
    """Split `text` at the commas outside quotes and brackets, and parse each value.

    Args:
        text: What follows `KEY=`.
        keep_double_quotes: Whether they belong to the values, as in a hold-out rule.

    Raises:
        ValueError: If a value is empty, or a quote or bracket is not closed.

    >>> parse_values('"a,b",[1,2.5],007,none,beats(bob,jilly)')
    ['a,b', [1, 2.5], '007', None, 'beats(bob,jilly)']
    """
    return [_parse_value(part.strip(), keep_double_quotes) for part in _split_values(text)]


def parse_scalar(text: str) -> Any:
    """Return the number, None or bool that `text` spells, or else `text` itself."""
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text) and (math.isfinite(float(text)) or text.endswith("inf")):
        return float(text)
    return _CONSTANTS.get(text.lower(), text)


def _parse_value(text: str, keep_double_quotes: bool) -> Any:
    if re.fullmatch(r"'[^']*'", text) or (re.fullmatch('"[^"]*"', text) and not keep_double_quotes):
        return text[1:-1]
    if text.startswith("[") and text.endswith("]"):
        return parse_values(text[1:-1], keep_double_quotes) if text[1:-1].strip() else []
    return parse_scalar(text)


def _split_values(text: str) -> list[str]:
    parts = [""]
    expected_brackets: list[str] = []
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "," and not expected_brackets:
            parts.append("")
            continue
        if token == '"' and not parts[-1].strip():
            raise ValueError(f"the quotation mark in {text!r} is not closed")
        if token in _CLOSING_BRACKETS:
            expected_brackets.append(_CLOSING_BRACKETS[token])
            if len(expected_brackets) > _MAX_DEPTH:
                raise ValueError(f"the brackets are nested more than {_MAX_DEPTH} deep")
        elif expected_brackets and token == expected_brackets[-1]:
            expected_brackets.pop()
        parts[-1] += token
    if expected_brackets:
        raise ValueError(f"{text!r} lacks a {expected_brackets[-1]!r}; put such a value in quotes")
    if not all(part.strip() for part in parts):
        raise ValueError(f'{text!r} has an empty value; write "" for an empty string')
    return parts
