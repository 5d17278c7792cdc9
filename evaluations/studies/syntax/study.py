"""The study's settings and steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from cogmodels import ESN, GRU, SRN, checks
from cogmodels.arrays import read_only
from concepts import Exemplar, Prototype
from evaluations.baselines import NGram
from evaluations.claims import Claim, select
from evaluations.given import mark_as_given
from evaluations.metrics import generalisation
from evaluations.own_material import assembled
from evaluations.presenting import Chart
from evaluations.protocol import Model, Trained, fit_seeds, next_word_predictions
from evaluations.readers import PrefixModel
from evaluations.scoring import gain_summary, rows_of
from evaluations.statistics import crossed, intervals, swept, with_variants
from evaluations.studies.syntax.claims import CLAIMS, about_groups
from evaluations.studies.syntax.figures import along_sentences, by_size
from evaluations.studies.syntax.material import TYPES, Material, of_minilanguage, of_rules
from evaluations.study import Design, Row, Study
from microworld import Split
from microworld.presets import LEXICON_SIZES


@dataclass(frozen=True)
class Syntax(Study):
    words: int | None = 18
    """The minilanguage's lexicon. Other material has its own."""
    sentences: int = 5000
    """How many training sentences are drawn."""
    items: int = 100
    """How many test sentences there are in each group."""
    split: Literal["test", "development"] = "test"
    preset: str = "minilanguage"
    grammar: Any = None
    hold_out: Any = None
    max_words: int | None = None

    name = "syntax"
    description = (
        "Each model learns to predict next words, and is tested on sentences of a kind that it "
        "has never heard. Generalisation "
        "is 1 for a model that predicts only grammatical words, 0 for one that does as well as a "
        "bigram model, and -1 for one that predicts only ungrammatical words."
    )
    models: ClassVar = {
        "srn": SRN(units=40, batch_size=8, epochs=20, weight_decay=0.005),
        "esn": ESN(units=400),
        "prototype": PrefixModel(Prototype()),
        "exemplar": PrefixModel(Exemplar(penalty=0.9), decay=1.0),
    }
    optional_models: ClassVar = {
        "gru": GRU(units=40, batch_size=8, epochs=20, weight_decay=0.005),
        "ngram": NGram(order=3),
    }
    quick = Design(5, {"words": LEXICON_SIZES, "srn.units": [40], "esn.units": [400]})
    full = Design(
        10,
        {
            "words": LEXICON_SIZES,
            "srn.units": [10, 20, 40, 100],
            "esn.units": [10, 20, 40, 100, 400, 1530],
        },
    )
    claims = CLAIMS

    def __post_init__(self) -> None:
        mark_as_given(self, "grammar", "hold_out")
        if self.preset != "minilanguage" or self.grammar:
            object.__setattr__(self, "words", None)
        elif self.hold_out:
            raise ValueError("the minilanguage has its own split; give grammar with hold_out")
        else:
            checks.choice("words", checks.whole("words", self.words), LEXICON_SIZES)
        checks.whole("sentences", self.sentences, most=1_000_000)
        checks.whole("items", self.items, most=10_000)
        checks.choice("split", self.split, ["test", "development"])

    def prepare(self) -> Material:
        if self.words:
            return of_minilanguage(self.words, self.items, self.split)
        source = assembled(self.preset, self.grammar, self.hold_out)
        return of_rules(source, self.sentences, self.items, self.split, self.max_words)

    def fit(self, material: Material, model: Model, seeds: Sequence[int]) -> list[Trained]:
        corpora = [_sample_training(material, self.sentences, seed) for seed in seeds]
        return fit_seeds(model, corpora, None, seeds)

    def score(self, material: Material, trained: Trained, seed: int) -> list[Row]:
        share = _grammatical_share(material, trained)
        baseline = _score_baseline(material, self.sentences, seed)
        rows = []
        for (kind, position), items in material.places.items():
            measures = gain_summary(generalisation, share[items], baseline[items])
            measures |= {"grammatical": share[items].mean(), "baseline": baseline[items].mean()}
            rows += rows_of(measures, group=kind, position=position)
        for group in material.test:
            items = [
                n for (kind, _), found in material.places.items() if kind == group for n in found
            ]
            overall = gain_summary(generalisation, share[items], baseline[items])
            rows += rows_of({"overall_generalisation": overall["generalisation"]}, group=group)
        return rows

    def claims_about(self, material: Material) -> Sequence[Claim]:
        return self.claims if self.words else about_groups(material.test)

    def facts(self, material: Material) -> dict[str, str]:
        counts = ", ".join(
            f"{len(sentences):,} {kind}" for kind, sentences in material.test.items()
        )
        # Sampling reports a test word that is absent from training, before any model is fitted.
        _sample_training(material, self.sentences, 0)
        example = list(material.test.values())[-1][0]
        fact = (
            f"{self.sentences:,} training sentences drawn for each seed. The {self.split} "
            f"sentences ({counts}) include “{example}”"
        )
        if not self.words:
            return {str(self.grammar or self.preset): fact}
        design = (
            "Nouns and verbs come from one of four groups in training, and mix them in testing."
        )
        return {"minilanguage": design, f"{self.words} words": fact}

    @classmethod
    def headline(cls, table: pd.DataFrame) -> pd.DataFrame:
        if not set(table["group"]) <= set(TYPES):
            rows = with_variants(select(table, metric="overall_generalisation"))
            cells = intervals(rows, ["variant", "group"])
            return crossed(cells.assign(text=cells["mean"].map("{:.2f}".format)), "group", "mean")
        rows = with_variants(select(table, metric="generalisation"), ignoring=["words"])
        by_word = intervals(rows, ["variant", "words", "group", "position"])
        by_size = by_word.groupby(["variant", "words"], sort=False)["mean"].agg(["mean", "min"])
        text = by_size.apply(lambda cell: f"{cell['mean']:.2f} ({cell['min']:.2f})", axis=1)
        wide = crossed(text.reset_index(name="text"), "words", "mean (worst word)")
        return wide.rename(columns="{} words".format)

    def charts(self, table: pd.DataFrame) -> list[Chart]:
        rows = select(table, metric="generalisation")
        averaged = " Other swept settings are averaged." if swept(rows) else ""
        sizes = Chart(
            "syntax-sizes",
            "Mean generalisation by the number of recurrent units.",
            partial(by_size, rows=rows),
        )
        return [
            Chart(
                "syntax",
                f"Generalisation after each word of the test sentences.{averaged}",
                partial(along_sentences, rows=rows, lines="model"),
            ),
            *(
                Chart(
                    f"syntax-{setting}",
                    f"Each model by “{setting}”.{averaged if swept(rows)[1:] else ''}",
                    partial(along_sentences, rows=rows.dropna(subset=setting), lines=setting),
                )
                for setting in swept(rows)
            ),
            *([sizes] if "units" in swept(rows) else []),
        ]


@lru_cache(maxsize=10)
def _sample_training(material: Material, sentence_count: int, seed: int) -> tuple[str, ...]:
    """Return the training sentences for `seed`, validated against the test sentences."""
    return Split(material.training(sentence_count, seed), material.test).train


@lru_cache(maxsize=40)
def _score_baseline(material: Material, sentence_count: int, seed: int) -> np.ndarray:
    """Return the bigram model's probability of a grammatical word after each test prefix."""
    scores = _grammatical_share(
        material, NGram().fit(_sample_training(material, sentence_count, seed))
    )
    read_only(scores)
    return scores


def _grammatical_share(material: Material, trained: Trained) -> np.ndarray:
    words, probabilities = next_word_predictions(trained, material.prefixes)
    legal = np.array([[word in allowed for word in words] for allowed in material.grammatical])
    return (probabilities * legal).sum(axis=1)
