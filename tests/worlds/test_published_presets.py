import re

import numpy as np
import pandas as pd
import pytest

from microworld import preset


@pytest.fixture(scope="module")
def frank():
    return preset("frank2009")


@pytest.fixture(scope="module")
def states_of(frank):
    """For each satisfiable sentence, where it is true."""
    meanings = frank.grammar.meanings()
    holds = {meaning: frank.world.holds(meaning) for meaning in set(meanings.values())}
    keys = {
        meaning: np.packbits(states).tobytes() for meaning, states in holds.items() if states.any()
    }
    return {text: keys[meaning] for text, meaning in meanings.items() if meaning in keys}


def test_frank2009_has_the_published_sizes(frank, states_of):
    assert (len(frank.world.events), len(frank.world.states)) == (44, 22_304)
    assert len(frank.grammar.sentences()) == 13_556
    assert (len(states_of), len(set(states_of.values()))) == (8201, 782)


def test_frank2009_has_calvillos_sentences_and_meanings(states_of, data):
    theirs = pd.read_csv(data / "frank2009/sentences.tsv", sep="\t")
    assert set(theirs["sentence"]) == set(states_of)
    assert len(set(zip(theirs["meaning"], theirs["sentence"].map(states_of), strict=True))) == 782


def test_frank2009_has_calvillos_beliefs(frank, data):
    theirs = pd.read_csv(data / "frank2009/beliefs.tsv", sep="\t", index_col=0)
    named = pd.read_csv(data / "frank2009/sentences.tsv", sep="\t").groupby("meaning").first()
    meanings = list(map(frank.grammar.meanings().get, named["sentence"]))
    assert tuple(theirs.columns) == frank.world.events
    weights = (
        np.array([frank.world.holds(meaning) for meaning in meanings]) * frank.world.probabilities
    )
    exact = weights @ frank.world.states / weights.sum(axis=1, keepdims=True)
    space = frank.world.situation_space(25_000, method="observed")
    situations = np.array([space.vector(meaning) for meaning in meanings])
    seen = situations.any(axis=1)
    believed = np.array([space.belief(event, situations[seen]) for event in space.events]).T
    assert seen.mean() > 0.95
    for ours, published in [(exact, theirs.to_numpy()), (believed, theirs.to_numpy()[seen])]:
        assert np.corrcoef(ours.ravel(), published.ravel())[0, 1] > 0.97


def test_no_development_sentence_is_a_test_sentence(frank, states_of):
    test, development = (frank.split(states_of, name) for name in ("test", "development"))
    assert list(test.test) == ["word", "sentence", "complex", "basic"]
    assert set().union(*development.test.values()) <= set(test.train)
    assert "charlie beats heidi at soccer" not in set(test.train).union(*test.test.values())


def test_a_competitive_layer_uses_all_its_units(frank):
    space = frank.world.situation_space(method="competitive", seed=1)
    assert len(np.unique(space.vectors.round(2), axis=1).T) == 150
    correlation, _, prior_error = space.fidelity(frank.world)
    assert correlation > 0.97
    assert prior_error < 0.02


def test_reber_strings_are_those_of_its_automaton():
    to_state_3 = "(TS*X|PT*VP)(XT*VP)*"
    pattern = re.compile(f"B(PT*VV|{to_state_3}(S|XT*VV))E")
    grammar = preset("reber").grammar
    strings = ["B"]
    for _ in range(7):
        strings += [
            text + letter for text in strings if len(text) == len(strings[-1]) for letter in "TPSXV"
        ]
    expected = {f"{text}E" for text in strings if pattern.fullmatch(f"{text}E")}
    assert {text.replace(" ", "") for text in grammar.sentences(max_words=9)} == expected
    assert grammar.next_words("B T") == {"S": 0.5, "X": 0.5}


def test_elmans_language_agrees_across_clauses():
    grammar = preset("elman1991").grammar
    assert len(grammar.words) == 24
    for sentence in ("boys who mary chases feed cats .", "dog who chases cat sees girl ."):
        assert sentence in grammar
    for sentence in (
        "boys who mary chases feeds cats .",
        "boy feeds .",
        "cat who dog walks sees .",
    ):
        assert sentence not in grammar
    assert set(grammar.starting_at("Simple").sentences()) <= set(grammar.sentences(max_words=4))
    with pytest.raises(ValueError, match="infinitely many"):
        grammar.sentences()
    assert len(grammar.sample(100)) == 100
