import time
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from spaces import bag, gaussian

from cogmodels.sparse._stepwise import stepwise
from concepts import Space

SPACE = gaussian(2000, 100)


def recovered(parts, truth):
    return parts.exact and parts.weights == pytest.approx(truth, rel=1e-3)


def true_residual(space, vector, parts):
    return np.linalg.norm(vector - space.blend(parts.weights)) / np.linalg.norm(vector)


@pytest.mark.parametrize("method", ["auto", "lasso", "omp"])
@given(st.integers(1, 5), st.integers(0, 1000), st.integers(-30, 30), st.booleans())
def test_sums_at_any_scale(method, terms, seed, power, signed):
    truth = {
        word: weight * 10.0**power * (-1 if signed and n % 2 else 1)
        for n, (word, weight) in enumerate(bag(SPACE, terms, seed).items())
    }
    vector = SPACE.blend(truth).astype(np.float32)
    parts = SPACE.decompose(vector, signed=signed, method=method)
    assert parts.exact
    assert parts.weights == pytest.approx(truth, rel=1e-4, abs=0)


@pytest.mark.parametrize("scale", [1e-15, 1e15])
def test_dictionaries_at_any_scale_and_of_low_rank(scale):
    mixing = np.random.default_rng(0).normal(size=(100, 130))
    space = Space(SPACE.words, np.float32(SPACE.vectors @ mixing * scale))
    assert recovered(space.decompose(bag(space, 8)), bag(space, 8))
    assert not space.decompose(bag(space, 110), effort=0.1).exact


def test_weights_of_very_different_sizes():
    truth = {f"w{n}": 10 ** (-n / 2) for n in range(9)}
    assert recovered(SPACE.decompose(truth), truth)


def test_more_terms_than_the_lasso_recovers():
    bags = [bag(SPACE, 22, seed) for seed in range(10)]
    ours, lasso = (
        sum(
            map(recovered, SPACE.decompose(bags, method=method, time_limit=None), bags, strict=True)
        )
        for method in ("auto", "lasso")
    )
    assert lasso <= 3
    assert ours >= 8


@pytest.mark.parametrize("terms", [13, 15, 17, 19])
def test_the_lasso_path_recovers_what_linear_programming_does(terms):
    space = gaussian(400, 50)
    atoms = space.vectors @ space._dictionary.whitener
    costs, agreed = np.linalg.norm(atoms, axis=1), 0
    for seed in range(6):
        truth = bag(space, terms, seed)
        weights = optimize.linprog(costs, A_eq=space.vectors.T, b_eq=space.blend(truth)).x
        found = {space.words[row] for row in np.flatnonzero(weights > 1e-5)} == set(truth)
        agreed += found == recovered(space.decompose(truth, method="lasso"), truth)
    assert agreed >= 5


@pytest.mark.parametrize("method", ["auto", "lasso", "omp"])
@pytest.mark.parametrize("options", [{}, {"signed": True}, {"convex": True}, {"integer": True}])
def test_a_hopeless_sum_gets_an_honest_approximation(method, options):
    vector = SPACE.blend(bag(SPACE, 90)) / (90 if "convex" in options else 1)
    parts = SPACE.decompose(vector, method=method, effort=0.2, **options)
    assert not parts.exact
    assert parts.residual == pytest.approx(true_residual(SPACE, vector, parts))
    assert parts.residual < (0.8 if "convex" in options else 0.5)


def test_the_time_limit_ends_any_effort(monkeypatch):
    ticks = iter(range(200))
    monkeypatch.setattr(
        "cogmodels.sparse.recovery.time",
        type("Clock", (), {"monotonic": lambda: time.monotonic() + next(ticks)}),
    )
    assert not SPACE.decompose(bag(SPACE, 90), effort=1000).exact


@given(st.integers(2, 12), st.integers(2, 7), st.integers(1, 7), st.booleans(), st.booleans())
def test_exact_means_that_no_other_sum_is_as_short(words, dimensions, terms, lattice, signed):
    random = np.random.default_rng([words, dimensions, terms])
    shape = (words, dimensions)
    vectors = random.integers(-1, 2, shape) if lattice else random.normal(size=shape)
    vectors[0, 0] = 1
    space = Space([f"w{row}" for row in range(words)], vectors)
    vector = space.blend(bag(space, min(terms, words)))
    parts = space.decompose(vector, signed=signed, effort=0.2)
    if not vector.any():
        return
    assert parts.residual == pytest.approx(true_residual(space, vector, parts), abs=1e-9)
    assert parts.residual < 1e-5
    if parts.exact:
        assert len(parts.weights) < dimensions
        for others in combinations(space.words, len(parts.weights)):
            weights = np.linalg.lstsq(space[others].T, vector)[0]
            fits = np.allclose(weights @ space[others], vector) and (
                signed or weights.min() > -1e-9
            )
            assert not fits or set(others) == set(parts.weights)


@pytest.mark.parametrize("method", ["auto", "lasso", "omp"])
@pytest.mark.parametrize("twin", [{"w1": 1}, {"w1": 3}, {"w1": 1, "w2": 1}])
def test_a_sum_that_can_be_made_in_two_ways_is_not_exact(method, twin):
    space = SPACE.with_words({"twin": SPACE.blend(twin)})
    parts = space.decompose({"w1": 1, "w2": 1, "w3": 1}, method=method)
    assert parts.residual < 1e-6
    assert not parts.exact
    assert space.decompose({"w3": 1, "w4": 1}, method=method).exact


def test_convex_and_integer_weights():
    shares, counts = {"w1": 0.2, "w2": 0.3, "w3": 0.5}, {"w1": 3, "w2": 1}
    assert recovered(SPACE.decompose(shares, convex=True), shares)
    parts = SPACE.decompose(counts, integer=True)
    assert (parts.weights, parts.exact) == (counts, True)
    assert not SPACE.decompose({"w1": 1.2}, integer=True).exact
    parts = SPACE.decompose(counts, convex=True)
    assert not parts.exact
    assert sum(parts.weights.values()) == pytest.approx(1)
    assert SPACE.decompose({}).weights == {}
    assert sum(SPACE.decompose({}, convex=True).weights.values()) == pytest.approx(1)


@given(st.floats(0.05, 0.45), st.floats(0.05, 0.45))
def test_barycentric_coordinates_in_a_triangle(a, b):
    triangle = Space(["a", "b", "c"], [[1, 1], [5, 2], [2, 6]])
    shares = {"a": a, "b": b, "c": 1 - a - b}
    parts = triangle.decompose(shares, convex=True, effort=0)
    assert parts.weights == pytest.approx(shares, abs=1e-5)
    assert not parts.exact


@pytest.mark.parametrize("noise", [0.001, 0.1, 0.2])
@pytest.mark.parametrize("told", [True, False])
def test_noisy_sums(noise, told):
    truth = bag(SPACE, 6)
    vector, jitter = SPACE.blend(truth), np.random.default_rng(0).normal(size=100)
    vector += noise * np.linalg.norm(vector) * jitter / np.linalg.norm(jitter)
    parts = SPACE.decompose(vector, noise=noise * told, effort=0.3)
    assert parts.weights == pytest.approx(truth, abs=noise)
    assert not parts.exact


def test_limits_on_the_terms():
    truth = {"w1": 5, "w2": 3, "w3": 0.1}
    assert list(SPACE.decompose(truth, max_terms=2).weights) == ["w1", "w2"]
    assert recovered(SPACE.decompose(truth, max_terms=3), truth)
    assert recovered(SPACE.decompose(truth, among=SPACE.words[:9]), truth)
    assert "w1" not in SPACE.decompose(truth, exclude="w1", effort=0.2).weights


@pytest.mark.parametrize("seed", range(5))
def test_stepwise_regression_agrees_with_refitting_at_every_step(seed):
    random = np.random.default_rng(seed)
    atoms = np.float32(random.normal(size=(60, 30)))
    signal = np.float32(0.7 ** np.arange(8) @ atoms[:8] + 0.1 * random.normal(size=30))
    chosen, actual_weights, outside = stepwise(atoms, signal, np.empty(0), 6.0, 25, False)

    def left(rows, target=signal):
        weights, squares, *_ = np.linalg.lstsq(atoms[rows].T.astype(float), target)
        return squares[0], weights

    squares, weights = left(chosen)
    bar = 6 * squares / (30 - len(chosen))
    assert weights.min() > 0
    assert actual_weights == pytest.approx(weights, rel=1e-3)
    for atom in range(60):
        if atom in chosen:
            assert left(chosen[chosen != atom])[0] - squares > 0.9 * bar
        else:
            fewer, weights = left(np.r_[chosen, atom])
            assert squares - fewer < bar or weights[-1] < 0
            assert outside[atom] == pytest.approx(left(chosen, atoms[atom])[0], rel=1e-3)


@pytest.mark.parametrize(
    "options",
    [{"convex": True, "signed": True}, {"noise": -1}, {"method": "Lasso"}, {"max_terms": 0}],
)
def test_bad_settings(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SPACE.decompose("w1", **options)
