"""Coordinates for the optimiser that do not depend on the features' units.

Similarity depends on each feature through `sensitivity ** exponent * attention * scale`, where
`scale` is the feature's typical contribution to a distance. If the scales differ by orders of
magnitude, so do the best attention weights, and no fixed bound, step size or tolerance suits them.
Points are therefore stored in the model's own parameters, and converted for each minimisation.
"""

from typing import TYPE_CHECKING

import numpy as np

from evaluations.fitting.optimiser import Region

if TYPE_CHECKING:
    from evaluations.fitting.parameters import Parameters

_TYPICAL_SENSITIVITY = 5  # Per typical distance.


class LinearCoordinates:
    """Each column divided by a constant, which preserves every bound.

    Args:
        parameters: The parameters that the points represent.
        region: The bounds, with a row per point or one row for all.
        units: The constants, of shape `(point_count, column_count)`.
    """

    def __init__(self, parameters: "Parameters", region: Region, units: np.ndarray) -> None:
        self._parameters = parameters
        self._units = units
        self.region = Region(
            region.lower / units, region.upper / units, region.sums * units[:, None], region.totals
        )

    def encode(self, points: np.ndarray) -> np.ndarray:
        return points / self._units

    def decode(self, points: np.ndarray) -> np.ndarray:
        return points * self._units

    def linearise(self, points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the decoded `points`, and the Jacobian of the parameters' elements."""
        units = self._units[rows]
        return points * units, units[..., None] * self._parameters.map


def compute_units(parameters: "Parameters", points: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Return, for each column, a change that has a moderate effect on similarity at `points`."""
    units = np.ones(points.shape)
    if parameters.feature_scales is not None and len(columns := parameters.attention_columns):
        scales = parameters.feature_scales[people]
        elements = parameters.natural(points)
        distance = np.maximum(
            (elements[:, parameters.kinds == "attention"] * scales).sum(axis=1),
            (_TYPICAL_SENSITIVITY / elements[:, parameters.sensitivity_index])
            ** parameters.exponent,
        )
        groups = parameters.attention_map
        column_scales = scales @ groups.T / groups.sum(axis=1)
        units[:, columns] = (distance[:, None] / column_scales).clip(max=1)
    return units


class StandardisedCoordinates:
    """The sensitivity and attention that standardised features would have.

    A vertex is the attention vector in which one column has all the weight that the lower bounds
    leave. The attention coordinates are weights of the vertices, each divided by its typical
    distance. The sensitivity coordinate is the log of sensitivity per typical distance.

    Fixed values, ties and lower bounds on attention are preserved. Other bounds are not box
    constraints in these coordinates, so `region` only encloses them.

    Args:
        parameters: The parameters that the points represent. Sensitivity must be free.
        region: The bounds, with a row per point or one row for all.
        people: The participant of each point.
    """

    def __init__(self, parameters: "Parameters", region: Region, people: np.ndarray) -> None:
        assert parameters.feature_scales is not None
        self._parameters = parameters
        self._columns = columns = parameters.attention_columns
        self._is_attention = parameters.kinds == "attention"
        self._scales = parameters.feature_scales[people]
        groups = parameters.attention_map
        self._sizes = groups.sum(axis=1)
        lower, upper = (
            np.array(np.broadcast_to(x, (len(people), x.shape[-1]))) for x in region[:2]
        )
        self._lower = lower[:, columns]
        widths = upper[:, columns] - self._lower
        base = parameters.offset[self._is_attention] + self._lower @ groups
        is_pinned = ~(widths > 0).any(axis=1, keepdims=True)
        self._remainder = (1 - base.sum(axis=1, keepdims=True)).clip(min=0) * ~is_pinned
        self._is_open = (widths > 0) | is_pinned
        self._vertices = base[:, None] + self._remainder[..., None] * groups / self._sizes[:, None]
        self._distances = np.einsum("pcf,pf->pc", self._vertices, self._scales)

        distances = self._distances if len(columns) else (base * self._scales).sum(axis=1)[:, None]
        self.log_distance_range = (
            np.log([distances.min(axis=1), distances.max(axis=1)]) / parameters.exponent
        )
        """The least and greatest difference between the coordinate and the log of sensitivity."""
        if parameters.standardised_bounds is None:
            lower[:, 0] += self.log_distance_range[0]
            upper[:, 0] += self.log_distance_range[1]
        else:
            lower[:, 0], upper[:, 0] = parameters.standardised_bounds[people].T
        fractions = np.divide(
            widths * self._sizes, self._remainder, np.ones(widths.shape), where=self._remainder > 0
        )
        fractions = np.where(fractions > 1 - 1e-12, 1, fractions)
        weighted = fractions * self._distances
        others = (1 - fractions) * distances.min(axis=1, keepdims=True)
        lower[:, columns] = 0
        upper[:, columns] = self._is_open * weighted / (weighted + others) / self._sizes
        totals = np.where(region.sums[:, columns].any(axis=1), 1, region.totals)
        self.region = Region(lower, upper, region.sums, totals)

    def _compute_log_distance(self, points: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        parameters = self._parameters
        attention = (
            parameters.offset[self._is_attention]
            + points[:, self._columns] @ parameters.attention_map
        )
        return np.log((attention * self._scales[rows]).sum(axis=1)) / parameters.exponent

    def encode(self, points: np.ndarray) -> np.ndarray:
        encoded = points.copy()
        encoded[:, 0] += self._compute_log_distance(points, slice(None))
        excess = (points[:, self._columns] - self._lower).clip(min=0) * self._is_open
        weights = np.where(
            excess.any(axis=1, keepdims=True), excess * self._distances, self._is_open
        )
        encoded[:, self._columns] = weights / (weights @ self._sizes)[:, None]
        return encoded

    def decode(self, points: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        decoded = points.copy()
        weights = points[:, self._columns]
        # A rounding error in the weight of a small-scale feature would dominate once rescaled.
        weights = np.where(weights < 1e-14, 0, weights) / self._distances[rows]
        weights /= (weights @ self._sizes)[:, None]
        decoded[:, self._columns] = self._lower[rows] + self._remainder[rows] * weights
        decoded[:, 0] -= self._compute_log_distance(decoded, rows)
        return decoded

    def linearise(self, points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the decoded `points`, and the Jacobian of the parameters' elements."""
        parameters = self._parameters
        decoded = self.decode(points, rows)
        distance = np.exp(parameters.exponent * (points[:, :1] - decoded[:, :1]))
        # The change in the products of sensitivity and attention, expressed as attention alone.
        factors = distance * self._sizes / self._distances[rows]
        tangents = factors[..., None] * self._vertices[rows]
        jacobian = np.tile(parameters.map, (len(points), 1, 1))
        if not parameters.is_homogeneous:
            # Keep the sum of attention at 1. This loses precision at extreme ratios of scales.
            attention = parameters.natural(decoded)[:, self._is_attention]
            tangents -= factors[..., None] * attention[:, None]
            jacobian[:, self._columns, parameters.sensitivity_index] = factors / parameters.exponent
        jacobian[:, self._columns[:, None], np.flatnonzero(self._is_attention)] = tangents
        return decoded, jacobian


Coordinates = LinearCoordinates | StandardisedCoordinates
