"""Fitting the context model to many participants, beside SciPy over NumPy."""

import jax
import numpy as np
from scipy import optimize

from benchmarks.timing import header, row, timed
from concepts import ContextModel
from evaluations import Choices, fit_choices, recover_parameters
from evaluations.studies.categories.five_four import FiveFour

_STARTS = 20


def peer(data: Choices, starts: int = _STARTS) -> np.ndarray:
    """L-BFGS-B with an exact gradient, on the weights c w, which need no constraint but a bound."""
    stimuli, stored, members = data.items(0)
    differences, random = abs(stimuli[:, None] - stored), np.random.default_rng(0)
    flat, size = differences.reshape(-1, stimuli.shape[1]), stimuli.shape[1]

    def cost(x: np.ndarray, counts: np.ndarray) -> tuple[float, np.ndarray]:
        similarity = np.exp(-differences @ x[:size])
        evidence = similarity @ members
        strengths = evidence * np.exp([x[size], 0])
        shares = strengths / strengths.sum(axis=1, keepdims=True)
        errors = counts - counts.sum(axis=1, keepdims=True) * shares
        slope = (similarity * ((errors / evidence) @ members.T)).ravel() @ flat
        return -(counts * np.log(shares)).sum(), np.append(slope, -errors[:, 0].sum())

    points = np.c_[random.uniform(0.2, 3, (starts, size)), random.normal(0, 0.4, starts)]
    options = {"jac": True, "method": "L-BFGS-B", "bounds": [(0, 25)] * size + [(-9, 9)]}
    return np.array([
        -min(optimize.minimize(cost, x, (counts,), **options).fun for x in points)
        for counts in data.counts
    ])  # fmt: skip


def main() -> None:
    header(
        "Participants",
        "Ours, first call",
        "Ours",
        "SciPy",
        "Ratio",
        "Our worst deficit",
        "Intervals",
    )
    for count in (200, 2000):
        data = recover_parameters("context", FiveFour().prepare(), count, starts=1).fit.data
        jax.clear_caches()
        runs = [timed(lambda data=data: fit_choices(ContextModel(), data)) for _ in range(3)]
        seconds, fit = min(runs, key=lambda run: run[0])
        theirs, best = timed(lambda data=data: peer(data))
        deficit = (best - fit.table["log_likelihood"]).max()
        times = (f"{x:.2f} s" for x in (runs[0][0], seconds, theirs))
        row(
            f"{count:,}",
            *times,
            f"{theirs / seconds:.1f}",
            f"{deficit:.1g}",
            f"{timed(fit.intervals)[0]:.1f} s",
        )
