"""What a study asks of a model, and the checks on what it gets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

import numpy as np

from cogmodels import checks


class Trained(Protocol):
    """A next-word model also has `words`, which names the columns of its predictions."""

    def predict(self, sentences: Sequence[str]) -> np.ndarray: ...


class Model(Protocol):
    """Without targets a model learns next words. If it is a dataclass, its fields can be swept."""

    def fit(
        self, sentences: Sequence[str], targets: np.ndarray | None = None, *, seed: int
    ) -> Trained: ...


_batched = ContextVar("batched", default=False)


@contextmanager
def batching(wanted: bool) -> Iterator[None]:
    token = _batched.set(wanted)
    try:
        yield
    finally:
        _batched.reset(token)


def fit_seeds(
    model: Model,
    sentences: Sequence[Sequence[str]],
    targets: Sequence[np.ndarray] | None,
    seeds: Sequence[int],
) -> list[Trained]:
    """As one batch, if the run asks for that and the model has `fit_many`."""
    if _batched.get() and hasattr(model, "fit_many"):
        return model.fit_many(sentences, targets, seeds=seeds)
    lessons = zip(sentences, *([] if targets is None else [targets]), strict=True)
    return [model.fit(*lesson, seed=seed) for lesson, seed in zip(lessons, seeds, strict=True)]


def predictions(trained: Trained, sentences: Sequence[str], columns: int) -> np.ndarray:
    rows = checks.matrix("the model's predictions", trained.predict(sentences), columns)
    if len(rows) != len(sentences):
        raise ValueError(f"the model gave {len(rows)} predictions for {len(sentences)} sentences")
    return rows


def next_word_predictions(
    trained: Any, prefixes: Sequence[str]
) -> tuple[Sequence[str], np.ndarray]:
    if not hasattr(trained, "words"):
        raise ValueError("a trained next-word model needs `words`, naming its predictions' columns")
    rows = predictions(trained, prefixes, len(trained.words))
    wrong = (rows < 0).any(axis=1) | (np.abs(rows.sum(axis=1) - 1) > 1e-4)
    if wrong.any():
        prefix = prefixes[int(wrong.argmax())]
        raise ValueError(
            f"the prediction after {prefix!r} is no distribution over words; "
            "it must be non-negative and sum to 1"
        )
    return trained.words, rows / rows.sum(axis=1, keepdims=True)
