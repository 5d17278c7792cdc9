"""What a run returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from cogmodels import checks
from cogmodels.display import as_html
from cogmodels.files import FilePath
from evaluations import figures
from evaluations.claims import Claim, Finding
from evaluations.presenting import Chart, Presenter
from evaluations.sections import Section, decode_headline
from evaluations.statistics import cells, rename_statistic_columns
from evaluations.studies import STUDIES, study_named
from evaluations.study import Study
from evaluations.sweeps.labels import describe
from evaluations.sweeps.settings import settings_of
from evaluations.sweeps.status import Status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CLAIM_COLUMNS = ["study", "claim", "source", "expected", "measured", "verdict"]


def outline_sections(
    facts: Mapping[Study, Mapping[str, str]], claims: Mapping[Study, Sequence[Claim]]
) -> dict[str, Section]:
    """Return by name what the report says of each study, whatever its results.

    Args:
        facts: For each combination of a study's own settings, the description of its material.
        claims: For each such combination, the claims that apply.
    """
    sections = {}
    for name in dict.fromkeys(study.name for study in facts):
        variants = [study for study in facts if study.name == name]
        settings: dict[str, dict[str, None]] = {}
        for study in variants:
            for setting, value in settings_of(study).items():
                settings.setdefault(setting, {})[describe(value)] = None
        pairs = dict.fromkeys(pair for study in variants for pair in facts[study].items())
        sections[name] = Section(
            name=name,
            description=variants[0].description,
            facts=[[str(label), str(text)] for label, text in pairs],
            settings={setting: list(values) for setting, values in settings.items()},
            claims=[_outline_claim(claim) for claim in _merge_claims(variants, claims)],
        )
    return sections


def _merge_claims(
    variants: Sequence[Study], claims: Mapping[Study, Sequence[Claim]]
) -> list[Claim]:
    return list({claim.claim: claim for study in variants for claim in claims[study]}.values())


def _outline_claim(claim: Claim) -> dict[str, str]:
    return {name: getattr(claim, name) for name in ("claim", "source", "expected", "figure")}


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What `run` returns: the scores, the claims with their verdicts, and the figures.

    Attributes:
        status: The cells and their records.
        facts: For each combination of a study's own settings, the description of its material.
            It is empty if the results were read from a directory whose study cannot be loaded.
        statements: For each such combination, the claims that apply.
        sections: By study, the text of the report, and any verdicts and figures that were stored.
        seconds: How long the run took.
        jobs: The number of processes that it used.
        has_inputs: Whether the studies' input files are as the cells read them.
    """

    status: Status
    facts: Mapping[Study, Mapping[str, str]] = field(default_factory=dict)
    statements: Mapping[Study, Sequence[Claim]] = field(default_factory=dict)
    sections: Mapping[str, Section] = field(default_factory=dict)
    seconds: float = 0
    jobs: int = 0
    has_inputs: bool = True

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each study, model, seed, setting, group of items and metric."""
        return self.status.table()

    @cached_property
    def studies(self) -> dict[str, list[Study]]:
        """By name, each combination of a study's own settings that was run. A function has none."""
        return {
            name: [study for study in self.facts if study.name == name]
            for name in self.table["study"].unique()
        }

    def rows(self, study: str) -> pd.DataFrame:
        """One study's rows, less the columns that only other studies use."""
        rows = self.table[self.table["study"] == study]
        return rows.drop(
            columns=[name for name in rows if name != "value" and rows[name].isna().all()]
        )

    @cached_property
    def claims(self) -> pd.DataFrame:
        """Each statement of the studies' sources, with what was measured and a verdict."""
        rows = [{"study": name, **claim} for name in self.studies for claim in self._verdicts[name]]
        return pd.DataFrame(rows, columns=_CLAIM_COLUMNS)

    @cached_property
    def _verdicts(self) -> dict[str, list[dict[str, str]]]:
        return {name: self._test_claims(name) for name in self.studies}

    def _test_claims(self, name: str) -> list[dict[str, str]]:
        stored_claims = self._get_section(name).claims
        if stored_claims and "verdict" in stored_claims[0]:
            return stored_claims
        variants = self.studies[name]
        skip_reason = next(filter(None, (study.untestable() for study in variants)), None)
        if not self.status.complete:
            skip_reason = "some cells are missing or failed"
        elif not variants:
            skip_reason = "the study's code or inputs are not available; run it again with this out"
        if skip_reason:
            outcomes = [(claim, Finding(skip_reason, None)) for claim in stored_claims]
        else:
            rows = self._get_analysis_rows(name)
            claims = _merge_claims(variants, self.statements)
            outcomes = [(_outline_claim(claim), claim.test(rows)) for claim in claims]
        return [
            claim | {"measured": finding.measured, "verdict": finding.verdict}
            for claim, finding in outcomes
        ]

    def summary(self) -> pd.DataFrame:
        """The table with its seeds reduced to `mean`, `low` and `high` (95%) and `seeds`.

        A setting with one of those four names gets the suffix `_setting`.
        """
        return cells(rename_statistic_columns(self.table))

    def headline(self, study: str) -> pd.DataFrame:
        """The report's table for a study."""
        if stored_headline := self._get_section(study).headline:
            return decode_headline(stored_headline)
        return self._get_presenter(study).headline(self._get_analysis_rows(study))

    def charts(self, study: str) -> list[Chart]:
        """The figures of a study, the main one first."""
        rows = self._get_analysis_rows(study)
        presenter = self._get_presenter(study)
        charts = presenter.charts(rows)
        if self.studies[study] and self.has_inputs:
            return charts + presenter.list_input_charts(rows)
        return charts

    def _get_analysis_rows(self, study: str) -> pd.DataFrame:
        return rename_statistic_columns(self.rows(study))

    def _get_section(self, study: str) -> Section:
        return self.sections.get(study) or Section(study, Presenter.description)

    def _get_presenter(self, study: str) -> Presenter:
        """Return a study's own presenter, which relies on all of its cells, or the general one."""
        if not self.status.complete:
            return Presenter()
        if self.studies[study]:
            return self.studies[study][0]
        if study in STUDIES and self._get_section(study).settings:
            study_class = study_named(study)
            if self._get_section(study).settings.keys() == settings_of(study_class()).keys():
                return study_class()
        return Presenter()

    def plot(self, name: str | None = None, ax: "Axes | None" = None) -> Any:
        """One of the report's figures, by its name there; by default the first.

        It has several panels, so this is a `Figure`. Given `ax`, they go in its place instead, and
        `ax` is returned.
        """
        from matplotlib import pyplot

        charts = {chart.name: chart for study in self.studies for chart in self.charts(study)}
        if name is not None and name not in charts:
            raise ValueError(checks.unknown("figure", name, charts))
        # Made outside the style, whose end would undo a notebook's setting to show later figures.
        figure = pyplot.figure(layout="constrained") if ax is None else figures.in_place_of(ax)
        with figures.style():
            charts[name or next(iter(charts))].draw(figure)
        return ax or figure

    def write(self, folder: FilePath) -> None:
        """Write `report.html`, `results.csv`, `summary.csv`, `claims.csv` and two JSON files.

        Files that hold any other results are first moved to `earlier` in the folder.
        """
        from evaluations.report import write_directory

        write_directory(self, folder)

    def __repr__(self) -> str:
        parts = [str(self.status)] * (not self.status.complete)
        for study in self.studies:
            claims = self.claims[self.claims["study"] == study]
            counts = ", ".join(
                f"{n} {verdict}" for verdict, n in claims["verdict"].value_counts().items()
            )
            failures = claims.loc[claims["verdict"] == "not replicated", "claim"]
            lines = [study, self.headline(study).to_string(max_rows=60)]
            lines += [f"Claims: {counts}"] * bool(counts)
            parts.append("\n".join([*lines, *(f"  not replicated: {claim}" for claim in failures)]))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        parts: list[Any] = [str(self.status)] * (not self.status.complete)
        for study in self.studies:
            claims = self.claims[self.claims["study"] == study].set_index("claim")
            parts += [study, self.headline(study)]
            parts += [claims[["measured", "verdict"]].rename_axis(None)] * (not claims.empty)
        return as_html(*parts)
