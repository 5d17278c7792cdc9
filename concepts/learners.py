"""What learners from vectors to targets share."""

from abc import abstractmethod
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cogmodels import checks, frames
from cogmodels.arrays import read_only
from cogmodels.saving import Arrays, Header, Saveable


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows in order of appearance, and which of them each row is."""
    seen: dict[bytes, int] = {}
    # Hashing is far faster than sorting wide rows. Adding 0 turns -0.0 into 0.0.
    which = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in rows + 0.0])
    return rows[np.unique(which, return_index=True)[1]], which


def training_items(
    vectors: ArrayLike, targets: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The checked vectors, the distinct targets (the classes), and each item's class."""
    items = checks.matrix("vectors", vectors)
    frames.validate_row_order(vectors=vectors, targets=targets)
    targets, target_names = frames.split_table("targets", targets)
    given = np.asarray(targets, dtype=None if isinstance(targets, np.ndarray) else object)
    if given.ndim == 0 or len(given) != len(items):
        raise ValueError(
            f"got {len(items)} vectors but targets of shape {given.shape}; give one each"
        )
    if target_names is not None and given.shape[1] == 1 and isinstance(given[0, 0], str):
        given = given[:, 0]
    if given.ndim > 1:
        return items, *distinct_rows(checks.matrix("targets", given))
    if given.dtype.kind not in "biuU":
        given = np.array(_checked_labels(given.tolist()))
    return items, *np.unique(given, return_inverse=True)


def get_feature_names(vectors: ArrayLike) -> frames.Labels | None:
    """Return the column labels of `vectors`, or None if it has none."""
    return frames.split_table("vectors", vectors)[1]


def _checked_labels(labels: list[object]) -> list[object]:
    for row, label in enumerate(labels):
        whole = isinstance(label, int | float | np.number | np.bool_) and float(label).is_integer()
        if not (isinstance(label, str) if isinstance(labels[0], str) else whole):
            raise ValueError(
                f"targets[{row}] is {label!r}, but labels must be all strings or all whole "
                "numbers; give quantities as a matrix with one row an item"
            )
    return labels


@dataclass(frozen=True, eq=False, repr=False)
class TrainedLearner(Saveable):
    classes: np.ndarray
    """The distinct targets: sorted labels, or one vector a row."""
    feature_names: frames.Labels | None = field(default=None, kw_only=True)
    """The column labels of the training vectors, by which a DataFrame's columns are matched."""

    def __post_init__(self) -> None:
        read_only(*(value for value in vars(self).values() if isinstance(value, np.ndarray)))

    def _validate_vectors(self, vectors: ArrayLike, feature_count: int) -> np.ndarray:
        return checks.validate_table("vectors", vectors, self.feature_names, feature_count)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.classes):,} classes>"

    @abstractmethod
    def predict(self, vectors: ArrayLike) -> np.ndarray:
        """A label or a target vector for each row."""

    @abstractmethod
    def probabilities(self, vectors: ArrayLike) -> np.ndarray:
        """One row a vector, one column for each of `classes`."""

    def _stored(self) -> tuple[Header, Arrays]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        if self.feature_names is None:
            del values["feature_names"]
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return {name: value for name, value in values.items() if name not in arrays}, arrays

    @classmethod
    def _restored(cls, header: Header, arrays: Arrays) -> Self:
        values: Header = header | arrays
        if "feature_names" in values:
            values["feature_names"] = tuple(values["feature_names"])
        return cls(**values)
