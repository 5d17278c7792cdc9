"""People's choices, as counts for each participant and stimulus."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from cogmodels import checks

MAX_NUMBERS = 100_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Choices:
    """Arrays have a row for each participant, padded to the most stimuli that any of them saw."""

    participants: tuple[Any, ...]
    features: tuple[str, ...]
    categories: tuple[str, ...]
    sizes: np.ndarray
    """Each participant's number of distinct stimuli."""
    stimuli: np.ndarray
    members: np.ndarray
    """Each stimulus's share of each category in training. All are 0 for a transfer item."""
    counts: np.ndarray
    skipped: pd.DataFrame = field(default_factory=partial(pd.DataFrame, columns=["line", "reason"]))
    """The `line` and `reason` of each row that `read_choices` left out."""

    @classmethod
    def _from_trials(
        cls,
        trials: pd.DataFrame,
        categories: Sequence[str],
        memberships: np.ndarray,
        amounts: np.ndarray,
    ) -> Self:
        """Sum rows over equal participants and stimuli, which keep their order of appearance.

        Args:
            trials: Each row's `participant`, and then its features.
            categories: The names of the categories.
            memberships: Each row's trained category, with shape `(row_count, category_count)`.
            amounts: Each row's number of choices of each category, with the same shape.
        """
        participant_indices, participants = pd.factorize(trials["participant"])
        features = tuple(trials.columns[1:])
        pairs = trials.groupby(list(trials), sort=False).ngroup().to_numpy()
        owners = participant_indices[np.unique(pairs, return_index=True)[1]]
        indices = (
            participant_indices,
            pd.Series(owners).groupby(owners).cumcount().to_numpy()[pairs],
        )
        sizes = np.bincount(owners)
        shape = (len(sizes), int(sizes.max()))
        element_count = shape[0] * shape[1] * (len(features) + len(categories))
        checks.whole("participants times stimuli times columns", element_count, most=MAX_NUMBERS)
        stimuli = np.zeros((*shape, len(features)))
        stimuli[indices] = trials[list(features)]
        counts, members = np.zeros((2, *shape, len(categories)))
        np.add.at(counts, indices, amounts)
        # A trained stimulus is an exemplar even if it has no trials.
        np.add.at(members, indices, memberships * amounts.sum(axis=1, keepdims=True).clip(1e-9))
        members /= members.sum(axis=2, keepdims=True).clip(min=1e-300)
        return cls(
            tuple(participants), features, tuple(categories), sizes, stimuli, members, counts
        )

    def _check_participants(self, source: str) -> None:
        """Raise `ValueError` if a participant in `source` lacks trials or a trained category."""
        for participant, members, counts in zip(
            self.participants, self.members, self.counts, strict=True
        ):
            if not (is_trained := members.any(axis=0)).all():
                raise ValueError(
                    f"{source}: participant {participant} has no stimulus trained in "
                    f"{self.categories[is_trained.argmin()]}"
                )
            if not counts.any():
                raise ValueError(f"{source}: participant {participant} has no trials")

    def __repr__(self) -> str:
        def span(values: np.ndarray) -> str:
            return "-".join(dict.fromkeys(f"{x:,}" for x in (values.min(), values.max())))

        trained = self.members.any(axis=2).sum(axis=1)
        mixed = int(((self.members > 0).sum(axis=2) > 1).sum())
        several = f"; {mixed:,} trained in more than one category" * bool(mixed)
        reasons = self.skipped["reason"].value_counts().items()
        skipped = "".join(f"; {count:,} skipped because {reason}" for reason, count in reasons)
        return (
            f"<Choices: {self.counts.sum():,.0f} by {len(self.participants):,} participant(s) "
            f"among {', '.join(self.categories)}; each with {span(trained)} trained and "
            f"{span(self.sizes - trained)} transfer stimuli of {', '.join(self.features)}"
            f"{several}{skipped}>"
        )

    def items(self, person: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One participant's stimuli, those that were trained, and their categories."""
        stimuli, members = (x[person, : self.sizes[person]] for x in (self.stimuli, self.members))
        return stimuli, stimuli[members.any(axis=1)], members[members.any(axis=1)]

    def check_folds(self, folds: int) -> None:
        """Each fold must have a stimulus that everyone answered."""
        checks.whole(
            "folds", folds, least=2, most=max(2, int(self.counts.any(axis=2).sum(axis=1).min()))
        )

    def taken(self, people: np.ndarray, counts: np.ndarray) -> Self:
        """Numbered participants with these people's stimuli, and other counts."""
        arrays = {name: getattr(self, name)[people] for name in ("sizes", "stimuli", "members")}
        return replace(self, participants=tuple(range(len(people))), counts=counts, **arrays)

    def table(self, **columns: np.ndarray) -> pd.DataFrame:
        """A row for each participant, stimulus and response."""
        person, item = np.nonzero(np.arange(self.stimuli.shape[1]) < self.sizes[:, None])
        members, width = self.members[person, item], len(self.categories)
        trained = ["/".join(np.array(self.categories)[row > 0]) for row in members]
        rows = pd.DataFrame(self.stimuli[person, item], columns=self.features)
        rows.insert(0, "participant", pd.Index(self.participants)[person])
        rows = rows.assign(category=trained).iloc[np.arange(len(person)).repeat(width)]
        values = {
            name: x[person, item].ravel() for name, x in {"count": self.counts, **columns}.items()
        }
        return rows.assign(response=self.categories * len(person), **values).reset_index(drop=True)
