import numpy as np
import pytest

from evaluations import run
from evaluations.claims import select
from evaluations.studies.comprehension import measures
from evaluations.studies.comprehension.material import Situations
from evaluations.studies.comprehension.study import Comprehension

MATERIAL = Comprehension().prepare()
HELD_OUT = ["new sentences", "new situations"]


@pytest.fixture(scope="module")
def results():
    return run("comprehension")


@pytest.mark.parametrize(
    ("answer", "score", "errors"),
    [(lambda t: t, 1, 0), (np.ones_like, 0, 0), (lambda t: 1 - t, -1, 1)],
    ids=["oracle", "baseline", "wrong"],
)
def test_on_exact_situations_the_scale_is_anchored(answer, score, errors):
    space = MATERIAL.world.situation_space(2000, method="observed")
    targets = Situations.of(space, MATERIAL.meanings).predict(list(MATERIAL.meanings))
    found = measures.whole_statements(answer(targets), targets)
    assert (found["comprehension"], found["error_rate"]) == pytest.approx((score, errors))
    assert (found["items"], found["undefined"]) == (len(targets), 0)


def test_on_exact_situations_the_references_score_as_they_must():
    class Constant:
        def fit(self, sentences, targets, *, seed):
            return self

        def predict(self, sentences):
            return np.ones((len(sentences), 2000))

    table = run(
        "comprehension",
        models={"constant": Constant()},
        space="observed",
        dimensions=2000,
        seeds=1,
        jobs=1,
    ).table
    found = select(table, group="new sentences").set_index(["model", "metric"])["value"]
    expected = {
        "target": {
            "comprehension": 1,
            "basic_comprehension": 1,
            "generalisation": 1,
            "winner_foil": -1,
            "winner_beats_foil": 1,
            "distance": 0,
        },
        "wrong winner": {
            "comprehension": -1,
            "generalisation": -1,
            "winner_foil": 1,
            "winner_beats_foil": 0,
            "place_beats_foil": 1,
        },
        "constant": {
            "comprehension": 0,
            "basic_comprehension": 0,
            "error_rate": 0,
            "winner_beats_foil": 0.5,
        },
        "memoriser": {"generalisation": 0},
    }
    for model, values in expected.items():
        assert found[model][list(values)].to_dict() == pytest.approx(values)


def test_both_networks_comprehend_both_held_out_groups(results):
    summary = select(results.summary(), model=["srn", "esn"], group=HELD_OUT)
    assert (select(summary, metric="comprehension")["low"] > 0).tolist() == [True] * 4
    assert (select(summary, metric="error_rate")["mean"] <= 0.05).tolist() == [True] * 4
    assert select(results.table, metric="fidelity")["value"].min() >= 0.97


def test_the_foils_show_that_they_do_not_know_who_won(results):
    claims = results.claims[results.claims["claim"].str.contains("who beat whom")]
    assert claims["verdict"].tolist() == ["not replicated"] * 2
    assert "not replicated: An SRN knows who beat whom" in repr(results)
    assert select(results.summary(), model="target", metric="winner_beats_foil")["low"].min() > 0.9


def test_the_headline_has_each_figure_under_its_own_heading(results):
    headline = results.headline("comprehension")
    assert list(headline.columns) == ["trained", *HELD_OUT]
    for cell in select(results.summary(), metric="comprehension").itertuples():
        assert headline.loc[cell.model, cell.group].startswith(f"{cell.mean:.2f} ")


def test_development_scores_no_test_item():
    test = {sentence for items in MATERIAL.split.test.values() for sentence in items}
    development = Comprehension(split="development").prepare().split
    assert all(test.isdisjoint(items) for items in development.test.values())
    results = run("comprehension", models="prototype", split="development", seeds=2, jobs=1)
    assert set(results.claims["verdict"]) == {"not tested"}


def test_items_that_a_small_space_cannot_hold_are_counted():
    results = run(
        "comprehension", models="prototype", space="observed", dimensions=10, seeds=1, jobs=1
    )
    counts = select(results.table, model="prototype", group="trained").set_index("metric")["value"]
    assert counts["undefined"] > 0
    assert counts["undefined"] + counts["items"] == len(MATERIAL.split.train)
