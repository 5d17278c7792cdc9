"""The simple recurrent network."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from cogmodels import checks
from cogmodels.networks.inputs import on_codes, on_words
from cogmodels.networks.layers import Recurrent, Weights, network_loss, one_step_loss
from cogmodels.networks.models import Lesson, NetworkModel
from cogmodels.networks.training import Steps


@dataclass(frozen=True, kw_only=True)
class SRN(NetworkModel):
    """Elman's (1990) simple recurrent network, in which every weight learns.

    Unlike Elman's, each sentence starts from a state of zeros, and errors flow back through the
    whole of it unless `backprop="one-step"`.

    >>> net = SRN(units=8).fit(["boy sees girl", "girl hears boy"], seed=0)
    >>> round(net.next_words("boy sees")["girl"], 1)
    1.0
    """

    units: int = 40
    backprop: Literal["full", "one-step"] = "full"
    layer: ClassVar[type[Recurrent]] = Recurrent

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("backprop", self.backprop, ["full", "one-step"])

    def _adam_rate(self) -> float:
        # Adam moves every weight about as far, so more units would change a net input more.
        return min(0.025, 1 / self.units)

    def _learn(self, lesson: Lesson) -> Steps[tuple[Weights, np.ndarray]]:
        examples, random, codes = lesson.examples, lesson.random, lesson.examples.codes
        if lesson.start:
            weights = replace(lesson.start, layer=on_codes(lesson.start.layer, codes))
        else:
            inputs = len(examples.corpus.words) if codes is None else codes.shape[1]
            nets = self.layer.gates * self.units
            layer = self.layer(
                self._first_weights(random, inputs, nets),
                self._first_weights(random, self.units, nets),
                np.zeros(nets, np.float32),  # type: ignore[arg-type]
                self.activation,
            )
            weights = Weights(layer, self._new_readout(examples, random))
        weights, losses = yield from self._descend(
            lesson,
            weights,
            network_loss if self.backprop == "full" else one_step_loss,
            lambda weights: replace(weights, layer=on_words(weights.layer, codes)),
        )
        return self._with_ridge(weights, examples) if self.solver == "ridge" else weights, losses
