"""From items' scores to a study's rows."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from evaluations.study import Row

Gain = Callable[[np.ndarray, np.ndarray], Any]


def gains(metric: Gain, values: np.ndarray, bases: np.ndarray) -> np.ndarray:
    """The metric of each item, and NaN where an input is undefined already."""
    known = ~np.isnan(values + bases)
    scores = np.full(len(values), np.nan)
    scores[known] = metric(values[known], bases[known])
    return scores


def defined_mean(values: np.ndarray) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def gain_summary(metric: Gain, values: np.ndarray, bases: np.ndarray) -> dict[str, float]:
    """The mean gain, the gain of the means, and how many items could and could not be scored.

    The gain is lopsided, so mere noise around a high baseline has a positive mean gain. The gain
    of the means does not.
    """
    scores = gains(metric, values, bases)
    defined = ~np.isnan(scores)
    return {
        metric.__name__: defined_mean(scores),
        f"{metric.__name__}_of_means": metric(values[defined].mean(), bases[defined].mean())
        if defined.any()
        else np.nan,
        "items": int(defined.sum()),
        "undefined": int((~defined).sum()),
    }


def rows_of(measures: Mapping[str, Any], **items: Any) -> list[Row]:
    return [{**items, "metric": metric, "value": value} for metric, value in measures.items()]
