"""Sparse coding beside scikit-learn, and the time and memory of semantic maps."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from typing import Any

import numpy as np

from benchmarks.timing import compare, comparison_header, header, peak_megabytes, row, timed
from cogmodels.arrays import unit
from concepts import Codebook, SemanticMap, SparseCoder, documents, load_vectors

_MAPS = [(20_000, 5000, 32), (None, 22_000, 64), (None, 22_000, 128)]


def _map(case: tuple[int | None, int, int]) -> str:
    paragraphs, words, side = case
    corpus = islice(documents("wikipedia"), paragraphs)
    seconds, _ = timed(lambda: SemanticMap(width=side, height=side, words=words).fit(corpus))
    return f"{seconds:.1f} s | {peak_megabytes():,.0f} MB"


def _coding() -> None:
    """The peer uses coordinate descent with capped iterations on all cores: its fastest set-up."""
    from sklearn.decomposition import MiniBatchDictionaryLearning, sparse_encode

    space, model = load_vectors(), SparseCoder(epochs=1)
    training = unit(space.vectors[:50_000]).astype(np.float32)
    unseen = unit(space.vectors[50_000:70_000]).astype(np.float32)
    book = model.fit(space)

    def objective(codes: Any, atoms: np.ndarray = book.atoms) -> str:
        cost = np.square(unseen - codes @ atoms).sum() / 2 + 0.1 * abs(codes).sum()
        return f"{cost / len(unseen):.4f}"

    def quality(atoms: np.ndarray) -> str:
        atoms = unit(atoms).astype(np.float32)
        return objective(Codebook(space, atoms, book.sparsity, 1).encode(unseen), atoms)

    comparison_header()
    compare(
        "Encoding 20,000 words",
        lambda: book.encode(unseen),
        "scikit-learn",
        lambda: sparse_encode(
            unseen, book.atoms, algorithm="lasso_cd", alpha=0.1, max_iter=6, n_jobs=-1
        ),
        objective,
    )
    peer = MiniBatchDictionaryLearning(
        1024, alpha=0.1, max_iter=1, batch_size=1024, fit_algorithm="cd", transform_max_iter=4,
        dict_init=training[np.random.default_rng(0).choice(50_000, 1024, replace=False)],
        tol=0, max_no_improvement=None, random_state=0, n_jobs=-1,
    )  # fmt: skip
    compare(
        "One pass over 50,000 words",
        lambda: model.fit(space).atoms,
        "scikit-learn",
        lambda: peer.fit(training).components_,
        quality,
    )


def main() -> None:
    with warnings.catch_warnings(action="ignore"):
        _coding()
    print()
    header("Paragraphs", "Words", "Cells", "Time", "Peak")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for (paragraphs, words, side), cells in zip(_MAPS, pool.map(_map, _MAPS), strict=True):
            row(f"{paragraphs:,}" if paragraphs else "all", f"{words:,}", f"{side} x {side}", cells)
