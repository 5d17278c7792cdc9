"""The sentences, what they mean, and the vectors that stand for that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cogmodels import Formula
from cogmodels.logic.formula import stated_literals
from microworld import Preset, SituationSpace, Split, World
from microworld.situations import formula_over

TRAINED, NEW_SENTENCES, NEW_SITUATIONS = "trained", "new sentences", "new situations"


@dataclass(frozen=True, eq=False)
class Material:
    world: World
    meanings: Mapping[str, Formula]
    """Sentences that are true in just the same states share one formula, and so one vector."""
    stated: Mapping[str, tuple[Formula, ...]]
    """The basic events that each sentence states, and the foiled compound ones that it entails."""
    impossible: int
    """How many sentences were left out because the world rules out what they say."""
    split: Split
    foils: Mapping[str, Mapping[Formula, Formula]]

    @classmethod
    def of(cls, source: Preset, split_name: str, max_words: int | None = None) -> Self:
        if (world := source.world) is None:
            raise ValueError("comprehension needs a world as well as a grammar; give world")
        foils = {
            kind: {
                formula_over(world.events, a): formula_over(world.events, b)
                for a, b in rivals.items()
            }
            for kind, rivals in source.foils.items()
        }
        compound = {
            event: world.holds(event)
            for rivals in foils.values()
            for event in rivals
            if stated_literals(event) != (event,)
        }
        every = source.grammar.meanings(max_words)
        first: dict[bytes, Formula] = {}
        readings = {}
        for meaning in dict.fromkeys(every.values()):
            if (holds := world.holds(meaning)).any():
                entailed = (
                    event for event, states in compound.items() if not (holds & ~states).any()
                )
                normal = first.setdefault(np.packbits(holds).tobytes(), meaning)
                readings[meaning] = normal, (*stated_literals(meaning), *entailed)
            elif world.is_possible(meaning):
                sentence = next(text for text in every if every[text] == meaning)
                raise ValueError(
                    f"{sentence!r} means {meaning}, which the rules allow but which is too rare "
                    "to have been sampled; build the world with more samples"
                )
        kept = {text: readings[meaning] for text, meaning in every.items() if meaning in readings}
        meanings = {text: normal for text, (normal, _) in kept.items()}
        stated = {text: events for text, (_, events) in kept.items()}
        split = source.split(kept, split_name)
        return cls(world, meanings, stated, len(every) - len(kept), split, foils)

    @property
    def groups(self) -> dict[str, tuple[str, ...]]:
        return {TRAINED: self.split.train, **self.split.test}

    def foils_for(self, group: str) -> dict[str, Mapping[Formula, Formula]]:
        """A kind that is named after a group is for that group alone, and is called `group`."""
        return {
            "group" if kind == group else kind: rivals
            for kind, rivals in self.foils.items()
            if kind == group or kind not in self.split.test
        }

    @cached_property
    def paraphrased(self) -> dict[str, list[str]]:
        """The held-out sentences that are true in just the states that a trained one is."""
        return self.split.paraphrased(self.meanings.__getitem__)


class Situations(NamedTuple):
    """One seed's situation space, and the vector that it gives each sentence."""

    space: SituationSpace
    of_sentence: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, space: SituationSpace, meanings: Mapping[str, Formula]) -> "Situations":
        vectors = {meaning: space.vector(meaning) for meaning in set(meanings.values())}
        return cls(space, {sentence: vectors[meaning] for sentence, meaning in meanings.items()})

    def predict(self, sentences: Sequence[str]) -> np.ndarray:
        return np.array([self.of_sentence[sentence] for sentence in sentences])
