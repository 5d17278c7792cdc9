"""The commands that reason: over a knowledge base, or in propositional logic."""

from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evaluations.commands.shared import Count, Vectors, printable

if TYPE_CHECKING:
    from concepts import KnowledgeBase

Triples = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SOURCE", help="A file of triples, conceptnet (the default) or wordnet. Repeatable."
    ),
]
Columns = Annotated[
    str | None, typer.Option(metavar="A,B,C", help="For a file with no header: relation,head,tail.")
]
Language = Annotated[str, typer.Option(metavar="CODE", help="Of the terms from ConceptNet 5.")]
RuleFiles = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATH", help="Horn rules in place of ours, which are `default`. Repeatable."
    ),
]


def ask(
    head: Annotated[str, typer.Argument(help="A concept, or '?' to ask for it.")],
    relation: str,
    tail: Annotated[str, typer.Argument(help="Give it when the head is '?'.")] = "?",
    k: Count = 10,
    method: Annotated[str, typer.Option(help="combined, simplex or analogy.")] = "combined",
    known: Annotated[bool, typer.Option(help="List known answers first.")] = True,
    unseen: Annotated[
        bool, typer.Option("--unseen", help="Only answers that are new to the relation.")
    ] = False,
    chains: Annotated[
        bool, typer.Option("--chains", help="Give each answer its chain and validity.")
    ] = False,
    triples: Triples = None,
    columns: Columns = None,
    language: Language = "en",
    rules: RuleFiles = None,
    vectors: Vectors = "default",
) -> None:
    """Answer HEAD RELATION ?, with the facts that each answer rests on."""
    base = _base(triples, columns, language, rules, vectors)
    options: dict[str, Any] = {"method": method, "known": known, "unseen": unseen}
    answers: list[Any] = (base.reason if chains else base.ask)(head, relation, tail, k, **options)
    for place, found in enumerate(answers, 1):
        answer, route = found if chains else (found, None)
        lines = [*map(str, answer.support), *([f"chain: {route}"] if route else [])]
        lines = [line.replace("\n", "\n  ") for line in lines if answer.basis != "known"]
        details = "".join(indent(f"\n{line}", " " * 6) for line in lines)
        typer.echo(printable(f"{place:2}. {answer.concept}  ({answer.basis}){details}"))
    if not answers:
        typer.echo("no concept is left to answer with")


def chain(
    start: str,
    end: str,
    relation: Annotated[
        str | None, typer.Option(metavar="NAME", help="Look for a deduction of this relation.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Draw it, as .pdf, .svg or .png.")
    ] = None,
    triples: Triples = None,
    columns: Columns = None,
    language: Language = "en",
    rules: RuleFiles = None,
    vectors: Vectors = "default",
) -> None:
    """Find a chain of reasoning from one concept to another."""
    from cogmodels import plotting

    save = plot and plotting.saver(plot)
    found = _base(triples, columns, language, rules, vectors).chain(start, end, relation)
    typer.echo(printable(found))
    if save:
        save(found.plot())


def prove(
    formulas: Annotated[
        list[str], typer.Argument(metavar="[PREMISE]... CONCLUSION", help="Such as A 'A -> B' B")
    ],
    file: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="More premises, one a line. They come first."),
    ] = None,
    time_limit: Annotated[float, typer.Option(metavar="SECONDS")] = 10.0,
) -> None:
    """Give a checked proof that the last formula follows from the others, or a countermodel."""
    from cogmodels.files import read_text
    from cogmodels.logic.parser import formula_lines
    from cogmodels.parsing import Source
    from concepts import proving

    source = Source.of_lines(read_text(file) if file else "", str(file))
    read = [formula for _, formula in formula_lines(source, proving.MAX_PREMISES)]
    if file and not read:
        raise ValueError(f"{file} has no formulas")
    proof = proving.prove([*read, *formulas[:-1]], formulas[-1], time_limit=time_limit)
    typer.echo(printable(proof.text()))


def _base(
    triples: list[str] | None,
    columns: str | None,
    language: str,
    rules: list[str] | None,
    vectors: str,
) -> "KnowledgeBase":
    from concepts import KnowledgeBase, Rules, load_vectors, read_triples

    sets = [Rules.default() if name == "default" else Rules.read(name) for name in rules or ()]
    order = columns.split(",") if columns else None
    tables = [read_triples(x, columns=order, language=language) for x in triples or ["conceptnet"]]
    joined = sum(sets[1:], sets[0]) if sets else None
    base = KnowledgeBase(load_vectors(vectors), *tables, rules=joined)
    typer.echo(str(base).strip("<>"), err=True)
    return base
