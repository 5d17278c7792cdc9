"""Invented files of any size, on which nothing was tuned. Each is written to the current folder."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.dictionaries import clustered

_WORDS_OF_FACTS = 100_000


def _names(numbers: np.ndarray) -> np.ndarray:
    return np.char.add("w", numbers.astype(str))


def _topical(topics: np.ndarray, words: int, count: int, random: np.random.Generator) -> np.ndarray:
    """So many words for each topic: most from its own stretch of 40, the rest by Zipf's law."""
    shape = (len(topics), count)
    own = (topics[:, None] * 20 + random.integers(40, size=shape)) % words
    return _names(
        np.where(random.random(shape) < 0.8, own, words ** random.random(shape) // 1).astype(int)
    )


def vectors(words: int) -> None:
    with Path("vectors.bin").open("wb") as file:
        file.write(f"{words} 300\n".encode())
        for number, row in enumerate(clustered(words, 300).vectors):
            file.write(b"w%d %b" % (number, row.tobytes()))


def triples(count: int) -> None:
    """Words and pairs of words, a third as many as the facts, some far commoner than others."""
    vectors(min(_WORDS_OF_FACTS, count))
    random, words = np.random.default_rng(0), _names(np.arange(min(_WORDS_OF_FACTS, count)))
    names = np.resize(words, count // 3).astype(object)
    names[10::2] += " " + random.choice(words, len(names[10::2])).astype(object)
    heads, tails = (
        np.resize(names, count),
        names[(random.random(count) ** 4 * len(names)).astype(int)],
    )
    relations = random.choice(["IsA", "HasA", *(f"R{n}" for n in range(30))], count)
    table = pd.DataFrame({"head": heads, "relation": relations, "tail": tails})
    table.to_csv("triples.csv", index=False)


def thesaurus(entries: int) -> None:
    random, topics = np.random.default_rng(0), np.arange(entries) // 20
    table = {"word": _names(np.arange(entries))}
    for name, of, count in [("synonyms", topics, 6), ("antonyms", topics ^ 4, 2)]:
        table[name] = list(map(", ".join, _topical(of, entries, count, random).tolist()))
    pd.DataFrame(table).to_csv("thesaurus.csv", index=False)


def corpus(paragraphs: int) -> None:
    random, words = np.random.default_rng(0), min(20_000, paragraphs)
    topics = (random.random(paragraphs) ** 2 * words // 20).astype(int)
    lines = map(" ".join, _topical(topics, words, 40, random).tolist())
    Path("corpus.txt").write_text("\n".join(lines))


def trained_map(paragraphs: int) -> None:
    from concepts import SemanticMap

    corpus(paragraphs)
    SemanticMap(epochs=1).fit("corpus.txt").save("words.map")


def premises(count: int) -> None:
    others = np.random.default_rng(0).integers(np.arange(1, count + 1))
    rules = (f"p{n} & p{other} -> p{n + 1}" for n, other in enumerate(others))
    Path("premises.txt").write_text("\n".join(["p0", *rules]))


def choices(participants: int) -> None:
    from evaluations import recover_parameters
    from evaluations.studies.categories.five_four import FiveFour

    data = recover_parameters("context", FiveFour().prepare(), participants, starts=1).fit.data
    data.table().to_csv("choices.csv", index=False)


def grammar(rules: int) -> None:
    random, symbols = np.random.default_rng(0), rules // 5
    lines = (
        f"X{n} -> 'w{n}' [0.6] | "
        + " | ".join(f"X{a} X{b} [0.1]" for a, b in random.integers(symbols, size=(4, 2)))
        for n in range(symbols)
    )
    Path("grammar.txt").write_text("\n".join(lines))


def function(_: int) -> None:
    Path("cells.py").write_text("def trivial(seed):\n    return seed % 7\n")
