"""The two scores. Both are a gain over a baseline: 1 is certainty, 0 no gain, -1 all wrong."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cogmodels import frames

_ROUNDING = 1e-6  # how far float32 arithmetic may carry a probability outside [0, 1]
_CERTAIN = 1 - 1e-12


def generalisation(score: ArrayLike, baseline: ArrayLike) -> float | np.ndarray:
    """`(p - b) / (1 - b)` where the score `p` beats the baseline `b`, else `(p - b) / b`.

    It is NaN where the baseline is perfect, and where both are 0. The formula is reconstructed
    from the three points that Frank's talk defines.

    >>> generalisation([1, 0.625, 0.25, 0], 0.25)
    array([ 1. ,  0.5,  0. , -1. ])
    """
    baseline = _align_labels(score=score, baseline=baseline)
    return _gain(_probabilities("score", score), _probabilities("baseline", baseline))


def comprehension(belief: ArrayLike, prior: ArrayLike) -> float | np.ndarray:
    """The same gain, of the belief in a stated event over its prior. Below 0 is an error.

    It is NaN for an event that is impossible or certain.

    >>> comprehension(0.1, 0.2)
    -0.5
    """
    priors = _probabilities("prior", _align_labels(belief=belief, prior=prior))
    return _gain(_probabilities("belief", belief), np.where(priors > 0, priors, np.nan))


def _align_labels(**arguments: Any) -> ArrayLike:
    """Return the second argument, with its last axis in the order of the first one's columns."""
    (_, values), (name, reference) = arguments.items()
    has_columns = hasattr(values, "columns")
    if has_columns == hasattr(reference, "columns"):
        frames.validate_row_order(**arguments)
    if not has_columns or not hasattr(reference, "iloc"):
        return reference
    order = frames.match_labels(
        name, frames.format_labels(reference.keys()), frames.format_labels(values.columns)
    )
    return np.asarray(reference)[..., order]


def _gain(value: np.ndarray, base: np.ndarray) -> float | np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        gain = (value - base) / np.where(value > base, 1 - base, base)
    gain = np.where(base < _CERTAIN, gain, np.nan)
    return gain if gain.ndim else float(gain)


def _probabilities(name: str, values: ArrayLike) -> np.ndarray:
    array = np.asarray(values, float)
    valid = (array >= -_ROUNDING) & (array <= 1 + _ROUNDING)
    if not valid.all():
        place = np.unravel_index(valid.argmin(), array.shape)
        index = f"[{', '.join(map(str, place))}]" if place else ""
        raise ValueError(f"{name}{index} is {array[place]}; expected a probability from 0 to 1")
    return array.clip(0, 1)
