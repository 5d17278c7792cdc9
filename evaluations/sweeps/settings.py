"""Grids, lists and random samples of settings."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from itertools import islice, product
from numbers import Real
from typing import Any

import numpy as np

from cogmodels import checks

MAX_FITS = 100_000
RESERVED = ("study", "model", "seed", "group", "position", "metric", "value")


@dataclass(frozen=True)
class Uniform:
    """A range to sample, evenly or on a `log` scale. If both ends are ints, so are the draws."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        numbers = all(isinstance(x, Real) and math.isfinite(x) for x in (self.low, self.high))
        if not (numbers and (0 if self.log else -math.inf) < self.low < self.high):
            raise ValueError(f"expected a lower and a higher number{' above 0' * self.log}: {self}")

    def at(self, share: float) -> float:
        whole = isinstance(self.low, int) and isinstance(self.high, int)
        low, high = self.low, self.high + whole
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        # Rounded, so that every machine draws the very same setting.
        return min(math.floor(value), self.high) if whole else float(f"{value:.6g}")


def values_of(key: str, value: Any) -> list[Any]:
    """A list sweeps a setting. A text, a mapping, a table, or a space of words is one value."""
    single = (
        isinstance(value, str | Mapping) or hasattr(value, "columns") or hasattr(value, "words")
    )
    several = isinstance(value, Iterable) and not single
    values = list(islice(value, MAX_FITS + 1)) if several else [value]
    check_size(len(values))
    if not values:
        raise ValueError(f"{key} has no values; give at least one")
    # Other values can differ although they print alike. The sweep compares them by content.
    scalars = [repr(x) for x in values if isinstance(x, str | Real | Uniform | type | None)]
    if len(set(scalars)) < len(scalars):
        raise ValueError(f"{key} has a value twice in {values}; give each once")
    return [x.item() if isinstance(x, np.generic) else x for x in values]


def seed_numbers(seeds: int | Iterable[int]) -> tuple[int, ...]:
    if isinstance(seeds, Iterable) and not isinstance(seeds, str):
        return tuple(values_of("seeds", (checks.whole("a seed", seed, least=0) for seed in seeds)))
    return tuple(range(checks.whole("seeds", seeds, most=MAX_FITS)))


def check_size(fits: int) -> None:
    if fits > MAX_FITS:
        raise ValueError(
            f"these seeds and settings need over {MAX_FITS:,} fits of a model; ask for fewer"
        )


def grid(settings: Mapping[str, Sequence[Any]], seeds: int = 1) -> Iterator[dict[str, Any]]:
    check_size(seeds * math.prod(map(len, settings.values())))
    for values in product(*settings.values()):
        yield dict(zip(settings, values, strict=True))


def grids(
    settings: Mapping[str, Any], cases: Iterable[Mapping[str, Any]] | None, sample: int | None
) -> list[dict[str, list[Any]]]:
    """The grids that make up a sweep. In a case, each value stands for itself, even a list."""
    swept = {key: values_of(key, value) for key, value in settings.items()}
    ranged = [key for key, values in swept.items() if any(isinstance(x, Uniform) for x in values)]
    if sample is None and ranged:
        raise ValueError(f"{ranged[0]} is a range, so say how many settings to `sample`")
    points = (
        [swept]
        if sample is None
        else _sampled(swept, checks.whole("sample", sample, most=MAX_FITS))
    )
    records: Any = cases.to_dict("records") if hasattr(cases, "columns") else cases  # type: ignore[union-attr]
    listed = [{}] if records is None else list(records)
    if not listed or not all(isinstance(case, Mapping) for case in listed):
        raise ValueError("cases must be a list of one or more dicts of settings")
    for key in (key for case in listed for key in case if key in swept):
        raise ValueError(f"{key} is given both in a case and as a setting; keep one")
    check_size(len(listed) * len(points))
    return [{key: [x] for key, x in case.items()} | point for case in listed for point in points]


def _sampled(swept: dict[str, list[Any]], count: int) -> list[dict[str, list[Any]]]:
    """Distinct draws. A larger sample starts with the smaller, so that a sweep can be extended."""
    random, found = np.random.default_rng(0), {}
    for _ in range(100 * count):
        point, mark = {}, []
        for key in sorted(swept):
            value = swept[key][place := random.integers(len(swept[key]))]
            point[key] = [value.at(random.random()) if isinstance(value, Uniform) else value]
            mark.append((place, point[key][0] if isinstance(value, Uniform) else None))
        found[tuple(mark)] = {key: point[key] for key in swept}
        if len(found) == count:
            return list(found.values())
    raise ValueError(f"sample is {count:,}, but only {len(found):,} different settings turn up")


def settings_of(owner: Any) -> dict[str, Any]:
    """A dataclass's fields, with those of the dataclasses inside it."""
    found: dict[str, Any] = {}
    for field in fields(owner) if is_dataclass(owner) else ():
        value = getattr(owner, field.name)
        if field.init and field.repr and field.name not in RESERVED:
            found |= settings_of(value) if is_dataclass(value) else {field.name: value}
    return found
