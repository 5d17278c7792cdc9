"""Checks of users' arguments. Each error says what was received and what was expected."""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cogmodels import frames


def whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def number(name: str, value: Any, *, zero: bool = False, most: float = math.inf) -> float:
    """A finite number above 0 (or equal to it, with `zero`) and no more than `most`."""
    real = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(real) and (real >= 0 if zero else real > 0) and real <= most):
        span = "at least 0" if zero else "above 0"
        span += "" if most == math.inf else f" and at most {most:g}"
        raise ValueError(f"{name} must be a number {span}, not {value!r}")
    return real


def choice(name: str, value: Any, options: Collection[Any]) -> None:
    if value not in list(options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")


def generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole("seed", seed, least=0))


def matrix(name: str, values: ArrayLike, columns: int | None = None) -> np.ndarray:
    """Finite float64 numbers with one row an item. It may be the caller's own array."""
    values = frames.split_table(name, values)[0]
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be rows of numbers, all of one length: {error}") from None
    if array.ndim != 2 or array.size == 0:
        raise ValueError(
            f"{name} must be a matrix with one row an item, not of shape {array.shape}"
        )
    if columns is not None and array.shape[1] != columns:
        raise ValueError(f"{name} have {array.shape[1]} columns, but {columns} were expected")
    if not np.isfinite(array).all():
        row, column = np.argwhere(~np.isfinite(array))[0]
        raise ValueError(
            f"{name}[{row}, {column}] is {array[row, column]}; expected a finite number"
        )
    return array


def validate_table(
    name: str, values: Any, labels: frames.Labels | None, column_count: int | None = None
) -> np.ndarray:
    """Return `values` as a matrix. If it has column labels, order its columns as `labels`.

    A Series or a dict of numbers is one row.
    """
    rows, actual = frames.split_table(name, [values] if frames.is_record(values) else values)
    if actual is None:
        return matrix(name, rows, column_count)
    order = frames.match_labels(name, actual, labels)
    return matrix(name, rows, column_count)[:, order]


def targets(values: ArrayLike | None, sentences: int) -> np.ndarray:
    if values is None:
        raise ValueError("this model does not predict next words; give it one target a sentence")
    array = matrix("targets", values)
    if len(array) != sentences:
        raise ValueError(f"got {sentences} sentences but {len(array)} targets; give one each")
    return array


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones.

    >>> unknown("word", "Boy", ["boy", "girl"])
    "unknown word 'Boy'; did you mean 'boy'?"
    """
    names = sorted(known)
    close = [other for other in names if other.casefold() == str(name).casefold()]
    close = close or difflib.get_close_matches(str(name), names, n=3)
    if close:
        return f"unknown {kind} {name!r}; did you mean {' or '.join(map(repr, close))}?"
    listed = ", ".join(names[:25]) + (", ..." if len(names) > 25 else "")
    return f"unknown {kind} {name!r}; expected one of: {listed}"
