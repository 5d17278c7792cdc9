"""`exact` is false whenever other words give the same sum."""

from itertools import combinations

import numpy as np
import pytest
from spaces import bag, gaussian

from cogmodels.arrays import unit
from cogmodels.index import Index
from cogmodels.sparse import dependencies, recovery
from cogmodels.sparse.atoms import Atoms
from cogmodels.sparse.sketch import SignSketch, SpanSketch
from concepts import Space

# Each case defines one word as a weighted sum of the next ones. It gives those weights, the offsets
# of the query's terms (0 is the defined word), and whether the decomposition is signed.
AMBIGUOUS_CASES = {
    "duplicate": ([3], [0], False),
    "opposite": ([-1], [0], False),
    "two summands": ([1, 1], [0], False),
    "three summands": ([0.6, 1, 1.4], [0], False),
    "six summands": ([1] * 6, [0], False),
    "unequal summands": ([1, 0.3, 0.02, 0.001], [0], False),
    "terms that sum to a word": ([1] * 3, [1, 2, 3], False),
    "many terms that span a word": ([1, -1] * 3, range(1, 7), False),
    "difference": ([1, -1, 1], [0], True),
    "term of a difference": ([1, -1], [1], False),
    "summand": ([1, 1, 1], [1], True),
    "parallelogram": ([1, 1, -1], [1, 2], False),
}
# Every word is searched; every word is scored; only hashed candidates are scored.
SHAPES = [(500, 100), (2000, 64), (20_000, 200)]


def create_space(vectors):
    return Space([f"w{index}" for index in range(len(vectors))], vectors)


def define_words(definitions, shape=(3000, 120)):
    """Return a Gaussian space in which each key of `definitions` is a blend of other rows."""
    vectors = np.random.default_rng(0).normal(size=shape)
    for row, weights in definitions.items():
        vectors[row] = sum(weight * vectors[index] for index, weight in weights.items())
    return create_space(np.float32(vectors))


@pytest.fixture(scope="module", params=SHAPES, ids=str)
def space(request):
    definitions = {
        20 * case: dict(enumerate(weights, 20 * case + 1))
        for case, (weights, _, _) in enumerate(AMBIGUOUS_CASES.values())
    }
    return define_words(definitions, request.param)


def create_query(name):
    start = 20 * list(AMBIGUOUS_CASES).index(name)
    return {f"w{start + offset}": 1 for offset in AMBIGUOUS_CASES[name][1]} | {"w400": 0.7}


@pytest.mark.parametrize("method", ["auto", "lasso", "omp"])
@pytest.mark.parametrize("name", AMBIGUOUS_CASES)
def test_only_the_unambiguous_sum_of_a_batch_is_exact(space, name, method):
    queries = [create_query(name), {"w400": 1, "w401": 2}]
    results = space.decompose(queries, signed=AMBIGUOUS_CASES[name][2], method=method)
    assert [result.exact for result in results] == [False, True]
    assert results[0].residual < 3e-6


def test_a_difference_is_no_alternative_to_a_positive_sum(space):
    assert space.decompose(create_query("difference")).exact
    assert space.decompose(create_query("summand")).exact


def test_an_alternative_may_use_only_allowed_words():
    space = define_words({0: {1: 1, 2: 1}, 3: {0: 2}})
    query = {"w0": 1, "w400": 1}
    assert space.decompose(query, exclude=["w1", "w3"]).exact
    assert not space.decompose(query, exclude="w3").exact
    assert not space.decompose(query, among=["w0", "w1", "w2", "w400"]).exact
    assert space.decompose(query, among=["w0", "w1", "w400"]).exact


def test_a_difference_does_not_hide_a_positive_sum():
    space = define_words({0: {1: 1, 2: 1, 3: 0.01}, 4: {0: 1, 5: 0.3}})
    assert not space.decompose({"w0": 1, "w400": 1}).exact


@pytest.mark.parametrize(("weight", "expected"), [(1, True), (1e-3, False)])
def test_a_near_duplicate_is_an_alternative_if_the_swap_is_within_rounding(weight, expected):
    vectors = np.random.default_rng(0).normal(size=(3000, 120))
    vectors[0] = vectors[1] + 5e-4 * vectors[0]
    result = create_space(vectors).decompose({"w0": weight, "w400": 1})
    assert result.exact == expected
    assert set(result.weights) == {"w0", "w400"} or not expected


@pytest.mark.parametrize(
    ("options", "query"),
    [({"convex": True}, {"w0": 0.5, "w400": 0.5}), ({"integer": True}, {"w0": 2, "w400": 1})],
)
def test_constrained_weights_are_checked(options, query):
    assert not define_words({0: {1: 0.5, 2: 0.5}}).decompose(query, **options).exact
    assert define_words({}).decompose(query, **options).exact


@pytest.mark.parametrize("weight", [1e-6, 1e-8, 1e-10])
def test_a_float64_query_keeps_its_smallest_terms(weight):
    expected = {"w1": 1, "w2": 2, "w3": weight, "w4": weight / 2}
    result = gaussian(2000, 100).decompose(expected)
    assert result.weights == pytest.approx(expected, rel=1e-3, abs=0)


def test_each_word_is_searched_once(monkeypatch):
    searched = []
    search_batch = dependencies._search_batch

    def record_batch(atoms, words, thorough):
        searched.extend(words.tolist())
        return search_batch(atoms, words, thorough)

    monkeypatch.setattr(dependencies, "_search_batch", record_batch)
    space = define_words({})
    space.decompose([{"w1": 1, "w2": 1}, {"w2": 1, "w3": 1}])
    space.decompose({"w3": 1, "w4": 1})
    assert sorted(searched) == sorted({1, 2, 3, 4, *searched})


def find_alternative(vectors, query, support, signed, max_size=4):
    """Return whether any other set of up to `max_size` rows sums to `query`, by enumeration."""
    for size in range(1, max_size + 1):
        subsets = np.array(list(combinations(range(len(vectors)), size)))
        rows = vectors[subsets]
        weights = np.einsum("sdk,d->sk", np.linalg.pinv(rows, 1e-9), query)
        residuals = np.linalg.norm(np.einsum("sk,skd->sd", weights, rows) - query, axis=1)
        is_solution = (residuals < 1e-9) & ((abs(weights) if signed else weights) > 1e-7).all(1)
        if any(set(subset) != support for subset in subsets[is_solution].tolist()):
            return True
    return False


def count_disagreements(seeds):
    """Return the counts of false and of missing certificates, by `find_alternative`."""
    false_count = missing_count = 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        vectors = rng.normal(size=(20, 16))
        size = rng.integers(1, 4)
        weights = rng.uniform(0.3, 2, size) * rng.choice([1, -1], size, p=[0.75, 0.25])
        weights[0] = abs(weights[0])
        vectors[0] = weights @ vectors[1 : size + 1]
        query = rng.uniform(0.5, 1.5, 2) @ vectors[rng.choice(8, 2, replace=False)]
        signed = bool(seed % 2)
        space = create_space(vectors)
        result = space.decompose(query, signed=signed, effort=0.1)
        support = set(space.rows(result.weights).tolist())
        is_ambiguous = find_alternative(vectors, query, support, signed)
        false_count += result.exact and is_ambiguous
        missing_count += not result.exact and not is_ambiguous
    return false_count, missing_count


def test_exact_agrees_with_enumeration():
    assert count_disagreements(range(60)) == (0, 0)


def test_enumeration_rejects_a_solver_that_skips_the_check(monkeypatch):
    monkeypatch.setattr(recovery, "check_uniqueness", lambda _, fits, __: [True] * len(fits))
    false_count, _ = count_disagreements(range(20))
    assert false_count >= 5


@pytest.mark.parametrize("signed", [False, True])
def test_pursuit_on_the_sketch_needs_no_full_pass(monkeypatch, signed):
    monkeypatch.setattr(recovery, "_MIN_SKETCH_SIZE", 0)
    monkeypatch.delattr(Atoms, "best")
    space = gaussian(20_000, 200)
    expected = bag(space, 6) | {"w7": -1 if signed else 1}
    result = space.decompose(expected, signed=signed)
    assert result.exact
    assert result.weights == pytest.approx(expected)


def test_a_failed_pursuit_on_the_sketch_changes_no_result(monkeypatch):
    space = gaussian(2000, 100)
    expected = space.decompose(bag(space, 90), effort=0)
    monkeypatch.setattr(recovery, "_MIN_SKETCH_SIZE", 0)
    assert space.decompose(bag(space, 90), effort=0) == expected


@pytest.mark.parametrize("either_sign", [False, True])
def test_the_sign_sketch_finds_allowed_neighbours(either_sign):
    rng = np.random.default_rng(0)
    vectors = unit(rng.normal(size=(10_001, 150)))
    queries = vectors[-200:] + unit(rng.normal(size=(200, 150)))
    queries[::2] *= -1
    allowed = np.arange(len(vectors)) % 3 > 0
    sketch = SignSketch(Index(vectors), 150)
    indices, scores = sketch.find_neighbours(queries, 1, allowed, either_sign, 50)
    expected = allowed[-200:] & (either_sign | (np.arange(200) % 2 == 1))
    assert ((indices[:, 0] == np.arange(len(vectors))[-200:]) == expected).all()
    cosines = abs(np.vecdot(unit(queries), vectors[-200:]))
    assert scores[expected, 0] == pytest.approx(cosines[expected], abs=0.01)


@pytest.mark.parametrize("term_count", [1, 31, 32, 50])
@pytest.mark.parametrize(("distance", "expected"), [(0.9e-5, True), (1.1e-5, False)])
def test_the_span_sketch_is_exact_at_its_tolerance(term_count, distance, expected):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(5000, 80))
    normal = np.linalg.svd(vectors[:term_count])[2][-1]
    vectors[-1] = unit(rng.normal(size=term_count) @ vectors[:term_count]) + distance * normal
    sketch = SpanSketch(vectors, np.linalg.norm(vectors, axis=1))
    supports = [np.arange(term_count), np.arange(100, 103)]
    assert sketch.find_spanned(supports, np.ones(5000, bool), 1e-5) == [expected, False]
