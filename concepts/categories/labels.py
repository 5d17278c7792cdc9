"""Parameter values that are labelled by feature or by category."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cogmodels import checks, frames
from cogmodels.frames import Labels


def freeze_values(name: str, values: Any, labels: Labels | None) -> Any:
    """Return a hashable copy of `values`: a frozendict if they have `labels`, else a tuple."""
    if labels is None:
        return tuple(values)
    if len(set(labels)) < len(labels):
        raise ValueError(f"{name} has duplicate labels in {list(labels)}; give each label once")
    return frozendict(zip(labels, values, strict=True))


def split_shares(name: str, shares: Any) -> tuple[list[Any], Labels | None]:
    """Return the values and any labels of `shares`. The label `attention[size]` means `size`."""
    if not frames.is_record(shares):
        return np.ravel(shares).tolist(), None
    values, labels = frames.split_record(shares)
    if all(label.startswith(f"{name}[") and label.endswith("]") for label in labels):
        labels = tuple(label[len(name) + 1 : -1] for label in labels)
    return values, labels


def freeze_prototypes(prototypes: Any) -> Any:
    """Return a hashable copy of `prototypes` that retains its category and feature labels."""
    categories = None
    if frames.is_record(prototypes):
        prototypes, categories = frames.split_record(prototypes)
    elif (index := frames.get_index(prototypes)) is not None:
        categories = frames.format_labels(index)
    rows, features = frames.split_table("prototypes", prototypes)
    rows = checks.matrix("prototypes", rows).tolist()
    rows = [freeze_values("prototypes", row, features) for row in rows]
    return freeze_values("prototypes", rows, categories)


def order_values(name: str, values: Any, expected: Labels | None, *, strict: bool = False) -> Any:
    """Convert a frozendict to a tuple in the order of `expected`. Return others as they are."""
    if not isinstance(values, Mapping):
        return values
    elements, labels = frames.split_record(values)
    return tuple(
        elements[index] for index in frames.match_labels(name, labels, expected, strict=strict)
    )
