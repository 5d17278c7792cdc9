import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import svds
from tensorly.decomposition import partial_tucker

from cogmodels import factorisation, threads
from cogmodels.factorisation import truncated_svd, tucker
from cogmodels.products import sparse_times


def drawn(rows, columns, density, seed=0):
    return sparse.random_array((rows, columns), density=density, rng=seed, format="csr")


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0, 1), st.integers(-20, 20), st.data())
def test_the_svd_agrees_with_lapack(rows, columns, density, power, data):
    matrix = drawn(rows, columns, density)
    rank = data.draw(st.integers(1, min(rows, columns)))
    values, right = truncated_svd(matrix * 10.0**power, rank, tolerance=1e-12)
    expected = np.linalg.svd(matrix.toarray(), compute_uv=False)[:rank]
    np.testing.assert_allclose(values / 10.0**power, expected, atol=1e-6)
    np.testing.assert_allclose(right.T @ right, np.eye(rank), atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(matrix @ right, axis=0), expected, atol=1e-6)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("decay", [0.3, 2])
def test_a_large_svd_agrees_with_arpack_on_any_number_of_cores(wide, decay):
    matrix = drawn(20_000, 3000, 0.003) @ sparse.diags_array(np.arange(1.0, 3001) ** -decay)
    matrix = matrix.T if wide else matrix
    values, right = truncated_svd(matrix, 30)
    assert right.dtype == np.float32
    expected = svds(matrix, 30, return_singular_vectors=False, rng=0)[::-1]
    np.testing.assert_allclose(values, expected, rtol=5e-3)
    np.testing.assert_allclose(right.T @ right, np.eye(30), atol=1e-3)
    with threads.alone():
        np.testing.assert_array_equal(truncated_svd(matrix, 30).right, right)


def test_a_large_matrix_of_low_rank():
    matrix = drawn(30_000, 5, 0.1) @ drawn(5, 200, 0.5)
    values, _ = truncated_svd(matrix, 20)
    np.testing.assert_allclose(
        values[:5], np.linalg.svd(matrix.toarray(), compute_uv=False)[:5], 1e-4
    )
    assert values[5:].max() < 1e-3 * values[0]


@pytest.mark.parametrize("seed", range(4))
def test_tucker_agrees_with_tensorly_and_its_signs_with_itself(seed):
    random = np.random.default_rng(seed)
    tensor = random.random((30, 4)) @ random.normal(size=(3, 4, 4)) @ random.random((4, 20))
    tensor += 0.05 * random.normal(size=tensor.shape)
    slices = list(map(sparse.csr_array, tensor))
    left, cores, right = tucker(slices, 3, tolerance=1e-14)
    (core, (a, b)), _ = partial_tucker(tensor, [3, 3], [1, 2], tol=1e-14)
    np.testing.assert_allclose(left @ cores @ right.T, a @ core @ b.T, atol=1e-4)
    for ours, again in zip(
        (left, cores, right), tucker(slices, 3, seed=7, tolerance=1e-14), strict=True
    ):
        np.testing.assert_allclose(ours, again, atol=1e-4)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 9), st.floats(0, 1))
def test_the_product_agrees_with_scipy(rows, inner, columns, density):
    matrix, dense = drawn(rows, inner, density), drawn(inner, columns, 1).toarray()
    np.testing.assert_allclose(sparse_times(matrix, dense), matrix @ dense)


def test_refusals(monkeypatch):
    with pytest.raises(ValueError, match="allows at most 4"):
        tucker([drawn(4, 9, 1)] * 3, 5)
    with pytest.raises(ValueError, match="factors of over"):
        truncated_svd(sparse.eye_array(10**6), 10**4)
    monkeypatch.setattr(factorisation, "_MOST_ROUNDS", 2)
    with pytest.raises(ValueError, match="did not settle"):
        truncated_svd(drawn(200, 200, 0.1), 5)
