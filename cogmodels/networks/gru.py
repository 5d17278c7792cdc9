"""A gated recurrent network, added as a user would add one: a layer, and a model that names it."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array

from cogmodels.networks.layers import ACTIVATIONS, Recurrent, product
from cogmodels.networks.srn import SRN


class Gated(Recurrent):
    """Cho and others' (2014) unit, with the reset applied after the product, as in PyTorch."""

    gates = 3

    def advance(self, state: Array, drive: Array) -> Array:
        heard, recalled = jnp.split(drive, 3), jnp.split(product(state, self.recurrent), 3)
        reset, keep = (jax.nn.sigmoid(heard[gate] + recalled[gate]) for gate in (0, 1))
        candidate = ACTIVATIONS[self.activation](heard[2] + reset * recalled[2])
        return keep * state + (1 - keep) * candidate


@dataclass(frozen=True, kw_only=True)
class GRU(SRN):
    """An `SRN` in all but its layer.

    >>> net = GRU(units=8).fit(["boy sees girl", "girl hears boy"], seed=0)
    >>> round(net.next_words("boy sees")["girl"], 1)
    1.0
    """

    layer = Gated
