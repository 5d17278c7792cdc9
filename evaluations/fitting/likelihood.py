"""A model's likelihood for many participants and values at once, with JAX's derivatives."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from cogmodels import checks, threads
from cogmodels.arrays import bands
from cogmodels.compiling import cached_compilation
from cogmodels.progress import progress
from concepts.categories.models import ChoiceModel
from concepts.learners import distinct_rows
from evaluations.fitting.choices import Choices
from evaluations.fitting.optimiser import Terms
from evaluations.fitting.parameters import Parameters

_NUMBERS_AT_ONCE, _MAX_NUMBERS = 500_000, 500_000_000
_MOST_AT_ONCE, _CALLS_AT_ONCE = 32, 16


def _log_probabilities(
    model: ChoiceModel, layout: Any, logged: Any, elements: Any, design: Any
) -> Any:
    elements = jnp.where(logged, jnp.exp(elements), elements)
    values = {name: elements[at : at + size] if size else elements[at] for name, at, size in layout}
    return model.log_probabilities(values, *design)


@partial(jax.jit, static_argnums=(0, 1))
def _with_derivatives(
    model: ChoiceModel, layout: Any, logged: Any, elements: Any, jacobians: Any, designs: Any
) -> Any:
    """Return the derivatives along each row of a Jacobian, and the log probabilities."""

    def evaluate_point(elements: Any, jacobian: Any, design: Any) -> Any:
        function = partial(_log_probabilities, model, layout, logged, design=design)
        logs, derivatives = jax.vmap(
            lambda tangent: jax.jvp(function, (elements,), (tangent,)), out_axes=(None, -1)
        )(jacobian)
        return derivatives, logs

    return jax.vmap(evaluate_point)(elements, jacobians, designs)


class Likelihood:
    def __init__(self, model: ChoiceModel, parameters: Parameters, data: Choices) -> None:
        self.model, self.parameters = model, parameters
        # Participants mostly share a design, and the sparse model's is slow to make.
        both = np.concatenate([data.stimuli, data.members], axis=2).reshape(len(data.sizes), -1)
        self._design_of = distinct_rows(np.c_[both, data.sizes])[1]
        people = np.unique(self._design_of, return_index=True)[1]
        trained = int(data.members.any(axis=2).sum(axis=1).max())
        size = data.stimuli.shape[1] * trained * (len(data.features) + len(parameters.map) + 1)
        checks.whole("stimuli times exemplars times parameters", size, most=_MAX_NUMBERS)
        self._at_once = min(_MOST_AT_ONCE, max(1, _NUMBERS_AT_ONCE // size))
        designs = []
        with progress("preparing", len(people), "design") as bar:
            for person in people:
                designs.append(model.design(*data.items(person)))
                bar.update()
        self._designs = [
            _stacked(part, members=n == 2) for n, part in enumerate(zip(*designs, strict=True))
        ]

    def _evaluated(
        self,
        points: np.ndarray,
        people: np.ndarray,
        reduce: Callable[..., tuple[np.ndarray, ...]],
        jacobians: np.ndarray | None = None,
    ) -> tuple[np.ndarray, ...]:
        parameters = self.parameters
        elements = parameters.offset + points @ parameters.map
        if jacobians is None:
            jacobians = np.broadcast_to(parameters.map, (len(points), *parameters.map.shape))

        def called(start: int) -> list[np.ndarray]:
            # Every call has one shape, so that it is compiled once.
            rows = np.minimum(start + np.arange(self._at_once), len(points) - 1)
            designs = [array[self._design_of[people[rows]]] for array in self._designs]
            found = _with_derivatives(
                self.model,
                parameters.layout,
                parameters.logged,
                elements[rows],
                jacobians[rows],
                designs,
            )
            return list(map(np.asarray, found))

        def evaluate(part: slice) -> tuple[np.ndarray, ...]:
            with jax.enable_x64():
                found = list(map(called, range(part.start, part.stop, self._at_once)))
            slopes, logs = (
                np.concatenate(x)[: part.stop - part.start] for x in zip(*found, strict=True)
            )
            return reduce(part, logs, slopes)

        with cached_compilation():
            results = threads.each(evaluate, bands(len(points), _CALLS_AT_ONCE * self._at_once))
        return tuple(map(np.concatenate, zip(*results, strict=True)))

    def log_probabilities(self, points: np.ndarray, people: np.ndarray) -> np.ndarray:
        return self._evaluated(points, people, lambda _, logs, __: (logs,))[0]

    def terms(
        self,
        points: np.ndarray,
        people: np.ndarray,
        counts: np.ndarray,
        rows: np.ndarray,
        jacobians: np.ndarray | None = None,
    ) -> Terms:
        """Minus the log likelihood of `counts[rows]`, its gradient, and the Fisher information.

        `jacobians` has the derivatives of the parameters' elements at each point, if the
        optimiser's coordinates are not the points' own.
        """

        def reduce(part: slice, logs: np.ndarray, slopes: np.ndarray) -> Terms:
            seen = counts[rows[part]]
            # A choice that was seen but is all but impossible would get no curvature from its
            # expected count, so a little of the observed count is added.
            weights = (seen.sum(axis=2, keepdims=True) * np.exp(logs) + 1e-3 * seen).reshape(
                len(seen), 1, -1
            )
            slopes = slopes.reshape(len(seen), weights.shape[2], -1)
            gradient = -(seen.reshape(weights.shape) @ slopes)[:, 0]
            return (
                -(seen * logs).sum(axis=(1, 2)),
                gradient,
                slopes.transpose(0, 2, 1) * weights @ slopes,
            )

        values, gradients, information = self._evaluated(points, people, reduce, jacobians)
        return values, gradients, information


def _stacked(arrays: tuple[np.ndarray, ...], members: bool) -> np.ndarray:
    """Padded with copies of the last row. A copied exemplar is a member of nothing."""
    most = max(map(len, arrays))
    pads = ([(0, most - len(x))] + [(0, 0)] * (x.ndim - 1) for x in arrays)
    return np.stack(
        [
            np.pad(x, pad) if members else np.pad(x, pad, "edge")
            for x, pad in zip(arrays, pads, strict=True)
        ]
    )
