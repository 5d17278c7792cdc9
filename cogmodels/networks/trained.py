"""A trained network, which speaks words and sentences."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import jax
import numpy as np
from jaxtyping import Array

from cogmodels import checks, subclasses
from cogmodels.arrays import bands, read_only
from cogmodels.compiling import cached_compilation
from cogmodels.corpus import Corpus, Sentence, SentenceError
from cogmodels.networks import damage
from cogmodels.networks.layers import OUTPUTS, Dense, Readout, Recurrent, Weights
from cogmodels.networks.states import in_blocks, prefix_states
from cogmodels.progress import progress
from cogmodels.saving import Arrays, Header, Saveable

if TYPE_CHECKING:
    import pandas as pd

    from cogmodels.networks.activations import Activations

_SENTENCES_AT_ONCE = 20_000
_ARRAY_FIELDS = {
    "layer": ("inputs", "recurrent", "bias"),
    "hidden": ("weights", "bias"),
    "last": ("weights", "bias"),
}
_STRUCTURE = (
    "model", "units", "hidden", "output", "activation", "word_vectors", "connectivity",
    "spectral_radius", "input_scale",
)  # fmt: skip


@partial(jax.jit, static_argnames="output")
def _read_out(readout: Readout, states: Array, output: str) -> Array:
    return jax.vmap(lambda state: OUTPUTS[output].activation(readout(state)))(states)


@dataclass(frozen=True, eq=False, repr=False)
class Network(Saveable):
    """What a network model's `fit` returns."""

    kind = "network"

    words: tuple[str, ...]
    """The vocabulary, in the order of the input rows and of next-word predictions."""
    weights: Weights
    output: str
    predicts_words: bool
    losses: np.ndarray
    """The mean training loss in each epoch."""
    settings: Mapping[str, Any]
    monitored: tuple[Mapping[str, float], ...] = ()
    """What `fit`'s monitor returned after each epoch."""
    target_names: tuple[str, ...] | None = None
    """The column labels of the targets, and so of predictions, if the targets had any."""

    def __post_init__(self) -> None:
        read_only(self.losses, *jax.tree.leaves(self.weights))

    def __repr__(self) -> str:
        task = "next words" if self.predicts_words else "vectors"
        model, units = self.settings["model"], self.settings["units"]
        return f"<Network: {model} of {units} units, {len(self.words) - 1} words, predicts {task}>"

    @cached_property
    def _on_device(self) -> Weights:
        return jax.device_put(self.weights)

    @property
    def history(self) -> "pd.DataFrame":
        """The learning curves: a row for each epoch, with `loss` and whatever was monitored."""
        import pandas as pd

        table = pd.concat(
            [pd.Series(self.losses, name="loss"), pd.DataFrame(self.monitored)], axis=1
        )
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="epoch"))

    def activations(self, sentences: Iterable[Sentence]) -> "Activations":
        """The recurrent layer after each word of each sentence."""
        from cogmodels.networks.activations import Activations

        return Activations.of(self._on_device.layer, self._encoded(sentences))

    def lesioned(
        self, units: float | Iterable[int] = 0.0, connections: float = 0.0, *, seed: int = 0
    ) -> Self:
        """A copy without some recurrent units (a share, or their numbers), or without a share of
        each layer's connections.
        """
        weights = damage.lesioned(self.weights, units, connections, checks.generator(seed))
        return replace(self, weights=weights)

    def noisy(self, noise: float, *, seed: int = 0) -> Self:
        """A copy with Gaussian noise on each connection, relative to its layer's typical weight."""
        return replace(self, weights=damage.noisy(self.weights, noise, checks.generator(seed)))

    def corpus_to_go_on(
        self, corpus: Corpus, vectors: np.ndarray | None, settings: Mapping[str, Any]
    ) -> Corpus:
        """The corpus in this network's numbering, if a model of these settings can train it on."""
        outputs = None if self.predicts_words else len(self.weights.readout.last.bias)
        ours = {**self.settings, "target size": outputs}
        theirs = {**settings, "target size": None if vectors is None else vectors.shape[1]}
        for name in (*_STRUCTURE, "target size"):
            if ours.get(name) != theirs.get(name):
                raise ValueError(
                    f"cannot go on from a network whose {name} is {ours.get(name)!r}, with "
                    f"{theirs.get(name)!r}; give the same"
                )
        number = {word: index for index, word in enumerate(self.words)}
        if new := [word for word in corpus.words if word not in number]:
            raise ValueError(
                f"the network to go on from lacks {new[0]!r}; name every stage's words as the "
                "first stage's vocabulary"
            )
        renumbered = np.array([number[word] for word in corpus.words], np.int32)
        return Corpus(self.words, renumbered[corpus.tokens], corpus.lengths)

    def states(self, sentences: Iterable[Sentence]) -> np.ndarray:
        """The recurrent layer after each sentence's last word."""
        return self._after(
            self._encoded(sentences), lambda states: states, self.weights.layer.units
        )

    def _encoded(self, sentences: Iterable[Sentence]) -> Corpus:
        try:
            return Corpus.encode(sentences, self.words)
        except SentenceError as error:
            index, words, cause = error.args
            if self.settings.get("word_vectors") and "unknown word" in cause:
                error.args = (
                    index,
                    words,
                    f"{cause}\nTo use its vector, give it to fit as vocabulary",
                )
            raise

    def _after(
        self, corpus: Corpus, read: Callable[[np.ndarray], np.ndarray], width: int
    ) -> np.ndarray:
        found = np.empty((len(corpus), width))
        with cached_compilation(), progress("reading", len(corpus), "sentence") as bar:
            for some in bands(len(corpus), _SENTENCES_AT_ONCE):
                part = corpus.part(some)
                states, rows = prefix_states(self._on_device.layer, part, part.ends)
                found[some] = read(states)[rows]
                bar.update(len(part))
        return found

    def predict(self, sentences: Iterable[Sentence]) -> np.ndarray:
        """One row a sentence: its vector, or the probability of each of `words` coming next."""
        read = partial(in_blocks, partial(_read_out, output=self.output), self._on_device.readout)
        corpus = self._encoded(sentences)
        outputs = self._after(corpus, read, len(self.weights.readout.last.bias))
        if not self.predicts_words:
            return outputs
        outputs = outputs.clip(min=0)  # a linear output can be negative
        totals = outputs.sum(axis=1, keepdims=True)
        if not (totals > 0).all():
            index = int(totals.argmin())
            words = [self.words[token] for token in corpus.part(np.array([index])).tokens[1:]]
            raise SentenceError(
                index,
                words,
                f"no word is active after {' '.join(words)!r:.80}; use output='softmax'",
            )
        return outputs / totals

    def next_words(self, prefix: Sentence = "") -> dict[str, float]:
        """The probability of each word, and of `"</s>"`, after a prefix; the likeliest first."""
        if not self.predicts_words:
            raise ValueError("this network learned vectors, not next words; use predict(sentences)")
        (row,) = self.predict([prefix])
        return {self.words[word]: float(row[word]) for word in np.argsort(-row, kind="stable")}

    def _stored(self) -> tuple[Header, Arrays]:
        layer, readout = self.weights.layer, self.weights.readout
        parts = {"layer": layer, "hidden": readout.hidden, "last": readout.last}
        arrays = {
            f"{part}.{name}": array
            for part, module in parts.items()
            if module is not None
            for name, array in vars(module).items()
            if name in _ARRAY_FIELDS[part]
        }
        header: Header = {
            "words": self.words,
            "output": self.output,
            "predicts_words": self.predicts_words,
            "settings": dict(self.settings),
            "layer": type(layer).__name__,
            "activation": layer.activation,
            "monitored": self.monitored,
        }
        if self.target_names is not None:
            header["target_names"] = self.target_names
        if type(layer) not in _get_builtin_layers().values():
            attributes = {
                name: value
                for name, value in subclasses.get_attributes(layer).items()
                if name not in (*_ARRAY_FIELDS["layer"], "activation")
            }
            header["layer_class"] = subclasses.describe_class(type(layer))
            header["layer_attributes"], extra_arrays = subclasses.serialise_attributes(
                type(layer), attributes, "layer_attribute."
            )
            arrays |= extra_arrays
        return header, {**arrays, "losses": self.losses}

    @classmethod
    def _restored(cls, header: Header, arrays: Arrays) -> Self:
        def part(prefix: str) -> dict[str, Any]:
            found = (name for name in arrays if name.startswith(prefix))
            return {name.removeprefix(prefix): arrays[name] for name in found}

        hidden = Dense(**part("hidden.")) if part("hidden.") else None
        layer = _restore_layer(header, part("layer."), arrays)
        weights = Weights(layer, Readout(hidden, Dense(**part("last.")), header["activation"]))
        words, output, losses = (tuple(header["words"]), header["output"], arrays["losses"])
        rest = header["predicts_words"], losses, header["settings"], tuple(header["monitored"])
        target_names = tuple(header["target_names"]) if "target_names" in header else None
        return cls(words, weights, output, *rest, target_names)


def _get_builtin_layers() -> dict[str, type[Recurrent]]:
    from cogmodels.networks.gru import Gated  # That module imports this one.

    return {"Recurrent": Recurrent, "Gated": Gated}


def _restore_layer(header: Header, weights: dict[str, Any], arrays: Arrays) -> Recurrent:
    builtins = _get_builtin_layers()
    if "layer_class" not in header:
        name = header["layer"]
        cls = builtins.get(name) or subclasses.find_subclass(Recurrent, name)
        return cls(**weights, activation=header["activation"])
    cls = subclasses.find_subclass(Recurrent, **header["layer_class"], exclude=builtins.values())
    layer = object.__new__(cls)
    for name in _ARRAY_FIELDS["layer"]:
        object.__setattr__(layer, name, weights[name])
    attributes = {"activation": header["activation"], **header["layer_attributes"]}
    subclasses.restore_attributes(layer, attributes, arrays)
    return layer
