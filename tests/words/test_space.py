import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spaces import gaussian

from concepts import Space

SPACE = gaussian(3000, 40)


def brute_force(space, query, k):
    vectors, query = space.vectors.astype(float), query.astype(float)
    cosines = vectors @ query / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query)
    order = np.argsort(-cosines, kind="stable")[:k]
    return [(space.words[row], pytest.approx(cosines[row], abs=1e-12)) for row in order]


@given(st.integers(1, 400), st.integers(2, 70), st.integers(1, 30), st.integers(1, 45))
def test_neighbours_agree_with_brute_force(words, dimensions, k, count):
    space = gaussian(words, dimensions)
    queries = np.random.default_rng(k).normal(size=(count, dimensions))
    assert space.nearest(queries, k) == [brute_force(space, query, k) for query in queries]


def test_neighbours_closer_together_than_the_index_can_tell():
    random = np.random.default_rng(0)
    space = Space(SPACE.words, random.normal(size=40) + 1e-3 * SPACE.vectors.astype(float))
    query = random.normal(size=40)
    assert space.nearest(query, 5) == brute_force(space, query, 5)
    assert space.nearest([query] * 20, 5)[0] == brute_force(space, query, 5)  # now with an index


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_the_index_changes_no_answer(scale):
    vectors = SPACE.vectors * np.float32(scale) ** (np.arange(3000, dtype=np.float32) % 2)[:, None]
    space = Space(SPACE.words, vectors)
    plain = space.nearest(["w1", "w2"], 30)
    assert plain == space.nearest(["w1", "w2"] * 20, 30)[:2]
    assert plain[0] == brute_force(space, space["w1"], 31)[1:]


def test_a_search_that_threads_share():
    space = gaussian(150_000, 64)
    assert space.nearest([space["w149999"]] * 17, 20)[0] == brute_force(space, space["w149999"], 20)


@pytest.mark.parametrize("misleading", [False, True])
def test_a_long_list_whatever_the_index_samples(misleading):
    vectors = gaussian(40_000, 16).vectors.copy()
    vectors[::32, 0] += 9 * misleading
    space, query = Space([f"w{row}" for row in range(40_000)], vectors), np.eye(16)[0]
    assert space.nearest([query] * 40, 100)[-1] == space.nearest(query, 100)
    assert space.nearest(query, 100) == brute_force(space, query, 100)


def test_a_batch_is_its_queries_one_by_one():
    queries = ["w1", {"w2": 1, "w3": -2}, SPACE["w4"]]
    assert SPACE.nearest(queries, 3) == [SPACE.nearest(query, 3) for query in queries]
    assert SPACE.analogy("w8", "w9", queries) == [SPACE.analogy("w8", "w9", q) for q in queries]
    assert SPACE.nearest(np.empty((0, 40))) == SPACE.decompose([]) == []


def test_blends_typicality_and_choice_of_answers():
    space = Space(["a", "b", "c", "zero"], [[2, 0], [0, 4], [3, 3], [0, 0]])
    assert space.blend({"a": 0.5, "b": -1}).tolist() == [1, -4]
    assert space.blend([["a", "a", "b"], {}]).tolist() == [[4, 4], [0, 0]]
    assert space.typicality(["c", "a"], ["a", "b"]) == pytest.approx([1, 0.5**0.5])
    assert space.typicality("a", "b") == 0
    assert list(dict(space.nearest([-1, -2], 9))) == ["a", "b", "c"]
    assert list(dict(space.nearest([1, 0], exclude="a"))) == ["c", "b"]
    assert list(dict(space.nearest([1, 0], among=["b"]))) == ["b"]
    assert space.with_words({"d": [1, 5]}).nearest("b", 1)[0][0] == "d"


def test_a_space_does_not_change_with_its_source():
    vectors = np.eye(2)
    view = vectors.view()
    view.flags.writeable = False
    spaces = [Space(["a", "b"], source) for source in (vectors, view)]
    vectors[0] = 7
    assert [space["a"].tolist() for space in spaces] == [[1, 0]] * 2


PETS = Space(["dog", "Paris", "ice_cream", "philosophy", "zero"], [[1, 0]] * 4 + [[0, 0]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PETS["dgo"], "unknown word 'dgo'; did you mean 'dog'"),
        (lambda: PETS.nearest("paris"), "did you mean 'Paris'"),
        (lambda: PETS.blend({"ice cream": 1}), "did you mean 'ice_cream'"),
        (lambda: PETS.analogy("dog", "dog", "filosophy"), "did you mean 'philosophy'"),
        (lambda: PETS.nearest("dog", exclude=["qqq"]), "none like it"),
        (lambda: PETS[3], "expected a word"),
        (lambda: PETS.nearest("zero"), "'zero' has a zero vector"),
        (lambda: PETS.nearest([1, np.nan]), "nan"),
        (lambda: PETS.decompose([1, 2, 3]), "3 columns"),
        (lambda: PETS.nearest("dog", 0), "k must"),
        (lambda: PETS.nearest("dog", among=[]), "no word is left"),
        (lambda: PETS.blend({"dog": np.nan}), "weight of 'dog'"),
        (lambda: PETS.similarity(["dog"] * 2, ["dog"] * 3), "same length"),
        (lambda: PETS.with_words({"dog": [1, 1]}), "already"),
        (lambda: Space(["a", "a"], np.eye(2)), "'a' 2 times"),
        (lambda: Space(["a", np.nan], np.eye(2)), r"words\[1\]"),
        (lambda: Space(["a"], np.eye(2)), "one row a word"),
        (lambda: Space(["a", "b"], [[1, 0], [np.inf, 0]]), "vector of 'b'"),
        (lambda: Space(["a", "b"], [[1, 0], [1]]), "one length"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
