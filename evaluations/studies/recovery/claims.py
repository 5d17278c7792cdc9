"""What the talk says can be recovered."""

from functools import partial
from typing import Any

import pandas as pd

from evaluations.claims import Claim, Finding, everywhere, exceeds, select
from evaluations.studies.recovery.sums import TALK_DIMENSIONS, TALK_WORDS

_SOURCE = "Summers-Stay, Sutor and Li's talk"
_METHODS = {"lasso": "The talk's method", "ours": "Our search"}

SYNTHETIC = {"vectors": "synthetic", "dimensions": TALK_DIMENSIONS}
FIGURES: dict[str, dict[str, Any]] = {
    "45 terms of 500,000": {"dictionary": TALK_WORDS, "terms": 45, "noise": 0.0},
    "90 terms of 10,000": {"dictionary": 10_000, "terms": 90, "noise": 0.0},
    "over 25 terms of 500,000 with noise": {"dictionary": TALK_WORDS, "terms": 26, "noise": 0.1},
}
PAIRS = {"terms": 2, "weights": "equal"}
_REAL = {"dictionary": "all", "dimensions": "all", "noise": 0.0}


def _real(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["vectors"] != "synthetic"]


def _share(table: pd.DataFrame, above: float, **case: Any) -> Finding:
    rows = select(
        table if "vectors" in case else _real(table), metric="recovered", group="random", **case
    )
    if rows.empty:
        return Finding("this run does not include that model and case", None)
    return everywhere(rows, above=above)


def _nearby_helps(table: pd.DataFrame) -> Finding:
    rows = select(_real(table), metric="capacity", model="lasso", weights="varied", **_REAL)
    needs = "the lasso on random and on nearby words of the whole dictionary"
    return exceeds(select(rows, group="nearby"), select(rows, group="random"), needs)


CLAIMS = (
    *(
        Claim(
            f"{method} recovers {figure} (synthetic vectors of 600 dimensions)",
            f"{_SOURCE}, “Full dictionary”"
            if case["dictionary"] == TALK_WORDS
            else f"{_SOURCE}, “Size 10000 dictionary”",
            "share recovered above 0.5"
            + (", with noise of a tenth of the sum's length" if case["noise"] else ""),
            partial(_share, above=0.5, model=model, weights="varied", **SYNTHETIC, **case),
        )
        for figure, case in FIGURES.items()
        for model, method in _METHODS.items()
    ),
    Claim(
        "Nearby words raise capacity (real vectors)",
        f"{_SOURCE}, “Terms from nearby”",
        "higher capacity of the talk's method for a word's neighbours than for random words",
        _nearby_helps,
    ),
    Claim(
        "The two nearest neighbours of a pair's average are almost always the pair (real vectors)",
        f"{_SOURCE}, “Nearest neighbors of an average of two terms”",
        "share above 0.9 for random pairs",
        partial(_share, above=0.9, model="nearest", **_REAL, **PAIRS),
    ),
)
