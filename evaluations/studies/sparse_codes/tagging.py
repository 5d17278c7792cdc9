"""Part-of-speech tagging from the features of a word and its two neighbours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from cogmodels import archives
from cogmodels.downloads import Download

_COPIES = (
    "https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/"
    "15d613d8447b3478787d4c278730a1e48a945efb/"
)
_CHECKSUMS = {
    "dev": "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
    "test": "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd",
}

Sentence = list[tuple[str, str]]


def read_sentences(part: str) -> list[Sentence]:
    name = f"en_ewt-ud-{part}.conllu"
    sentences: list[Sentence] = []
    for line in archives.lines(
        Download(f"corpus/{name}.gz", _COPIES + name, _CHECKSUMS[part]).fetch()
    ):
        number, *cells = line.split("\t")
        if number == "1":
            sentences.append([])
        if number.isdigit():  # not a comment, a range of words or an empty node
            sentences[-1].append((cells[0], cells[2]))
    return sentences


class Tokens(NamedTuple):
    windows: list[sparse.csr_array]
    """For the word before, the word itself and the word after: tokens by rows of the features."""
    tags: np.ndarray


def tokens(sentences: Sequence[Sentence], rows: dict[str, int]) -> Tokens:
    """A word with no row, like the space beyond a sentence's ends, has no features."""
    padded = [[-1, *(rows.get(word, -1) for word, _ in sentence), -1] for sentence in sentences]
    windows = []
    for shift in range(3):
        found = np.concatenate([each[shift : len(each) - 2 + shift] for each in padded])
        (places,) = np.nonzero(found >= 0)
        layout = (np.ones(len(places)), (places, found[places]))
        windows.append(sparse.csr_array(layout, shape=(len(found), len(rows))))
    return Tokens(windows, np.array([tag for sentence in sentences for _, tag in sentence]))


def accuracy(
    features: np.ndarray | sparse.csr_array, train: Tokens, test: Tokens, ridge: float
) -> float:
    """Of a softmax regression. Features are of word types, which is far cheaper than of tokens."""
    tags, truth = np.unique(train.tags, return_inverse=True)
    used = np.flatnonzero(sum(window.sum(axis=0) for window in train.windows))
    seen, windows = features[used], [window[:, used] for window in train.windows]

    def logits(
        weights: np.ndarray, types: np.ndarray, around: list[sparse.csr_array]
    ) -> np.ndarray:
        scores = np.hsplit(types @ weights[len(tags) :].reshape(-1, 3 * len(tags)), 3)
        return weights[: len(tags)] + sum(a @ b for a, b in zip(around, scores, strict=True))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, own = (
            special.log_softmax(logits(weights, seen, windows), axis=1),
            weights[len(tags) :],
        )
        errors = np.exp(logs)
        errors[np.arange(len(truth)), truth] -= 1
        slopes = (seen.T @ np.hstack([window.T @ errors for window in windows])).ravel()
        value = ridge * own @ own / 2 - logs[np.arange(len(truth)), truth].sum()
        return value, np.r_[errors.sum(axis=0), slopes + ridge * own]

    start = np.zeros(len(tags) * (1 + 3 * features.shape[1]))
    found = optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-5, "maxcor": 5}
    )
    if not found.success:
        raise ValueError(f"the tagger did not converge ({found.message}); raise ridge")
    return float(np.mean(tags[logits(found.x, features, test.windows).argmax(axis=1)] == test.tags))
