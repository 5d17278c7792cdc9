import pytest
from spaces import bag

import concepts
from evaluations import score_analogies, score_similarity


def test_the_default_vectors(vectors):
    assert vectors.vectors.shape == (342_918, 300)
    assert {"the", "number"} < set(vectors.words[:1000])
    assert (vectors["Detroit"] == vectors["detroit"]).all()
    assert vectors.analogy("man", "king", "woman", 1)[0][0] == "queen"


def test_known_scores(vectors, data):
    assert score_similarity(vectors) == pytest.approx((0.41, 999, 999), abs=0.005)
    table = score_analogies(vectors)
    assert table.loc["all", "questions"] == 19_544
    assert table.loc["all", "accuracy"] == pytest.approx(0.72, abs=0.005)


@pytest.mark.parametrize(("words", "terms"), [(10_000, 60), (342_918, 20), (342_918, 28)])
def test_capacity(vectors, words, terms):
    space = vectors.first(words)
    bags = [bag(space, terms, seed) for seed in range(10)]
    found = space.decompose(space.blend(bags).astype("float32"), time_limit=None)
    right = [p.weights == pytest.approx(b, abs=1e-4) for p, b in zip(found, bags, strict=True)]
    assert right == [parts.exact for parts in found]
    assert sum(right) >= 8


def test_the_talks_examples(vectors, data):
    five = ["david", "sorrow", "california", "space", "musician"]
    assert set(vectors.decompose(vectors.blend(five) / 5).weights) == set(five)
    assert set(dict(vectors.nearest(vectors.blend(five), 5))) != set(five)
    assert "goldfish" in dict(concepts.combine(vectors, ["pet", "fish"]))
    assert concepts.rhymes(vectors, "honey")[0][:2] == ("bees", "cheese")
    detroit = dict.fromkeys(["Detroit", "Lions", "Pistons", "Tigers", "Michigan"], 0.2)
    assert {"cleveland", "ohio"} < set(
        concepts.shift(vectors, detroit, "Detroit", "Cleveland").weights
    )
