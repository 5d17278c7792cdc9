import pytest

from microworld import Split, hold_out, minilanguage, preset

BOB = preset("bob-and-jilly")


@pytest.mark.parametrize(("words", "k"), [(18, 2), (26, 3), (34, 4), (42, 5)])
def test_the_minilanguage_has_the_published_sizes(words, k):
    grammar = minilanguage(words)
    assert len(grammar.words) == words
    assert len(grammar.starting_at("WithinGroup").sentences()) == 4 * (k**3 + 2 * k**5)


def test_under_half_a_percent_of_the_minilanguage_is_trained():
    grammar = minilanguage(18)
    everything = set(grammar.sentences())
    assert len(everything) == 66_048
    assert set(grammar.starting_at("WithinGroup").sentences()) < everything


@pytest.mark.parametrize(
    ("sentence", "meaning"),
    [
        ("jilly plays soccer outside .", "soccer"),
        ("bob and jilly play with dog .", "dog(bob) & dog(jilly)"),
        ("someone loses to jilly .", "wins(jilly)"),
        ("jilly or bob wins inside .", "(wins(bob) | wins(jilly)) & ~outside(bob)"),
        ("jilly beats bob at hide-and-seek .", "wins(jilly) & hide_and_seek"),
        ("bob loses at game outside .", "wins(jilly) & outside(bob)"),
        (
            "someone plays with dog inside .",
            "dog(bob) & ~outside(bob) | dog(jilly) & ~outside(jilly)",
        ),
    ],
)
def test_the_talks_sentences_mean_what_it_says(sentence, meaning):
    assert (BOB.world.holds(BOB.grammar.meaning(sentence)) == BOB.world.holds(meaning)).all()


def test_listed_meanings_are_those_of_single_sentences():
    meanings = BOB.grammar.meanings()
    assert list(meanings) == BOB.grammar.sentences()
    assert (len(meanings), len(BOB.grammar.words)) == (26 * 86 + 7 * 59, 20)
    assert all(
        BOB.grammar.meaning(sentence) == meanings[sentence] for sentence in list(meanings)[::20]
    )
    assert "bob beats bob ." not in BOB.grammar


def test_the_talks_rules_are_applied_literally():
    sentences = BOB.grammar.sentences()
    split = hold_out(sentences, BOB.held_out["test"])
    second = {
        s for s in sentences if ("dog" in s and "inside" in s) or ("seek" in s and "outside" in s)
    }
    first = {s for s in sentences if "beats bob" in s or "loses to jilly" in s}
    assert set(split.test["new situations"]) == second
    assert set(split.test["new sentences"]) == first - second
    assert set(split.train) == set(sentences) - first - second


def test_each_foil_is_excluded_by_its_event():
    for rivals in BOB.foils.values():
        for event, rival in rivals.items():
            assert BOB.world.probability(rival, given=event) == 0 < BOB.world.probability(rival)


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        (["a  b", "b a"], {"new": [["a", "b"]]}, "leak: 'a b' is in both the training set and"),
        (["a b"], {"one": ["b a"], "two": ["b a"]}, "leak.*'one' and.*'two'"),
        (["a b"], {"new": []}, "'new' has no sentences"),
        (["a b"], {"new": ["a c"]}, "word 'c', which no training"),
        ([], {"new": ["a"]}, "left for training"),
    ],
)
def test_bad_splits(train, test, message):
    with pytest.raises(ValueError, match=message):
        Split(train, test)


def test_hold_out_rules_match_whole_words_and_refuse_misspellings():
    sentences = ["dog bites", "hotdog bites", "bites dog", "bites hotdog"]
    assert hold_out(sentences, {"new": '"dog bites"'}).test == {"new": ("dog bites",)}
    assert hold_out(sentences, {"new": lambda s: s.endswith("hotdog")}).test == {
        "new": ("bites hotdog",)
    }
    with pytest.raises(ValueError, match="rule for 'new': unknown word 'dgo'"):
        hold_out(sentences, {"new": '"bites dog" | "dgo bites"'})


def test_paraphrases_are_found():
    split = Split(["a b", "c"], {"new": ["b a", "a c"]})
    assert split.paraphrased(lambda sentence: frozenset(sentence.split())) == {"new": ["b a"]}


def test_unknown_presets():
    with pytest.raises(ValueError, match="did you mean 'bob-and-jilly'"):
        preset("bob_and_jilly")
    with pytest.raises(ValueError, match="one of 18, 26, 34, 42"):
        minilanguage(20)
