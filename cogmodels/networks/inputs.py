"""Word vectors as a network's inputs.

They are fixed, so a trained layer needs only each word's product with its input weights.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cogmodels import checks
from cogmodels.networks.layers import Recurrent


def word_codes(vectors: Any, words: Sequence[str]) -> np.ndarray:
    """A row for each word, of length 1 on average. The boundary has a dimension of its own."""
    if isinstance(vectors, str | np.ndarray) or not hasattr(vectors, "__getitem__"):
        raise ValueError(f"word_vectors must be a Space or a dict of vectors, not {vectors!r:.60}")
    if missing := [word for word in words[1:] if word not in vectors]:
        raise ValueError(f"word_vectors lacks {len(missing)} of the words, such as {missing[:5]}")
    rows = checks.matrix("word_vectors", [vectors[word] for word in words[1:]])
    codes = np.zeros((len(words), rows.shape[1] + 1), np.float32)
    codes[0, 0], codes[1:, 1:] = 1, rows / (np.linalg.norm(rows, axis=1).mean() or 1)
    return codes


def on_words(layer: Recurrent, codes: np.ndarray | None) -> Recurrent:
    """The layer that does to each word what this one does to its code."""
    return layer if codes is None else replace(layer, inputs=codes @ np.asarray(layer.inputs))


def on_codes(layer: Recurrent, codes: np.ndarray | None) -> Recurrent:
    """The reverse of `on_words`."""
    if codes is None:
        return layer
    return replace(layer, inputs=np.linalg.lstsq(codes, np.asarray(layer.inputs))[0])
