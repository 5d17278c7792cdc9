"""A study's section of the report as plain data, so that a result directory can hold all of it."""

import html
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from cogmodels.files import read_text
from cogmodels.result_tables import read_table
from evaluations.sweeps.dependencies.digests import hash_text
from evaluations.sweeps.status import Status
from evaluations.sweeps.store import FORMAT_VERSION, Manifest, Store, hash_cell_keys

IMAGE_PREFIX = "data:image/svg+xml;base64,"


@dataclass(frozen=True)
class Section:
    """What the report says of one study. It is an outline until the results are added."""

    name: str
    description: str
    facts: list[list[str]] = field(default_factory=list)
    """Pairs of a label and a text."""
    settings: dict[str, list[str]] = field(default_factory=dict)
    """The values of each of the study's own settings."""
    claims: list[dict[str, str]] = field(default_factory=list)
    """Each has `claim`, `source`, `expected` and `figure`, and later `measured` and `verdict`."""
    headline: dict[str, Any] | None = None
    """The table's `corner`, `columns`, `index` and `data`."""
    figures: list[dict[str, str]] | None = None
    """Each has a `name`, a `caption` and an `image`, which is SVG in base 64."""

    def get_outline(self) -> Self:
        """Return the section without what depends on the results."""
        names = ("claim", "source", "expected", "figure")
        claims = [{name: claim[name] for name in names} for claim in self.claims]
        return replace(self, claims=claims, headline=None, figures=None)


def encode_headline(table: pd.DataFrame) -> dict[str, Any]:
    """Return a headline table as `Section.headline` has it."""
    return {
        "corner": str(table.columns.name or ""),
        "columns": list(map(str, table.columns)),
        "index": list(map(str, table.index)),
        "data": [list(map(str, row)) for row in table.to_numpy()],
    }


def decode_headline(content: Mapping[str, Any]) -> pd.DataFrame:
    """Return the table that `encode_headline` encoded."""
    columns = pd.Index(content["columns"], name=content["corner"])
    return pd.DataFrame(content["data"], content["index"], columns)


def hash_results(status: Status) -> str:
    """Return a digest of a sweep's cells, and of each one's rows or error."""
    records = (status.records.get(cell.key, {}) for cell in status.cells)
    outcomes = [record.get("rows") or record.get("error") for record in records]
    return hash_text([[cell[::2] for cell in status.cells], outcomes])


def read_sections(store: Store, manifest: Manifest, status: Status) -> dict[str, Section]:
    """Return the stored sections by name: finished if they describe `status`, else as outlines."""
    report = store.read_json("report.json") or {}
    with suppress(KeyError, TypeError):
        if report["version"] == FORMAT_VERSION and report["results"] == hash_results(status):
            return _index_sections(report["sections"])
    with suppress(ValueError, KeyError, TypeError):
        if not report and (manifest.outline is None or (store.folder / "claims.csv").exists()):
            return _recover_sections(store, status)
    with suppress(KeyError, TypeError):
        outline = manifest.outline
        if outline is None and report["sweep"] == hash_cell_keys(status.cells):
            outline = report["sections"]
        sections = _index_sections(outline or [])
        return {name: section.get_outline() for name, section in sections.items()}
    return {}


def _index_sections(contents: Sequence[Mapping[str, Any]]) -> dict[str, Section]:
    return {content["name"]: Section(**content) for content in contents}


def _recover_sections(store: Store, status: Status) -> dict[str, Section]:
    """Read the sections from the other files, for release 0.1.0 wrote no `report.json`.

    Raises:
        ValueError: If those files are missing, or are another sweep's or hold no study.
    """
    details = store.read_json("run.json") or {}
    if details.get("sweep") != hash_cell_keys(status.cells) or not details["studies"]:
        raise ValueError("run.json does not describe these studies")
    claims = pd.DataFrame(columns=["study"])
    page = ""
    is_current = False
    with suppress(ValueError):
        claims = read_table(store.folder / "claims.csv", as_text=True)
    with suppress(ValueError):
        page = read_text(store.folder / "report.html", most=2**31)
    with suppress(ValueError):
        stored_values = read_table(store.folder / "results.csv")["value"].astype(float)
        is_current = stored_values.equals(status.table()["value"])
    sections = {}
    for name, study in details["studies"].items():
        section = _parse_section(page, name)
        rows = claims[claims["study"] == name].drop(columns="study").to_dict("records")
        rows = [row | {"figure": _find_claim_figure(page, row["claim"])} for row in rows]
        section = replace(section, settings=study["settings"], claims=rows)
        sections[name] = section if is_current else section.get_outline()
    return sections


def _parse_section(page: str, name: str) -> Section:
    for title, body in _find_all(r'<h2 id="study-\d+">(.*?)</h2>(.*?)(?=<h2)', page):
        if html.unescape(title) == name:
            headline_html, _, rest = body.partition("</table></div>")
            header, *rows = _parse_rows(headline_html)
            figure_pattern = (
                rf'<figure id="figure-(.*?)"><img src="{re.escape(IMAGE_PREFIX)}(.*?)" alt="(.*?)">'
            )
            return Section(
                name=name,
                description=html.unescape(_find_all("<p>(.*?)</p>", body)[0]),
                facts=_parse_rows(rest),
                headline={
                    "corner": header[0],
                    "columns": header[1:],
                    "index": [row[0] for row in rows],
                    "data": [row[1:] for row in rows],
                },
                figures=[
                    {"name": html.unescape(key), "caption": html.unescape(caption), "image": image}
                    for key, image, caption in _find_all(figure_pattern, rest)
                ],
            )
    return Section(name, description="")


def _find_claim_figure(page: str, claim: str) -> str:
    pattern = r'<tr><td>([^<]*)<br><small>[^<]*<a href="#figure-(.*?)">'
    figures = {html.unescape(text): html.unescape(name) for text, name in _find_all(pattern, page)}
    return figures.get(claim, "")


def _parse_rows(table_html: str) -> list[list[str]]:
    return [
        list(map(html.unescape, _find_all("<t[hd]>(.*?)</t[hd]>", row)))
        for row in _find_all("<tr>(.*?)</tr>", table_html)
    ]


def _find_all(pattern: str, text: str) -> list[Any]:
    return re.findall(pattern, text, re.DOTALL)
