from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from spaces import bag, gaussian

import concepts
from concepts import Space
from evaluations import score_analogies, score_similarity

SPACE = gaussian(500, 100)
BAGS = st.dictionaries(st.sampled_from(SPACE.words[:8]), st.sampled_from([0.25, 1, 2, 3]))


@given(BAGS, BAGS)
def test_operations_agree_with_counters(first, second):
    a, b = Counter(first), Counter(second)
    for operation, expected in [
        (concepts.union, a | b),
        (concepts.intersection, a & b),
        (concepts.difference, a - b),
    ]:
        vector = operation(SPACE, SPACE.blend(a).astype(np.float32), SPACE.blend(b))
        assert concepts.members(SPACE, vector) == pytest.approx(dict(expected), rel=1e-4)


def test_sets_may_be_given_as_words():
    first, second = ["w1", "w1", "w2"], {"w1": 0.5, "w3": 2}
    assert concepts.members(SPACE, first) == {"w1": 2, "w2": 1}
    assert concepts.members(SPACE, []) == {}
    for operation, expected in [
        (concepts.union, {"w1": 2, "w2": 1, "w3": 2}),
        (concepts.intersection, {"w1": 0.5}),
        (concepts.difference, {"w1": 1.5, "w2": 1}),
    ]:
        assert operation(SPACE, first, second) == pytest.approx(SPACE.blend(expected))
    regions = concepts.venn(SPACE, {"a": {"w1", "w2"}, "b": SPACE["w2"], "c": "w3"}).regions
    assert regions == {("a",): ["w1"], ("a", "b"): ["w2"], ("c",): ["w3"]}
    assert concepts.define(SPACE, "new", first, second)["new"] == pytest.approx(SPACE["w1"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["w1", "nope"], "unknown word 'nope'"),
        ([["w1"], ["w2"]], "one set"),
        (["w1", 2], "one set"),
    ],
)
def test_invalid_sets_are_rejected(words, message):
    with pytest.raises(ValueError, match=message):
        concepts.union(SPACE, words, ["w1"])


def test_a_set_too_large_to_read_is_refused():
    with pytest.raises(ValueError, match="cannot certify"):
        concepts.members(SPACE, SPACE.blend(bag(SPACE, 200)), effort=0)


def test_venn_regions_and_plots():
    space = Space([r"$\x$", *SPACE.words[1:]], SPACE.vectors)
    sets = {"a": [r"$\x$", "w1", "w2"], "b": ["w1", "w2", "w3"], "c": ["w2"]}
    diagram = concepts.venn(space, {name: space.blend(words) for name, words in sets.items()})
    assert diagram.regions == {
        ("a",): [r"$\x$"],
        ("a", "b"): ["w1"],
        ("a", "b", "c"): ["w2"],
        ("b",): ["w3"],
    }
    left, right = (figure := Figure()).subplots(1, 2)
    assert diagram.plot(left) is left
    assert space.decompose({r"$\x$": 2}).plot(right).patches[0].get_width() == pytest.approx(2)
    figure.draw_without_rendering()


def test_a_defined_word_lies_in_the_intersection():
    sets = SPACE.blend([["w1", "w2", "w3"], ["w2", "w3", "w4"], ["w5"]])
    shared, apart = (concepts.define(SPACE, "new", *two)["new"] for two in (sets[:2], sets[1:]))
    assert shared == pytest.approx(SPACE[["w2", "w3"]].mean(axis=0), abs=1e-5)
    assert apart == pytest.approx(sets[1] / 6 + sets[2] / 2, abs=1e-5)


def test_roles():
    roles = {"subject": 0.2, "verb": 0.3, "object": 0.5}
    for words in (["w1", "w2", "w3"], ["w1", "w2", "w1"]):
        structure = dict(zip(roles, words, strict=True))
        vector = concepts.encode_roles(SPACE, roles, structure)
        assert concepts.decode_roles(SPACE, roles, vector) == structure
    with pytest.raises(ValueError, match="is both"):
        concepts.decode_roles(SPACE, roles, SPACE.blend({"w1": 0.5, "w2": 0.5}))
    with pytest.raises(ValueError, match="no free role"):
        concepts.decode_roles(SPACE, roles, SPACE.blend({"w1": 0.4}))


def test_between_and_shift():
    space = SPACE.with_words({"nashi": SPACE.blend({"w1": 0.6, "w2": 0.4})})
    assert concepts.between(space, "nashi").weights == pytest.approx({"w1": 0.6, "w2": 0.4})
    moved = concepts.shift(SPACE, {"w1": 1, "w2": 0.5}, "w1", "w3")
    assert moved.weights == pytest.approx({"w3": 1, "w2": 0.5})


def test_rhymes():
    sounds = {"head": "HH EH1 D", "bed": "B EH1 D", "red": "R EH1 D", "read": "R EH1 D"}
    sounds["bad"] = "B AE1 D"
    space = Space([*sounds, "pillow"], [*np.eye(5), [1, 1, 0, 0, 1]])
    found = concepts.rhymes(space, "pillow", pronunciations=sounds)
    assert found[0] == ("head", "bed", pytest.approx((2 / 3) ** 0.5))
    assert len(found) == 5  # not "red read", and nothing with "bad"


def test_scores_count_what_they_leave_out():
    space = Space(list("abcde"), [[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 2], [-1, 0, 0]])
    questions = {"one": [tuple("Abcd"), tuple("abce"), tuple("abcz")]}
    assert score_analogies(space, questions).loc["all"].tolist() == [0.5, 2, 3]
    ratings = [("a", "b", 3), ("a", "c", 1), ("a", "e", 2), ("a", "z", 9)]
    assert score_similarity(space, ratings) == pytest.approx((0.5, 3, 4))
