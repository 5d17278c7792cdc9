"""The options and the output that commands share."""

from typing import Annotated, Any

import typer

Vectors = Annotated[
    str, typer.Option(metavar="PATH", help="A vector file or spaCy model. Default: en_core_web_lg.")
]
Count = Annotated[int, typer.Option("-k", "--k", metavar="N", help="How many to list.")]


def listed(scores: Any, *ending: str) -> str:
    return printable("\n".join([*(f"{x:#10.4g}  {word}" for word, x in scores), *ending]))


def printable(text: object) -> str:
    """A word from a file could hold a terminal's control codes."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))
