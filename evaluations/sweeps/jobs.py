"""The units of a sweep: a job is one combination of settings, and a task some of its seeds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from evaluations.sweeps.store import Cell


class Job(Protocol):
    """One combination of settings."""

    @property
    def names(self) -> tuple[str, str]:
        """The values of the columns `study` and `model`."""

    @property
    def seeds(self) -> tuple[int, ...]: ...

    @property
    def shown(self) -> Mapping[str, Any]:
        """The settings that get a column in the results."""

    @property
    def label(self) -> str:
        """All the settings as text. It identifies the job in a directory, whatever the code."""

    @property
    def determinants(self) -> tuple[Any, Any]:
        """The code that computes the results, and the settings that it is given."""

    @property
    def dataset_key(self) -> str:
        """Equal for the jobs that share a dataset. It is empty if there is no dataset."""

    @property
    def is_batchable(self) -> bool:
        """Whether several seeds can be computed in one call."""

    def prepare_dataset(self) -> Callable[[], Any]:
        """Prepare the dataset, and return a function that gives it to a cell."""

    def compute_results(
        self, dataset: Any, seeds: Sequence[int], batched: bool
    ) -> list[dict[str, Any]]:
        """Return for each seed its `rows`, and optionally the `settings` as they were used."""


class Task(NamedTuple):
    """Cells of one job, which one worker computes."""

    job_index: int
    cells: tuple[Cell, ...]
    stream_key: str
    """A digest of the settings alone, from which the global random generators are seeded."""
    paths: tuple[str, ...]
    """The existing paths among the settings."""
