"""The echo-state network."""

import math
from dataclasses import dataclass, replace

import jax
import numpy as np

from cogmodels import checks
from cogmodels.networks import readouts
from cogmodels.networks.inputs import on_words
from cogmodels.networks.layers import Batch, Readout, Recurrent, Weights, readout_loss
from cogmodels.networks.models import Lesson, NetworkModel
from cogmodels.networks.reservoir import reservoir
from cogmodels.networks.states import parts, prefix_states, states_at
from cogmodels.networks.training import Steps

_STATE_LENGTH = math.sqrt(10)  # of a reservoir's state, as its readout sees it while learning
_MAX_TABLE_BYTES = 32_000_000
_MAX_TABLE_ROWS = 32_768


@dataclass(frozen=True, kw_only=True)
class ESN(NetworkModel):
    """Jaeger's (2003) echo-state network: a fixed random reservoir, and a readout that learns.

    >>> net = ESN(units=30, solver="ridge").fit(["up up", "up down"], [[2.0], [0.0]], seed=0)
    >>> net.predict(["up up"]).round(1)
    array([[2.]])
    """

    units: int = 400
    connectivity: float = 0.15
    spectral_radius: float = 0.7
    input_scale: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("connectivity", self.connectivity, most=1)
        checks.number("spectral_radius", self.spectral_radius, zero=True)
        checks.number("input_scale", self.input_scale)

    def _adam_rate(self) -> float:
        return 0.01

    def _learn(self, lesson: Lesson) -> Steps[tuple[Weights, np.ndarray]]:
        weights, losses = lesson.start or self._drawn(lesson), np.empty(0)
        if self.solver != "ridge" or weights.readout.hidden is not None:
            weights, losses = yield from self._train_readout(lesson, weights.layer, weights.readout)
        if self.solver == "ridge":
            weights = self._with_ridge(weights, lesson.examples)
        return weights, losses

    def _bytes_to_train(self, words: int) -> int:
        # The states on the host, and the table on the device both alone and stacked in a batch.
        row_count = words + 2 * _get_table_row_count(self.units)
        return super()._bytes_to_train(words) + 4 * self.units * row_count

    def _drawn(self, lesson: Lesson) -> Weights:
        examples, codes = lesson.examples, lesson.examples.codes
        layer = reservoir(
            len(examples.corpus.words) if codes is None else codes.shape[1],
            self.units,
            connectivity=self.connectivity,
            spectral_radius=self.spectral_radius,
            input_scale=self.input_scale,
            random=lesson.random,
        )
        layer = replace(on_words(layer, codes), activation=self.activation)
        return Weights(layer, self._new_readout(examples, lesson.random))

    def _train_readout(
        self, lesson: Lesson, layer: Recurrent, readout: Readout
    ) -> Steps[tuple[Weights, np.ndarray]]:
        """States are kept if they all fit in memory, and otherwise worked out for each batch."""
        corpus, on_device = lesson.examples.corpus, jax.device_put(layer)
        first, *others = parts(corpus, self.units)
        sample = lesson.examples.part(first)
        kept, rows = prefix_states(on_device, sample.corpus, sample.positions)
        mean, scale = readouts.moments(kept, rows)
        # Scaled to a fixed length, a reservoir of any size suits the same learning rate.
        scale *= math.sqrt(self.units) / _STATE_LENGTH

        def standardised(states: np.ndarray) -> np.ndarray:
            states -= mean.astype(np.float32)
            states /= scale.astype(np.float32)
            return states

        row_at = np.zeros(len(sample.corpus.tokens), np.int32)
        row_at[sample.positions], kept = rows, standardised(kept)
        state_table = None if others else _create_state_table(kept)

        def states(positions: np.ndarray) -> np.ndarray:
            if others:
                return standardised(states_at(on_device, corpus, positions))
            indices = row_at[positions]
            return kept.take(indices, axis=0) if state_table is None else indices

        def converted(readout: Readout, mean: np.ndarray, scale: np.ndarray) -> Readout:
            return readouts.with_first_layer(
                readout, lambda x: readouts.on_raw_inputs(x, mean, scale)
            )

        examples = replace(lesson.examples, states=states, state_table=state_table)
        return self._descend(
            lesson._replace(examples=examples),
            _transpose_weights(
                converted(readout, -mean / scale, 1 / scale) if lesson.start else readout
            ),
            _compute_transposed_loss,
            lambda transposed: Weights(
                layer, converted(_transpose_weights(transposed), mean, scale)
            ),
        )


def _transpose_weights(readout: Readout) -> Readout:
    """Return `readout` with each matrix transposed and contiguous.

    It is trained in this layout, where the gradient's last axis is the reservoir's units. A CPU
    computes that product twice as fast as one whose last axis is a few hidden units.
    """
    return jax.tree.map(lambda array: array.T.copy(), readout)


def _compute_transposed_loss(transposed: Readout, batch: Batch, output: str) -> jax.Array:
    return readout_loss(_transpose_weights(transposed), batch, output)


def _get_table_row_count(units: int) -> int:
    """Return the size of a state table, which is fixed so that all corpora share compiled code."""
    return min(_MAX_TABLE_ROWS, _MAX_TABLE_BYTES // (4 * units))


def _create_state_table(states: np.ndarray) -> jax.Array | None:
    """Copy `states` to the device, padded with zero rows. Return None if there are too many.

    Batches then transfer one index per item instead of one state.
    """
    padding = _get_table_row_count(states.shape[1]) - len(states)
    return jax.device_put(np.pad(states, ((0, padding), (0, 0)))) if padding >= 0 else None
