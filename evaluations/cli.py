"""The `cogmodels` command. It imports the heavy libraries only once there is work to do."""

import sys

import typer

from evaluations.commands import fitting, maps, reasoning, relations, running, words
from evaluations.commands.shared import printable

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _commands() -> None:
    """Cognitive-modelling simulations: networks, microworlds and concepts."""


app.command()(running.run)
app.command()(running.status)
app.command()(running.report)
app.command()(words.nearest)
app.command()(words.analogy)
app.command()(words.decompose)
app.command()(relations.related)
app.command()(reasoning.ask)
app.command()(reasoning.chain)
app.command()(reasoning.prove)
app.command()(fitting.fit)
app.add_typer(maps.app, name="map")


def main() -> None:
    try:
        app()
    except ValueError as error:
        sys.exit(f"Error: {printable(error)}")
    except MemoryError as error:
        sys.exit(f"Error: out of memory; use smaller inputs or settings. {error}")
