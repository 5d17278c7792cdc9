"""From a model's parameters, some fixed, tied or bounded, to the numbers that are searched."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cogmodels import checks
from concepts.categories.models import RIDGES, ChoiceModel, ContextModel
from evaluations.fitting.choices import Choices
from evaluations.fitting.coordinates import (
    LinearCoordinates,
    StandardisedCoordinates,
    compute_units,
)
from evaluations.fitting.optimiser import Region

MAX_FREE = 60
_AT_BOUND = 1e-6
_ON_LOG_SCALE = ("sensitivity", "scaling", "ridge")
# The default bounds, and the range of plausible values. Sensitivity is per typical distance.
_RANGES = {
    "sensitivity": (0.01, 100, 2, 10),
    "scaling": (0.05, 20, 0.7, 3),
    "ridge": (RIDGES[0], RIDGES[-1], 0.1, 10),
    "guessing": (0, 1, 0.02, 0.3),
    "attention": (0, 1, 0, 1),
    "bias": (1e-4, 1, 0, 1),
}

Bounds = Mapping[str, Sequence[float]]


class Parameters:
    """Every element has a name, such as `attention[size]`. The elements are `offset + x @ map`,
    with the exponential of those that are searched on a log scale.
    """

    def __init__(
        self,
        model: ChoiceModel,
        data: Choices,
        fixed: Mapping[str, float],
        tied: Sequence[Sequence[str]],
        bounds: Bounds,
    ) -> None:
        labels = {"attention": data.features, "bias": data.categories}
        self.names: list[str] = []
        kinds, values = [], []
        for kind in model.parameters:
            own = [f"{kind}[{label}]" for label in labels[kind]] if kind in labels else [kind]
            given = model.given(kind, len(own))
            self.names += own
            kinds += [kind] * len(own)
            values += list(np.broadcast_to(np.nan if given is None else given, len(own)))
        self.kinds, self.logged = np.array(kinds), np.isin(kinds, _ON_LOG_SCALE)
        self.layout = tuple(
            (kind, kinds.index(kind), len(labels.get(kind, ()))) for kind in model.parameters
        )
        ranges, known = np.array([_RANGES[kind] for kind in kinds], float), np.array(values, float)
        for name, value in _sort_by_specificity(fixed):
            indices = self._places(name)
            kind = self.kinds[indices[0]]
            known[indices] = self._checked(name, value)
            is_default = getattr(model, kind) == getattr(type(model), kind, None)
            if not is_default and (abs(known - values)[indices] > 1e-9 * known[indices]).any():
                raise ValueError(
                    f"fixed has {name}={value!r}, but the model has {kind}="
                    f"{getattr(model, kind)!r}; set it in only one of them"
                )
        for name, pair in _sort_by_specificity(bounds):
            if np.shape(pair) != (2,) or not self._checked(name, pair[0]) < self._checked(
                name, pair[1]
            ):
                raise ValueError(
                    f"the bounds of {name} must be a lower and a higher number, not {pair}"
                )
            ranges[self._free(name, known), :2] = pair
        if "ridge" in kinds and not np.isnan(known[0]):
            self._checked("ridge", known[0])
        with np.errstate(divide="ignore"):
            ranges = np.where(self.logged[:, None], np.log(ranges), ranges)
            self.offset = np.nan_to_num(np.where(self.logged, np.log(known), known))
        self.map = self._tying(tied, known)
        lower = np.where(self.map, ranges[:, 0], -np.inf).max(axis=1)
        upper = np.where(self.map, ranges[:, 1], np.inf).min(axis=1)
        self._plausible = ranges[self.map.argmax(axis=1), 2:]
        self._drawn_anywhere = (
            self.map @ np.isin(self.names, [self.names[n] for x in bounds for n in self._places(x)])
            > 0
        )
        shares = [self.kinds == kind for kind in labels if kind in kinds]
        sums = np.array([self.map @ share for share in shares])
        totals = np.array([1 - self.offset[share].sum() for share in shares])
        if (lower > upper).any() or (
            abs(totals - totals.clip(sums @ lower, sums @ upper)) > 1e-6
        ).any():
            raise ValueError("no values meet these bounds, with attention and bias summing to 1")
        self.region = Region(
            lower, upper, sums[sums.any(axis=1)], totals[sums.any(axis=1)]
        ).tightened()
        self.attention_columns = np.flatnonzero(self.map @ (self.kinds == "attention"))
        self.attention_map = self.map[self.attention_columns][:, self.kinds == "attention"]
        """For each of `attention_columns`, the features that it weights."""
        tolerances = np.full(len(self.map), 1e-9)
        tolerances[self.attention_columns] = 1e-15  # A feature in small units needs a tiny weight.
        self.movable = self.region.upper - self.region.lower > tolerances
        self.feature_scales: np.ndarray | None = None
        """Each participant's typical contribution of each feature to a distance."""
        self.standardised_bounds: np.ndarray | None = None
        """Each participant's default bounds on the log of sensitivity per typical distance."""
        self.is_standardised = False
        """Whether column 0 is a free sensitivity, as `StandardisedCoordinates` require."""
        if isinstance(model, ContextModel):
            self._set_feature_scales(model, data, "sensitivity" in bounds)
        self.free = self.movable @ self.map > 0
        """Which of `names` the search can move."""
        self.count = int(self.movable.sum() - (self.region.sums @ self.movable > 0).sum())
        """Of free parameters, as information criteria take it."""
        checks.whole("the number of free parameters", self.count, 0, MAX_FREE)

    def _set_feature_scales(self, model: ContextModel, data: Choices, is_bounded: bool) -> None:
        people = np.arange(len(data.participants))
        self.exponent = model.exponent
        self.sensitivity_index = self.names.index("sensitivity")
        self.feature_scales = scales = model._compute_feature_scales(_compute_spreads(data))
        self.is_homogeneous = all(
            getattr(type(model), name) is getattr(ContextModel, name)
            for name in ("log_evidence", "log_probabilities")
        )
        """Whether the model is known to use only the products of sensitivity and attention."""
        self.is_standardised = bool(self.map[:1, self.sensitivity_index].any())
        if not self.is_standardised or is_bounded:
            return
        # Features whose weights are fixed or tied cannot be rescaled separately. The one with the
        # smallest scale must still be able to matter, which takes a higher sensitivity.
        fixed_weights = self.offset[self.kinds == "attention"]
        groups = [*self.attention_map, fixed_weights] if fixed_weights.any() else self.attention_map
        ratios = [
            scales @ group / group.sum() / scales[:, group > 0].min(axis=1) for group in groups
        ]
        self._log_extension = np.log(np.max(ratios, axis=0)) / self.exponent
        self.standardised_bounds = np.log(_RANGES["sensitivity"][:2]) + np.outer(
            self._log_extension, [0, 1]
        )
        least, greatest = StandardisedCoordinates(self, self.region, people).log_distance_range
        self.region.lower[0] = (self.standardised_bounds[:, 0] - greatest).min()
        self.region.upper[0] = (self.standardised_bounds[:, 1] - least).max()

    def _places(self, name: str) -> np.ndarray:
        if not len(found := np.flatnonzero((np.array(self.names) == name) | (self.kinds == name))):
            raise ValueError(checks.unknown("parameter", name, self.names))
        return found

    def _free(self, name: str, known: np.ndarray) -> np.ndarray:
        if not np.isnan(known[places := self._places(name)]).all():
            raise ValueError(f"{name} is fixed, so it cannot be tied or bounded; free it with None")
        return places

    def _checked(self, name: str, value: Any) -> float:
        kind = self.kinds[self._places(name)[0]]
        most = RIDGES[-1] if kind == "ridge" else np.inf if kind in _ON_LOG_SCALE else 1
        found = checks.number(name, value, zero=kind in ("attention", "guessing"), most=most)
        if kind == "ridge" and found < RIDGES[0]:
            raise ValueError(f"ridge must be at least {RIDGES[0]:g} in a fit, not {value}")
        return found

    def _tying(self, tied: Sequence[Sequence[str]], known: np.ndarray) -> np.ndarray:
        groups = np.arange(len(known))
        for names in tied:
            if isinstance(names, str):
                raise ValueError(f"tied is a list of groups, such as [[{names!r}, ...]]")
            places = np.unique([index for name in names for index in self._free(name, known)])
            if len(places) < 2:
                raise ValueError(
                    f"the tied group {list(names)} has fewer than two parameters, so it constrains "
                    "nothing. Name two or more elements of attention or bias. Ties hold within a "
                    "participant; to share a parameter between participants, pool them"
                )
            if len(set(self.kinds[places])) > 1:
                raise ValueError(f"only elements of one parameter can be tied, not {list(names)}")
            groups[np.isin(groups, groups[places])] = groups[places].min()
        return (np.unique(groups[np.isnan(known)])[:, None] == groups).astype(float)

    def natural(self, searched: np.ndarray) -> np.ndarray:
        elements = self.offset + searched @ self.map
        return np.where(self.logged, np.exp(elements), elements)

    def bent(self, steps: np.ndarray) -> np.ndarray:
        """Similarity depends on sensitivity times attention. A step that is straight in those
        products follows the likelihood's valleys, where one in the parameters would crawl.
        """
        attention = self.map @ (self.kinds == "attention") > 0
        if not (attention.any() and self.is_standardised and self.movable[0]):
            return steps
        growth = (1 + self.exponent * steps[:, :1]).clip(min=0.3)
        bent = np.where(attention, steps / growth, steps)
        bent[:, :1] = np.log(growth) / self.exponent
        return bent

    def project(self, points: np.ndarray, people: np.ndarray, region: Region) -> np.ndarray:
        """Return nearby points inside `region`, changing large-scale features' weights least."""
        clipped = points.clip(region.lower, region.upper)
        coordinates = LinearCoordinates(self, region, compute_units(self, clipped, people))
        return coordinates.decode(coordinates.region.projected(coordinates.encode(points)))

    def find_at_bound(self, points: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Return a mask of shape `(point_count, len(names))` of the elements at a bound."""
        lower, upper = self.region[:2]
        tolerances = _AT_BOUND * compute_units(self, points, people)
        at_lower, at_upper = points - lower < tolerances, upper - points < tolerances
        if len(columns := self.attention_columns):
            # A weight that is 1 to within rounding is at no bound while another weight matters.
            sizes = self.attention_map.sum(axis=1)
            remainder = 1 - self.offset[self.kinds == "attention"].sum() - lower[columns] @ sizes
            is_implied = (upper - lower)[columns] * sizes > remainder - 1e-12
            is_above = ~at_lower[:, columns]
            is_alone = is_above & (is_above.sum(axis=1, keepdims=True) == 1)
            at_upper[:, columns] = np.where(is_implied, is_alone, at_upper[:, columns])
        if self.standardised_bounds is not None:
            encoded = StandardisedCoordinates(self, self.region, people).encode(points)
            at_upper[:, 0] |= (
                abs(encoded[:, :1] - self.standardised_bounds[people]).min(axis=1) < _AT_BOUND
            )
        return ((at_lower | at_upper) & self.movable) @ self.map > 0

    def move_to_bound(
        self, points: np.ndarray, people: np.ndarray, column: int, side: int
    ) -> np.ndarray:
        """Return `points` with `column` at its lower (`side=0`) or upper (`side=1`) bound.

        An increase in sensitivity goes to the features that are attended most.
        """
        bound = self.region[side][column]
        if column or not self.is_standardised:
            return np.where(np.arange(len(self.map)) == column, bound, points)
        coordinates = StandardisedCoordinates(self, self.region, people)
        encoded = coordinates.encode(points)
        if self.standardised_bounds is None:
            change = bound - points[:, 0]
        else:
            change = self.standardised_bounds[people, side] - encoded[:, 0]
        encoded[:, 0] += change
        retained = np.exp(-self.exponent * change.clip(min=0))[:, None]
        weights = encoded[:, self.attention_columns]
        gains = weights**4 / (weights**4).sum(axis=1, keepdims=True).clip(min=1e-300)
        gains *= weights.sum(axis=1, keepdims=True)
        encoded[:, self.attention_columns] = retained * weights + (1 - retained) * gains
        moved = coordinates.decode(coordinates.region.projected(encoded))
        if self.standardised_bounds is None:
            moved[:, 0] = bound
        return self.project(moved, people, self.region)

    def draw_points(
        self,
        people: np.ndarray,
        rng: np.random.Generator,
        widened: float = 0,
        period: int | None = None,
    ) -> np.ndarray:
        """Draw a point for each of `people`: plausible values, or any within a user's bounds.

        Ranges on a log scale are `widened` in each direction. The random numbers repeat after
        `period` points.
        """
        count = period or len(people)
        rows = np.arange(len(people)) % count
        coordinates = None
        region = self.region
        if self.is_standardised:
            coordinates = StandardisedCoordinates(self, region, people)
            region = coordinates.region
        lower, upper = (np.broadcast_to(x, (len(people), len(self.map))) for x in region[:2])
        plausible = self._plausible + widened * np.outer(self.map @ self.logged > 0, [-1, 1])
        low, high = (np.tile(end, (len(people), 1)) for end in plausible.T)
        if widened and self.standardised_bounds is not None:
            high[:, 0] += self._log_extension[people]
        low, high = np.where(self._drawn_anywhere, [lower, upper], [low, high]).clip(lower, upper)
        fractions = rng.random((count, len(self.map)))[rows]
        points = low + fractions * (high - low)
        for share, total in zip(region.sums, region.totals, strict=True):
            own = share > 0
            evenness = 8 if (self.map[own] @ (self.kinds == "bias")).any() else 1
            weights = rng.gamma(evenness, size=(count, own.sum()))[rows]
            points[:, own] = total * weights / (weights @ share[own])[:, None]
        if coordinates is not None:
            points = coordinates.decode(region.projected(points))
            if self.standardised_bounds is None:
                least, greatest = self.region.lower[0], self.region.upper[0]
                points[:, 0] = least + fractions[:, 0] * (greatest - least)
        elif len(columns := self.attention_columns):
            # With a fixed sensitivity, a large-scale feature needs a proportionally small weight.
            points[:, columns] *= compute_units(self, 0 * points, people)[:, columns]
        return self.project(points, people, self.region)


def _sort_by_specificity[Value](constraints: Mapping[str, Value]) -> list[tuple[str, Value]]:
    """Put `attention` before `attention[size]`, so that the latter overrides it."""
    return sorted(constraints.items(), key=lambda item: "[" in str(item[0]))


def _compute_spreads(data: Choices) -> np.ndarray:
    """Return each participant's standard deviation of each feature over the trained stimuli.

    A feature that is constant in training has its spread over all stimuli. One that never varies
    has the geometric mean of the others.
    """

    def compute_deviation(mask: np.ndarray) -> np.ndarray:
        # Subtracting a selected row makes the result exactly 0 for a constant feature.
        origin = data.stimuli[np.arange(len(mask)), mask.argmax(axis=1)]
        return (data.stimuli - origin[:, None]).std(axis=1, where=mask[..., None])

    spreads = compute_deviation(data.members.any(axis=2))
    is_stimulus = np.arange(data.stimuli.shape[1]) < data.sizes[:, None]
    spreads = np.where(spreads > 0, spreads, compute_deviation(is_stimulus))
    varies = spreads > 0
    mean_logs = np.log(np.where(varies, spreads, 1)).sum(axis=1) / varies.sum(axis=1).clip(min=1)
    return np.where(varies, spreads, np.exp(mean_logs)[:, None])
