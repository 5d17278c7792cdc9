"""Four models that differ in their evidence for a category, and share one choice rule.

A parameter that is None is free when the model is fitted to people's choices.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import jax
import numpy as np
from numpy.typing import ArrayLike
from scipy import interpolate

from cogmodels import checks, frames, subclasses
from cogmodels.arrays import bands
from cogmodels.saving import Arrays, Header
from concepts.categories import kernels, labels
from concepts.exemplar import Exemplar, TrainedExemplar
from concepts.learners import TrainedLearner, distinct_rows, get_feature_names, training_items

RIDGES = np.geomspace(1e-3, 1e2, 51)
"""Where the sparse model is solved for fitting. Between them it is interpolated."""
_ORDERS, _POWERS = {"city-block": 1, "euclidean": 2}, {"exponential": 1, "gaussian": 2}
_SHARES = ("attention", "bias")
_DIFFERENCES_AT_ONCE = 8_000_000

Values = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class ChoiceModel(ABC):
    """P(k) = (1 - guessing) bias_k evidence_k^scaling / Σ + guessing / K.

    `bias` is `"equal"` or shares that sum to 1: a list in the sorted order of the categories, or
    a dict or Series that is matched to the categories by label.
    """

    bias: Any = None
    scaling: float | None = 1.0
    guessing: float | None = 0.0

    name: ClassVar[str]
    parameters: ClassVar[tuple[str, ...]]

    def __post_init__(self) -> None:
        for name in self.parameters:
            if (value := getattr(self, name)) is None:
                continue
            if name not in _SHARES:
                checks.number(
                    name, value, zero=name == "guessing", most=1 if name == "guessing" else np.inf
                )
            elif isinstance(value, str):
                checks.choice(name, value, ["equal", None])
            else:
                shares, names = labels.split_shares(name, value)
                shares = [checks.number(f"each {name}", x, zero=name != "bias") for x in shares]
                if abs(sum(shares) - 1) > 1e-6:
                    raise ValueError(f"{name} must sum to 1, not {sum(shares):g}")
                object.__setattr__(self, name, labels.freeze_values(name, shares, names))

    def _order_parameters(
        self, features: frames.Labels | None, categories: frames.Labels | None
    ) -> Self:
        """Return a copy whose labelled values are tuples in the order of the data."""
        model = copy(self)
        for name, expected in zip(_SHARES, (features, categories), strict=True):
            if name in self.parameters:
                value = labels.order_values(
                    name, getattr(self, name), expected, strict=name == "bias"
                )
                object.__setattr__(model, name, value)
        return model

    def given(self, name: str, size: int) -> Any:
        """A parameter's value, which is None if it is free. A share has one for each of `size`."""
        if name not in _SHARES or (value := getattr(self, name)) is None:
            return getattr(self, name)
        if value != "equal" and len(value) != size:
            raise ValueError(f"{name} has {len(value)} values, but these data need {size}")
        return (
            np.full(size, 1 / size)
            if value == "equal"
            else np.array(labels.order_values(name, value, None))
        )

    @abstractmethod
    def design(
        self, stimuli: np.ndarray, stored: np.ndarray, members: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """What `log_evidence` needs, given the training items and their shares of each category."""

    @abstractmethod
    def log_evidence(self, values: Values, *design: Any) -> Any: ...

    def log_probabilities(self, values: Values, *design: Any) -> Any:
        """A pure JAX function of the parameters' values."""
        evidence = self.log_evidence(values, *design)
        return kernels.choice_rule(evidence, values["bias"], values["scaling"], values["guessing"])

    def fit(
        self, vectors: ArrayLike, targets: ArrayLike, *, merge_duplicates: bool = True
    ) -> "TrainedChooser":
        """Store one exemplar for each distinct stimulus, as `read_choices` does.

        Free shares are taken as equal, and other parameters need values.

        Args:
            vectors: Stimuli of shape `(row_count, feature_count)`. The column labels of a
                DataFrame are stored, and later DataFrames are matched to them.
            targets: The category of each row. A stimulus that occurs with several categories
                belongs to them in proportion to its rows.
            merge_duplicates: If false, every row is an exemplar, even if its vector equals
                another's. `fit_choices` does not fit that model.

        Returns:
            A model with `predict`, `probabilities`, `evidence` and `save`.
        """
        items, classes, class_of = training_items(vectors, targets)
        exemplars, exemplar_of = (
            distinct_rows(items) if merge_duplicates else (items.copy(), np.arange(len(items)))
        )
        members = np.zeros((len(exemplars), len(classes)))
        np.add.at(members, (exemplar_of, class_of), 1)
        members /= members.sum(axis=1, keepdims=True)
        features = get_feature_names(vectors)
        categories = frames.format_labels(classes.tolist()) if classes.ndim == 1 else None
        model = self._order_parameters(features, categories)
        trained = TrainedChooser(classes, exemplars, members, model, feature_names=features)
        trained.evidence(items[:1])
        return trained

    def _exact_evidence(self, values: Values, *items: np.ndarray) -> np.ndarray:
        return np.asarray(self.log_evidence(values, *self.design(*items)))


@dataclass(frozen=True, kw_only=True)
class ContextModel(ChoiceModel):
    """The generalised context model (Nosofsky 1986): a category's evidence is its exemplars' summed
    similarity exp(-sensitivity d), or exp(-sensitivity d²) if it is Gaussian.

    >>> model = ContextModel(sensitivity=np.log(3)).fit([[0], [1]], ["A", "B"])
    >>> model.probabilities([[0]]).round(2)
    array([[0.75, 0.25]])
    """

    sensitivity: float | None = None
    attention: Any = None
    distance: str = "city-block"
    similarity: str = "exponential"

    name = "context"
    parameters = ("sensitivity", "attention", "bias", "scaling", "guessing")

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("distance", self.distance, _ORDERS)
        checks.choice("similarity", self.similarity, _POWERS)

    @classmethod
    def from_mismatches(cls, similarities: Sequence[float]) -> Self:
        """Medin and Schaffer's (1978) form for features of 0 and 1: similarity is the product of a
        parameter for each feature that differs.
        """
        values, names = labels.split_shares("similarity", similarities)
        given = [checks.number("each similarity", x, zero=True, most=1) for x in values]
        weights = -np.log(np.clip(given, 1e-30, 1 - 1e-12))
        attention = labels.freeze_values("similarities", weights / weights.sum(), names)
        return cls(sensitivity=weights.sum(), attention=attention, bias="equal")

    def design(
        self, stimuli: np.ndarray, stored: np.ndarray, members: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        return stimuli, stored, members

    def log_evidence(self, values: Values, *design: Any) -> Any:
        stimuli, stored, members = design
        return kernels.summed_similarity(
            stimuli, stored, members, values["sensitivity"], values["attention"],
            _ORDERS[self.distance], _POWERS[self.similarity],
        )  # fmt: skip

    @property
    def exponent(self) -> float:
        """Similarity depends only on attention times the sensitivity to this power."""
        return _ORDERS[self.distance] / _POWERS[self.similarity]

    def _compute_feature_scales(self, spreads: np.ndarray) -> np.ndarray:
        """Return what attention multiplies, for features with these standard deviations."""
        return (2 * spreads) ** _ORDERS[self.distance]

    def typical_distance(self, stored: np.ndarray) -> float:
        """What the sensitivity multiplies, for items as far apart as these usually are."""
        order = _ORDERS[self.distance]
        spread = np.mean((2 * stored.std(axis=0)) ** order) ** (1 / order)
        return float(spread ** _POWERS[self.similarity]) or 1.0


@dataclass(frozen=True, kw_only=True)
class MultiplicativePrototype(ContextModel):
    """The same similarity, to one prototype a category: its mean, unless `prototypes` gives a row
    for each. Its `scaling` only multiplies its sensitivity, so they cannot both be free.

    The columns of a DataFrame of `prototypes` are matched to the features by label, and its index
    (or the keys of a dict) to the categories.
    """

    prototypes: Any = None

    name = "multiplicative"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sensitivity is None and self.scaling is None:
            raise ValueError("a prototype model cannot tell scaling from sensitivity; fix one")
        if self.prototypes is not None:
            object.__setattr__(self, "prototypes", labels.freeze_prototypes(self.prototypes))

    def _order_parameters(
        self, features: frames.Labels | None, categories: frames.Labels | None
    ) -> Self:
        model = super()._order_parameters(features, categories)
        if self.prototypes is not None:
            rows = labels.order_values(
                "the rows of prototypes", self.prototypes, categories, strict=True
            )
            rows = tuple(labels.order_values("prototypes", row, features) for row in rows)
            object.__setattr__(model, "prototypes", rows)
        return model

    def design(
        self, stimuli: np.ndarray, stored: np.ndarray, members: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        means = members.T @ stored / members.sum(axis=0)[:, None]
        if self.prototypes is not None and np.shape(self.prototypes) != means.shape:
            raise ValueError(f"prototypes has shape {np.shape(self.prototypes)}, not {means.shape}")
        return stimuli, np.array(self.prototypes or means), np.eye(len(means))


@dataclass(frozen=True, kw_only=True)
class NearestPrototype(MultiplicativePrototype):
    """`Prototype` as a model of choice: Euclidean distance to the mean, with no attention."""

    attention: Any = "equal"
    distance: str = "euclidean"
    similarity: str = "gaussian"

    name = "prototype"


@dataclass(frozen=True, kw_only=True)
class SparseExemplar(ChoiceModel):
    """`Exemplar` as a model of choice: a category's evidence is its share of the decomposition.

    A lasso returns a stored item itself at any `penalty`, and so predicts no errors. The penalty
    that is free is therefore the squared one, `ridge`, which spreads weight over like exemplars.
    """

    ridge: float | None = None
    penalty: float = 0.1
    guessing: float | None = None

    name = "sparse"
    parameters = ("ridge", "bias", "scaling", "guessing")

    def __post_init__(self) -> None:
        super().__post_init__()
        Exemplar(penalty=self.penalty)

    def _shares(self, ridge: float, *items: np.ndarray) -> np.ndarray:
        stimuli, stored, members = items
        each = np.arange(len(stored))
        return (
            TrainedExemplar(each, stored, each, each, self.penalty, ridge).weights(stimuli)
            @ members
        )

    def design(
        self, stimuli: np.ndarray, stored: np.ndarray, members: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        shares = [self._shares(ridge, stimuli, stored, members) for ridge in RIDGES]
        return (interpolate.PchipInterpolator(range(len(RIDGES)), shares).c.transpose(2, 3, 1, 0),)

    def log_evidence(self, values: Values, *design: Any) -> Any:
        place = jax.numpy.log(values["ridge"] / RIDGES[0]) / np.log(RIDGES[1] / RIDGES[0])
        return kernels.tabulated(design[0], place)

    def _exact_evidence(self, values: Values, *items: np.ndarray) -> np.ndarray:
        return np.log(self._shares(values["ridge"], *items) + 1e-12)


MODELS: dict[str, type[ChoiceModel]] = {
    kind.name: kind
    for kind in (ContextModel, MultiplicativePrototype, NearestPrototype, SparseExemplar)
}


@dataclass(frozen=True, eq=False, repr=False)
class TrainedChooser(TrainedLearner):
    kind = "chooser"

    items: np.ndarray
    members: np.ndarray
    """The proportion of each item (row) that belongs to each category (column)."""
    model: ChoiceModel

    def _values(self) -> Values:
        values, sizes = {}, {"attention": self.items.shape[1], "bias": len(self.classes)}
        for name in self.model.parameters:
            if (value := self.model.given(name, size := sizes.get(name, 1))) is None:
                if name not in (*_SHARES, "guessing"):
                    raise ValueError(f"give {name} a value, or fit it with evaluations.fit_choices")
                value = np.full(size, 1 / size) if name in _SHARES else 0.0
            values[name] = value
        return values

    def evidence(self, vectors: ArrayLike) -> np.ndarray:
        """The log of each category's evidence."""
        stimuli = self._validate_vectors(vectors, self.items.shape[1])
        values = self._values()
        parts = bands(len(stimuli), max(1, _DIFFERENCES_AT_ONCE // self.items.size))
        with jax.enable_x64():
            return np.vstack(
                [
                    self.model._exact_evidence(values, stimuli[x], self.items, self.members)
                    for x in parts
                ]
            )

    def probabilities(self, vectors: ArrayLike) -> np.ndarray:
        rule = (self._values()[name] for name in ("bias", "scaling", "guessing"))
        with jax.enable_x64():
            return np.exp(kernels.choice_rule(jax.numpy.asarray(self.evidence(vectors)), *rule))

    def predict(self, vectors: ArrayLike) -> np.ndarray:
        return self.classes[self.probabilities(vectors).argmax(axis=1)]

    def _stored(self) -> tuple[Header, Arrays]:
        header, arrays = super()._stored()
        model_class = type(self.model)
        if model_class in MODELS.values():
            return header | {"model": self.model.name, "settings": asdict(self.model)}, arrays
        settings, extra_arrays = subclasses.serialise_attributes(
            model_class, subclasses.get_attributes(self.model), "setting."
        )
        header |= {"model": subclasses.describe_class(model_class), "settings": settings}
        return header, arrays | extra_arrays

    @classmethod
    def _restored(cls, header: Header, arrays: Arrays) -> Self:
        header = dict(header)
        description, settings = header.pop("model"), header.pop("settings")
        if isinstance(description, str):
            model = MODELS[description](**settings)
        else:
            base: Any = ChoiceModel
            model_class = subclasses.find_subclass(base, **description, exclude=MODELS.values())
            model = object.__new__(model_class)
            subclasses.restore_attributes(model, settings, arrays)
        classes = arrays["classes"]
        # In a file with `class_of`, each row is a whole exemplar of one category.
        members = (
            np.eye(len(classes))[arrays["class_of"]] if "class_of" in arrays else arrays["members"]
        )
        arrays = {"classes": classes, "items": arrays["items"], "members": members}
        return super()._restored(header | {"model": model}, arrays)
