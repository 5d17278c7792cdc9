import math

import numpy as np
import pandas as pd
import pytest
from formulas import ASSIGNMENTS, ATOMS, formulas
from hypothesis import given
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist

from cogmodels.lattice import Lattice
from microworld import SituationSpace, World, preset

FUZZY = SituationSpace(ATOMS, np.random.default_rng(0).random((4, 6)))
WORLD = preset("bob-and-jilly").world


@given(formulas)
def test_a_vector_is_the_probability_in_each_dimension(case):
    text, holds = case
    expected = sum(
        math.prod(
            u if value else 1 - u for u, value in zip(FUZZY.vectors, state.values(), strict=True)
        )
        for state in ASSIGNMENTS
        if holds(state)
    )
    np.testing.assert_allclose(FUZZY.vector(text), expected, atol=1e-12)


def test_observed_beliefs_are_conditional_frequencies():
    space, seen = WORLD.situation_space(400, method="observed", seed=3), WORLD.sample(400, seed=3)
    outside = seen[seen["outside(bob)"] & ~seen["dog(jilly)"]]
    situation = space.vector("outside(bob) & ~dog(jilly)")
    assert space.belief("soccer", situation) == pytest.approx(outside["soccer"].mean())
    assert space.belief("soccer", [situation, np.ones(400)]) == pytest.approx(
        [outside["soccer"].mean(), seen["soccer"].mean()]
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("radius", [0.4, 1.35])
def test_a_maps_beliefs_are_faithful(seed, radius):
    space = WORLD.situation_space(150, radius=radius, seed=seed)
    pairs = [(a, b) for a in WORLD.events for b in WORLD.events if a != b]
    correlation = np.corrcoef(
        [space.belief(a, b) for a, b in pairs], [WORLD.probability(a, b) for a, b in pairs]
    )[0, 1]
    assert correlation >= 0.97
    assert space.fidelity(WORLD).correlation == pytest.approx(correlation)
    assert space.fidelity(WORLD).prior_error < 0.02


def test_fidelity_sees_a_wrong_space():
    vectors = WORLD.situation_space().vectors
    shuffled = SituationSpace(WORLD.events, np.random.default_rng(0).permuted(vectors, axis=1))
    assert shuffled.fidelity(WORLD).correlation < 0.7


def test_neighbouring_cells_are_alike():
    apart, unlike = pdist(Lattice.of(150).centres), pdist(WORLD.situation_space().vectors.T)
    assert unlike[apart < 1.01].mean() < unlike.mean() / 2.5


@pytest.mark.parametrize("dimensions", [1, 7, 149, 400])
def test_a_map_may_have_any_size(dimensions):
    space = World({"a": 0.3, "b": 0.6}).situation_space(dimensions)
    assert space.dimensions == dimensions
    assert space.prior("a") == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(
    ("situation", "message"),
    [
        (np.zeros(6), "all zeros"),
        (np.ones(5), "5 columns, but 6"),
        (-np.ones(6), "clip"),
        (np.full(6, np.nan), "nan"),
        ("c", "unknown event 'c'"),
    ],
)
def test_bad_situations(situation, message):
    with pytest.raises(ValueError, match=message):
        FUZZY.belief("a", situation)


def test_the_plot_shows_the_vector():
    ax = FUZZY.plot("a & b", Figure().subplots())
    np.testing.assert_allclose(ax.collections[0].get_array(), FUZZY.vectors[0] * FUZZY.vectors[1])


def test_beliefs_agree_with_calvillos(data):
    events = pd.read_csv(data / "frank2009/event_vectors.txt", sep=r"\s+", header=None, index_col=0)
    published = pd.read_csv(data / "frank2009/beliefs.tsv", sep="\t", index_col=0)
    meaning = pd.read_csv(data / "frank2009/sentences.tsv", sep="\t", index_col=0)["meaning"]
    space = SituationSpace(events.index, events)
    # His beliefs count the observations that these vectors summarise. The summary keeps games,
    # places and winners, but hardly manners: there an event does not even imply itself.
    assert space.belief("manner(play(sophia),well)", "manner(play(sophia),well)") < 0.25
    for sentence, formula in [
        ("charlie plays chess", "play(charlie,chess)"),
        ("heidi wins", "win(heidi)"),
        ("sophia wins at soccer", "play(sophia,soccer) & win(sophia)"),
        ("girl plays chess", "play(heidi,chess) | play(sophia,chess)"),
    ]:
        found = [space.belief(event, formula) for event in published]
        assert np.corrcoef(found, published.loc[meaning[sentence]])[0, 1] > 0.97
