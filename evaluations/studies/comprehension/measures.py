"""How well output vectors capture what their sentences say."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from cogmodels import Formula
from cogmodels.logic.formula import stated_literals
from evaluations.metrics import comprehension, generalisation
from evaluations.scoring import defined_mean, gain_summary, gains
from microworld.situations import SituationSpace, beliefs


def whole_statements(outputs: np.ndarray, targets: np.ndarray) -> dict[str, float]:
    believed, priors = beliefs(targets, outputs), targets.mean(axis=1)
    return gain_summary(comprehension, believed, priors) | {
        "error_rate": _error_rate(gains(comprehension, believed, priors)),
        "distance": np.sqrt(((outputs - targets) ** 2).mean(axis=1)).mean(),
    }


def beyond_memory(
    outputs: np.ndarray, targets: np.ndarray, recalled: np.ndarray
) -> dict[str, float]:
    summary = gain_summary(generalisation, beliefs(targets, outputs), beliefs(targets, recalled))
    return {name: summary[name] for name in ("generalisation", "generalisation_of_means")}


def basic_events(
    outputs: np.ndarray,
    stated: Sequence[Sequence[Formula]],
    space: SituationSpace,
    foils: Mapping[str, Mapping[Formula, Formula]],
) -> dict[str, float]:
    """Scores over each pair of a sentence and a basic event that it states, and of their foils."""
    stating = defaultdict(list)
    for row, events in enumerate(stated):
        for event in events:
            stating[event].append(row)

    def scores(asked: Mapping[Formula, Formula]) -> np.ndarray:
        """Wherever a key is stated, the comprehension of its value."""
        found = [np.empty(0)]
        for said, event in asked.items():
            vector, rows = space.vector(event), stating.get(said, [])
            priors = np.full(len(rows), vector.mean())
            found.append(gains(comprehension, beliefs(vector, outputs[rows]), priors))
        return np.concatenate(found)

    basic = scores({event: event for event in stating if stated_literals(event) == (event,)})
    measures = {
        "basic_comprehension": defined_mean(basic),
        "basic_error_rate": _error_rate(basic),
        "basic_items": np.isfinite(basic).sum(),
        "basic_undefined": np.isnan(basic).sum(),
    }
    for kind, rivals in foils.items():
        if stating.keys().isdisjoint(rivals):
            continue
        true, foil = scores({event: event for event in rivals}), scores(rivals)
        wins = (1 + np.sign(true - foil)) / 2  # a tie counts half
        measures[f"{kind}_comprehension"] = defined_mean(true)
        measures[f"{kind}_foil"] = defined_mean(foil)
        measures[f"{kind}_beats_foil"] = defined_mean(wins)
    return measures


def _error_rate(scores: np.ndarray) -> float:
    # A belief that equals the prior is no error, whichever way its last digit was rounded.
    return defined_mean(np.where(np.isnan(scores), np.nan, scores < -1e-9))
