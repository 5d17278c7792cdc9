"""Writing a run's directory: the tables, the run's details, and one self-contained page."""

import base64
import io
import json
from collections import Counter
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
lazy import jinja2
lazy from matplotlib import rc_context
lazy from matplotlib.backends.backend_svg import FigureCanvasSVG
lazy from matplotlib.figure import Figure

from cogmodels.files import FilePath, replacing
from cogmodels.result_tables import read_table, write_table
from evaluations import figures
from evaluations.presenting import Chart
from evaluations.sections import IMAGE_PREFIX, Section, encode_headline, hash_results
from evaluations.sweeps.store import FORMAT_VERSION, OUTPUTS, Store, hash_cell_keys

if TYPE_CHECKING:
    from evaluations.results import Results

_SVG_DPI = 72


def write_directory(results: "Results", directory: FilePath) -> None:
    """Write the files of `results`. Any that hold other results are first moved to `earlier`.

    Raises:
        ValueError: If `directory` holds the cells of another sweep, or cannot be written.
    """
    store = Store(Path(directory).absolute())
    with store.lock() if store.has_manifest() else nullcontext():
        details = _collect_details(results)
        if not _is_superseded(store, details["sweep"], results):
            store.set_aside()
        # The numbers go first, so that no fault in a figure can cost them.
        write_table(store.folder / "results.csv", results.table)
        _write_text(store.folder / "run.json", json.dumps(details, indent=2) + "\n")
        write_table(store.folder / "summary.csv", results.summary())
        write_table(store.folder / "claims.csv", results.claims)
        sections = [_finish_section(results, name) for name in results.studies]
        _write_text(store.folder / "report.html", _render_page(results, sections, details))
        # Without a study's code its claims are untested, and a later run must replace them.
        is_final = all(
            variants or name not in results.sections or results.sections[name].figures is not None
            for name, variants in results.studies.items()
        )
        report = {
            "version": FORMAT_VERSION,
            "sweep": details["sweep"],
            "results": hash_results(results.status) if is_final else None,
            "sections": [asdict(section) for section in sections],
        }
        store.write_json("report.json", report)


def is_report_current(store: Store, results: "Results") -> bool:
    """Return whether `store` has every file of the report, and they describe `results`."""
    report = store.read_json("report.json") or {}
    has_files = all((store.folder / name).exists() for name in OUTPUTS)
    return has_files and report.get("results") == hash_results(results.status)


def _write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def _is_superseded(store: Store, sweep_id: str, results: "Results") -> bool:
    """Return whether the directory's files are this sweep's, and hold no value that it lacks."""
    if (store.read_json("run.json") or {}).get("sweep") != sweep_id:
        if not store.has_manifest():
            return False
        if store.read_manifest().cells != list(results.status.cells):
            raise ValueError(f"{store.folder} holds another sweep; choose another folder")
    if not (store.folder / "results.csv").exists():
        return True
    with suppress(ValueError, KeyError):
        stored_values = read_table(store.folder / "results.csv")["value"].astype(float)
        stored_claims = read_table(store.folder / "claims.csv")
        is_shorter = len(stored_claims) > len(results.claims)
        return not is_shorter and _count(stored_values) <= _count(results.table["value"])
    return not (store.folder / "claims.csv").exists() and store.has_manifest()


def _count(values: pd.Series) -> Counter[float]:
    return Counter(values.dropna().tolist())


def _collect_details(results: "Results") -> dict[str, Any]:
    status = results.status
    studies: dict[str, dict[str, Any]] = {}
    for cell in status.cells:
        name = cell.columns["study"]
        if "settings" not in (record := status.records.get(cell.key, {})):
            continue
        settings = results.sections[name].settings if name in results.sections else {}
        study = studies.setdefault(name, {"seeds": [], "settings": settings, "models": {}})
        _append_new(study["seeds"], cell.columns["seed"])
        # The references have no model, and their rows name several.
        if any(row["model"] == cell.columns["model"] for row in record["rows"]):
            model_settings = study["models"].setdefault(cell.columns["model"], {})
            for setting, value in record["settings"].items():
                _append_new(model_settings.setdefault(setting, []), value)
    provenances = [record["provenance"] for record in status.records.values()]
    return {
        "format_version": FORMAT_VERSION,
        "sweep": hash_cell_keys(status.cells),
        "cells": str(status),
        "written": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "seconds": round(results.seconds, 1),
        "jobs": results.jobs,
        "device": ", ".join(sorted({provenance["device"] for provenance in provenances})),
        "platform": ", ".join(sorted({provenance["platform"] for provenance in provenances})),
        "versions": provenances[0]["versions"] if provenances else {},
        "studies": studies,
    }


def _append_new(values: list[Any], value: Any) -> None:
    if value not in values:
        values.append(value)


def _finish_section(results: "Results", name: str) -> Section:
    section = results._get_section(name)
    rendered_figures = section.figures
    if rendered_figures is None:
        rendered_figures = list(map(_render_chart, results.charts(name)))
    return replace(
        section,
        claims=results._verdicts[name],
        headline=encode_headline(results.headline(name)),
        figures=rendered_figures,
    )


def _render_chart(chart: Chart) -> dict[str, str]:
    stream = io.BytesIO()
    with figures.style():
        figure = Figure(dpi=_SVG_DPI)
        FigureCanvasSVG(figure)
        chart.draw(figure)
        # Given a layout engine, `savefig` would draw the whole figure twice.
        if layout_engine := figure.get_layout_engine():
            layout_engine.execute(figure)
        with rc_context({"figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)
            figure.savefig(stream, format="svg", metadata={"Date": None})
    image = base64.b64encode(stream.getvalue()).decode()
    return {"name": chart.name, "caption": chart.caption, "image": image}


def _render_page(results: "Results", sections: list[Section], details: dict[str, Any]) -> str:
    is_undefined = results.table["metric"].str.endswith("undefined")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("evaluations", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return templates.get_template("report.html.jinja").render(
        studies=sections,
        run=details,
        verdicts=results.claims["verdict"].value_counts(),
        undefined=int(results.table.loc[is_undefined, "value"].sum()),
        image_prefix=IMAGE_PREFIX,
    )
