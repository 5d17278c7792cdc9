"""How many words can be recovered from their sum, by dictionary, dimension, noise and method."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from cogmodels import checks
from concepts import Space, wikipedia
from concepts.formats.table import MAX_DIMENSIONS, check_size
from evaluations.claims import select
from evaluations.given import mark_as_given
from evaluations.presenting import Chart
from evaluations.statistics import crossed, intervals, with_variants
from evaluations.studies.recovery import sums
from evaluations.studies.recovery.claims import CLAIMS, FIGURES, PAIRS, SYNTHETIC
from evaluations.studies.recovery.decoders import Decoder, Decomposing, Neighbours
from evaluations.studies.recovery.figures import capacity_curves
from evaluations.study import Design, Row, Study

LADDER = np.unique(np.rint(1.15 ** np.arange(50)).astype(int))
"""The numbers of terms that are tried."""
_FAILED_RUNGS = 2
_CASE = ["vectors", "dictionary", "dimensions", "noise", "draw", "weights", "terms"]

_QUICK: list[dict[str, Any]] = [
    {"dictionary": 10_000},
    {"dictionary": 10_000, "dimensions": 100},
    {"dictionary": 10_000, "noise": 0.1},
    {},
    {"draw": "nearby"},
    {"draw": "sentences"},
    PAIRS | {"items": 50},
    *(SYNTHETIC | case | {"items": 4} for case in FIGURES.values()),
]
_FULL: list[dict[str, Any]] = [
    *({"dictionary": size} for size in (1000, 100_000)),
    {"dictionary": 10_000, "dimensions": 200},
    {"dictionary": 10_000, "noise": 0.3},
    *({"weights": weights} for weights in ("equal", "heavy-tailed")),
    *_QUICK,
    *(SYNTHETIC | case | {"terms": "ladder"} for case in FIGURES.values()),
]


@dataclass(frozen=True)
class Recovery(Study):
    vectors: Any = "default"
    """Or `"synthetic"`, a path or a `Space`."""
    dictionary: int | Literal["all"] = "all"
    dimensions: int | Literal["all"] = "all"
    noise: float = 0.0
    draw: Literal["random", "nearby", "sentences"] = "random"
    weights: Literal["varied", "equal", "heavy-tailed"] = "varied"
    terms: int | Literal["ladder"] = "ladder"
    items: int = 1
    """Sums for each seed and number of terms."""

    name = "recovery"
    description = (
        "Word vectors are summed, and each model must name exactly the words in the sum. Capacity "
        "is the mean number of terms at which it starts to fail (+ if it still succeeded at the "
        "most that were tried). The talk is Summers-Stay, Sutor and Li's “Sparse Decomposition of "
        "Summed Semantic Vectors”. Its 600-dimensional vectors are not available, so its figures "
        "are tested on synthetic, Gaussian vectors of that size."
    )
    models: ClassVar[dict[str, Any]] = {
        "nearest": Neighbours(),
        "omp": Decomposing("omp"),
        "lasso": Decomposing("lasso"),
        "ours": Decomposing(),
    }
    quick = Design(5, {"ours.effort": [0.25]}, _QUICK)
    full = Design(10, {"ours.effort": [1.0]}, _FULL)
    claims = CLAIMS

    def __post_init__(self) -> None:
        if self.vectors != "synthetic":
            mark_as_given(self, "vectors")
        checks.choice("draw", self.draw, ["random", "nearby", "sentences"])
        checks.choice("weights", self.weights, ["varied", "equal", "heavy-tailed"])
        checks.number("noise", self.noise, zero=True, most=1)
        checks.whole("items", self.items, most=10_000)
        if self.dictionary != "all":
            checks.whole("dictionary (or all)", self.dictionary, least=2)
        if self.dimensions != "all":
            checks.whole("dimensions (or all)", self.dimensions, least=2, most=MAX_DIMENSIONS)
        if self.terms != "ladder":
            checks.whole("terms (or ladder)", self.terms)

    def _shape(self) -> tuple[int | None, int | None]:
        words, dimensions = (None if x == "all" else x for x in (self.dictionary, self.dimensions))
        if self.vectors != "synthetic":
            return words, dimensions
        return words or sums.TALK_WORDS, dimensions or sums.TALK_DIMENSIONS

    def _space(self) -> Space:
        if self.vectors != "synthetic":
            return sums.real(self.vectors, *self._shape())
        return sums.synthetic(*self._shape())

    def applies(self) -> bool:
        return self.draw != "sentences" or (
            self.vectors != "synthetic" and self.weights == "varied"
        )

    def prepare(self) -> Path | None:
        """The corpus. Dictionaries are too large for a process to keep one for every case."""
        return wikipedia.DOWNLOAD.fetch() if self.draw == "sentences" else None

    def fit(self, material: Path | None, model: Any, seeds: Sequence[int]) -> list[Any]:
        return [model.fit(self._space(), seed=seed) for seed in seeds]

    def _rungs(self, corpus: Path | None) -> list[int]:
        space = self._space()
        if self.terms != "ladder":
            rungs = [checks.whole("terms", self.terms, most=len(space))]
        else:
            rungs = [int(size) for size in LADDER if size < min(len(space), space.dimensions)]
        if corpus and not (rungs := [n for n in rungs if n in sums.sentences(corpus, space)]):
            raise ValueError("too few sentences of that length have a vector for every word")
        return rungs

    def _bag(self, corpus: Path | None, terms: int, random: np.random.Generator) -> sums.Bag:
        if corpus:
            choices = sums.sentences(corpus, self._space())[terms]
            return dict(Counter(choices[random.integers(len(choices))]))
        draw = sums.nearby_words if self.draw == "nearby" else sums.random_words
        return sums.weighted(draw(self._space(), terms, random), self.weights, random)

    def score(self, material: Path | None, trained: Any, seed: int) -> list[Row]:
        rungs, decode = self._rungs(material), trained
        shares: list[float] = []
        for terms in rungs:
            # Failures are slow, so once they are sure the rest are taken to be failures too.
            given_up = len(shares) >= _FAILED_RUNGS and not any(shares[-_FAILED_RUNGS:])
            shares.append(0 if given_up else self._recovered(material, decode, terms, seed))
        rows: list[Row] = [
            {"group": self.draw, "summed": terms, "metric": "recovered", "value": share}
            for terms, share in zip(rungs, shares, strict=True)
        ]
        if self.terms == "ladder":
            rows.append(
                {"group": self.draw, "metric": "capacity", "value": capacity(rungs, shares)}
            )
        return rows

    def _recovered(self, corpus: Path | None, decode: Decoder, terms: int, seed: int) -> float:
        random = np.random.default_rng([seed, terms])  # the same sums for every model
        bags = [self._bag(corpus, terms, random) for _ in range(self.items)]
        vectors = sums.with_noise(self._space().blend(bags), self.noise, random)
        found = decode(vectors, terms, self.noise)
        return float(np.mean([set(a) == set(b) for a, b in zip(found, bags, strict=True)]))

    def facts(self, material: Path | None) -> dict[str, str]:
        if self.vectors == "synthetic":
            words, dimensions = self._shape()
            check_size("the synthetic dictionary", words or 0, dimensions or 0)
            return {}
        rungs, whole = (self._rungs(material), sums.real(self.vectors, None, None))
        name = self.vectors.name
        facts = {"Real vectors": f"{name}: {len(whole):,} words, {whole.dimensions} dimensions"}
        if material:
            facts["Sentences"] = (
                f"Simple English Wikipedia ({material.name}), with up to {rungs[-1]} distinct "
                "words and marks, which bounds the capacity that can be measured"
            )
        return facts

    @classmethod
    def headline(cls, table: pd.DataFrame) -> pd.DataFrame:
        rows = _labelled(table)
        largest = rows["summed"] == rows.groupby("case")["summed"].transform("max")
        unbounded = set(rows[largest & (rows["value"] > 0)].set_index(["case", "variant"]).index)
        rows = rows[(rows["metric"] == "capacity") | (rows["terms"] != "ladder")]
        cells = intervals(rows, ["case", "variant", "metric"])
        text = [
            f"{cell.mean:.0f}{'+' * ((cell.case, cell.variant) in unbounded)}"
            if cell.metric == "capacity"
            else f"{cell.mean:.0%}"
            for cell in cells.itertuples()
        ]
        wide = crossed(cells.assign(text=text), "case", "").T
        return wide.rename_axis(index=None, columns="capacity, or share recovered")

    def charts(self, table: pd.DataFrame) -> list[Chart]:
        rows = select(_labelled(table), metric="recovered")
        ladders = select(rows, terms="ladder")
        caption = (
            "The share of sums recovered, by their number of terms. A seed stops climbing after "
            f"{_FAILED_RUNGS} sizes in a row with no success, and larger ones count as failures."
        )
        draw = partial(capacity_curves, rows=rows if ladders.empty else ladders)
        return [Chart("recovery", caption, draw)]


def capacity(rungs: Sequence[int], shares: Sequence[float]) -> float:
    """The area under the curve of shares, which is the mean point of failure (Spearman-Kärber).

    >>> capacity([1, 2, 4, 8], [1, 1, 1, 0])
    6.0
    """
    return float(np.trapezoid([1, *shares], [0, *rungs]))


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    def label(case: Any) -> str:
        size = "all" if case.dictionary == "all" else f"{case.dictionary:,}"
        kind = "real" if case.vectors == "default" else Path(case.vectors).name
        parts = [
            f"{size} {kind} words",
            case.dimensions != "all" and f"{case.dimensions}-d",
            case.noise and f"noise {case.noise:g}",
            case.draw != "random" and case.draw,
            case.weights != "varied" and f"{case.weights} weights",
            case.terms != "ladder" and f"{case.terms} terms",
        ]
        return ", ".join(str(part) for part in parts if part)

    rows = with_variants(table, ignoring=[*_CASE, "items"])
    return rows.assign(case=list(map(label, rows.itertuples())))
