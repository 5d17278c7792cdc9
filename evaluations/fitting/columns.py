"""Recognising the columns that group or count trials, among those that the caller did not name."""

import re

import numpy as np
import pandas as pd

from cogmodels import tables

TRANSFER_ADVICE = "If a value marks untrained stimuli, give it as `transfer` (--transfer)"

# In order of preference, as `tables.key` spells them.
_PARTICIPANT_NAMES = (
    r"participant",
    r"subject",
    r"(participant|subject|subj|sub|ppt|pp|vp|worker)\.?(private|public)?(id|nr|no|num|number|code)?",
    r"prolific(p?id)?|pid|runid|responseid",
)
_COUNT_NAMES = ("count", "n", "counts", "freq", "frequency", "trials", "ntrials")
# Words of the columns that divide one person's trials in any experiment.
_WITHIN_PARTICIPANT_WORDS = {
    "trial", "trials", "block", "blocks", "rep", "repetition", "phase", "rt", "correct", "corr",
    "acc", "accuracy", "feedback", "confidence", "side", "position", "key", "keys", "count",
    "counter",
}  # fmt: skip
_MAJORITY = 0.8


def find_participant_column(table: tables.Table, indices: list[int]) -> list[str]:
    """Return the column among `indices` that is named as the participant's, if there is one."""
    header = table.header or []
    value_counts = {
        header[index]: sum(not tables.is_missing(text) for text in set(table.get_column(index)))
        for pattern in _PARTICIPANT_NAMES
        for index in indices
        if re.fullmatch(pattern, tables.key(header[index]))
    }
    # An export can have several, some of them blank or blinded.
    names = [name for name, value_count in value_counts.items() if value_count]
    return sorted(names, key=lambda name: value_counts[name] == 1)[:1]


def find_count_column(table: tables.Table, indices: list[int]) -> str | None:
    """Return the column `count` among `indices`, unless it numbers the trials.

    Raises:
        ValueError: If that is unclear, or another column's name suggests that it counts trials.
    """
    names = {tables.key((table.header or [])[index]): index for index in indices}
    for name in filter(names.__contains__, _COUNT_NAMES):
        values = table.parse_numbers(names[name])
        values = values[~np.isnan(values)]
        steps = np.diff(values)
        increments = steps == 1
        if (increments | (values[1:] <= 1)).all() and increments.sum() > max(1, len(steps) / 2):
            continue  # it rises by one, and restarts for each block or participant
        # A counter may also have lost some rows, or been sorted by another column.
        distinct_values, frequencies = np.unique(values, return_counts=True)
        is_consecutive = len(distinct_values) > 5 and (np.diff(distinct_values) == 1).all()
        is_permutation = is_consecutive and len(set(frequencies)) == 1
        is_rising = len(steps) > 3 and (steps > 0).mean() > _MAJORITY
        if name == "count" and not (is_permutation or is_rising):
            return name
        raise ValueError(
            f"{table.name}: the column {name!r} may count trials, or may not; give it as `count` "
            "(--count), or give count=False (--no-count) if each row is one trial"
        )
    return None


def check_grouping(
    table: tables.Table,
    indices: list[int],
    trials: pd.DataFrame,
    memberships: np.ndarray,
    amounts: np.ndarray,
) -> None:
    """Raise `ValueError` if a column among `indices` divides the trials as participants would.

    Args:
        table: The valid rows.
        indices: The columns that are not otherwise used.
        trials: Each row's `participant` and features.
        memberships: Each row's trained category, with shape `(row_count, category_count)`.
        amounts: Each row's choices, with the same shape.
    """
    if not indices:
        return
    stimuli = trials.groupby(list(trials), sort=False).ngroup().to_numpy()
    trained = np.where(memberships.any(axis=1), memberships.argmax(axis=1), -1)
    is_trained = trained >= 0
    has_conflicts = not _is_determined(trained[is_trained], stimuli[is_trained])
    is_pooled = trials["participant"].nunique() == 1
    has_trials = amounts.any(axis=1)
    outcomes = np.column_stack([stimuli, trained, amounts.argmax(axis=1)])
    names = []
    for index in indices if is_pooled or has_conflicts else ():
        name = (table.header or [])[index]
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        groups, _ = pd.factorize(table.get_column(index))
        sizes = np.bincount(groups)
        if _WITHIN_PARTICIPANT_WORDS.intersection(words) or not 2 <= len(sizes) <= len(groups) / 2:
            continue
        category_counts = pd.DataFrame(memberships).groupby(groups).any().sum(axis=1)
        if (category_counts >= 2).mean() < _MAJORITY:
            continue  # its groups could not be fitted separately
        is_contiguous = np.count_nonzero(np.diff(groups)) < len(sizes)
        is_balanced = (sizes >= np.median(sizes) / 2).mean() >= _MAJORITY
        is_derived = _is_determined(groups[has_trials], outcomes[has_trials])
        explains_conflicts = has_conflicts and _is_determined(
            trained[is_trained], stimuli[is_trained], groups[is_trained]
        )
        if explains_conflicts or (
            is_pooled and (is_contiguous or (is_balanced and not is_derived))
        ):
            names.append(f"{name!r} ({len(sizes):,} groups)")
    if names:
        raise ValueError(
            f"{table.name}: the trials seem to be grouped by {' or '.join(names)}. Name the column "
            "or columns to fit separately as `participant` (--participant), or give "
            "participant=False (--pool) to fit all trials together"
        )


def _is_determined(values: np.ndarray, *keys: np.ndarray) -> bool:
    """Return whether rows with equal `keys` always have equal `values`."""
    rows = pd.DataFrame(np.column_stack([*keys, values])).drop_duplicates()
    return not rows.iloc[:, :-1].duplicated().any()
