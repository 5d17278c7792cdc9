"""The training sentences, the test sentences, and the words that may follow their prefixes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from cogmodels import checks
from microworld import Grammar, Preset, minilanguage
from microworld.presets import WORD_GROUPS

# Each sentence type, and its category in the grammar.
TYPES = {"N V N": "Simple", "N V N who V N": "RightBranching", "N who N V V N": "CentreEmbedded"}
_ITEM_SEED = 2004  # all models and seeds meet the same items
_POOL = 100_000


@dataclass(frozen=True, eq=False)
class Material:
    training: Callable[[int, int], Sequence[str]]
    """So many training sentences, for a seed."""
    test: dict[str, list[str]]
    prefixes: list[str]
    """The distinct beginnings of the test sentences."""
    grammatical: list[set[str]]
    """For each prefix, the words that may follow."""
    places: dict[tuple[str, int], list[int]]
    """For each group and position, which prefix each test sentence has."""


def of_minilanguage(words: int, items: int, split: str) -> Material:
    grammar = minilanguage(words)
    group_of = {
        word: group
        for group in WORD_GROUPS
        for kind in "NV"
        for word in grammar.starting_at(f"{kind}[GROUP={group}]").words
    }

    def draw_items(of_type: Grammar) -> list[str]:
        """Distinct sentences of this split: `items` of them, or as many as there seem to be."""
        found: dict[str, None] = {}
        for seed in count(_ITEM_SEED):
            before = len(found)
            for sentence in of_type.sample(10_000, seed=seed):
                if (
                    split_of([group_of[word] for word in sentence.split() if word in group_of])
                    == split
                ):
                    found[sentence] = None
            if len(found) >= items or len(found) == before:
                break
        return list(found)[:items]

    test = {kind: draw_items(grammar.starting_at(start)) for kind, start in TYPES.items()}
    within_group = grammar.starting_at("WithinGroup")
    return _material(
        grammar, lambda size, seed: within_group.sample(size, seed=seed), test, final=False
    )


def of_rules(
    source: Preset, sentences: int, items: int, split: str, max_words: int | None
) -> Material:
    """The rules divide one large sample, from which each seed draws its training sentences."""
    pool = source.grammar.sample(max(_POOL, 2 * sentences), seed=_ITEM_SEED, max_words=max_words)
    divided = source.split(dict.fromkeys(pool), split)
    usable = list(filter(set(divided.train).__contains__, pool))

    def training(size: int, seed: int) -> list[str]:
        drawn = checks.generator(seed).choice(len(usable), size, replace=size > len(usable))
        return [usable[number] for number in drawn.tolist()]

    test = {group: list(found[:items]) for group, found in divided.test.items()}
    return _material(source.grammar, training, test, final=True)


def _material(
    grammar: Grammar,
    training: Callable[[int, int], Sequence[str]],
    test: dict[str, list[str]],
    final: bool,
) -> Material:
    """`final` says whether anything is to be predicted after a sentence's last word."""
    number: dict[str, int] = {}
    places = defaultdict(list)
    for group, sentences in test.items():
        split = [sentence.split() for sentence in sentences]
        for position in range(1, max(map(len, split)) + final):
            for prefix in (" ".join(words[:position]) for words in split if len(words) >= position):
                places[group, position].append(number.setdefault(prefix, len(number)))
    grammatical = [set(grammar.next_words(prefix)) for prefix in number]
    return Material(training, test, list(number), grammatical, dict(places))


def split_of(groups: Sequence[int]) -> str:
    """Where a sentence belongs, given the group of each of its nouns and verbs."""
    if len(set(groups)) == 1:
        return "training"
    all_differ = len(set(groups[:4])) == len(groups[:4]) and groups[-1] != groups[-2]
    return "test" if all_differ else "development"
