"""A study's settings that are files or objects."""

import os
from pathlib import Path
from typing import Any

from concepts import Space, load_vectors
from concepts.loading import resolved
from evaluations.sweeps.dependencies.digests import hash_path
from evaluations.sweeps.labels import describe
from evaluations.sweeps.state.hashing import ContentHasher


class Given:
    """Prepared material is kept by a study's settings, so this equals another only if the content
    is sure to be the same.
    """

    def __init__(self, value: Any) -> None:
        self.value, self._label = value, describe(value)[:200]
        if isinstance(value, str | os.PathLike) and os.path.isfile(value):  # noqa: PTH113 (never raises)
            self.value = Path(value).absolute()  # workers may be in another folder
        self._key = ContentHasher().hash(self.value).text
        if isinstance(self.value, str | os.PathLike) and os.path.exists(self.value):  # noqa: PTH110
            self._key += hash_path(Path(self.value))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Given) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return self._label


class GivenVectors(Given):
    """Whatever `load_vectors` takes, or a `Space`."""

    def __init__(self, value: Any) -> None:
        if not isinstance(value, str | os.PathLike | Space):
            raise ValueError(f"vectors must be a path or a Space, not {value!r:.80}")
        super().__init__(value if isinstance(value, Space) else resolved(value))
        self._label = describe(value)[:200]

    def space(self) -> Space:
        return self.value if isinstance(self.value, Space) else load_vectors(self.value)

    @property
    def name(self) -> str:
        return self._label if isinstance(self.value, Space) else Path(self.value).name


def mark_as_given(study: Any, *names: str) -> None:
    for name in names:
        if not isinstance(value := getattr(study, name), Given | None):
            object.__setattr__(study, name, (GivenVectors if name == "vectors" else Given)(value))
