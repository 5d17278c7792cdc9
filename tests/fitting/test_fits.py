from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy import optimize, stats

import cogmodels
from benchmarks.fitting import peer
from concepts import (
    ContextModel,
    Exemplar,
    MultiplicativePrototype,
    NearestPrototype,
    Prototype,
    SparseExemplar,
)
from evaluations import (
    compare_models,
    fit_choices,
    read_choices,
    recover_models,
    recover_parameters,
    run,
)
from evaluations.fitting import optimiser
from evaluations.studies.categories.five_four import STIMULI, FiveFour

DATA = FiveFour().prepare()
ITEMS, LABELS = DATA.stimuli[0], list("AAAAABBBB")
_random = np.random.default_rng(0)
POINTS, KINDS = _random.normal(size=(20, 3)), np.array(list("xyz") * 4)
PLAIN = ContextModel(bias="equal")


def three_categories(model, trials=400):
    chances = model.fit(POINTS[:12], KINDS).probabilities(POINTS)
    counts = np.random.default_rng(1).multinomial(trials, chances)
    table = pd.DataFrame(np.c_[POINTS, counts], columns=list("abcxyz"))
    return read_choices(
        table.assign(category=[*KINDS, *[""] * 8]), list("abc"), counts={k: k for k in "xyz"}
    )


def test_the_published_predictions_of_experiment_3():
    published = np.array([93, 99, 99, 73, 70, 35, 28, 1, 1, 81, 95, 24, 48, 55, 19, 10]) / 100
    trained = ContextModel.from_mismatches([0, 0.2, 0.1, 0.4]).fit(ITEMS[:9], LABELS)
    np.testing.assert_allclose(trained.probabilities(ITEMS)[:, 0], published, atol=0.005)


def test_our_figures_are_the_papers(data):
    table = pd.read_csv(data / "categories/medin_schaffer1978.csv", keep_default_na=False)
    assert len(table) == 32
    for row in table.itertuples():
        ours = STIMULI[f"{row.d1}{row.d2}{row.d3}{row.d4}"]
        assert (ours[0], ours[row.experiment - 1]) == (row.trained_category, row.p_A_observed)


def test_nosofsky_1989(data):
    choices = read_choices(
        data / "categories/nosofsky1989.csv", ["angle", "size"], category="true_cat",
        participant="condition", counts={1: "obs_cat"}, total="N",
    )  # fmt: skip
    published = pd.read_csv(data / "categories/nosofsky1989_parameters.csv", index_col=0)
    found = fit_choices(
        ContextModel(distance="euclidean", similarity="gaussian"), choices
    ).estimates
    found = found.loc[published.index, ["sensitivity", "attention[angle]", "bias[0]"]]
    assert (abs(found.to_numpy() - published.to_numpy()) <= [0.05, 0.02, 0.02]).all()


@pytest.mark.parametrize(("order", "power"), list(product([1, 2], [1, 2])))
@pytest.mark.parametrize("kind", [ContextModel, MultiplicativePrototype])
def test_probabilities_follow_the_equations_and_fits_find_them(kind, order, power):
    metric = {"distance": ["city-block", "euclidean"][order - 1]}
    metric["similarity"] = ["exponential", "gaussian"][power - 1]
    attention, bias = np.array([0.5, 0.3, 0.2]), np.array([0.2, 0.3, 0.5])
    model = kind(sensitivity=2, attention=attention, bias=bias, scaling=1.5, guessing=0.1, **metric)
    found = model.fit(POINTS[:12], KINDS).probabilities(POINTS)
    for point, row in zip(POINTS, found, strict=True):
        stored = [POINTS[:12][name == KINDS] for name in "xyz"]
        stored = stored if kind is ContextModel else [[x.mean(axis=0)] for x in stored]
        sums = [
            sum(np.exp(-2 * (attention @ abs(point - x) ** order) ** (power / order)) for x in each)
            for each in stored
        ]
        strengths = bias * np.array(sums) ** 1.5
        np.testing.assert_allclose(row, 0.9 * strengths / strengths.sum() + 0.1 / 3)
    fit = fit_choices(kind(scaling=1.5, guessing=None, **metric), three_categories(model, 10**6))
    np.testing.assert_allclose(fit.estimates.iloc[0], [2, *attention, *bias, 1.5, 0.1], atol=0.02)
    assert fit.table[["free", "converged", "at_bound"]].iloc[0].tolist() == [6, True, ""]


def test_the_two_learners_give_the_same_through_the_choice_rule(tmp_path):
    learner = Prototype().fit(POINTS[:12], KINDS)
    pairs = [(NearestPrototype(sensitivity=3 * learner.sensitivity), learner)]
    pairs += [(SparseExemplar(ridge=0.5), Exemplar(ridge=0.5).fit(POINTS[:12], KINDS))]
    for model, learner in pairs:
        model.fit(POINTS[:12], KINDS).save(tmp_path / "model")
        found = cogmodels.load(tmp_path / "model").probabilities(POINTS)
        np.testing.assert_allclose(found, learner.probabilities(POINTS), atol=1e-6)


def test_only_the_ridge_lets_the_sparse_model_err_and_its_spline_is_close():
    for penalty in (0.01, 0.5, 0.9):
        own = Exemplar(penalty=penalty).fit(ITEMS[:9], LABELS).probabilities(ITEMS[:9])
        assert own.max(axis=1).min() > 0.999
    fit = fit_choices(SparseExemplar(bias="equal", guessing=0), DATA)
    exact = replace(fit.model, ridge=fit.estimates["ridge"].item()).fit(ITEMS[:9], LABELS)
    np.testing.assert_allclose(
        fit.predictions["predicted"], exact.probabilities(ITEMS).ravel(), atol=3e-3
    )
    assert exact.probabilities(ITEMS[:9]).max(axis=1).min() < 0.9


@given(st.lists(st.floats(-3, 3), min_size=4, max_size=4), st.floats(0.25, 1))
def test_projection_agrees_with_scipy(point, most):
    sums, lower, upper = np.array([[1, 2, 1, 0.0]]), np.array([0, 0.1, 0, 0]), np.full(4, most)
    found = optimiser.Region(lower, upper, sums, np.ones(1)).projected(np.array([point]))[0]
    expected = optimize.minimize(
        lambda x: ((x - point) ** 2).sum(), found * 0, bounds=optimize.Bounds(lower, upper),
        constraints=optimize.LinearConstraint(sums, 1, 1), tol=1e-12,
    )  # fmt: skip
    np.testing.assert_allclose(found, expected.x, atol=1e-4)


def test_parameters_are_recovered_at_likelihoods_no_worse_than_scipys():
    design = DATA.taken(np.array([0]), DATA.counts * 5)
    recovery = recover_parameters("context", design, 60)
    assert (recovery.summary()["spearman"] > 0.85).all()
    assert (recovery.fit.table["log_likelihood"] >= peer(recovery.fit.data, 5) - 1e-4).all()
    both = recovery.table.join(
        recovery.fit.intervals()[["low", "high"]], ["participant", "parameter"]
    )
    assert 0.91 < both["true"].between(both["low"], both["high"]).mean() < 0.99
    assert len(recovery.plot("bias[A]").collections[0].get_offsets()) == 60
    pyplot.close("all")


def test_models_are_recovered():
    design = DATA.taken(np.array([0]), DATA.counts * 10)
    found = recover_models(["context", "multiplicative", "prototype", "sparse"], design, 30)
    assert (np.diag(found.table) >= 0.7).all()
    assert found.not_converged == 0
    assert len(found.plot().texts) == 16
    pyplot.close("all")


def test_fixed_tied_and_bounded_parameters():
    def cost(x):
        model = ContextModel(
            sensitivity=x[0], attention=[x[1], 0.1, x[1], 0.9 - 2 * x[1]], bias="equal"
        )
        return -(DATA.counts[0] * np.log(model.fit(ITEMS[:9], LABELS).probabilities(ITEMS))).sum()

    options = {"fixed": {"attention[d2]": 0.1}, "tied": [["attention[d1]", "attention[d3]"]]}
    fit = fit_choices(PLAIN, DATA, bounds={"sensitivity": (1, 4)}, **options)
    expected = optimize.minimize(cost, [2, 0.2], bounds=[(1, 4), (0, 0.45)])
    (row,) = fit.table.itertuples()
    assert (row.free, row.at_bound) == (2, "sensitivity")
    assert row.bic == pytest.approx(2 * expected.fun + 2 * np.log(512))
    assert row.aic == pytest.approx(2 * expected.fun + 4)
    nothing_free = fit_choices(
        ContextModel(sensitivity=4, attention=fit.estimates.iloc[0, 1:5], bias="equal"), DATA
    )
    assert nothing_free.table["aic"].item() == pytest.approx(2 * expected.fun)
    assert nothing_free.intervals().empty
    capped = fit_choices(PLAIN, DATA, bounds={"attention[d1]": (0.5, 0.6)}).estimates.iloc[0]
    assert (capped["attention[d1]"], capped.iloc[1:5].sum()) == pytest.approx((0.5, 1))


def test_an_interval_ends_where_the_likelihood_ratio_test_rejects():
    fit = fit_choices(PLAIN, DATA)
    for name in ("sensitivity", "attention[d1]"):
        for end in fit.intervals(0.9).loc[("all", name), ["low", "high"]]:
            pinned = fit_choices(PLAIN, DATA, fixed={name: end})
            lost = (fit.table["log_likelihood"] - pinned.table["log_likelihood"]).item()
            assert 2 * lost == pytest.approx(stats.chi2.ppf(0.9, 1), abs=0.01)


def test_an_interval_takes_in_a_second_ridge_of_the_likelihood():
    chose_a = np.array([21, 27, 31, 22, 27, 1, 12, 4, 1, 13, 31, 16, 27, 2, 20, 2])
    data = DATA.taken(np.array([0]), np.c_[chose_a, 32 - chose_a][None].astype(float))
    fit = fit_choices("context", data)
    low = fit.intervals().loc[(0, "attention[d1]"), "low"]
    pinned = fit_choices("context", data, fixed={"attention[d1]": low}, starts=200)
    lost = (fit.table["log_likelihood"] - pinned.table["log_likelihood"]).item()
    assert 2 * lost == pytest.approx(stats.chi2.ppf(0.95, 1), abs=0.02)
    assert low < 0.01  # the ridge through the estimate ends at 0.056


def test_an_interval_is_flagged_if_it_meets_a_better_fit():
    fit = fit_choices(PLAIN, DATA)
    assert fit.intervals()["converged"].all()
    fit._best.values[:] += 30  # as if the fit had stopped at a lower peak
    assert not fit.intervals()["converged"].any()


def test_flags(monkeypatch):
    perfect = DATA.taken(np.array([0]), DATA.members * 10)
    assert "sensitivity" in fit_choices(PLAIN, perfect).table["at_bound"].item()
    # A mismatch on the first feature leaves no similarity, which no finite weight can give.
    sharp = ContextModel.from_mismatches([0, 0.3, 0.3, 0.3]).fit(ITEMS[:9], LABELS)
    level = fit_choices(PLAIN, DATA.taken(np.array([0]), 50 * sharp.probabilities(ITEMS)[None]))
    assert "sensitivity" in level.table["at_bound"].item()
    monkeypatch.setattr(optimiser, "_MOST_STEPS", 2)
    unfinished = fit_choices(PLAIN, DATA)
    assert "NOT CONVERGED" in str(unfinished)
    assert not unfinished.intervals()["converged"].any()
    row = compare_models([unfinished]).iloc[0]
    assert row["not_converged"] == 1
    assert np.isnan(row["cross_validated"])


def test_cross_validation_agrees_with_refitting_by_hand():
    expected = 0
    for item in range(16):
        counts = DATA.counts * (np.arange(16) != item)[:, None]
        fit = fit_choices(PLAIN, DATA.taken(np.array([0]), counts))
        expected += DATA.counts[0, item] @ np.log(
            fit.predictions["predicted"][2 * item : 2 * item + 2]
        )
    fit = fit_choices(PLAIN, DATA)
    assert fit.cross_validate(16).item() == pytest.approx(expected, abs=0.01)
    simulated = fit_choices(PLAIN, fit.simulate())
    assert (
        -15
        < (simulated.cross_validate(over="trials") - simulated.table["log_likelihood"]).item()
        < 0
    )
    with pytest.raises(ValueError, match="other choices"):
        compare_models({"a": fit, "b": simulated})


@pytest.mark.parametrize("name", ["context", "multiplicative", "sparse"])
def test_participants_with_different_stimuli_are_fitted_as_if_alone(name):
    table = fit_choices(PLAIN, DATA).simulate().table()
    parts = {"many": table, "few": table[4:-6]}
    alone = [fit_choices(name, read_choices(x, DATA.features)).table for x in parts.values()]
    both = pd.concat([x.assign(participant=who) for who, x in parts.items()])
    together = fit_choices(name, read_choices(both, DATA.features)).table
    np.testing.assert_allclose(together["aic"], pd.concat(alone)["aic"], atol=1e-3)


def test_bad_parameters():
    for call, message in [
        (lambda: ContextModel(attention=[1, 1]), "sum to 1"),
        (lambda: MultiplicativePrototype(scaling=None), "cannot tell"),
        (lambda: ContextModel().fit(ITEMS[:9], LABELS), "give sensitivity a value"),
        (lambda: fit_choices(ContextModel(attention=[0.5, 0.5]), DATA), "need 4"),
        (lambda: fit_choices(PLAIN, DATA, fixed={"sensitivty": 1}), "did you mean"),
        (lambda: fit_choices(PLAIN, DATA, fixed={"attention": 0.5}), "summing to 1"),
        (lambda: fit_choices(PLAIN, DATA, bounds={"attention": (0.3, 1)}), "summing to 1"),
        (lambda: fit_choices(PLAIN, DATA, bounds={"scaling": (1, 2)}), "is fixed"),
        (lambda: fit_choices(PLAIN, DATA, bounds={"sensitivity": (2, 1)}), "lower and a higher"),
        (lambda: fit_choices(PLAIN, DATA, tied=[["sensitivity", "attention"]]), "one parameter"),
        (lambda: fit_choices(SparseExemplar(ridge=1e-9), DATA), "at least 0.001"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_the_five_four_study(tmp_path):
    results = run("five-four", jobs=1)
    assert results.claims["verdict"][:2].tolist() == ["replicated"] * 2
    rows = results.table.query(
        "model == 'people' and experiment == 2 and metric == 'generalisation'"
    )
    assert rows["value"].item() == pytest.approx(np.mean([0.18, 0.88, 0.24, 0.38, 0.32, 0.68]))
    results.write(tmp_path)


def test_the_typicality_study(data, vectors, tmp_path):
    results = run("typicality", models="prototype", seeds=1, jobs=1)
    found = results.table.set_index(["model", "group", "metric"])["value"]
    assert found["name", "all", "evidence"] == pytest.approx(0.44, abs=0.005)
    assert found["prototype", "all", "evidence"] > 0.2
    results.write(tmp_path)
    assert "491 of Rosch" in (tmp_path / "report.html").read_text(encoding="utf-8")
