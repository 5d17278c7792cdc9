"""Published languages and worlds. Each is a folder of files in the formats that users write."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from cogmodels import checks
from cogmodels.corpus import Sentence
from cogmodels.files import FilePath, read_toml
from microworld.grammar.grammar import Grammar
from microworld.splits import HoldOutRule, Split, hold_out
from microworld.world import World

_FOLDER = Path(__file__).parent / "data"

LEXICON_SIZES = (18, 26, 34, 42)
WORD_GROUPS = (1, 2, 3, 4)


@dataclass(frozen=True)
class Tests:
    """What a `tests.toml` holds."""

    held_out: Mapping[str, Mapping[str, HoldOutRule]] = field(default_factory=dict)
    """For `"test"` and `"development"`, the rules to give to `hold_out`."""
    foils: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By kind, each event's rival."""
    overlap: Literal["last", "drop"] = "last"

    def split(self, sentences: Iterable[Sentence], name: str = "test") -> Split:
        if name not in self.held_out:
            raise ValueError(f"there is no {name} split; give its rules under [held_out.{name}]")
        sentences = list(sentences)
        split = hold_out(sentences, self.held_out["test"], self.overlap)
        if name == "test":
            return split
        # Settings must never be chosen on a test item.
        usable, other = set(split.train), hold_out(sentences, self.held_out[name], self.overlap)
        return Split(
            other.train,
            {group: filter(usable.__contains__, items) for group, items in other.test.items()},
        )


def read_tests(path: FilePath) -> Tests:
    content = read_toml(path)
    for key in content.keys() - vars(Tests()).keys():
        raise ValueError(f"{path}: {checks.unknown('section', key, vars(Tests()))}")
    tests = Tests(**content)
    for section in (tests.held_out, tests.foils):
        tables = section.values() if isinstance(section, dict) else [None]
        if (
            not all(isinstance(each, dict) and each for each in tables)
            or "test" not in tests.held_out
        ):
            raise ValueError(
                f"{path}: expected [held_out.test], and under it lines of name = 'rule'"
            )
    return tests


@dataclass(frozen=True, kw_only=True, repr=False)
class Preset(Tests):
    """A published grammar, with its world and its hold-out rules if it has them."""

    grammar: Grammar
    world: World | None = None

    def __repr__(self) -> str:
        parts = [str(x).strip("<>") for x in (self.grammar, self.world) if x]
        parts += [f"{name} groups: {', '.join(groups)}" for name, groups in self.held_out.items()]
        return f"<Preset: {'; '.join(parts)}>"


def preset(name: str) -> Preset:
    """`"bob-and-jilly"`, `"frank2009"`, `"minilanguage"`, `"elman1991"` or `"reber"`."""
    known = [file.parent.name for file in _FOLDER.glob("*/grammar.fcfg")]
    if name not in known:
        raise ValueError(checks.unknown("preset", name, known))
    world, tests = _FOLDER / name / "world.txt", _FOLDER / name / "tests.toml"
    return Preset(
        grammar=Grammar.read(_FOLDER / name / "grammar.fcfg"),
        world=World.read(world) if world.exists() else None,
        **vars(read_tests(tests) if tests.exists() else Tests()),
    )


def minilanguage(words: int = 18) -> Grammar:
    """The minilanguage with 18, 26, 34 or 42 words, counting `who` and the full stop.

    >>> len(minilanguage(18).starting_at("WithinGroup").sentences())
    288
    """
    checks.choice("words", words, LEXICON_SIZES)
    grammar = preset("minilanguage").grammar
    kept = LEXICON_SIZES.index(words) + 2
    classes = (
        grammar.starting_at(f"{kind}[GROUP={group}]") for kind in "NV" for group in WORD_GROUPS
    )
    return grammar.without(word for members in classes for word in members.words[kept:])
