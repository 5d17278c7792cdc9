"""Confidence intervals. The seed is the unit of replication, never the sentence."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

CONFIDENCE = 0.95


def rename_statistic_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Add `_setting` to the name of any column that would collide with those of `intervals`."""
    names = {}
    for name in table.columns.intersection(["mean", "low", "high", "seeds"]):
        names[name] = f"{name}_setting"
        while names[name] in table:
            names[name] += "_"
    return table.rename(columns=names)


def setting_columns(table: pd.DataFrame) -> list[str]:
    """In a results table the settings stand between `seed` and `group`."""
    columns = list(table.columns)
    return columns[columns.index("seed") + 1 : columns.index("group")]


def swept(table: pd.DataFrame) -> list[str]:
    """The settings that take more than one value for some model."""
    return [
        name for name in setting_columns(table) if table.groupby("model")[name].nunique().max() > 1
    ]


def intervals(rows: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """For each combination of `by`, the mean over seeds and Student's 95% interval.

    Whatever else varies is averaged within each seed first. `seeds` counts those with a defined
    value; with fewer than two the interval is NaN.
    """
    per_seed = rows.groupby([*by, "seed"], sort=False, dropna=False)["value"].mean().reset_index()
    cells = per_seed.groupby(list(by), sort=False, dropna=False)["value"].agg(
        ["mean", "sem", "count"]
    )
    degrees = np.where(cells["count"] > 1, cells["count"] - 1, np.nan)
    reach = cells["sem"] * special.stdtrit(degrees, (1 + CONFIDENCE) / 2)
    mean = cells["mean"]
    return pd.DataFrame(
        {"mean": mean, "low": mean - reach, "high": mean + reach, "seeds": cells["count"]}
    ).reset_index()


def cells(table: pd.DataFrame) -> pd.DataFrame:
    """Intervals with nothing averaged but the seeds."""
    return intervals(table, [name for name in table.columns if name not in ("seed", "value")])


def with_variants(table: pd.DataFrame, ignoring: Sequence[str] = ()) -> pd.DataFrame:
    """Add a `variant` column: the model's name, with its values of the swept settings."""
    labels = table["model"].astype(str)
    for name in swept(table):
        if name not in ignoring:
            labels += (f" {name}=" + table[name].astype(str)).where(table[name].notna(), "")
    return table.assign(variant=labels)


def with_cases(table: pd.DataFrame, study: Any) -> pd.DataFrame:
    """`with_variants` for the models' settings, and a `case` column for the study's own."""
    own = [name for name in swept(table) if name in {field.name for field in fields(study)}]
    cases = [", ".join(f"{name}={row[name]}" for name in own) for row in table.to_dict("records")]
    return with_variants(table, ignoring=own).assign(case=cases)


def mean_table(rows: pd.DataFrame, metrics: Mapping[str, str], corner: str) -> pd.DataFrame:
    """A column for each variant, and a row for each case, group and titled metric."""
    found = intervals(
        rows[rows["metric"].isin(list(metrics))], ["case", "group", "metric", "variant"]
    )
    labels = found["case"] + "; " + found["group"] + ": " + found["metric"].map(metrics)
    found["case"] = labels.str.removeprefix("; ").str.removesuffix(": ")
    wide = crossed(found.assign(text=found["mean"].map("{:.3f}".format)), "case", "")
    return wide.T.fillna("").rename_axis(index=None, columns=corner)


def crossed(texts: pd.DataFrame, columns: str, corner: str) -> pd.DataFrame:
    """Lay `text` out with a row for each variant, keeping the order of first appearance."""
    wide = texts.pivot(index="variant", columns=columns, values="text")
    wide = wide.loc[texts["variant"].unique(), texts[columns].unique()]
    return wide.rename_axis(index=None, columns=corner)
