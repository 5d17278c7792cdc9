"""The models' equations, as pure JAX functions. Each gives stimuli by categories."""

import jax
import jax.numpy as jnp
from jax import Array

_TINY = 1e-300


def summed_similarity(
    stimuli: Array,
    stored: Array,
    members: Array,
    sensitivity: Array,
    attention: Array,
    order: int,
    power: int,
) -> Array:
    """The log of each category's sum of exp(-c d^power), with d = (Σ w |Δ|^order)^(1/order)."""
    sums = abs(stimuli[:, None] - stored[None]) ** order @ attention
    if power < order:
        # The offset keeps the derivative finite at 0. It is added to a dimensionless value, so
        # that its effect does not depend on the features' units.
        logs = -jnp.sqrt(sensitivity**2 * sums + 1e-24)
    else:
        logs = -sensitivity * (sums**2 if power > order else sums)
    top = jax.lax.stop_gradient(logs.max(axis=1, keepdims=True))
    return jnp.log(jnp.exp(logs - top) @ members + _TINY) + top


def tabulated(pieces: Array, place: Array) -> Array:
    """The log of a cubic spline with knots at 0, 1, 2 and so on. `pieces` is (stimuli, categories,
    pieces, 4), with the highest power first.
    """
    piece = jnp.clip(jnp.floor(place), 0, pieces.shape[2] - 1).astype(int)
    a, b, c, d = jnp.moveaxis(pieces[:, :, piece], 2, 0)
    along = place - piece
    return jnp.log(jnp.maximum(((a * along + b) * along + c) * along + d, 0) + 1e-12)


def choice_rule(log_evidence: Array, bias: Array, scaling: Array, guessing: Array) -> Array:
    """The log of P(k) = (1 - g) b_k e_k^scaling / Σ b e^scaling + g / K."""
    scaled = scaling * log_evidence
    strengths = bias[None] * jnp.exp(
        scaled - jax.lax.stop_gradient(scaled.max(axis=1, keepdims=True))
    )
    shares = strengths / strengths.sum(axis=1, keepdims=True)
    return jnp.log((1 - guessing) * shares + guessing / len(bias) + 1e-100)
