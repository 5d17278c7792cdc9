"""LSA beside scikit-learn and gensim, Tucker beside tensorly, and fits to all of WordNet."""

import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.peer_client import Peer
from benchmarks.timing import header, peak_megabytes, row, timed
from cogmodels.factorisation import truncated_svd, tucker
from concepts import LSA, MRLSA, PILSA, Diffusion, Thesaurus, documents
from concepts.relations.weighting import polar, weighted
from concepts.text.counting import counted

FITS = {
    "PILSA, WordNet": lambda: PILSA().fit("wordnet"),
    "MRLSA, synonyms and antonyms": lambda: MRLSA(relations="antonym").fit("wordnet"),
    "MRLSA, all six relations": lambda: MRLSA().fit("wordnet"),
    "Diffusion, with one query": lambda: Diffusion().fit("wordnet").most("hot", "antonym"),
    "LSA, 37,000 paragraphs": lambda: LSA().fit(islice(documents("wikipedia"), 37_000)),
    "LSA, all of Simple English Wikipedia": lambda: LSA().fit("wikipedia"),
}


def _svd(peer: Peer, name: str, matrix: sparse.csr_array, rank: int) -> None:
    """Each peer gets the fewest power iterations that come within 0.01% of our error."""
    from sklearn.decomposition import TruncatedSVD

    total = float((matrix.data.astype(float) ** 2).sum())

    def error(right: np.ndarray) -> float:
        return (1 - np.square(matrix @ right).sum(dtype=float) / total) ** 0.5

    def least(
        time_fit: Callable[[int], tuple[float, np.ndarray]], tried: tuple[int, ...]
    ) -> tuple[float, str]:
        for iterations in tried:
            seconds, right = time_fit(iterations)
            if (found := error(right)) <= 1.0001 * ours:
                break
        return seconds, f"{seconds:.1f} s, {found:.5f}, {iterations} iterations"

    seconds, found = min(
        (timed(lambda: truncated_svd(matrix, rank)) for _ in range(2)), key=lambda x: x[0]
    )
    ours, columns = error(found.right), sparse.csc_matrix(matrix.T)

    def time_scikit_learn(**options: Any) -> tuple[float, np.ndarray]:
        return timed(lambda: TruncatedSVD(rank, **options).fit(matrix).components_.T)

    peers = [
        least(lambda n: time_scikit_learn(n_iter=n, n_oversamples=rank // 4), (4, 6, 9, 14)),
        least(lambda _: time_scikit_learn(algorithm="arpack", tol=0.1), (0,)),
        least(lambda n: peer.time_call("fit_lsi", columns, rank, n), (3, 6)),
    ]
    cells = [text.removesuffix(", 0 iterations") for _, text in peers]
    row(name, f"{seconds:.2f} s, {ours:.5f}", *cells, f"{min(peers)[0] / seconds:.1f}")


def _tucker(thesaurus: Thesaurus, size: int, rank: int) -> None:
    from tensorly.decomposition import partial_tucker

    slices = [thesaurus.slices[name][:size, :size] for name in ("synonym", "antonym")]
    dense = np.array([matrix.toarray() for matrix in slices])
    seconds, ours = min((timed(lambda: tucker(slices, rank)) for _ in range(2)), key=lambda x: x[0])
    with warnings.catch_warnings(action="ignore"):
        peer, ((core, _), _) = timed(
            lambda: partial_tucker(
                dense, [rank] * 2, [1, 2], 3, svd="randomized_svd", random_state=0
            )
        )
    errors = (f"{(1 - np.square(x).sum() / dense.sum()) ** 0.5:.4f}" for x in (ours.cores, core))
    row(
        f"{size:,}",
        f"{seconds:.2f} s",
        f"{peer:.1f} s",
        f"{peer / seconds:.0f}",
        " / ".join(errors),
    )


def _measure(name: str) -> str:
    return f"{timed(FITS[name])[0]:.1f} s | {peak_megabytes():,.0f} MB"


def main() -> None:
    header("Fit, with reading", "Time", "Peak")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, cells in zip(FITS, pool.map(_measure, FITS), strict=True):
            row(name, cells)
    print()
    thesaurus = Thesaurus.from_wordnet()
    _, counts = counted(islice(documents("wikipedia"), 50_000), 20_000, 2, "words")
    header(
        "Matrix, rank",
        "Ours",
        "scikit-learn, randomised",
        "scikit-learn, ARPACK",
        "gensim",
        "Ratio",
    )
    with Peer() as peer:
        _svd(peer, "WordNet, 100", weighted([polar(thesaurus, 0.25)], "idf")[0], 100)
        _svd(peer, "50,000 paragraphs, 300", weighted([counts], "log-entropy")[0], 300)
    print()
    header("Entries and words", "Ours", "tensorly", "Ratio", "Error, ours / peer's")
    for size in (2000, 25_000):
        _tucker(thesaurus, size, 100)
