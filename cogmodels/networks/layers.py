"""The networks as pure JAX: immutable pytrees that take one example a call."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

PADDING = -1
_UNROLLED = 8  # steps; written out, so few run faster than a loop, and still compile quickly
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"tanh": jnp.tanh, "logistic": jax.nn.sigmoid}


def product(vector: Array, weights: Array) -> Array:
    # GPUs would otherwise round to 10 bits, and disagree with CPUs.
    return jnp.matmul(vector, weights, precision="highest")


class Recurrent(eqx.Module):
    """Elman's (1990) layer: `state' = tanh(inputs[word] + state @ recurrent + bias)`.

    Another kind of layer overrides `advance`, and `gates` if a unit has several net inputs.
    """

    inputs: Float[Array, "words nets"]
    recurrent: Float[Array, "units nets"]
    bias: Float[Array, " nets"]
    activation: str = eqx.field(static=True, default="tanh")
    gates: ClassVar[int] = 1

    @property
    def units(self) -> int:
        return len(self.recurrent)

    def advance(self, state: Float[Array, " units"], drive: Float[Array, " nets"]) -> Array:
        """The next state. `drive` is the word's input and the bias."""
        return ACTIVATIONS[self.activation](drive + product(state, self.recurrent))

    def step(self, state: Float[Array, " units"], word: Int[Array, ""]) -> Float[Array, " units"]:
        return self.advance(state, self.inputs[word] + self.bias)

    def __call__(
        self,
        tokens: Int[Array, " time"],
        codes: Float[Array, "time words"] | None = None,
        one_step: bool = False,
    ) -> Float[Array, "time units"]:
        """The state after each token, from a state of zeros. `PADDING` resets it to zeros.

        `codes` stand in for the tokens' one-hot codes. `one_step` stops gradients in time.
        """
        drives = self.inputs[tokens] if codes is None else product(codes, self.inputs)

        def advance(state: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
            drive, token = inputs
            state = jax.lax.stop_gradient(state) if one_step else state
            state = jnp.where(token == PADDING, 0, self.advance(state, drive))
            return state, state

        start = jnp.zeros(self.units, self.bias.dtype)
        return jax.lax.scan(
            advance, start, (drives + self.bias[None], tokens), unroll=len(tokens) <= _UNROLLED
        )[1]


class Dense(eqx.Module):
    weights: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    def __call__(self, vector: Float[Array, "inputs *items"]) -> Float[Array, "outputs *items"]:
        """Apply the layer to `vector`, or to each column if `vector` is a matrix."""
        bias = jnp.expand_dims(self.bias, range(1, vector.ndim))
        return product(self.weights.T, vector) + bias


class Readout(eqx.Module):
    """From a state to the output's net input, directly or through one hidden layer."""

    hidden: Dense | None
    last: Dense
    activation: str = eqx.field(static=True, default="tanh")

    def features(self, state: Float[Array, "units *items"]) -> Float[Array, "features *items"]:
        return state if self.hidden is None else ACTIVATIONS[self.activation](self.hidden(state))

    def __call__(self, state: Float[Array, "units *items"]) -> Float[Array, "outputs *items"]:
        return self.last(self.features(state))


class Weights(eqx.Module):
    """A whole network."""

    layer: Recurrent
    readout: Readout

    def __call__(self, tokens: Int[Array, " time"]) -> Float[Array, "time outputs"]:
        """The output's net input after each token."""
        return jax.vmap(self.readout)(self.layer(tokens))


class Output(NamedTuple):
    """An output function, and the loss that matches it, both of the net input.

    The loss is summed over the first axis, so a matrix gives one loss per column.
    """

    activation: Callable[[Array], Array]
    loss: Callable[[Array, Array], Array]


OUTPUTS = {
    "softmax": Output(jax.nn.softmax, partial(optax.softmax_cross_entropy, axis=0)),
    "sigmoid": Output(
        jax.nn.sigmoid,
        lambda net, target: optax.sigmoid_binary_cross_entropy(net, target).sum(axis=0),
    ),
    "linear": Output(lambda net: net, lambda net, target: optax.l2_loss(net, target).sum(axis=0)),
}


class Batch(NamedTuple):
    """Sentences aligned at their ends, with a target at each of their last `scored` positions."""

    inputs: Int[Array, "batch time"] | Float[Array, "batch scored units"]
    targets: Int[Array, "batch scored"] | Float[Array, "batch scored outputs"]
    counted: Float[Array, "batch scored"]
    codes: Float[Array, "batch time features"] | None = None
    state_table: Float[Array, "rows units"] | None = None
    """If set, `inputs` are row indices into it. It has no batch or chunk axis."""


def readout_loss(readout: Readout, batch: Batch, output: str) -> Float[Array, ""]:
    """The mean loss of a batch whose inputs are states."""
    states = batch.inputs
    if batch.state_table is not None:
        states = jnp.take(batch.state_table, states, axis=0, mode="clip")
    # Items are columns. The CPU back end vectorises the last axis, and compiles and runs slowly
    # if that is a short axis of arbitrary length, such as the vocabulary.
    nets = readout(states.reshape(-1, states.shape[-1]).T)
    if jnp.issubdtype(batch.targets.dtype, jnp.integer):
        targets = jax.nn.one_hot(batch.targets.ravel(), len(nets), dtype=nets.dtype, axis=0)
    else:
        targets = batch.targets.reshape(-1, len(nets)).T
    losses = OUTPUTS[output].loss(nets, targets)
    return jnp.sum(losses * batch.counted.ravel()) / batch.counted.sum()


def network_loss(
    weights: Weights, batch: Batch, output: str, one_step: bool = False
) -> Float[Array, ""]:
    """The mean loss of a batch whose inputs are words."""
    states = jax.vmap(partial(weights.layer, one_step=one_step))(batch.inputs, batch.codes)
    scored = states[:, -batch.counted.shape[1] :]
    return readout_loss(weights.readout, batch._replace(inputs=scored), output)


one_step_loss = partial(network_loss, one_step=True)
