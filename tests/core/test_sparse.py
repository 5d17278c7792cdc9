import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from sklearn.linear_model import ElasticNet

from cogmodels import nonnegative_lasso


@pytest.mark.parametrize("ridge", [0, 0.5])
def test_agrees_with_scikit_learn(ridge):
    random = np.random.default_rng(0)
    atoms, signals = random.normal(size=(600, 40)), random.normal(size=(5, 40))
    peer = ElasticNet(
        (2 + ridge) / 40,
        l1_ratio=2 / (2 + ridge),
        positive=True,
        fit_intercept=False,
        tol=1e-12,
        max_iter=100_000,
    )
    found = nonnegative_lasso(atoms, signals, 2, ridge=ridge)
    np.testing.assert_allclose(
        found.weights.toarray(), peer.fit(atoms.T, signals.T).coef_, atol=1e-6
    )
    assert (found.violation <= 1e-8).all()


@given(
    st.integers(0, 10**6),
    st.sampled_from([0, 1e-6, 0.01, 1]),
    st.sampled_from([0, 1e-5, 1]),
    st.sampled_from([1e-6, 1, 1e6]),
)
def test_optimal_even_with_repeated_dependent_and_zero_atoms(seed, penalty, ridge, scale):
    random = np.random.default_rng(seed)
    size = random.integers(1, 8)
    atoms = random.integers(-1, 2, (random.integers(1, 200), size))
    signals = random.integers(-3, 4, (3, size))
    weights = (
        nonnegative_lasso(atoms, signals * scale, penalty * scale, ridge=ridge).weights.toarray()
        / scale
    )
    slopes = (signals - weights @ atoms) @ atoms.T - penalty - ridge * weights
    assert weights.min() >= 0
    assert slopes.max() < 1e-6
    assert np.abs(slopes[weights > 0]).max(initial=0) < 1e-6


def test_a_relative_penalty_is_a_share_of_the_largest_useful_one():
    found = nonnegative_lasso(np.eye(3), [[10, 6, 1], [1, 0.2, 0.9]], 0.5, relative=True)
    np.testing.assert_allclose(found.weights.toarray(), [[5, 1, 0], [0.5, 0, 0.4]], atol=1e-12)


def test_running_out_of_passes_is_an_error():
    with pytest.raises(ValueError, match="did not converge"):
        nonnegative_lasso(np.eye(300), np.ones((1, 300)), 0.1, passes=2)


@pytest.mark.parametrize(
    ("penalty", "min_support", "max_support"), [(0.97, 1, 47), (0.8, 48, 320), (0.05, 321, 1500)]
)
def test_working_sets_agree_with_one_least_squares_over_all_atoms(
    penalty, min_support, max_support
):
    rng = np.random.default_rng(0)
    atoms = rng.normal(size=(1500, 30))
    atoms[:200] = atoms[0] + 0.1 * atoms[200:400]  # near ties, among which the ridge divides weight
    signal = 3 * atoms[0]
    ridge = 2000.0
    # Completing the square turns both penalties into further rows of a least-squares problem.
    absolute_penalty = penalty * (atoms @ signal).max()
    expected, _ = nnls(
        np.vstack([atoms.T, np.sqrt(ridge) * np.eye(len(atoms))]),
        np.r_[signal, np.full(len(atoms), -absolute_penalty / np.sqrt(ridge))],
    )
    actual = nonnegative_lasso(atoms, [signal], penalty, relative=True, ridge=ridge).weights
    assert min_support <= actual.nnz <= max_support
    np.testing.assert_allclose(actual.toarray()[0], expected, atol=1e-8)
