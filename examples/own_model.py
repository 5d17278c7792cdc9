"""A JAX model of your own, swept in the `syntax` study: the last word predicts the next."""

from dataclasses import dataclass

import jax
import numpy as np
import optax

from cogmodels import Corpus
from evaluations import run


@dataclass(frozen=True)
class Fitted:
    words: tuple[str, ...]
    chances: np.ndarray

    def predict(self, sentences: list[str]) -> np.ndarray:
        corpus = Corpus.encode(sentences, self.words)
        return self.chances[corpus.tokens[corpus.ends]]


@dataclass(frozen=True)
class LowRankBigram:
    rank: int = 2

    def fit(self, sentences: list[str], targets: None = None, *, seed: int) -> Fitted:
        corpus = Corpus.for_training(sentences)
        words = corpus.words
        counts = np.zeros((len(words), len(words)), np.float32)
        np.add.at(counts, (corpus.tokens, corpus.following), 1)

        def loss(weights: jax.Array) -> jax.Array:
            return -(counts * jax.nn.log_softmax(weights[0] @ weights[1].T)).mean()

        weights = 0.1 * jax.random.normal(jax.random.key(seed), (2, len(words), self.rank))
        adam, slope = optax.adam(0.05), jax.jit(jax.grad(loss))
        memory = adam.init(weights)
        for _ in range(100):
            change, memory = adam.update(slope(weights), memory)
            weights += change
        return Fitted(words, np.asarray(jax.nn.softmax(weights[0] @ weights[1].T)))


results = run(
    "syntax", models={"mine": LowRankBigram()}, rank=[1, 4], words=18, seeds=2, out="mine"
)
print(results)
