"""The study's settings and steps."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from cogmodels import ESN, GRU, SRN, checks
from cogmodels.downloads import Download
from cogmodels.logic.formula import substitute
from concepts import Exemplar, Prototype
from evaluations import figures
from evaluations.baselines import Memoriser
from evaluations.claims import Claim, select
from evaluations.given import Given, mark_as_given
from evaluations.own_material import assembled
from evaluations.presenting import Chart
from evaluations.protocol import Model, Trained, fit_seeds, predictions
from evaluations.readers import SentenceModel
from evaluations.scoring import rows_of
from evaluations.statistics import crossed, intervals, with_variants
from evaluations.studies.comprehension import measures
from evaluations.studies.comprehension.claims import CLAIMS, about_groups
from evaluations.studies.comprehension.figures import situation_space
from evaluations.studies.comprehension.material import TRAINED, Material, Situations
from evaluations.study import Design, Row, Study
from microworld import SituationSpace, World
from microworld.world import MAX_MAP_CELLS, SPACE_METHODS

_STRICT = ("comprehension", "error_rate", "items")
_BOB, _FRANK = "bob-and-jilly", "frank2009"
CALVILLO = Download(
    "frank2009/event_vectors.txt",
    "https://raw.githubusercontent.com/iesus/production-models/"
    "38bf703db513ffeed5a533590fbae747235a60ba/data/dataFiles/model_vectors",
    "ad1b50d933c52d45415c9d6e13863f0b58a6681bfe3cda8857d2a19e6a385e67",
)
_FRANK_MODELS: dict[str, Model] = {
    "srn": SRN(units=120, epochs=100, learning_rate=0.003, clip=5, weight_decay=0.02),
    "gru": GRU(units=120, epochs=50, learning_rate=0.003, clip=5),
    "esn": ESN(units=1000, hidden=120, spectral_radius=0.95, epochs=60),
}


@dataclass(frozen=True)
class Comprehension(Study):
    space: Any = "auto"
    """A method of `World.situation_space`, `"calvillo"`, a matrix file or a `SituationSpace`."""
    dimensions: int = 150
    radius: float | Literal["auto"] = "auto"
    """The map's blur. The talk's result needs a wide one; docs/results.md shows why."""
    split: Literal["test", "development"] = "test"
    preset: str = _BOB
    grammar: Any = None
    world: Any = None
    hold_out: Any = None
    max_words: int | None = None

    name = "comprehension"
    description = (
        "Each model learns to turn sentences into situation vectors, and is tested on sentences "
        "of a kind that it has never heard. Comprehension is the gain of its belief in what was "
        "said over the prior: 1 is certainty, and below 0 is an error. References stand beside the "
        "models: “target” is the correct vector, and “memoriser” answers a new sentence with the "
        "mean training vector."
    )
    models: ClassVar = {
        "srn": SRN(units=120, epochs=15),
        "esn": ESN(units=300, spectral_radius=0.9, input_scale=1.0, epochs=50),
        "prototype": SentenceModel(Prototype()),
        "exemplar": SentenceModel(Exemplar()),
    }
    optional_models: ClassVar = {"gru": GRU(units=120, epochs=15)}
    reference_names = ("memoriser", "wrong winner", "target")
    quick = Design(5, {}, shown=["units"])
    full = quick._replace(seeds=10)
    claims = CLAIMS

    def __post_init__(self) -> None:
        mark_as_given(self, "grammar", "world", "hold_out")
        if self.space not in ("auto", "calvillo", *SPACE_METHODS):
            if isinstance(self.space, str) and not os.path.lexists(self.space):
                raise ValueError(
                    f"space must be one of {', '.join(SPACE_METHODS)}, calvillo, or a matrix "
                    f"file; there is no {self.space!r}"
                )
            mark_as_given(self, "space")
        checks.whole("dimensions", self.dimensions, least=2, most=MAX_MAP_CELLS)
        if self.radius != "auto":
            checks.number("radius", self.radius)
        checks.choice("split", self.split, ["test", "development"])

    def _is(self, name: str) -> bool:
        return self.preset == name and not (self.grammar or self.world)

    @property
    def _is_the_talks(self) -> bool:
        return self._is(_BOB) and not self.hold_out

    def _space(self, world: World, seed: int) -> tuple[SituationSpace, str]:
        """The space, and what it is."""
        if self.space == "calvillo":
            return SituationSpace.read(CALVILLO.fetch()), "Jesús Calvillo's vectors"
        if isinstance(self.space, Given):
            given = self.space.value
            space = given if isinstance(given, SituationSpace) else SituationSpace.read(given)
            return space, str(self.space)
        method, radius = self.space, self.radius
        if method == "auto":
            method = "competitive" if self._is(_FRANK) else "map"
        if radius == "auto":
            radius = 1.35 if self._is(_BOB) else 0.4
        space = world.situation_space(self.dimensions, method=method, radius=radius, seed=seed)
        return space, f"map of radius {radius}" if method == "map" else method

    def suited(self, name: str, model: Model) -> Model:
        return _FRANK_MODELS.get(name, model) if self._is(_FRANK) else model

    def claims_about(self, material: Material) -> Sequence[Claim]:
        return (
            self.claims if self._is_the_talks else about_groups(material.split.test, material.foils)
        )

    def prepare(self) -> Material:
        source = assembled(self.preset, self.grammar, self.hold_out, self.world)
        if TRAINED in source.held_out["test"] or "events" in source.held_out["test"]:
            raise ValueError(
                f"the groups {TRAINED!r} and 'events' are the study's own; rename yours"
            )
        for kind in {"basic", "unparaphrased", "group"} & source.foils.keys():
            if kind not in source.held_out["test"]:
                raise ValueError(f"metrics named {kind}_... are the study's own; rename the foils")
        return Material.of(source, self.split, self.max_words)

    def fit(self, material: Material, model: Model, seeds: Sequence[int]) -> list[Trained]:
        train = material.split.train
        targets = [_situations(self, material, seed).predict(train) for seed in seeds]
        return fit_seeds(model, [train] * len(seeds), targets, seeds)

    def references(self, material: Material, seed: int) -> dict[str, Trained]:
        target = _situations(self, material, seed)
        found = {"memoriser": self.fit(material, Memoriser(), [seed])[0]}
        if self._is_the_talks:
            rival = material.foils["winner"]
            swapped = {
                sentence: substitute(meaning, lambda event: rival.get(event, event))
                for sentence, meaning in material.meanings.items()
            }
            found["wrong winner"] = Situations.of(target.space, swapped)
        return found | {"target": target}

    def score(self, material: Material, trained: Trained, seed: int) -> list[Row]:
        situations = _situations(self, material, seed)
        (memoriser,) = self.fit(material, Memoriser(), [seed])
        rows = []
        for group, sentences in material.groups.items():
            targets = situations.predict(sentences)
            # A linear output can leave the unit cube, and situations are only inside it.
            outputs = predictions(trained, sentences, situations.space.dimensions).clip(0, 1)
            found = measures.whole_statements(outputs, targets)
            if group != TRAINED:
                found |= measures.beyond_memory(outputs, targets, memoriser.predict(sentences))
            if group != TRAINED and len(material.paraphrased[group]) < len(sentences):
                new = ~np.isin(sentences, material.paraphrased[group])
                strict = measures.whole_statements(outputs[new], targets[new])
                found |= {f"unparaphrased_{name}": strict[name] for name in _STRICT}
            stated = [material.stated[sentence] for sentence in sentences]
            found |= measures.basic_events(
                outputs, stated, situations.space, material.foils_for(group)
            )
            rows += rows_of(found, group=group)
        if trained is situations:
            correlation, _, prior_error = situations.space.fidelity(material.world)
            rows += rows_of({"fidelity": correlation, "prior_error": prior_error}, group="events")
        return rows

    def facts(self, material: Material) -> dict[str, str]:
        split, paraphrased = material.split, material.paraphrased
        space, origin = self._space(material.world, 0)
        if set(space.events) != set(material.world.events):
            odd = sorted(set(space.events) ^ set(material.world.events))
            raise ValueError(
                f"the space and the world must have the same events; one lacks {odd[0]}"
            )
        facts = {
            "language": f"{len(material.meanings) + material.impossible:,} sentences, of which "
            f"{material.impossible:,} are impossible in the world and left out. The rest have "
            f"{len(set(material.meanings.values())):,} meanings.",
            "world": repr(material.world)[8:-1],
            "space": f"{space.dimensions} dimensions; {origin}",
            f"{self.split} split": f"{len(split.train):,} sentences trained and "
            f"{sum(map(len, split.test.values())):,} withheld.",
        }
        if self._is_the_talks:
            facts["Bob and Jilly"] = (
                "Training never has anyone beat Bob or lose to Jilly (new sentences), nor the dog "
                "inside or hide-and-seek outside (new situations). The talk's grammar, which is "
                "lost, had 3,558 sentences and withheld 2,288. The reference “wrong winner” is the "
                "correct vector with the winner swapped. Where it scores above 0, the map's blur "
                "has made the winners look alike, and only foils can tell if a model knows who won."
            )
        for group, items in split.test.items():
            facts[f"{group} ({self.split})"] = (
                f"{len(items):,} sentences, such as “{items[0]}”, of which "
                f"{len(paraphrased[group]):,} mean the same as a training sentence."
            )
        return facts

    @classmethod
    def headline(cls, table: pd.DataFrame) -> pd.DataFrame:
        rows = with_variants(table)
        scores, errors = (
            intervals(select(rows, metric=metric), ["variant", "group"])
            for metric in ("comprehension", "error_rate")
        )
        text = scores["mean"].map("{:.2f}".format) + errors["mean"].map(" ({:.1%})".format)
        return crossed(scores.assign(text=text), "group", "comprehension (errors)")

    def charts(self, table: pd.DataFrame) -> list[Chart]:
        rows = with_variants(table)
        held_out = rows[~rows["group"].isin([TRAINED, "events"])]
        scores = [
            {f"{key}comprehension": f"comprehension, {of}", f"{key}error_rate": f"errors, {of}"}
            for key, of in [("", "whole statement"), ("basic_", "basic events")]
        ]
        foils = [
            {
                f"{kind}_comprehension": f"{kind}: stated event",
                f"{kind}_foil": f"{kind}: its foil",
                f"{kind}_beats_foil": f"{kind}: share beating the foil",
            }
            for kind in held_out["metric"].str.extract("(.*)_beats_foil$")[0].dropna().unique()
        ]
        beyond = [{"generalisation": "generalisation", "distance": "distance from the target"}]
        charts = [
            Chart(
                "comprehension",
                "Comprehension and error rate, for the whole statement and, as in the talk, for "
                "each basic event in it.",
                partial(figures.by_group, rows=rows, panels=scores),
            ),
            Chart(
                "foils",
                "Comprehension of a stated event, and of a foil that it excludes. A model that "
                "understands scores the event above the foil; the dashed line is chance.",
                partial(figures.by_group, rows=held_out, panels=foils, one_scale=True),
            ),
            Chart(
                "memorising",
                "Left, the gain in belief over a learner that only memorises. Right, the root "
                "mean square difference between output and target.",
                partial(figures.by_group, rows=rows, panels=beyond),
            ),
        ]
        return [chart for chart in charts if foils or chart.name != "foils"]

    def list_input_charts(self, table: pd.DataFrame) -> list[Chart]:
        seed = int(table["seed"].iloc[0])

        def draw(figure: Any) -> None:
            world = assembled(self.preset, self.grammar, self.hold_out, self.world).world
            if world is not None:
                situation_space(figure, space=self._space(world, seed)[0], world=world)

        caption = (
            f"The space of seed {seed}, at the run's first settings: basic events' vectors "
            "(dark is 1), and beliefs against the world's probabilities."
        )
        return [Chart("situation-space", caption, draw)]


@lru_cache(maxsize=10)
def _situations(study: Comprehension, material: Material, seed: int) -> Situations:
    return Situations.of(study._space(material.world, seed)[0], material.meanings)
