"""A user's grammar, world and hold-out rule, in place of a preset's."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cogmodels import Formula
from cogmodels.files import read_text
from cogmodels.tables import is_workbook
from evaluations.given import Given
from microworld import Grammar, Preset, World, preset
from microworld.presets import Tests, read_tests


def assembled(
    name: str, grammar: Given | None, hold_out: Given | None, world: Given | None = None
) -> Preset:
    """The preset, with whichever parts were given."""
    source = preset(name)
    if grammar:
        source = Preset(grammar=_grammar(grammar.value), world=source.world)
    if world:
        source = replace(source, world=_world(world.value))
    if hold_out:
        source = replace(source, **vars(_tests(hold_out.value)))
    if not source.held_out:
        raise ValueError(
            "give hold_out, to say which sentences are for testing: a rule such as 'dog & inside', "
            "or a .toml file of rules"
        )
    return source


def _grammar(value: Any) -> Grammar:
    if not isinstance(value, Grammar | str | os.PathLike):
        raise ValueError(f"grammar must be a Grammar or a file's path, not {value!r:.80}")
    return value if isinstance(value, Grammar) else Grammar.read(value)


def _world(value: Any) -> World:
    if isinstance(value, World):
        return value
    if isinstance(value, str | os.PathLike):
        # A description has priors, and a table has none.
        text = "" if is_workbook(value) else read_text(value, 500_000_000)
        has_priors = "=" in text.removeprefix("sep=")
        return World.read(value) if has_priors else World.from_observations(value)
    if hasattr(value, "columns"):
        return World.from_observations(value)
    raise ValueError(f"world must be a World, a table or a file's path, not {value!r:.80}")


def _tests(value: Any) -> Tests:
    if isinstance(value, str | os.PathLike) and str(value).lower().endswith(".toml"):
        return read_tests(value)
    if isinstance(value, os.PathLike):  # a word that a file here happens to be called
        value = Path(value).name
    if not (isinstance(value, str | Formula | Mapping) or callable(value)) or value == {}:
        raise ValueError(f"hold_out must be a rule, a dict of rules or a .toml file, not {value!r}")
    return Tests({"test": value if isinstance(value, Mapping) else {"held out": value}})
