import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evaluations import Memoriser, NGram, comprehension, generalisation
from evaluations.claims import everywhere, rises_with
from evaluations.scoring import gain_summary
from evaluations.statistics import cells


@pytest.mark.parametrize("metric", [generalisation, comprehension])
@given(st.floats(0.001, 0.999))
def test_the_scale_is_anchored_and_linear_on_each_side(metric, base):
    values = [0, base / 2, base, (1 + base) / 2, 1]
    assert metric(values, base) == pytest.approx([-1, -0.5, 0, 0.5, 1])


def test_undefined_scores_are_nan_and_counted():
    assert np.isnan(
        [
            generalisation(1, 1),
            generalisation(0.5, 1 - 1e-16),
            generalisation(0, 0),
            comprehension(0.5, 0),
        ]
    ).all()
    assert generalisation(0.5, 0) == 0.5
    summary = gain_summary(
        generalisation, np.array([1, 0.8, 1, np.nan]), np.array([0.9, 0.9, 1, 0.5])
    )
    assert summary == pytest.approx(
        {
            "generalisation": (1 - 1 / 9) / 2,
            "generalisation_of_means": 0,
            "items": 2,
            "undefined": 2,
        }
    )


@pytest.mark.parametrize("bad", [1.2, -0.1, np.nan])
def test_a_score_needs_probabilities(bad):
    with pytest.raises(ValueError, match=r"belief\[1\] is"):
        comprehension([0.5, bad], 0.5)


def test_the_baselines():
    bigram = NGram().fit(["a b", "a b", "b a a"])
    assert bigram.words == ("</s>", "a", "b")
    np.testing.assert_allclose(
        bigram.predict(["b b a", ""]), [[1 / 4, 1 / 4, 1 / 2], [0, 2 / 3, 1 / 3]]
    )
    memoriser = Memoriser().fit(["a", "a", "b"], [[0], [2], [7]])
    assert memoriser.predict(["a", "b", "a b"]).tolist() == [[1], [7], [3]]


def table(**by_units):
    return pd.DataFrame(
        [
            {
                "model": "m",
                "seed": seed,
                "units": int(units[1:]),
                "group": "all",
                "metric": "x",
                "value": value,
            }
            for units, values in by_units.items()
            for seed, value in enumerate(values)
        ]
    )


def test_intervals_agree_with_scipy():
    values = [0.1, 0.5, 0.4, 0.9]
    (cell,) = cells(table(u1=values)).itertuples()
    assert (cell.low, cell.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        (table(u1=[0.5, 0.6, 0.55], u2=[0.2, 0.21, 0.22]), "replicated"),
        (table(u1=[0.5, 0.6, 0.55], u2=[0.9, -0.1, 0.5]), "not replicated"),
        (table(u1=[0.5]), "not tested"),
        (table(u1=[np.nan, np.nan]), "not tested"),
        (table(u1=[0.5]).iloc[:0], "not tested"),
    ],
)
def test_a_claim_needs_every_interval(rows, verdict):
    assert everywhere(rows, above=0).verdict == verdict


def test_bounds_on_means_and_paired_comparisons():
    assert everywhere(table(u1=[0.01, 0.05]), at_most=0.05).holds
    assert everywhere(table(u1=[0.01, 0.05], u2=[0.05, 0.07]), at_most=0.05).holds is False
    assert rises_with(table(u10=[0.11, 0.52, 0.91], u9=[0.1, 0.51, 0.9]), "units").holds
    assert rises_with(table(u9=[0.11, 0.52, 0.91], u10=[0.1, 0.51, 0.9]), "units").holds is False
    assert rises_with(table(u9=[0.1, 0.5]), "units").holds is None
