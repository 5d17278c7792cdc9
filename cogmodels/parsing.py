"""What our notations share: errors that point at a line and a column."""

import io
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import lark

_STATEMENT = re.compile(r"^[^\S\n]*([^\s#][^#\n]*)", re.MULTILINE)
_CURLY_QUOTES = frozenset("\u2018\u2019\u201a\u201c\u201d\u201e")


class ParseError(ValueError):
    """A mistake at one place in a formula, a world or a grammar."""


@dataclass(frozen=True)
class Source:
    """A whole text, and the name that errors give it."""

    text: str
    name: str

    @classmethod
    def of_lines(cls, text: str, name: str) -> "Source":
        """Text as Python reads it from a file, wherever it came from, ending in a line end."""
        if not isinstance(text, str):
            raise ValueError(f"expected the text of a {name}, not {text!r}; for a file use read()")
        return cls(io.StringIO(text.removeprefix("\ufeff"), newline=None).read() + "\n", name)

    def compose_accents(self) -> "Source":
        """Return the text in NFC, because an atom's name cannot contain a combining accent."""
        return Source(unicodedata.normalize("NFC", self.text), self.name)

    def statements(self, most: int) -> list[re.Match[str]]:
        """Each line that says something. Group 1 is without its indent and its `#` comment."""
        lines = list(islice(_STATEMENT.finditer(self.text), most + 1))
        if len(lines) > most:
            raise self.error(lines[-1].start(1), f"more than the limit of {most:,} statements")
        return lines

    def error(self, position: int, problem: str) -> ParseError:
        line = self.text.count("\n", 0, position) + 1
        column = position - (self.text.rfind("\n", 0, position) + 1)
        shown = min(column, 60)
        excerpt = self.text[position - shown : position + 40].split("\n")[0].replace("\t", " ")
        return ParseError(
            f"{self.name}, line {line}, column {column + 1}: {problem}\n"
            f"    {excerpt}\n    {' ' * shown}^"
        )

    def parse(
        self, parser: lark.Lark, wording: Mapping[str, str], start: int = 0, end: int | None = None
    ) -> Any:
        """Parse a stretch of the text. `wording` says what to call each terminal in an error."""
        text = self.text[start:end]
        try:
            return parser.parse(text)
        except lark.UnexpectedCharacters as error:
            position, found, allowed = (error.pos_in_stream, repr(error.char), error.allowed)
        except lark.UnexpectedToken as error:
            token, allowed = error.token, error.accepts or error.expected
            if token.type == "$END":
                position, found = len(text.rstrip()), "end of the text"
            else:
                position = token.start_pos
                found = "end of the line" if token.isspace() else repr(str(token)[:40])
        if _CURLY_QUOTES.intersection(found):
            found += " (a curly quote; type a straight one)"
        expected = dict.fromkeys(words for name, words in wording.items() if name in allowed)
        raise self.error(
            start + (position or 0), f"unexpected {found}; expected {' or '.join(expected)}"
        )
