import numpy as np
import pytest
from scipy import optimize, special
from sklearn.neighbors import NearestCentroid

from concepts import Exemplar, Prototype


def blobs(count, seed, spread=1.0):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=count)
    return np.array([[1, 1], [3, 3], [1, 4]])[labels] + random.normal(0, spread, (count, 2)), labels


@pytest.mark.parametrize("offset", [0, 1e9])
def test_prototypes_agree_with_scikit_learn(offset):
    (vectors, labels), (new, _) = blobs(200, 0), blobs(300, 1)
    found = Prototype().fit(vectors + offset, labels).predict(new + offset)
    assert (found == NearestCentroid().fit(vectors, labels).predict(new)).all()


def test_the_cosine_ignores_length():
    vectors, labels = [[1, 0], [0, 10]], ["x", "y"]
    assert Prototype().fit(vectors, labels).predict([[0, 1]]) == ["x"]
    assert Prototype(distance="cosine").fit(vectors, labels).predict([[0, 1]]) == ["y"]


def test_calibration_agrees_with_leaving_each_item_out():
    vectors, labels = blobs(30, 0)
    distances = np.array(
        [
            [
                ((vector - vectors[(labels == k) & (np.arange(30) != row)].mean(axis=0)) ** 2).sum()
                for k in range(3)
            ]
            for row, vector in enumerate(vectors)
        ]
    )
    best = optimize.minimize_scalar(
        lambda c: -special.log_softmax(-c * distances, axis=1)[range(30), labels].sum(),
        bounds=(0, 10),
    )
    assert Prototype().fit(vectors, labels).sensitivity == pytest.approx(best.x, rel=1e-3)


def test_calibration_finds_the_true_sensitivity_of_gaussian_classes():
    assert Prototype().fit(*blobs(5000, 0, spread=2)).sensitivity == pytest.approx(1 / 8, rel=0.1)


def test_only_exemplars_learn_exclusive_or():
    random = np.random.default_rng(0)
    vectors = random.choice([-1, 1], (400, 2)) + random.normal(0, 0.2, (400, 2))
    labels = vectors.prod(axis=1) > 0
    exemplar, prototype = (
        (m.fit(vectors[:200], labels[:200]).predict(vectors[200:]) == labels[200:]).mean()
        for m in (Exemplar(), Prototype())
    )
    assert exemplar > 0.98
    assert prototype < 0.8


def test_exemplars_tell_apart_classes_in_one_direction():
    model = Exemplar().fit([[0], [1], [2], [10], [11]], list("aaabb"))
    assert model.predict([[-5], [0], [1.5], [9], [100]]).tolist() == list("aaabb")


def test_a_blend_is_taken_apart():
    exemplars = np.random.default_rng(0).normal(size=(200, 50))
    blend = np.zeros(200)
    blend[[3, 70, 199]] = 0.5, 0.3, 0.2
    model = Exemplar(penalty=1e-3).fit(exemplars, np.eye(200))
    np.testing.assert_allclose(model.weights([blend @ exemplars]).toarray()[0], blend, atol=5e-3)
    np.testing.assert_allclose(model.predict([blend @ exemplars])[0], blend, atol=5e-3)


def test_repeated_items_vote_by_their_frequency():
    model = Exemplar().fit([[0, 1]] * 4 + [[1, 0]], list("aaabc"))
    np.testing.assert_allclose(model.probabilities([[-0.0, 1]]), [[0.75, 0.25, 0]], atol=1e-4)


def test_the_order_of_the_exemplars_does_not_decide_a_tie():
    square, labels = np.array([[0, 0], [0, 1], [1, 1], [1, 0]]), np.array(list("abab"))
    for order in ([0, 1, 2, 3], [1, 0, 3, 2]):
        found = Exemplar().fit(square[order], labels[order]).probabilities([[0.5, 0.5]])
        np.testing.assert_allclose(found, 0.5, atol=1e-3)


@pytest.mark.parametrize("model", [Prototype(), Exemplar()])
def test_targets_may_be_vectors(model):
    trained = model.fit([[0, 0], [0, 1], [9, 9]], [[1, 2], [1, 2], [5, 0]])
    np.testing.assert_allclose(trained.predict([[0, 0.4], [9, 9]]), [[1, 2], [5, 0]], atol=0.01)


@pytest.mark.parametrize("model", [Prototype(), Exemplar()])
@pytest.mark.parametrize(
    ("vectors", "targets", "message"),
    [
        ([[0], [np.inf]], [0, 1], r"vectors\[1, 0\] is inf"),
        ([[0], [1]], [0], "2 vectors but"),
        ([[0], [1]], ["a", None], r"targets\[1\] is None"),
        ([[0], [1]], [1, "1"], r"targets\[1\]"),
        ([[0], [1]], [1, np.nan], r"targets\[1\] is nan"),
        ([[0], [1]], [0.5, 0.7], "quantities as a matrix"),
        ([[0], [1, 2]], [0, 1], "all of one length"),
    ],
)
def test_bad_training_items(model, vectors, targets, message):
    with pytest.raises(ValueError, match=message):
        model.fit(vectors, targets)


@pytest.mark.parametrize("model", [Prototype(), Exemplar()])
def test_a_query_of_another_width_is_refused(model):
    with pytest.raises(ValueError, match="3 columns, but 2"):
        model.fit([[0, 1], [1, 0]], [0, 1]).predict([[1, 2, 3]])
