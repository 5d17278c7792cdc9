"""The sparse solver and the prototype model, beside scikit-learn."""

import numpy as np
from sklearn.linear_model import Lasso
from sklearn.neighbors import NearestCentroid

from benchmarks.timing import compare, comparison_header
from cogmodels import nonnegative_lasso
from concepts import Prototype


def main() -> None:
    comparison_header()
    random = np.random.default_rng(0)
    atoms = random.normal(size=(10_000, 200)) / np.sqrt(200)
    signals = atoms[random.integers(len(atoms), size=(200, 10))].sum(axis=1)
    peer = Lasso(0.1 / 200, positive=True, fit_intercept=False, copy_X=False)
    compare(
        "Lasso: 200 sums, 10,000 atoms",
        lambda: nonnegative_lasso(atoms, signals, 0.1).weights.toarray(),
        "scikit-learn",
        lambda: peer.fit(atoms.T, signals.T).coef_,
        lambda w: f"objective {((signals - w @ atoms) ** 2).sum() / 2 + 0.1 * w.sum():.3f}",
    )
    labels = random.integers(50, size=50_000)
    items = atoms[labels] * 3 + random.normal(size=(len(labels), 200))
    compare(
        "Prototype: fit and classify 50,000",
        lambda: Prototype().fit(items, labels).predict(items),
        "scikit-learn",
        lambda: NearestCentroid().fit(items, labels).predict(items),
        lambda found: f"{(found == labels).mean():.1%} right",
    )
