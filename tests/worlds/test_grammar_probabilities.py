"""Exact probabilities, against closed forms, brute force, NLTK and sampling."""

import math
from collections import Counter, defaultdict
from itertools import product

import nltk
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

from microworld import Grammar

AGREEMENT = """
S -> NP[NUM=?n] VP[NUM=?n] '.'
NP[NUM=?n] -> N[NUM=?n] [3] | N[NUM=?n] 'who' Clause[NUM=?n] [1]
Clause[NUM=?n] -> VP[NUM=?n] | NP[NUM=?m] V[NUM=?m, +OBJ]
VP[NUM=?n] -> V[NUM=?n, -OBJ] | V[NUM=?n, +OBJ] NP
N[NUM=sg] -> 'boy' | 'dog' | 'cat'
N[NUM=pl] -> 'boys'
V[NUM=sg, +OBJ] -> 'chases'
V[NUM=pl, +OBJ] -> 'chase'
V[NUM=sg, -OBJ] -> 'walks'
V[NUM=pl, -OBJ] -> 'walk'
"""


@st.composite
def pcfgs(draw):
    """Small grammars, rich in empty rules, unit cycles, left recursion and ambiguity."""
    side = st.lists(st.sampled_from(["S", "A", "B", "'x'", "'y'"]), max_size=3)
    ending = st.lists(st.sampled_from(["'x'", "'y'"]), max_size=2)
    # At most 0.3 * 3 symbols are expected of each, so derivations end.
    return [
        (left, draw(kind), weight)
        for left in "SAB"
        for kind, weight in [(side, 0.2), (side, 0.1), (ending, 0.7)]
    ]


def text_of(rules):
    return "\n".join(f"{left} -> {' '.join(right)} [{weight}]" for left, right, weight in rules)


def brute_force(rules, longest, cut):
    """String probabilities by plain iteration. With `cut`, long strings count by their start."""
    strings = {symbol: {} for symbol in "SAB"} | {"'x'": {"x": 1.0}, "'y'": {"y": 1.0}}
    for _ in range(400):
        new = {symbol: defaultdict(float) for symbol in "SAB"}
        for left, right, weight in rules:
            partial = {"": weight}
            for symbol in right:
                joined = defaultdict(float)
                for (head, p), (tail, q) in product(partial.items(), strings[symbol].items()):
                    if cut or len(head + tail) <= longest:
                        joined[(head + tail)[:longest]] += p * q
                partial = joined
            for string, p in partial.items():
                new[left][string] += p
        if all(strings[symbol] == pytest.approx(new[symbol], abs=1e-13, rel=0) for symbol in new):
            break
        strings |= new
    return strings["S"]


@settings(max_examples=60)
@given(pcfgs())
def test_next_words_agree_with_brute_force(rules):
    grammar, strings = Grammar.parse(text_of(rules)), brute_force(rules, 4, cut=True)
    for prefix in {string[:length] for string in strings for length in range(4)}:
        after = Counter()
        for string, p in strings.items():
            if string.startswith(prefix):
                after[string[len(prefix) :][:1] or "</s>"] += p
        expected = {word: p / after.total() for word, p in after.items()}
        assert grammar.next_words(list(prefix)) == pytest.approx(expected, abs=1e-7)


@settings(max_examples=60)
@given(pcfgs())
def test_sentences_and_their_probabilities_agree_with_brute_force(rules):
    grammar, strings = Grammar.parse(text_of(rules)), brute_force(rules, 4, cut=False)
    found = {s.replace(" ", ""): grammar.probability(s) for s in grammar.sentences(max_words=4)}
    assert found == pytest.approx(strings, abs=1e-10)
    for words in product("xy", repeat=3):
        assert (words in grammar) == ("".join(words) in strings)


@settings(max_examples=25)
@given(pcfgs())
def test_samples_agree_with_brute_force(rules):
    strings = brute_force(rules, 2, cut=True)
    assume(len(strings) > 1)
    seen = Counter(s.replace(" ", "")[:2] for s in Grammar.parse(text_of(rules)).sample(4000))
    assert set(seen) <= set(strings)
    for string, p in strings.items():
        assert stats.binomtest(seen[string], 4000, p).pvalue > 1e-6


def test_an_ambiguous_sentence_agrees_with_nltk():
    text = """
    S -> NP VP [1.0]
    VP -> 'saw' NP [0.7] | VP PP [0.3]
    NP -> 'I' [0.3] | 'stars' [0.3] | 'lenses' [0.2] | NP PP [0.2]
    PP -> 'with' NP [1.0]
    """
    sentence = "I saw stars with lenses with stars"
    trees = list(nltk.InsideChartParser(nltk.PCFG.fromstring(text)).parse(sentence.split()))
    assert len(trees) == 5
    assert Grammar.parse(text).probability(sentence) == pytest.approx(sum(t.prob() for t in trees))


@pytest.mark.parametrize("p", [0.3, 0.5])
def test_binary_trees_follow_the_catalan_numbers(p):
    grammar = Grammar.parse(f"S -> S S [{p}] | 'a' [{1 - p}]")
    for n in (1, 2, 5, 30):
        expected = math.comb(2 * n - 2, n - 1) / n * p ** (n - 1) * (1 - p) ** n
        assert grammar.probability(["a"] * n) == pytest.approx(expected, rel=1e-9)


def test_a_long_prefix_does_not_underflow():
    grammar = Grammar.parse("S -> S 'a' [0.01] | 'b' [0.99]")
    assert grammar.next_words("b" + " a" * 500) == pytest.approx({"a": 0.01, "</s>": 0.99})


def test_agreement_across_an_embedded_clause():
    grammar = Grammar.parse(AGREEMENT)
    assert grammar.next_words("") == pytest.approx(
        dict.fromkeys(["boy", "boys", "cat", "dog"], 0.25)
    )
    assert grammar.next_words("boys who dog") == pytest.approx({"chases": 0.75, "who": 0.25})
    assert grammar.next_words("boys who dog chases") == pytest.approx({"chase": 0.5, "walk": 0.5})
    assert grammar.next_words("boy walks .") == pytest.approx({"</s>": 1})


def test_a_dead_end_is_drawn_again():
    grammar = Grammar.parse("""
    S -> A[F=?x] B[F=?x]
    A[F=1] -> 'a' [1]
    A[F=2] -> 'b' [3]
    A[F=3] -> 'c' [4]
    B[F=1] -> 'x'
    B[F=2] -> 'y'
    """)
    assert grammar.next_words("") == pytest.approx({"a": 0.25, "b": 0.75})
    assert grammar.sentences() == ["a x", "b y"]


@pytest.mark.parametrize(
    "text",
    [
        "S -> S S [0.6] | 'a' [0.4]",
        "S[F=?x] -> S[F=?x] S[F=?x] S | 'a'",
        "S -> 'a' | 'a' 'a' 'a' | L\nL -> L 'b'",
    ],
)
def test_weights_that_let_a_derivation_run_for_ever_give_no_probabilities(text):
    grammar = Grammar.parse(text)
    assert "a a a" in grammar
    assert "a" in grammar.sentences(max_words=3)
    for ask in (
        lambda: grammar.next_words("a"),
        lambda: grammar.sample(1),
        lambda: grammar.probability("a"),
    ):
        with pytest.raises(ValueError, match="goes on for ever with probability"):
            ask()


def test_sampling_is_seeded_and_can_be_bounded():
    grammar = Grammar.parse("S -> S S | 'a'")
    drawn = grammar.sample(3000, seed=1, max_words=2)
    assert np.mean([sentence == "a" for sentence in drawn]) == pytest.approx(0.8, abs=0.03)
    assert (
        drawn[:50]
        == grammar.sample(50, seed=1, max_words=2)
        != grammar.sample(50, seed=2, max_words=2)
    )
    with pytest.raises(ValueError, match="grew past 10,000 words"):
        grammar.sample(2000)
    with pytest.raises(ValueError, match="raise max_words"):
        Grammar.parse("S -> 'a' 'b'").sample(1, max_words=1)


def test_bad_prefixes():
    grammar = Grammar.parse(AGREEMENT)
    with pytest.raises(ValueError, match="unknown word 'Boy'; did you mean 'boy'"):
        grammar.next_words("Boy")
    with pytest.raises(ValueError, match="'boys walks': at word 2, the grammar expects"):
        grammar.next_words("boys walks .")
    assert grammar.probability("boys walks .") == 0
