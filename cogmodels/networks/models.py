"""What the descriptions of all networks share. Fitting one gives a `Network`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, Self

import jax
import numpy as np
from numpy.typing import ArrayLike

from cogmodels import checks, frames
from cogmodels.compiling import cached_compilation, memory_for_batches
from cogmodels.corpus import Corpus, Sentence
from cogmodels.networks import readouts
from cogmodels.networks.examples import Examples, output_for
from cogmodels.networks.inputs import word_codes
from cogmodels.networks.layers import ACTIVATIONS, OUTPUTS, Readout, Weights
from cogmodels.networks.reservoir import uniform
from cogmodels.networks.states import in_blocks, parts, prefix_states
from cogmodels.networks.trained import Network
from cogmodels.networks.training import Loss, Rates, Steps, together, train
from cogmodels.progress import progress, quiet

MAX_UNITS = 20_000
_LEAST_EPOCHS, _LEAST_UPDATES = 10, 4500
_SGD_RATE = 3.0  # large, because the gradient is clipped short

_features = jax.jit(jax.vmap(Readout.features, in_axes=(None, 0)))

Monitor = Callable[[Network], float | Mapping[str, float]]


class Lesson(NamedTuple):
    """What one call of `fit` gives a model to learn from."""

    examples: Examples
    random: np.random.Generator
    start: Weights | None
    after_epoch: Callable[[Weights], None] | None


@dataclass(frozen=True, kw_only=True)
class NetworkModel(ABC):
    """The readout and the training that all networks share. docs/networks.md has each setting."""

    units: int
    hidden: int | Literal["auto"] | None = "auto"
    output: Literal["auto", "softmax", "sigmoid", "linear"] = "auto"
    solver: Literal["adam", "sgd", "ridge"] = "adam"
    epochs: int | Literal["auto"] = "auto"
    batch_size: int = 32
    learning_rate: float | Literal["auto"] = "auto"
    weight_decay: float = 0.0
    clip: float = 0.15
    weight_scale: float = 1.3
    ridge: float = 0.01
    activation: Literal["tanh", "logistic"] = "tanh"
    target_at: Literal["end", "every-word"] = "end"
    word_vectors: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        checks.whole("units", self.units, most=MAX_UNITS)
        if self.hidden not in ("auto", None):
            checks.whole("hidden", self.hidden, most=MAX_UNITS)
        if self.epochs != "auto":
            checks.whole("epochs", self.epochs, most=1_000_000)
        if self.learning_rate != "auto":
            checks.number("learning_rate", self.learning_rate)
        checks.whole("batch_size", self.batch_size)
        checks.choice("output", self.output, ["auto", *OUTPUTS])
        checks.choice("solver", self.solver, ["adam", "sgd", "ridge"])
        checks.choice("activation", self.activation, ACTIVATIONS)
        checks.choice("target_at", self.target_at, ["end", "every-word"])
        for name in ("clip", "weight_scale", "ridge"):
            checks.number(name, getattr(self, name))
        checks.number("weight_decay", self.weight_decay, zero=True)
        if self.solver == "ridge" and self.output not in ("auto", "linear"):
            raise ValueError(f"solver='ridge' fits a linear output, not output={self.output!r}")

    def fit(
        self,
        sentences: Iterable[Sentence],
        targets: ArrayLike | None = None,
        *,
        seed: int = 0,
        vocabulary: Iterable[str] = (),
        start: Network | None = None,
        monitor: Monitor | None = None,
    ) -> Network:
        """Learn to predict each next word or, given `targets`, one vector for each sentence.

        `vocabulary` names further words that the network is to accept. `start` is a network to go
        on from. `monitor` is called with the network after each epoch, and what it returns is kept
        in `history`.
        """
        steps = self._fitting(sentences, targets, seed, vocabulary, start, monitor)
        with cached_compilation():
            return together([steps])[0]

    def fit_many(
        self,
        sentences: Sequence[Iterable[Sentence]],
        targets: Sequence[ArrayLike] | None = None,
        *,
        seeds: Sequence[int],
    ) -> list[Network]:
        """A network for each seed, from its own sentences and targets. As many as fit in memory
        train as one batch, which orders sums differently from `fit`.
        """
        wanted = [None] * len(seeds) if targets is None else targets
        if not len(sentences) == len(wanted) == len(seeds) > 0:
            raise ValueError(
                f"give one corpus, and any targets, for each of the {len(seeds)} seeds"
            )
        corpora = [frames.unwrap_column("sentences", corpus) for corpus in sentences]
        corpora = [corpus if isinstance(corpus, Sized) else list(corpus) for corpus in corpora]
        words = sum(len(x.split() if isinstance(x, str) else x) for x in corpora[0])
        at_once = max(1, memory_for_batches() // self._bytes_to_train(words))
        networks: list[Network] = []
        with cached_compilation(), progress("training", len(seeds), "network") as bar, quiet():
            for part in np.array_split(range(len(seeds)), -(-len(seeds) // at_once)):
                networks += together([self._fitting(corpora[n], wanted[n], seeds[n]) for n in part])
                bar.update(len(part))
        return networks

    def _bytes_to_train(self, words: int) -> int:
        """An estimate, for a corpus of so many words: chunks, weights with Adam's, and states."""
        return 12_000_000 + 4 * self.units * (16 * self.units + min(words, 100 * self.batch_size))

    def _fitting(
        self,
        sentences: Iterable[Sentence],
        targets: ArrayLike | None,
        seed: int,
        vocabulary: Iterable[str] = (),
        start: Network | None = None,
        monitor: Monitor | None = None,
    ) -> Steps[Network]:
        random = checks.generator(seed)
        corpus = Corpus.for_training(sentences, vocabulary)
        frames.validate_row_order(sentences=sentences, targets=targets)
        vectors = None if targets is None else checks.targets(targets, len(corpus))
        target_names = frames.split_table("targets", targets)[1]
        if start is not None and start.target_names is not None and vectors is not None:
            vectors = checks.validate_table("targets", targets, start.target_names)
            target_names = start.target_names
        model = self._resolved(len(corpus), vectors)
        settings = {each.name: getattr(model, each.name) for each in fields(model) if each.repr}
        settings = {"model": type(self).__name__, **settings, "seed": seed}
        settings["word_vectors"] = self.word_vectors is not None
        if start is not None:
            corpus = start.corpus_to_go_on(corpus, vectors, settings)
        centre, spread = np.zeros(1), 1.0
        if vectors is not None:
            if model.output == "linear":  # so that one learning rate serves targets in any units
                centre = vectors.mean(axis=0)
                spread = (vectors - centre).std() or 1.0
            vectors = ((vectors - centre) / spread).astype(np.float32)
        codes = None if self.word_vectors is None else word_codes(self.word_vectors, corpus.words)
        earlier = start.losses if start else np.empty(0, np.float32)
        monitored = list(start.monitored) if start else []
        monitored += [{}] * (len(earlier) - len(monitored)) if monitor else []

        def network(weights: Weights, losses: np.ndarray) -> Network:
            weights = _rescaled(weights, centre, spread)
            return Network(
                corpus.words,
                weights,
                model.output,
                vectors is None,
                losses,
                settings,
                (*monitored,),
                target_names,
            )

        def after_epoch(weights: Weights) -> None:
            assert monitor
            found = monitor(network(weights, earlier))
            named = found if isinstance(found, Mapping) else {"monitored": found}
            monitored.append({str(name): float(value) for name, value in named.items()})

        lesson = Lesson(
            Examples(corpus, vectors, model.output, self.target_at == "every-word", codes),
            random,
            _rescaled(start.weights, -centre / spread, 1 / spread) if start else None,
            after_epoch if monitor else None,
        )
        weights, losses = yield from model._learn(lesson)
        return network(weights, np.concatenate([earlier, losses]))

    @abstractmethod
    def _learn(self, lesson: Lesson) -> Steps[tuple[Weights, np.ndarray]]:
        """The trained weights, and the loss in each epoch."""

    @abstractmethod
    def _adam_rate(self) -> float: ...

    def _resolved(self, sentences: int, vectors: np.ndarray | None) -> Self:
        """This model with a value for each setting that is "auto"."""
        output = "linear" if self.solver == "ridge" else output_for(vectors, self.output)
        rate = _SGD_RATE if self.solver == "sgd" else self._adam_rate()
        automatic: dict[str, Any] = {
            "hidden": 10 if vectors is None and self.solver != "ridge" else None,
            "epochs": max(
                _LEAST_EPOCHS, math.ceil(_LEAST_UPDATES / math.ceil(sentences / self.batch_size))
            ),
            "learning_rate": rate
            * min(1, math.sqrt(self.batch_size / 32)),  # small batches are noisy
            "output": output,
        }
        return replace(
            self,
            **{name: value for name, value in automatic.items() if getattr(self, name) == "auto"},
        )

    def _first_weights(self, random: np.random.Generator, inputs: int, outputs: int) -> Any:
        return uniform(random, self.weight_scale / math.sqrt(self.units), inputs, outputs)

    def _new_readout(self, examples: Examples, random: np.random.Generator) -> Readout:
        hidden, size, bias = None, self.units, examples.resting_bias
        if self.hidden is not None:
            size = int(self.hidden)
            hidden = readouts.dense(self._first_weights(random, self.units, size), np.zeros(size))
        last = readouts.dense(self._first_weights(random, size, len(bias)), bias)
        return Readout(hidden, last, self.activation)

    def _descend[Trainable](
        self, lesson: Lesson, weights: Trainable, loss: Loss, whole: Callable[[Trainable], Weights]
    ) -> Steps[tuple[Weights, np.ndarray]]:
        """Train some weights by gradient descent. `whole` makes the network from them."""
        examples, random, _, report = lesson
        updates = int(self.epochs) * math.ceil(len(examples) / self.batch_size)
        rates = Rates(
            float(self.learning_rate), float(self.weight_decay), float(self.clip), updates
        )
        weights, losses = yield from train(
            weights,
            loss,
            examples,
            rule="sgd" if self.solver == "sgd" else "adam",
            rates=rates,
            batch_size=self.batch_size,
            random=random,
            after_epoch=(lambda weights: report(whole(weights))) if report else None,
        )
        return whole(weights), losses

    def _with_ridge(self, weights: Weights, examples: Examples) -> Weights:
        """The network with its last layer solved in closed form."""

        def gathered(rows: slice) -> readouts.Part:
            part = examples.part(rows)
            states, which = prefix_states(weights.layer, part.corpus, part.positions)
            if weights.readout.hidden is not None:
                states = in_blocks(_features, weights.readout, states)
            return states, which, part.targets

        selections = parts(examples.corpus, self.units)
        with progress("solving", len(selections), "part") as bar:
            bar.iterable = selections
            last = readouts.ridge(map(gathered, bar), self.ridge)
        return replace(weights, readout=replace(weights.readout, last=last))


def _rescaled(weights: Weights, centre: np.ndarray, spread: float) -> Weights:
    last = readouts.with_outputs_scaled(weights.readout.last, centre, spread)
    return replace(weights, readout=replace(weights.readout, last=last))
