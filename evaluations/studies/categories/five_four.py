"""Medin and Schaffer's (1978) 5-4 category structure, experiments 2 and 3."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from cogmodels import checks
from concepts import ContextModel, MultiplicativePrototype, NearestPrototype, SparseExemplar
from evaluations.claims import Claim, Finding, select
from evaluations.fitting.choices import Choices
from evaluations.fitting.fit import Fit, fit_choices
from evaluations.fitting.reading import read_choices
from evaluations.metrics import comprehension, generalisation
from evaluations.presenting import Chart
from evaluations.scoring import rows_of
from evaluations.statistics import mean_table, with_cases
from evaluations.studies.categories.figures import observed_and_predicted
from evaluations.study import Design, Row, Study

# Medin and Schaffer (1978), Psychological Review 85, Tables 1 and 4: each stimulus's category in
# training, and the proportion of A responses in experiments 2 and 3.
STIMULI = {
    "1110": ("A", 0.78, 0.97), "1010": ("A", 0.88, 0.97), "1011": ("A", 0.81, 0.92),
    "1101": ("A", 0.88, 0.81), "0111": ("A", 0.81, 0.72),
    "1100": ("B", 0.16, 0.33), "0110": ("B", 0.16, 0.28), "0001": ("B", 0.12, 0.03),
    "0000": ("B", 0.03, 0.05),
    "1001": ("", 0.59, 0.72), "1111": ("", 0.94, 0.98), "0101": ("", 0.50, 0.27),
    "0011": ("", 0.62, 0.39), "1000": ("", 0.31, 0.56), "0010": ("", 0.34, 0.23),
    "0100": ("", 0.16, 0.09),
}  # fmt: skip
_RESPONSES = {2: 32, 3: 64}
_FEATURES = ["d1", "d2", "d3", "d4"]
_SOURCE = "Medin and Schaffer (1978)"


def _easier(model: str, first: str, second: str, table: pd.DataFrame) -> Finding:
    rows = select(table, model=model, experiment=2, metric="predicted")
    if rows.empty:
        return Finding("this run does not include that model in experiment 2", None)
    a, b = (select(rows, stimulus=name)["value"].to_numpy() for name in (first, second))
    return Finding(f"{a.mean():.3f} against {b.mean():.3f}", bool((a > b + 1e-3).all()))


def _fits_better(experiment: int, table: pd.DataFrame) -> Finding:
    rows = select(table, experiment=experiment, metric="aic")
    ours, theirs = (select(rows, model=name)["value"] for name in ("context", "multiplicative"))
    if ours.empty or theirs.empty:
        return Finding("needs context and multiplicative in that experiment", None)
    return Finding(
        f"{ours.mean():.1f} against {theirs.mean():.1f}", bool(ours.max() < theirs.min() - 2)
    )


_CLAIMS = (
    *(
        Claim(
            f"The {title} finds {first} easier than {second}{as_people}",
            source,
            f"higher P(A) for {first}, fitted to experiment 2",
            partial(_easier, model, first, second),
            "five-four",
        )
        for model, title, first, second, as_people, source in [
            ("context", "context model", "1010", "1110", ", as people do", _SOURCE),
            ("multiplicative", "multiplicative prototype model", "1110", "1010", "", _SOURCE),
            (
                "sparse",
                "sparse exemplar model",
                "1010",
                "1110",
                ", as people do",
                "Our own question",
            ),
        ]
    ),
    *(
        Claim(
            f"Exemplars explain experiment {experiment} better than prototypes",
            _SOURCE,
            "the context model's AIC more than 2 below the multiplicative prototype model's",
            partial(_fits_better, experiment),
            "five-four",
        )
        for experiment in _RESPONSES
    ),
)


@dataclass(frozen=True)
class FiveFour(Study):
    experiment: int = 2

    name = "five-four"
    description = (
        "People learned five A and four B stimuli of four binary features, and then classified "
        "those and seven new ones. Each model is fitted to the 16 group proportions by maximum "
        "likelihood. Cross-validation leaves out one stimulus at a time. On the transfer items, "
        "generalisation is the gain over chance for the response that most people gave, and "
        "comprehension its gain over that category's share of training. Seeds change the starts."
    )
    models: ClassVar[dict[str, Any]] = {
        "context": ContextModel(bias="equal"),
        "multiplicative": MultiplicativePrototype(bias="equal", prototypes=[[1] * 4, [0] * 4]),
        "prototype": NearestPrototype(bias="equal"),
        "sparse": SparseExemplar(bias="equal"),
    }
    reference_names = ("people",)
    quick = Design(1, {"experiment": [2, 3]})
    full = Design(10, {"experiment": [2, 3]})
    claims = _CLAIMS

    def __post_init__(self) -> None:
        checks.choice("experiment", self.experiment, _RESPONSES)

    def prepare(self) -> Choices:
        rows = [[*name, row[0], row[self.experiment - 1]] for name, row in STIMULI.items()]
        table = pd.DataFrame(rows, columns=[*_FEATURES, "category", "a"])
        table["n"] = _RESPONSES[self.experiment]
        return read_choices(table, _FEATURES, proportions={"A": "a"}, total="n")

    def fit(self, material: Choices, model: Any, seeds: Sequence[int]) -> list[Any]:
        return [fit_choices(model, material, seed=seed) for seed in seeds]

    def references(self, material: Choices, seed: int) -> dict[str, Any]:
        return {"people": None}

    def score(self, material: Choices, trained: Any, seed: int) -> list[Row]:
        observed = material.counts[0, :, 0] / material.counts[0].sum(axis=1)
        if trained is None:
            return _transfer(observed, observed)
        predicted = trained.predictions["predicted"].to_numpy()[::2]
        rows = _fitted(trained, observed, predicted) + _transfer(observed, predicted)
        for (name, (category, *_)), seen, expected in zip(
            STIMULI.items(), observed, predicted, strict=True
        ):
            group = f"trained in {category}" if category else "transfer"
            rows += rows_of({"observed": seen, "predicted": expected}, group=group, stimulus=name)
        return rows

    def facts(self, material: Choices) -> dict[str, str]:
        responses = f"{_RESPONSES[self.experiment]} responses to each stimulus"
        return {f"Experiment {self.experiment}": f"{_SOURCE}, Tables 1 and 4; {responses}"}

    @classmethod
    def headline(cls, table: pd.DataFrame) -> pd.DataFrame:
        titles = {"aic": "AIC", "bic": "BIC", "cross_validated": "held-out log likelihood"}
        titles |= {"rmsd": "RMSD", "at_bound": "parameters at a bound"}
        titles |= {name: name for name in ("generalisation", "comprehension")}
        return mean_table(with_cases(table, cls), titles, "")

    def charts(self, table: pd.DataFrame) -> list[Chart]:
        rows = select(with_cases(table, self), metric=["observed", "predicted"])
        draw = partial(observed_and_predicted, rows=rows)
        return [Chart("five-four", "Each stimulus's proportion of A responses.", draw)]


def _fitted(fit: Fit, observed: np.ndarray, predicted: np.ndarray) -> list[Row]:
    (row,) = fit.table.to_dict("records")
    if not row["converged"]:
        raise ValueError("the fit did not converge")
    measures = {name: row[name] for name in ("free", "log_likelihood", "aic", "bic")}
    measures |= {
        "cross_validated": fit.cross_validate(len(STIMULI)).item(),
        "rmsd": np.sqrt(np.mean((observed - predicted) ** 2)),
        "at_bound": len(list(filter(None, row["at_bound"].split(", ")))),
    }
    return rows_of(measures, group="all") + rows_of(
        fit.estimates.iloc[0].to_dict(), group="parameters"
    )


def _transfer(observed: np.ndarray, predicted: np.ndarray) -> list[Row]:
    """An item on which people were evenly split has no majority, and is left out."""
    items = np.array([not row[0] for row in STIMULI.values()]) & (observed != 0.5)
    mostly_a = observed[items] > 0.5
    belief = np.where(mostly_a, predicted[items], 1 - predicted[items])
    measures = {
        "generalisation": np.mean(generalisation(belief, 0.5)),
        "comprehension": np.mean(comprehension(belief, np.where(mostly_a, 5 / 9, 4 / 9))),
    }
    return rows_of(measures | {"items": items.sum()}, group="transfer")
