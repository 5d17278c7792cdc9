"""A source's statements, and the tests that give each a verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from evaluations.statistics import cells, intervals, swept


class Finding(NamedTuple):
    """What a claim's test measured, and whether the claim holds."""

    measured: str
    holds: bool | None
    """None where this run cannot decide."""

    @property
    def verdict(self) -> str:
        return {True: "replicated", False: "not replicated", None: "not tested"}[self.holds]


@dataclass(frozen=True)
class Claim:
    """A statement of a study's source, with the test that gives it a verdict."""

    claim: str
    source: str
    expected: str
    test: Callable[[pd.DataFrame], Finding]
    """Given the study's rows of the results table."""
    figure: str = ""
    """The name of the chart that shows it."""


def select(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows with these values; a list means any of them."""
    for column, value in wanted.items():
        if column not in table:
            return table.iloc[:0]
        table = table[table[column].isin(value if isinstance(value, list) else [value])]
    return table


def everywhere(
    rows: pd.DataFrame, *, above: float | None = None, at_most: float | None = None
) -> Finding:
    """Whether each cell's interval lies above a bound, or each cell's mean is at most a bound.

    As every cell must pass, many cells need no correction (an intersection-union test).
    """
    if rows.empty:
        return Finding("this run does not include the model", None)
    found = cells(rows)
    if found["mean"].isna().any():
        return Finding("the score is undefined for some items of this run", None)
    if found["seeds"].min() < 2:
        return Finding("one seed gives no interval", None)
    worst = found.loc[found["mean"].idxmax() if above is None else found["low"].idxmin()]
    holds = worst["mean"] <= at_most if above is None else worst["low"] > above
    if len(found) == 1:
        return Finding(f"mean {_interval(worst)}", bool(holds))
    varying = [name for name in ("group", "position") if name in rows and rows[name].nunique() > 1]
    place = ", ".join(
        str(worst[name]) if name == "group" else f"{name} {worst[name]}"
        for name in [*varying, *swept(rows)]
    )
    return Finding(f"worst of {len(found)}: {_interval(worst)} ({place})", bool(holds))


def exceeds(higher: pd.DataFrame, lower: pd.DataFrame, needs: str, by: float = 0) -> Finding:
    """Whether the mean of one set of rows is above that of another by so much, paired by seed."""
    if higher.empty or lower.empty:
        return Finding(f"needs {needs}", None)
    difference = higher.groupby("seed")["value"].mean() - lower.groupby("seed")["value"].mean()
    found = intervals(difference.reset_index().assign(all=0), ["all"]).iloc[0]
    if found["seeds"] < 2:
        return Finding("one seed gives no interval", None)
    return Finding(f"difference {_interval(found)}", bool(found["low"] > by))


def rises_with(rows: pd.DataFrame, setting: str) -> Finding:
    """Whether the mean is higher at a setting's largest value than at its smallest."""
    values = sorted(rows[setting].dropna().unique()) if setting in rows else []
    if len(values) < 2:
        return Finding(f"needs two or more values of {setting}", None)
    largest, smallest = (select(rows, **{setting: values[end]}) for end in (-1, 0))
    found = exceeds(largest, smallest, needs=setting)
    return found._replace(measured=f"{setting} {values[-1]} against {values[0]}: {found.measured}")


def _interval(cell: pd.Series) -> str:
    return f"{cell['mean']:.3f} [{cell['low']:.3f}, {cell['high']:.3f}]"
