"""The commands that query a word space."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from evaluations.commands.shared import Count, Vectors, listed

if TYPE_CHECKING:
    from concepts import Space

Terms = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[WORD[=WEIGHT]]...", help="Summed to make the query: king man=-1 woman"
    ),
]
File = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="Queries from a file: .npy, or text with a vector a line."),
]
Limit = Annotated[int | None, typer.Option(metavar="N", help="Use only the first N words.")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Default: UTF-8, UTF-16 or Windows-1252.")
]
Errors = Annotated[
    Literal["strict", "replace"], typer.Option(help="How to handle a word with invalid bytes.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The vectors' workbook sheet.")]
Member = Annotated[str | None, typer.Option(metavar="NAME", help="The vector file within a zip.")]
Exclude = Annotated[list[str] | None, typer.Option(metavar="WORD", help="Never answer with it.")]


def nearest(
    terms: Terms = None,
    file: File = None,
    k: Count = 10,
    exclude: Exclude = None,
    vectors: Vectors = "default",
    limit: Limit = None,
    encoding: Encoding = None,
    errors: Errors = "strict",
    member: Member = None,
    sheet: Sheet = None,
) -> None:
    """List the words nearest to a word or a sum, with their cosines."""
    space, queries = _asked(
        terms,
        file,
        vectors,
        limit=limit,
        encoding=encoding,
        errors=errors,
        member=member,
        sheet=sheet,
    )
    typer.echo("\n\n".join(map(listed, space.nearest(queries, k, exclude=exclude or ()))))


def analogy(
    a: str,
    b: str,
    c: str,
    k: Count = 10,
    vectors: Vectors = "default",
    limit: Limit = None,
    encoding: Encoding = None,
    errors: Errors = "strict",
    member: Member = None,
    sheet: Sheet = None,
) -> None:
    """A is to B as C is to what?"""
    from concepts import load_vectors

    space = load_vectors(
        vectors, limit=limit, encoding=encoding, errors=errors, member=member, sheet=sheet
    )
    typer.echo(listed(space.analogy(a, b, c, k)))


def decompose(
    terms: Terms = None,
    file: File = None,
    signed: Annotated[bool, typer.Option("--signed", help="Weights may be negative.")] = False,
    convex: Annotated[bool, typer.Option("--convex", help="Weights sum to 1.")] = False,
    integer: Annotated[bool, typer.Option("--integer", help="Weights are whole.")] = False,
    noise: Annotated[float, typer.Option(help="The noise's length over the query's.")] = 0.0,
    max_terms: Annotated[int | None, typer.Option(metavar="N")] = None,
    method: Annotated[str, typer.Option(help="auto, lasso or omp.")] = "auto",
    effort: Annotated[float, typer.Option(help="Scales the search for a hard sum.")] = 1.0,
    time_limit: Annotated[float, typer.Option(metavar="SECONDS", help="For each query.")] = 12.0,
    exclude: Exclude = None,
    vectors: Vectors = "default",
    limit: Limit = None,
    encoding: Encoding = None,
    errors: Errors = "strict",
    member: Member = None,
    sheet: Sheet = None,
) -> None:
    """Find the words and weights whose sum is a vector."""
    space, queries = _asked(
        terms,
        file,
        vectors,
        limit=limit,
        encoding=encoding,
        errors=errors,
        member=member,
        sheet=sheet,
    )
    found = space.decompose(
        queries, signed=signed, convex=convex, integer=integer, noise=noise, max_terms=max_terms,
        method=method, effort=effort, time_limit=time_limit, exclude=exclude or (),
    )  # fmt: skip
    typer.echo("\n\n".join(listed(parts.weights.items(), parts.verdict) for parts in found))


def _asked(terms: list[str] | None, file: Path | None, source: str, **options: Any) -> Any:
    """The space, and a batch of queries."""
    from concepts import load_vectors

    if bool(terms) == bool(file):
        raise ValueError("give either words, such as apple=0.5 pear=0.5, or --file")
    queries = _read_vectors(file) if file else None
    space = load_vectors(source, **options)
    return space, [_summed(space, terms)] if terms else queries


def _summed(space: "Space", terms: list[str]) -> str | dict[str, float]:
    if len(terms) == 1 and terms[0] in space:
        return terms[0]
    weights: dict[str, float] = {}
    for term in terms:
        word, weight = (term, "1") if term in space or "=" not in term else term.rsplit("=", 1)
        try:
            weights[word] = weights.get(word, 0) + float(weight)
        except ValueError:
            raise ValueError(f"expected WORD=WEIGHT such as apple=0.5, not {term!r}") from None
    return weights


def _read_vectors(file: Path) -> Any:
    import numpy as np

    from cogmodels import archives, tables

    if file.suffix.lower() == ".npy":
        with archives.explained(file), file.open("rb") as stream:
            try:
                return np.atleast_2d(np.lib.format.read_array(stream, allow_pickle=False))
            except ValueError as error:
                raise ValueError(f"cannot read {file}: {error}") from None
    table = tables.read(file)
    matrix = table.parse_numbers(slice(None))
    table.reject(
        np.isnan(matrix).any(axis=1) | (table.field_counts > matrix.shape[1]),
        lambda row: f"expected {table.field_counts[0]} numbers, and nothing else",
    )
    return matrix.T if matrix.shape[1] == 1 else matrix  # as NumPy and R save a single vector
