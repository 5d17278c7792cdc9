"""The one training loop: a compiled scan over chunks of batches.

Chunks have a fixed size and the rates are traced, so a new corpus size, seed or rate compiles
nothing. Training is a generator that asks for each chunk to be run, so that `together` can run the
chunks of many networks as one batch.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float

from cogmodels.networks.examples import Examples
from cogmodels.networks.layers import Batch
from cogmodels.progress import progress

Loss = Callable[[Any, Batch, str], Array]

_CHUNK_BYTES = 4_000_000  # small enough to stay in cache between the host and the device
_CHUNK_BATCHES = 256
_WORSE_THAN_CHANCE = 1.5
_COPIES = 10  # of the weights, at least, that are held while they train


class DivergenceError(ValueError):
    """Training made the network worse without bound, or far worse than no training."""


class Rates(NamedTuple):
    """The traced settings. The learning rate falls to 0 over `updates`, along half a cosine."""

    learning_rate: float
    weight_decay: float
    clip: float
    updates: int


class Call(NamedTuple):
    arrays: tuple[Any, optax.OptState, Batch, Rates]
    updates: int
    loss: Loss
    output: str
    rule: str


type Steps[Result] = Generator[Call, Any, Result]


def optimiser(rule: str, rates: Rates) -> optax.GradientTransformation:
    """Return the update rule, which applies to the weights as one flat vector."""

    def step_size(update: Array) -> Array:
        return rates.learning_rate * (1 + jnp.cos(jnp.pi * update / rates.updates)) / 2

    return optax.chain(
        optax.clip_by_global_norm(rates.clip),
        optax.scale_by_adam() if rule == "adam" else optax.identity(),
        optax.stateless(lambda update, weights: update + rates.weight_decay * weights),
        optax.scale_by_learning_rate(step_size),
    )


@partial(jax.jit, static_argnames=("loss", "output", "rule"))
def train_chunk[Trainable](
    weights: Trainable,
    memory: optax.OptState,
    chunk: Batch,
    rates: Rates,
    updates: int,
    *,
    loss: Loss,
    output: str,
    rule: str,
) -> tuple[Trainable, optax.OptState, Float[Array, " batches"]]:
    """Make an update for each of the first batches of a chunk."""
    # One flat vector makes the update a few large operations instead of many small ones.
    vector, unravel = ravel_pytree(weights)

    def update(number: Array, carried: Any) -> Any:
        vector, memory, losses = carried
        batch = jax.tree.map(lambda array: array[number], chunk._replace(state_table=None))
        batch = batch._replace(state_table=chunk.state_table)
        value, gradient = jax.value_and_grad(loss)(unravel(vector), batch, output)
        change, memory = optimiser(rule, rates).update(ravel_pytree(gradient)[0], memory, vector)
        return optax.apply_updates(vector, change), memory, losses.at[number].set(value)

    losses = jnp.zeros(len(chunk.counted), chunk.counted.dtype)
    vector, memory, losses = jax.lax.fori_loop(0, updates, update, (vector, memory, losses))
    return unravel(vector), memory, losses


@partial(jax.jit, static_argnames=("loss", "output", "rule"))
def _train_chunks(arrays: Any, updates: int, **fixed: Any) -> Any:
    return jax.vmap(partial(train_chunk, updates=updates, **fixed))(*arrays)


def together[Result](trainings: Sequence[Steps[Result]]) -> list[Result]:
    """Run to the end. Chunks of the same shape are run as one batch."""
    results: dict[int, Result] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(trainings)))
    while replies:
        alike: dict[Any, dict[int, Call]] = defaultdict(dict)
        for number, reply in replies.items():
            try:
                call = trainings[number].send(reply)
            except StopIteration as end:
                results[number] = end.value
            else:
                leaves, structure = jax.tree.flatten(call.arrays)
                alike[call[1:], structure, *map(np.shape, leaves)][number] = call
        replies = {}
        for calls in alike.values():
            replies |= zip(calls, _answered(list(calls.values())), strict=True)
    return [results[number] for number in range(len(trainings))]


def _answered(calls: list[Call]) -> list[Any]:
    arrays, updates, loss, output, rule = calls[0]
    if len(calls) == 1:
        return [train_chunk(*arrays, updates, loss=loss, output=output, rule=rule)]
    stacked = jax.tree.map(lambda *each: np.stack(each), *(call.arrays for call in calls))
    found = _train_chunks(stacked, updates, loss=loss, output=output, rule=rule)
    leaves, structure = jax.tree.flatten(jax.device_get(found))
    return [jax.tree.unflatten(structure, [leaf[n] for leaf in leaves]) for n in range(len(calls))]


@partial(jax.jit, static_argnames="rule")
def _first_memory(weights: Any, rates: Rates, rule: str) -> optax.OptState:
    return optimiser(rule, rates).init(ravel_pytree(weights)[0])


def train[Trainable](
    weights: Trainable,
    loss: Loss,
    examples: Examples,
    *,
    rule: str,
    rates: Rates,
    batch_size: int,
    random: np.random.Generator,
    after_epoch: Callable[[Trainable], None] | None = None,
) -> Steps[tuple[Trainable, np.ndarray]]:
    """Return the trained weights, and the mean loss of the batches of each epoch."""
    _check_memory(weights)
    # Places that no sentence can fill cost as much as any. Like corpora still share compiled code.
    batch_size = min(batch_size, max(32, 1 << (len(examples) - 1).bit_length()))
    one_batch = examples.batches(np.zeros((1, batch_size), int))._replace(state_table=None)
    batch_bytes = sum(array.nbytes for array in jax.tree.leaves(one_batch))
    chunk_size = max(1, min(_CHUNK_BATCHES, _CHUNK_BYTES // batch_bytes))
    memory = _first_memory(weights, rates, rule)
    per_epoch = math.ceil(len(examples) / batch_size)
    # A stretch ends with a short chunk, so that the weights can be seen there.
    stretch = per_epoch if after_epoch else rates.updates
    losses: list[tuple[Array, int]] = []
    with progress("training", rates.updates, "update") as bar:
        for _ in range(rates.updates // stretch):
            for rows in _shuffled_chunks(len(examples), batch_size, chunk_size, stretch, random):
                arrays, count = (
                    (weights, memory, examples.batches(rows), rates),
                    int((rows[:, 0] >= 0).sum()),
                )
                weights, memory, values = yield Call(arrays, count, loss, examples.output, rule)
                # Looking one chunk behind lets the host prepare the next while this one runs.
                if losses and not np.isfinite(np.asarray(losses[-1][0])).all():
                    break
                losses.append((values, count))
                bar.update(losses[-1][1])
            weights = jax.tree.map(np.asarray, weights)
            if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(weights)):
                break
            if after_epoch:
                after_epoch(weights)
    by_update = np.concatenate([np.asarray(values)[:count] for values, count in losses])
    _check_converging(weights, by_update, per_epoch, examples.chance_loss, rates)
    return weights, by_update.reshape(-1, per_epoch).mean(axis=1)


def _check_memory(weights: Any) -> None:
    """XLA can hang when it is refused memory, so ask for it first."""
    needed = _COPIES * sum(leaf.nbytes for leaf in jax.tree.leaves(weights))
    try:
        np.empty(needed, np.uint8)
    except MemoryError:
        raise ValueError(
            f"training needs over {needed / 1e9:.1f} GB of memory, which is not there; lower units"
        ) from None


def _shuffled_chunks(
    count: int, batch_size: int, chunk_size: int, updates: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Row numbers by chunk, batch and place, with each epoch in a new order. -1 fills the gaps."""
    gap = np.full(-count % batch_size, -1)
    waiting = np.empty(0, int)
    for done in range(0, updates, chunk_size):
        wanted = min(chunk_size, updates - done) * batch_size
        while len(waiting) < wanted:
            waiting = np.concatenate([waiting, random.permutation(count), gap])
        rows = np.full(chunk_size * batch_size, -1)
        rows[:wanted], waiting = waiting[:wanted], waiting[wanted:]
        yield rows.reshape(chunk_size, batch_size)


def _check_converging(
    weights: Any, losses: np.ndarray, per_epoch: int, chance: float, rates: Rates
) -> None:
    advice = f"try a learning_rate below {rates.learning_rate:g}"
    finite = np.isfinite(losses)
    if not finite.all() or not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(weights)):
        update = len(losses) if finite.all() else int(finite.argmin()) + 1
        raise DivergenceError(
            f"training diverged: the loss or a weight stopped being finite at update {update:,} "
            f"(epoch {math.ceil(update / per_epoch)}); {advice}"
        )
    # Saturating units keep a ruined network's loss finite, so finiteness alone is no test.
    last = losses[-per_epoch:].mean()
    if last > _WORSE_THAN_CHANCE * max(chance, losses[0]):
        raise DivergenceError(
            f"training diverged: the last epoch's loss is {last:.3g}, where a network that "
            f"ignores its input has {chance:.3g}; {advice}"
        )
