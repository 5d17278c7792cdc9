"""Synthetic word spaces, and sums with known terms."""

import numpy as np

from concepts import Space


def gaussian(words, dimensions, kind=np.float32):
    vectors = np.random.default_rng(words).normal(size=(words, dimensions)).astype(kind)
    return Space([f"w{row}" for row in range(words)], vectors)


def bag(space, terms, seed=0):
    random = np.random.default_rng([seed, terms])
    words = [space.words[row] for row in random.choice(len(space), terms, replace=False)]
    return dict(zip(words, random.uniform(0.5, 1.5, terms).tolist(), strict=True))


def write_vectors(space, path):
    space.to_pandas().to_csv(path, sep=" ", header=False)
