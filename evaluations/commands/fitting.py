"""The command that fits models of categorisation to a file of choices."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evaluations.commands.shared import printable

if TYPE_CHECKING:
    from evaluations import Fit

Column = Annotated[str | None, typer.Option(metavar="COLUMN")]
ByCategory = Annotated[
    list[str] | None,
    typer.Option(metavar="LABEL=COLUMN", help="In place of a response. Repeatable."),
]


def fit(
    file: Annotated[Path, typer.Argument(help="A table or workbook of trials or counts.")],
    features: Annotated[
        str, typer.Option(metavar="A,B", help="The columns that describe a stimulus.")
    ],
    models: Annotated[str, typer.Option(metavar="A,B")] = "context,multiplicative,prototype,sparse",
    category: Annotated[
        str, typer.Option(metavar="COLUMN", help="Empty for a transfer item.")
    ] = "category",
    response: Annotated[str, typer.Option(metavar="COLUMN")] = "response",
    participant: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Fitted separately. Repeatable.")
    ] = None,
    pool: Annotated[bool, typer.Option("--pool", help="Fit everyone together.")] = False,
    count: Column = None,
    no_count: Annotated[bool, typer.Option("--no-count", help="Each row is one trial.")] = False,
    counts: ByCategory = None,
    proportions: ByCategory = None,
    total: Column = None,
    categories: Annotated[
        str | None, typer.Option(metavar="A,B", help="Needed only if nobody chose one.")
    ] = None,
    transfer: Annotated[str, typer.Option(help="The category of a transfer item.")] = "transfer",
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Leave out, and list, rows that are not trials.")
    ] = False,
    decimal: Annotated[str | None, typer.Option(help="A point or a comma.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Default: UTF-8, UTF-16 or cp1252.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Of a workbook.")] = None,
    distance: Annotated[str, typer.Option(help="city-block or euclidean.")] = "city-block",
    similarity: Annotated[str, typer.Option(help="exponential or gaussian.")] = "exponential",
    fix: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Such as bias=equal.")
    ] = None,
    free: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="scaling or guessing.")
    ] = None,
    tie: Annotated[list[str] | None, typer.Option(metavar="NAME,NAME")] = None,
    bound: Annotated[list[str] | None, typer.Option(metavar="NAME=LOW,HIGH")] = None,
    starts: int = 20,
    folds: Annotated[int, typer.Option(help="Of stimuli, for cross-validation; 0 for none.")] = 5,
    seed: int = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder. Default: fits, fits-2, ...")
    ] = None,
) -> None:
    """Fit prototype and exemplar models to people's choices, and compare them."""
    from cogmodels import files
    from cogmodels.numerals import parse_number
    from evaluations import Fit, compare_models, read_choices
    from evaluations.fitting.fit import Fitter

    if out and out.exists() and (out.is_file() or any(out.iterdir())):
        raise ValueError(f"{out} exists and is not an empty folder; choose another --out")
    files.check_writable(out or Path())
    data = read_choices(
        file, _parts(features), category=category, response=response, total=total,
        count=False if no_count else count, categories=_parts(categories) if categories else None,
        transfer=transfer, skip_invalid=skip_invalid, decimal=decimal, encoding=encoding,
        sheet=sheet,
        participant=not pool and (participant or True),
        counts=_pairs("--counts", counts), proportions=_pairs("--proportions", proportions),
    )  # fmt: skip
    typer.echo(printable(str(data).strip("<>")))
    fixed = {
        name: x if x == "equal" else parse_number(x) for name, x in _pairs("--fix", fix).items()
    }
    bounds = {
        name: list(map(parse_number, _parts(x))) for name, x in _pairs("--bound", bound).items()
    }
    chosen = _models(
        _parts(models),
        {"distance": distance, "similarity": similarity},
        free or [],
        fixed,
        bounds,
        list(map(_parts, tie or ())),
    )
    fitters = {
        name: Fitter.of(model, data, starts=starts, seed=seed, **x)
        for name, (model, x) in chosen.items()
    }
    if folds:
        data.check_folds(folds)
    fits = {name: Fit(fitter, data) for name, fitter in fitters.items()}
    comparison = compare_models(fits, folds=folds or None, seed=seed)
    folder = out or files.new_folder("fits")
    intervals = _write(folder, fits, comparison)
    text = comparison.T.to_string(float_format="{:.5g}".format)
    if doubtful := int((~intervals["converged"]).sum()):
        text += f"\n\n{doubtful} of {len(intervals)} intervals did not converge; see parameters.csv"
    parts = [*map(str, fits.values()), text, f"Tables and plot: {folder}"]
    typer.echo(printable("\n" + "\n\n".join(parts)))


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    pairs = [[part.strip() for part in text.rsplit("=", 1)] for text in texts or ()]
    if any(len(pair) != 2 for pair in pairs) or len({pair[0] for pair in pairs}) < len(pairs):
        raise ValueError(f"{option} takes NAME=VALUE, with each name once, not {texts}")
    return dict(pairs)


def _models(
    names: list[str],
    metric: dict[str, Any],
    free: list[str],
    fixed: dict[str, Any],
    bounds: dict[str, Any],
    tied: list[list[str]],
) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Each constraint goes to the models that it can apply to, of which there must be one."""
    from cogmodels import checks
    from concepts.categories.models import MODELS

    for name in free:
        checks.choice("--free", name, ["scaling", "guessing"])
        if name in fixed:
            raise ValueError(f"{name} is given to both --free and --fix; remove one of them")
    chosen, unused = {}, {*free, *fixed, *bounds, *(x for group in tied for x in group)}
    for name in names:
        checks.choice("each model", name, MODELS)
        own = set(MODELS[name].parameters) - ({"attention"} if name == "prototype" else set())
        own -= {"scaling"} if name in ("prototype", "multiplicative") else set()
        has = {x for x in (*free, *fixed, *bounds, *sum(tied, [])) if x.partition("[")[0] in own}  # noqa: RUF017
        settings: dict[str, Any] = dict.fromkeys(has.intersection(free))
        settings |= {x: value for x, value in fixed.items() if x in has & own and value == "equal"}
        options = {
            "fixed": {x: value for x, value in fixed.items() if x in has and x not in settings},
            "bounds": {x: pair for x, pair in bounds.items() if x in has},
            "tied": [group for group in tied if has.intersection(group)],
        }
        chosen[name], unused = (
            (MODELS[name](**settings, **metric if "attention" in own else {}), options),
            unused - has,
        )
    if not {"context", "multiplicative"}.intersection(names):
        # `prototype` has its own metric. A value that it shares, or the default, is no conflict.
        compatible = [MODELS["context"], *([MODELS["prototype"]] if "prototype" in names else [])]
        unused |= {
            f"--{option} {value}"
            for option, value in metric.items()
            if all(value != getattr(model, option) for model in compatible)
        }
    if unused:
        raise ValueError(
            f"no model among {', '.join(names)} has {', '.join(sorted(unused))} to set"
        )
    return chosen


def _write(folder: Path, fits: dict[str, "Fit"], comparison: Any) -> Any:
    """It gives the intervals, which come last because they take longest."""
    import pandas as pd
    from matplotlib.figure import Figure

    from cogmodels import plotting
    from cogmodels.result_tables import write_table

    def write(name: str, table: pd.DataFrame) -> None:
        write_table(folder / f"{name}.csv", table)

    def joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(parts, keys=list(fits), names=["model"])

    if len(skipped := next(iter(fits.values())).data.skipped):
        write("skipped", skipped)
    write("comparison", comparison.reset_index())
    write("fits", joined([fit.table for fit in fits.values()]).reset_index())
    write("predictions", joined([fit.predictions for fit in fits.values()]).reset_index("model"))
    figure = Figure((3.6 * len(fits), 3.8), layout="constrained")
    for fit, ax in zip(fits.values(), figure.subplots(1, len(fits), squeeze=False)[0], strict=True):
        fit.plot(ax)
    plotting.saver(folder / "fits.pdf")(ax)
    intervals = joined([fit.intervals() for fit in fits.values()]).reset_index()
    write("parameters", intervals)
    return intervals
