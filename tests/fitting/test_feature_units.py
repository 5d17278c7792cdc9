"""Fits to features in different units, and the constraints of a fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from concepts import ContextModel, MultiplicativePrototype, NearestPrototype, SparseExemplar
from evaluations import fit_choices, read_choices, recover_parameters

FEATURES = ["x", "y", "z"]
STIMULI = np.random.default_rng(3).uniform(0, 4, (18, 3))
LABELS = np.where(STIMULI[:, 0] + STIMULI[:, 1] > 4, "A", "B")
TRIAL_COUNT = 80
SCALES = np.array([1e-2, 1, 1e3])


def compute_probabilities(stimuli, sensitivity, attention):
    """Return P(A) under the city-block context model with equal bias."""
    logs = -sensitivity * abs(stimuli[:, None] - stimuli) @ attention
    return special.softmax(logs, axis=1) @ (LABELS == "A")


def simulate_counts(attention=(0.5, 0.3, 0.2)):
    probabilities = compute_probabilities(STIMULI, 2, np.array(attention))
    return np.random.default_rng(0).binomial(TRIAL_COUNT, probabilities)


def create_table(scales, counts):
    table = pd.DataFrame(STIMULI * scales, columns=FEATURES)
    return table.assign(category=LABELS, a=counts, n=TRIAL_COUNT)


def read_table(table, features=FEATURES):
    return read_choices(table, features, counts={"A": "a"}, total="n")


@dataclass(frozen=True, kw_only=True)
class ScaledContext(ContextModel):
    """Evidence is not a function of the product of sensitivity and attention alone."""

    def log_evidence(self, values, *design):
        return super().log_evidence(values, *design) * (1 + values["attention"][0])


@pytest.mark.parametrize("attention", [(0.5, 0.3, 0.2), (0, 0.8, 0.2)])
@pytest.mark.parametrize(
    "model",
    [
        ContextModel(),
        ContextModel(distance="euclidean"),
        MultiplicativePrototype(distance="euclidean", similarity="gaussian"),
    ],
)
def test_the_fit_is_the_same_in_any_units(model, attention):
    counts = simulate_counts(attention)
    expected = fit_choices(model, read_table(create_table(1, counts)))
    for scales in (SCALES, [1e-9, 1e9, 1]):
        actual = fit_choices(model, read_table(create_table(scales, counts)))
        pd.testing.assert_frame_equal(actual.table, expected.table, rtol=1e-8)
        np.testing.assert_allclose(
            actual.predictions["predicted"], expected.predictions["predicted"], atol=1e-4
        )


def test_each_participant_may_have_other_units():
    counts = simulate_counts()
    tables = [create_table(scales, counts) for scales in (1, SCALES, 1 / SCALES)]
    table = pd.concat([part.assign(participant=index) for index, part in enumerate(tables)])
    likelihoods = fit_choices("context", read_table(table)).table["log_likelihood"]
    assert np.ptp(likelihoods) < 1e-5


def share_remainder(index, weight, logit):
    others = (1 - weight) * special.expit([logit, -logit])
    return np.insert(others, index, weight)


def compute_free_attention(first, second):
    return special.softmax([0, first, second])


@pytest.mark.parametrize(
    ("options", "sensitivity_bounds", "compute_attention"),
    [
        ({}, (1e-6, 1e6), compute_free_attention),
        ({"fixed": {"sensitivity": 50}}, (50, 50.000001), compute_free_attention),
        ({"bounds": {"sensitivity": (1, 20)}}, (1, 20), compute_free_attention),
        ({"fixed": {"attention[y]": 0.1}}, (1e-6, 1e6), lambda a, _: share_remainder(1, 0.1, a)),
        (
            {"bounds": {"attention[x]": (0, 0.3)}},
            (1e-6, 1e6),
            lambda a, b: share_remainder(0, 0.3 * special.expit(b), a),
        ),
        (
            {"tied": [["attention[x]", "attention[y]"]]},
            (1e-6, 1e6),
            lambda a, _: share_remainder(2, special.expit(a), 0),
        ),
    ],
)
def test_constrained_fits_match_a_global_optimiser(options, sensitivity_bounds, compute_attention):
    counts = simulate_counts()

    def compute_cost(sensitivity, attention):
        probabilities = compute_probabilities(STIMULI * SCALES, sensitivity, attention)
        probabilities = probabilities.clip(1e-12, 1 - 1e-12)
        return -counts @ np.log(probabilities) - (TRIAL_COUNT - counts) @ np.log1p(-probabilities)

    expected = optimize.differential_evolution(
        lambda point: compute_cost(np.exp(point[0]), compute_attention(*point[1:])),
        [np.log(sensitivity_bounds), (-20, 20), (-20, 20)],
        tol=1e-8,
        rng=0,
    )
    fit = fit_choices(
        ContextModel(bias="equal"), read_table(create_table(SCALES, counts)), **options
    )
    estimates = fit.estimates.iloc[0].to_numpy()
    assert fit.table["converged"].item()
    assert -fit.table["log_likelihood"].item() == pytest.approx(expected.fun, abs=1e-3)
    assert compute_cost(estimates[0], estimates[1:4]) == pytest.approx(expected.fun, abs=1e-3)


def test_a_subclass_with_its_own_equation_reaches_its_optimum():
    counts, scales = simulate_counts(), np.array([1, 5, 0.3])

    def compute_cost(point):
        model = ScaledContext(
            sensitivity=np.exp(point[0]), attention=compute_free_attention(*point[1:])
        )
        probabilities = model.fit(STIMULI * scales, LABELS).probabilities(STIMULI * scales)
        return -(np.c_[counts, TRIAL_COUNT - counts] * np.log(probabilities)).sum()

    expected = optimize.minimize(compute_cost, [0, -1, 0])
    fit = fit_choices(ScaledContext(bias="equal"), read_table(create_table(scales, counts)))
    assert -fit.table["log_likelihood"].item() == pytest.approx(expected.fun, abs=1e-3)


def test_a_small_feature_can_matter_when_attention_is_fixed():
    # The prototypes differ only in x, so the log odds of A are linear in x.
    table = pd.DataFrame({"x": [0, 0, 1e-3, 1e-3], "y": [0, 100, 0, 100], "category": list("AABB")})
    data = read_table(table.assign(a=[90, 90, 10, 10], n=100), ["x", "y"])
    fit = fit_choices(NearestPrototype(bias="equal"), data)
    assert fit.estimates["sensitivity"].item() == pytest.approx(2 * np.log(9) / 1e-6, rel=1e-3)


def test_intervals_of_tiny_weights_end_where_the_likelihood_ratio_test_rejects():
    data = read_table(create_table([1e-4, 1e5, 1], simulate_counts()))
    model = ContextModel(bias="equal")
    fit = fit_choices(model, data)
    intervals = fit.intervals().loc["all"]
    assert intervals["converged"].all()
    for name in ("sensitivity", "attention[y]"):
        for end in intervals.loc[name, ["low", "high"]]:
            pinned = fit_choices(model, data, fixed={name: end})
            difference = (fit.table["log_likelihood"] - pinned.table["log_likelihood"]).item()
            assert 2 * difference == pytest.approx(stats.chi2.ppf(0.95, 1), abs=0.02)


def test_recovery_simulates_the_same_choices_in_any_units():
    first, second = (
        recover_parameters("context", read_table(create_table(scales, simulate_counts())), 5)
        for scales in (1, SCALES)
    )
    np.testing.assert_array_equal(first.fit.data.counts, second.fit.data.counts)


def test_errorless_choices_are_flagged_in_any_units():
    data = read_table(create_table(SCALES, TRIAL_COUNT * (LABELS == "A")))
    assert "sensitivity" in fit_choices("context", data).table["at_bound"].item()


@pytest.mark.parametrize(
    "group", [["sensitivity"], ["attention[x]"], ["bias[A]", "bias[A]"], []], ids=str
)
def test_a_tie_of_fewer_than_two_parameters_is_rejected(group):
    with pytest.raises(ValueError, match="fewer than two parameters"):
        fit_choices("context", read_table(create_table(1, simulate_counts())), tied=[group])


def test_no_constraint_is_silently_overridden():
    data = read_table(create_table(1, simulate_counts()))
    with pytest.raises(ValueError, match="sensitivity=3, but the model has sensitivity=2"):
        fit_choices(ContextModel(sensitivity=2), data, fixed={"sensitivity": 3})
    bounded = fit_choices("context", data, bounds={"attention[x]": (0, 0.1), "attention": (0, 0.9)})
    assert bounded.estimates["attention[x]"].item() == pytest.approx(0.1)
    fixed = {"attention[x]": 0.6, "attention": 0.2, "scaling": 2}
    estimates = fit_choices("context", data, fixed=fixed).estimates.iloc[0]
    assert estimates[["attention[x]", "attention[z]", "scaling"]].tolist() == [0.6, 0.2, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--free scaling --fix scaling=2", "both --free and --fix"),
        ("--models sparse --distance euclidean", "has --distance euclidean to set"),
        ("--tie sensitivity", "fewer than two parameters"),
    ],
)
def test_the_command_rejects_options_without_effect(options, message, cli):
    create_table(1, simulate_counts()).to_csv("data.csv", index=False)
    assert message in cli(f"fit data.csv --features x,y,z --counts A=a --total n {options}")[0]


def test_repeated_rows_are_one_exemplar_with_proportional_membership():
    model = ContextModel(sensitivity=np.log(2))
    stimuli, labels = [[0], [0], [0], [0], [1]], list("AAABB")
    # At 0 the evidence is 3/4 for A, and 1/4 + 1/2 for B. Unmerged, it is 3 and 1 + 1/2.
    assert model.fit(stimuli, labels).probabilities([[0]])[0, 0] == pytest.approx(1 / 2)
    unmerged = model.fit(stimuli, labels, merge_duplicates=False)
    assert unmerged.probabilities([[0]])[0, 0] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    "model",
    [
        ContextModel(sensitivity=1, attention="equal", bias="equal"),
        MultiplicativePrototype(sensitivity=1, attention="equal", bias="equal"),
        NearestPrototype(sensitivity=1, bias="equal"),
        SparseExemplar(ridge=1, bias="equal", guessing=0),
    ],
    ids=lambda model: model.name,
)
def test_fit_and_read_choices_define_the_same_model(model):
    trials = pd.DataFrame(STIMULI[[0, 0, 0, 0, 1, 1, 2, 3, 3, 3]], columns=FEATURES)
    trials = trials.assign(category=list("AAABBBABBA"), response=list("ABABABABAB"))
    expected = fit_choices(model, read_choices(trials, FEATURES)).predictions["predicted"]
    actual = model.fit(trials[FEATURES], trials["category"]).probabilities(STIMULI[:4])
    np.testing.assert_allclose(actual.ravel(), expected, atol=1e-5)
