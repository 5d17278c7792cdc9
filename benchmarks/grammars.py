"""Listing and scoring sentences, beside NLTK. Both sides start from the grammar's text."""

import math

import nltk
from nltk.parse.generate import generate

from benchmarks.timing import compare, comparison_header
from microworld import Grammar


def lexicon(name: str, size: int) -> str:
    return f"{name} -> " + " | ".join(f"'{name.lower()}{n}' [{1 / size}]" for n in range(size))


FINITE = "\n".join(["S -> N V N [0.5] | N V N 'who' V N [0.5]", lexicon("N", 10), lexicon("V", 10)])
AMBIGUOUS = "\n".join(
    [
        "S -> NP VP [1.0]",
        "VP -> V NP [0.7] | VP PP [0.3]",
        "NP -> N [0.8] | NP PP [0.2]",
        "PP -> 'with' NP [1.0]",
        lexicon("N", 50),
        lexicon("V", 50),
    ]
)


def main() -> None:
    comparison_header()
    compare(
        "List a finite language",
        lambda: Grammar.parse(FINITE).sentences(),
        "NLTK",
        lambda: [" ".join(words) for words in generate(nltk.PCFG.fromstring(FINITE))],
        lambda sentences: f"{len(sentences):,}",
    )
    sentences = [text.split() for text in Grammar.parse(AMBIGUOUS).sample(500, max_words=11)]

    def by_nltk() -> list[float]:
        parser = nltk.InsideChartParser(nltk.PCFG.fromstring(AMBIGUOUS))
        return [sum(tree.prob() for tree in parser.parse(words)) for words in sentences]

    compare(
        "Probabilities of 500 ambiguous sentences",
        lambda: list(map(Grammar.parse(AMBIGUOUS).probability, sentences)),
        "NLTK",
        by_nltk,
        lambda found: f"log {sum(map(math.log, found)):.3f}",
    )
