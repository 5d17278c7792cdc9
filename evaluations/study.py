"""What every study consists of."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from evaluations.claims import Claim
from evaluations.presenting import Presenter
from evaluations.protocol import Model, Trained

Row = dict[str, Any]
"""`group`, any finer description of the items, `metric` and `value`."""


class Design(NamedTuple):
    """A size of a study. A setting is named as `units`, or for one model as `srn.units`."""

    seeds: int
    settings: Mapping[str, Sequence[Any]]
    cases: Sequence[Mapping[str, Any]] = ({},)
    """Combinations of the study's own settings, where they are not all crossed."""
    shown: Sequence[str] = ()
    """Further settings that get a column in the results."""


@dataclass(frozen=True)
class Study(Presenter, ABC):
    """A study's fields are its settings. Its steps are `prepare`, `fit` and `score`."""

    name: ClassVar[str]
    models: ClassVar[Mapping[str, Model]]
    optional_models: ClassVar[Mapping[str, Model]] = {}
    """Those that run only when they are named."""
    quick: ClassVar[Design] = Design(5, {})
    full: ClassVar[Design] = Design(10, {})
    claims: ClassVar[Sequence[Claim]] = ()
    reference_names: ClassVar[tuple[str, ...]] = ()
    """Fixed points of comparison, which are scored beside whichever models are run."""

    @abstractmethod
    def prepare(self) -> Any:
        """The material that all models and seeds share. The runner calls this once a process."""

    @abstractmethod
    def fit(self, material: Any, model: Model, seeds: Sequence[int]) -> list[Trained]: ...

    @abstractmethod
    def score(self, material: Any, trained: Trained, seed: int) -> list[Row]: ...

    def references(self, material: Any, seed: int) -> dict[str, Trained]:
        """By name, those of `reference_names` that suit the material."""
        return {}

    def suited(self, name: str, model: Model) -> Model:
        """One of the study's own models, with the defaults that suit these settings."""
        return model

    def claims_about(self, material: Any) -> Sequence[Claim]:
        return self.claims

    def applies(self) -> bool:
        """False for a combination of settings that means nothing, which a sweep then skips."""
        return True

    def untestable(self) -> str | None:
        """Why these settings can decide none of the claims, if they cannot."""
        developing = getattr(self, "split", None) == "development"
        return "this run includes development items" if developing else None

    def facts(self, material: Any) -> Mapping[str, str]:
        """What a reader should know of the material, for the report."""
        return {}
