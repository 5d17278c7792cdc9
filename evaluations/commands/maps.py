"""The commands that train, query and draw semantic maps."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evaluations.commands.shared import Count, listed, printable

if TYPE_CHECKING:
    from concepts import Fingerprint, TrainedMap

app = typer.Typer(
    help="Train, query and draw semantic maps.", no_args_is_help=True, rich_markup_mode=None
)

Map = Annotated[Path, typer.Argument(metavar="MAP", help="A saved map, or Rasa's .json or .zip.")]
Texts = Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="A word or a text.")]
Files = Annotated[
    list[Path] | None, typer.Option("--file", metavar="PATH", help="A text to merge.")
]


@app.command()
def train(
    corpus: Annotated[list[Path], typer.Argument(help="Text files or folders.")],
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="If it ends in .json, in Rasa's format.")
    ],
    width: int = 64,
    height: int = 64,
    neighbours: Annotated[int, typer.Option(help="6 for hexagons, 4 or 8 for squares.")] = 6,
    topology: Annotated[str, typer.Option(help="torus or plane.")] = "torus",
    words: int = 22_000,
    min_count: int = 2,
    epochs: int = 10,
    density: float = 0.02,
    unit: Annotated[str, typer.Option(help="A context: auto, line, paragraph or file.")] = "auto",
    tokens: Annotated[str, typer.Option(help="words, or spaces for segmented text.")] = "words",
    seed: int = 0,
    replace: Annotated[bool, typer.Option("--replace", help="Allow --out to exist.")] = False,
) -> None:
    """Train a map on a corpus."""
    from cogmodels.files import check_writable
    from concepts import SemanticMap

    if out.is_dir() or (out.exists() and not replace):
        raise ValueError(f"{out} exists; choose another --out, or for a file give --replace")
    check_writable(out.parent)
    trained = SemanticMap(
        width=width, height=height, neighbours=neighbours, topology=topology, words=words,
        min_count=min_count, epochs=epochs, density=density, unit=unit, tokens=tokens,
    ).fit(corpus, seed=seed)  # fmt: skip
    (trained.write_rasa if out.suffix.lower() == ".json" else trained.save)(out)
    typer.echo(f"{str(trained).strip('<>')}\nSaved: {out}")


@app.command()
def query(
    path: Map,
    texts: Texts = None,
    files: Files = None,
    cell: Annotated[list[int] | None, typer.Option(metavar="N", help="From 0. Repeatable.")] = None,
    clusters: Annotated[
        bool, typer.Option("--clusters", help="Name each of its clusters.")
    ] = False,
    k: Count = 10,
    measure: Annotated[str, typer.Option(help="cosine, jaccard or shared.")] = "cosine",
) -> None:
    """List the words nearest to one text or behind some cells, or give two texts' overlap."""
    trained = _opened(path)
    if cell:
        if texts or files:
            raise ValueError("give either --cell or texts, not both")
        typer.echo(listed(trained.words_at(cell, k)))
        return
    first, *second = _fingerprints(trained, texts, files)
    if clusters:
        for cluster in (first & second[0] if second else first).clusters():
            words = ", ".join(dict(trained.words_at(cluster, k)))
            typer.echo(printable(f"{len(cluster):4} cells from {cluster.cells[0]}: {words}"))
    elif second:
        typer.echo(f"{trained.overlap(first, second[0], measure):.4g}")
    else:
        own: Any = texts[0] if texts else first  # so that a word is left out of its own answer
        typer.echo(listed(trained.nearest(own, k, measure)))


@app.command()
def draw(
    path: Map,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A .pdf, .svg or .png.")],
    texts: Texts = None,
    files: Files = None,
) -> None:
    """Draw the fingerprint of a word or a text, or two and what they share."""
    from cogmodels import plotting

    save = plotting.saver(out)
    first, *second = _fingerprints(_opened(path), texts, files)
    save(first.plot(second[0] if second else None))


def _opened(path: Path) -> "TrainedMap":
    from cogmodels.saving import is_saved, load_as
    from concepts import TrainedMap

    if not is_saved(path):
        return TrainedMap.read_rasa(path)
    return load_as(path, TrainedMap, "a semantic map")


def _fingerprints(
    trained: "TrainedMap", texts: list[str] | None, files: list[Path] | None
) -> list["Fingerprint"]:
    given: list[str | Path] = [*(texts or ()), *(files or ())]
    if len(given) not in (1, 2):
        raise ValueError(f"give one or two texts, not {len(given)}; put a sentence in quotes")
    found = list(map(trained.fingerprint, given))
    for fingerprint in found:
        if fingerprint.unknown:
            typer.echo(printable(str(fingerprint).strip("<>")), err=True)
    return found
