from dataclasses import dataclass

import numpy as np
import pytest

from evaluations import NGram, run
from evaluations.claims import select
from evaluations.studies.syntax.study import Syntax
from microworld import minilanguage

GRAMMAR = minilanguage(18)


@dataclass(frozen=True)
class Knowing:
    """Predicts only grammatical words, or only ungrammatical ones."""

    right: bool
    words = GRAMMAR.words

    def fit(self, sentences, targets=None, *, seed):
        return self

    def predict(self, sentences):
        legal = np.array(
            [[word in GRAMMAR.next_words(s) for word in self.words] for s in sentences]
        )
        return (legal == self.right) / (legal == self.right).sum(axis=1, keepdims=True)


def test_an_oracle_scores_1_the_baseline_0_and_an_always_wrong_model_minus_1():
    models = {"oracle": Knowing(True), "baseline": NGram(), "wrong": Knowing(False)}
    table = run("syntax", models=models, words=18, items=20, seeds=1, jobs=1).table
    for model, expected in zip(models, [1, 0, -1], strict=True):
        scores = select(table, model=model, metric="generalisation")["value"]
        assert scores.tolist() == pytest.approx([expected] * 15)


def test_the_baseline_has_the_values_worked_out_by_hand():
    table = run("syntax", models={"b": NGram()}, words=18, sentences=50_000, seeds=1, jobs=1).table
    for group, expected in [
        ("N V N", [5 / 8, 4 / 5, 5 / 8]),
        ("N who N V V N", [5 / 8, 1 / 2, 3 / 8, 1 / 5, 4 / 5, 3 / 8]),
    ]:
        assert select(table, metric="baseline", group=group)["value"].tolist() == pytest.approx(
            expected, abs=0.01
        )


def test_test_items_cross_the_groups_and_development_items_are_others():
    test, development = (
        Syntax(items=1000, split=split).prepare().test for split in ("test", "development")
    )
    groups = [
        "boy girl loves sees",
        "cat dog bites chases",
        "baker clerk calls helps",
        "king knight fears greets",
    ]
    group_of = {word: group for group in groups for word in group.split()}
    assert len(test["N V N"]) == 4 * 3 * 2 * 2**3
    for kind, sentences in test.items():
        assert not set(sentences) & set(development[kind])
        for sentence in sentences:
            used = [group_of[word] for word in sentence.split() if word in group_of]
            assert len(set(used[:4])) == len(used[:4])
            assert used[-1] != used[-2]


def test_the_networks_generalise_at_every_word_and_lexicon_size():
    results = run("syntax", models=["srn", "esn"])
    scores = select(results.summary(), metric="generalisation")
    assert len(scores) == 2 * 4 * 15
    assert select(scores, model="srn", units=40)["mean"].min() >= 0.8
    assert select(scores, model="esn", units=400)["low"].min() > 0


def test_the_concept_models_generalise():
    table = run(
        "syntax", models=["prototype", "exemplar"], words=18, items=30, seeds=1, jobs=1
    ).table
    assert select(table, metric="generalisation")["value"].min() > 0.5


def test_a_model_that_gives_no_distribution_is_refused():
    class Eager(Knowing):
        def predict(self, sentences):
            return np.ones((len(sentences), len(self.words)))

    with pytest.raises(ValueError, match="syntax, eager, words=18, seed=0: .*sum to 1"):
        run("syntax", models={"eager": Eager(True)}, words=18, seeds=1, jobs=1)


def test_cached_samples_and_baselines_match_a_direct_computation():
    dataset = Syntax(items=5).prepare()
    for sentence_count, seed in [(300, 0), (300, 1), (400, 0), (300, 0)]:
        study = Syntax(items=5, sentences=sentence_count)
        expected = NGram().fit(dataset.training(sentence_count, seed))
        (actual,) = study.fit(dataset, NGram(), [seed])
        assert np.array_equal(actual.predict(dataset.prefixes), expected.predict(dataset.prefixes))
        rows = study.score(dataset, expected, seed)
        assert [row["value"] for row in rows if row["metric"] == "baseline"] == [
            row["value"] for row in rows if row["metric"] == "grammatical"
        ]
