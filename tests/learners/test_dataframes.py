"""Labelled inputs give the same results as arrays that are in the right order."""

import numpy as np
import pandas as pd
import pytest

from cogmodels import ESN, SRN, Corpus, load, nonnegative_lasso
from concepts import (
    ContextModel,
    Exemplar,
    MultiplicativePrototype,
    NearestPrototype,
    Prototype,
    Space,
    SparseExemplar,
    prove,
)
from evaluations import Memoriser, NGram, fit_choices, generalisation, read_choices, surprisal
from microworld import SituationSpace, hold_out

TRAIN = pd.DataFrame(
    np.random.default_rng(0).normal(size=(12, 3)), columns=["size", "hue", "angle"]
)
LABELS = list("ABC") * 4
QUERIES = TRAIN[:5] + 0.3
PERMUTATION = ["hue", "angle", "size"]
SENTENCES = ["dogs bark", "cats purr loudly", "dogs purr"]
MODELS = [
    Prototype(),
    Exemplar(),
    ContextModel(sensitivity=2),
    MultiplicativePrototype(sensitivity=2),
    NearestPrototype(sensitivity=2),
    SparseExemplar(ridge=0.5),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_columns_are_matched_by_label(model, tmp_path):
    expected = model.fit(TRAIN.to_numpy(), LABELS).probabilities(QUERIES.to_numpy())
    fitted = model.fit(TRAIN, LABELS)
    fitted.save(tmp_path / "model")
    permuted = QUERIES[PERMUTATION]
    records = [QUERIES.iloc[0], *(row for _, row in permuted[1:].iterrows())]
    for trained in (fitted, load(tmp_path / "model")):
        for queries in (permuted, records, permuted.to_dict("records"), QUERIES.to_numpy()):
            np.testing.assert_allclose(trained.probabilities(queries), expected, atol=1e-9)
        np.testing.assert_allclose(
            trained.probabilities(permuted.iloc[2]), expected[2:3], atol=1e-9
        )


@pytest.mark.parametrize(
    ("queries", "message"),
    [
        (
            QUERIES.rename(columns={"hue": "colour"}),
            r"missing: \['hue'\]; unexpected: \['colour'\]",
        ),
        (QUERIES.assign(label="A"), r"unexpected: \['label'\]"),
        (QUERIES[["size", "hue", "hue"]], r"duplicated: \['hue'\]"),
    ],
)
def test_other_labels_are_rejected(queries, message):
    with pytest.raises(ValueError, match=message):
        Prototype().fit(TRAIN, LABELS).predict(queries)


def test_integer_labels_are_matched_too():
    table = pd.DataFrame(TRAIN.to_numpy())
    trained = Exemplar().fit(table, LABELS)
    assert trained.predict(table[[2, 0, 1]]).tolist() == LABELS


def test_labelled_parameters_are_matched_to_features_and_categories():
    prototypes = pd.DataFrame(np.eye(3) * [1, 2, 3], list("ABC"), TRAIN.columns)
    positional = MultiplicativePrototype(
        sensitivity=2, attention=[0.6, 0.3, 0.1], bias=[0.2, 0.3, 0.5], prototypes=prototypes.values
    )
    labelled = MultiplicativePrototype(
        sensitivity=2,
        attention=pd.Series({"hue": 0.3, "angle": 0.1, "size": 0.6}),
        bias={"C": 0.5, "A": 0.2, "B": 0.3},
        prototypes=prototypes.loc[list("BCA"), PERMUTATION],
    )
    expected = positional.fit(TRAIN.to_numpy(), LABELS).probabilities(TRAIN.to_numpy())
    np.testing.assert_allclose(labelled.fit(TRAIN, LABELS).probabilities(TRAIN), expected)
    data = read_choices(TRAIN.assign(category=LABELS, response=LABELS), PERMUTATION[::-1])
    actual = fit_choices(labelled, data).predictions["predicted"]
    np.testing.assert_allclose(actual, expected.ravel())
    with pytest.raises(ValueError, match=r"labels of bias.*unexpected: \['A', 'B', 'C'\]"):
        labelled.fit(TRAIN, [0, 1, 2] * 4)


def test_rows_in_different_orders_are_rejected():
    targets = pd.Series(LABELS)
    with pytest.raises(ValueError, match=r"targets.loc\[vectors.index\]"):
        Prototype().fit(TRAIN[::-1], targets)
    for model in (ESN(units=5), Memoriser()):
        with pytest.raises(ValueError, match="same index in different orders"):
            model.fit(pd.Series(SENTENCES), TRAIN[:3][::-1])
    assert Exemplar().fit(TRAIN[::-1], targets[::-1].to_frame()).predict(TRAIN).tolist() == LABELS


def test_continued_training_matches_target_columns(tmp_path):
    model = SRN(units=4, epochs=2)
    model.fit(SENTENCES, TRAIN[:3]).save(tmp_path / "network")
    start = load(tmp_path / "network")
    expected = model.fit(SENTENCES, TRAIN[:3].to_numpy(), start=start)
    actual = model.fit(SENTENCES, TRAIN[:3][PERMUTATION], start=start)
    np.testing.assert_allclose(actual.predict(SENTENCES), expected.predict(SENTENCES), atol=1e-6)
    assert actual.target_names == tuple(TRAIN)


@pytest.mark.parametrize(
    "function",
    [
        lambda sentences: ESN(units=5, solver="ridge").fit(sentences).words,
        lambda sentences: ESN(units=5, solver="ridge").fit_many([sentences], seeds=[0])[0].words,
        lambda sentences: NGram().fit(SENTENCES).predict(sentences).tolist(),
        lambda sentences: Corpus.for_training(sentences).tokens.tolist(),
        lambda sentences: surprisal(NGram().fit(SENTENCES), sentences)["word"].tolist(),
        lambda sentences: hold_out(sentences, {"new": "dogs & purr"}).train,
    ],
)
def test_a_dataframe_of_sentences_is_not_read_as_its_labels(function):
    table = pd.DataFrame({"dogs": SENTENCES})
    assert function(table) == function(SENTENCES)
    with pytest.raises(ValueError, match="pass one column"):
        function(table.assign(cats=1))
    with pytest.raises(ValueError, match="not a dict"):
        function(table.to_dict("records"))


def test_a_dataframe_of_premises_is_not_read_as_its_labels():
    assert not prove(pd.DataFrame({"B": ["A", "B -> A"]}), "B").entailed


def test_rows_are_matched_to_their_words_and_events():
    table = pd.DataFrame([[1.0, 0.0], [0.5, 0.5]], index=["b", "a"])
    assert Space(["a", "b"], table)["b"].tolist() == [1, 0]
    assert SituationSpace(("a", "b"), table).vector("b").tolist() == [1, 0]


def test_metrics_match_columns():
    scores = pd.DataFrame({"a": [0.75], "b": [0.1]})
    baselines = pd.DataFrame({"b": [0.2], "a": [0.5]})
    for baseline in (baselines, baselines.iloc[0]):
        np.testing.assert_allclose(generalisation(scores, baseline), [[0.5, -0.5]])


def test_a_space_matches_a_query_to_its_dimensions(tmp_path):
    space = Space.from_pandas(TRAIN.set_axis(list("abcdefghijkl")))
    space.first(9).save(tmp_path / "space")
    for each in (space, load(tmp_path / "space")):
        expected = each.nearest(QUERIES.to_numpy())
        assert each.nearest(QUERIES[PERMUTATION]) == expected
        assert each.nearest(QUERIES[PERMUTATION].iloc[0]) == expected[0]
        assert each.nearest(QUERIES[PERMUTATION].to_numpy()) != expected
    assert space.nearest(pd.Series(["a", "b"])) == space.nearest(["a", "b"])
    with pytest.raises(ValueError, match="missing"):
        space.nearest(QUERIES.rename(columns={"hue": "tone"}))


def test_the_lasso_matches_columns_by_label():
    expected = nonnegative_lasso(TRAIN.to_numpy(), QUERIES.to_numpy(), 0.1).weights.toarray()
    actual = nonnegative_lasso(TRAIN, QUERIES[PERMUTATION], 0.1).weights.toarray()
    np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_a_table_of_words_is_not_read_as_its_column_names():
    words = pd.DataFrame({"b": ["a", "b"]})
    space = Space(words, np.eye(2))
    assert space.words == ("a", "b")
    assert space[words].tolist() == np.eye(2).tolist()
