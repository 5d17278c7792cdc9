import numpy as np
import pytest
from matplotlib import pyplot
from scipy import sparse
from sklearn.linear_model import Lasso, LogisticRegression, orthogonal_mp
from sklearn.metrics import label_ranking_average_precision_score, roc_auc_score
from spaces import gaussian

import cogmodels
from cogmodels import nonnegative_lasso, threads
from cogmodels.arrays import unit
from cogmodels.sparse.coding import Sparsity, encode
from concepts import Space, SparseCoder
from concepts.codes.labels import by_sign, labelled, ppmi
from evaluations import run
from evaluations.studies.semantic_map import auc
from evaluations.studies.sparse_codes import study, tagging

ATOMS = unit(gaussian(200, 30).vectors).astype("f")
SIGNALS = unit(gaussian(20, 30).vectors)
_random = np.random.default_rng(0)
HIDDEN = unit(_random.normal(size=(16, 24)))
PARTS = np.array([_random.choice(16, 2, replace=False) for _ in range(3000)])
SPACE = Space([f"w{n}" for n in range(3000)], np.einsum("k,nkd->nd", [2, 1], HIDDEN[PARTS]))
FACTS = [(f"w{n}", "HasA", f"part{part}") for n, part in enumerate(PARTS[:, 0])]


def coded(atoms, *sparsity):
    return encode(atoms, atoms @ atoms.T, SIGNALS, Sparsity(*sparsity)).toarray()


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("penalty", [0.02, 0.1, 0.5])
def test_codes_agree_with_scikit_learn(penalty, signed):
    peer = Lasso(penalty / 30, fit_intercept=False, positive=not signed, tol=1e-10, max_iter=10**5)
    expected = peer.fit(ATOMS.T.astype(float), SIGNALS.T).coef_
    found = coded(ATOMS, penalty, 0, signed)
    costs = [
        ((SIGNALS - w @ ATOMS) ** 2).sum(1) / 2 + penalty * abs(w).sum(1) for w in (found, expected)
    ]
    np.testing.assert_allclose(*costs, atol=2e-5)
    assert signed or found.min() == 0


def test_a_number_of_atoms_agrees_with_matching_pursuit():
    expected = orthogonal_mp(ATOMS.T.astype(float), SIGNALS.T, n_nonzero_coefs=5).T
    np.testing.assert_allclose(coded(ATOMS, 0.0, 5, True), expected, atol=1e-3)
    positive = coded(ATOMS, 0.0, 5, False)
    assert ((positive > 0).sum(axis=1) == 5).all()
    assert positive.min() == 0


def test_nearly_dependent_atoms():
    atoms = unit(ATOMS[:60] * 0.01 + np.repeat([[1], [-1]], 30, axis=0) * ATOMS[99]).astype("f")
    expected = nonnegative_lasso(atoms, SIGNALS, 1e-4).weights @ atoms
    np.testing.assert_allclose(coded(atoms, 1e-4, 0, False) @ atoms, expected, atol=0.05)


@pytest.mark.parametrize("options", [{}, {"signed": False}, {"nonzeros": 2}])
def test_planted_atoms_are_found(options):
    model = SparseCoder(atoms=24, epochs=10, batch_size=300, **options)
    atoms = model.fit(SPACE).atoms
    assert np.median(abs(HIDDEN @ atoms.T).max(axis=1)) > 0.99
    np.testing.assert_allclose(np.linalg.norm(atoms, axis=1), 1, atol=1e-5)
    with threads.alone():
        np.testing.assert_array_equal(model.fit(SPACE).atoms, atoms)


def test_atoms_are_named_drawn_and_saved(tmp_path):
    book = (
        SparseCoder(atoms=24, epochs=10, batch_size=300, words=2000).fit(SPACE).with_labels(FACTS)
    )
    book.save(tmp_path / "codes")
    assert cogmodels.load(tmp_path / "codes").table().equals(book.table())
    parts = book.explain("w2500")
    assert f"HasA/part{PARTS[2500, 0]})" in next(iter(parts.weights))
    assert parts.residual < 0.25
    for _, row in book.table(1).head(5).iterrows():
        assert row["label"] == f"HasA/part{PARTS[int(row['words'][1:]), 0]}"
    ax = book.plot(6)
    assert ax.images[0].get_array().shape[0] == 6
    pyplot.close(ax.figure)


def test_ppmi_follows_its_definition():
    codes = sparse.csr_array([[2.0, 0], [1, -1], [0, -3], [0, 1]])
    facts = [("a", "IsA", "x"), ("b", "is_a", "x"), ("c", "IsA", "y"), ("d", "IsA", "y")]
    words, labels, holds = labelled([*facts, ("d", "IsA", "x"), ("d", "NotIsA", "x")], "abcd", 2)
    assert (words, labels) == (list("abcd"), ["IsA/x", "IsA/y"])
    expected = [[np.log(2), 0], [0, 0], [0, np.log(2)], [0, np.log(1.5)]]
    np.testing.assert_allclose(ppmi(by_sign(codes), holds, 1).toarray(), expected)
    assert ppmi(by_sign(codes), holds, 2).nnz == 1


def test_bad_settings():
    for call, message in [
        (lambda: SparseCoder(penalty=0.1, nonzeros=3), "not both"),
        (lambda: SparseCoder(penalty=1), "below 1"),
        (lambda: SparseCoder().fit(SPACE.first(100)), "from 1 to 100"),
        (lambda: SparseCoder(atoms=50, nonzeros=25).fit(SPACE), "from 1 to 24"),
        (lambda: SparseCoder(atoms=4).fit(SPACE).encode(np.ones((2, 5))), "5 columns"),
        (lambda: SparseCoder(atoms=4).fit(SPACE).plot(), "with_labels"),
        (lambda: SparseCoder(atoms=4).fit(SPACE).with_labels(FACTS[:3]), "min_words"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_the_studies_metrics_agree_with_scikit_learn():
    scores, truth = _random.integers(4, size=(30, 12)), _random.random((30, 12)) < 0.3
    truth[:, 0] = True
    expected = label_ranking_average_precision_score(truth, scores)
    assert study.mean_average_precision(scores, truth) == pytest.approx(expected)
    assert auc(scores[truth], scores[~truth]) == pytest.approx(
        roc_auc_score(truth.flat, scores.flat)
    )


def test_the_tagger_agrees_with_scikit_learn():
    features, rows = _random.normal(size=(30, 4)), {f"w{n}": n for n in range(30)}
    drawn = _random.integers(32, size=(300, 5))
    sentences = [[(f"w{n}", str(n % 3)) for n in row] for row in drawn]
    train, test = tagging.tokens(sentences[:150], rows), tagging.tokens(sentences[150:], rows)
    padded = np.vstack([features, np.zeros((2, 4))])[
        np.pad(drawn, [(0, 0), (1, 1)], constant_values=31)
    ]
    windows = np.concatenate([padded[:, n : n + 5] for n in range(3)], axis=2).reshape(-1, 12)
    expected = LogisticRegression().fit(windows[:750], train.tags).score(windows[750:], test.tags)
    assert tagging.accuracy(features, train, test, 1) == pytest.approx(expected, abs=0.01)


def test_label_prediction_on_conceptnet(data, vectors, monkeypatch, tmp_path):
    monkeypatch.setattr(study, "SENTENCES", (150,))
    results = run("sparse-codes", seeds=1, jobs=1)
    found = results.table.groupby(["model", "metric"])["value"].mean()
    assert found["sparse", "map"] >= max(0.18, 1.25 * found["dense", "map"])
    assert found["sparse", "permuted_map"] < 0.03
    assert found["sparse", "accuracy"] > 0.75
    results.write(tmp_path)


def test_bless_on_wikipedia(data, tmp_path):
    results = run("semantic-map", seeds=1, jobs=1)
    found = results.table.groupby(["group", "metric"])["value"].mean()
    assert found["all", "coverage"] >= 0.64
    assert found["related", "auc"] >= 0.79
    assert found["co-hyponym", "auc"] >= 0.86
    assert found["related", "shuffled_auc"] < 0.6
    results.write(tmp_path)
