"""The share of sums that `decompose` recovers with its default settings, beside the lasso's."""

import numpy as np

from benchmarks.dictionaries import both, sums
from benchmarks.timing import header, row, timed

TRIALS = 20
# Weights and numbers of terms, for the first 10,000 words and for all.
CASES = {
    10_000: {"varied": (45, 60, 70, 76, 90), "equal": (45, 70), "heavy-tailed": (45, 70)},
    None: {"varied": (22, 28, 34, 38, 44), "equal": (22, 34), "heavy-tailed": (22, 34)},
}


def main() -> None:
    header("Dictionary", "Weights", "Terms: recovered by ours / by the lasso")
    for name, whole in both():
        for size, cases in CASES.items():
            space = whole.first(size) if size else whole
            for weights, sizes in cases.items():
                cells = []
                for terms in sizes:
                    terms = round(terms * space.dimensions / 300)
                    truths, vectors = sums(space, terms, TRIALS, weights)
                    shares = (
                        np.mean(
                            [
                                p.exact and set(p.weights) == t
                                for p, t in zip(found, truths, strict=True)
                            ]
                        )
                        for found in (space.decompose(vectors, method=m) for m in ("auto", "lasso"))
                    )
                    cells.append(f"{terms}: {' / '.join(f'{share:.0%}' for share in shares)}")
                row(f"{name}, {len(space):,}", weights, "; ".join(cells))
        seconds, parts = timed(lambda: whole.decompose(sums(whole, 200, 1)[1][0]))  # noqa: B023
        row(f"{name}, {len(whole):,}", "varied", f"200: {parts.verdict} after {seconds:.1f} s")
