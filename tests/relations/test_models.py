from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cogmodels
from concepts import LSA, MRLSA, PILSA, Diffusion, Space, Thesaurus, UnknownWordError

WORDS = ["joy", "gladden", "sorrow", "sadden", "goodwill"]
SYNONYMS = np.array([[1, 1, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 1]])
TOY = Thesaurus(WORDS, {"synonym": SYNONYMS, "antonym": SYNONYMS[[1, 0, 2]] * [[1], [1], [0]]})
TABLE = (
    'word,synonyms,antonyms\njoy,gladden,"sorrow, sadden"\nsorrow,sadden,joy|gladden\ngoodwill\n'
)
_random = np.random.default_rng(0)
DENSE = {
    name: 1.0 * (_random.random((40, 30)) < 0.15) for name in ("synonym", "antonym", "hypernym")
}
DRAWN = Thesaurus([f"w{n}" for n in range(30)], DENSE)
MODELS = [LSA(rank=5), PILSA(rank=5), MRLSA(rank=5), MRLSA(rank=None), Diffusion(steps=3)]


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def test_the_talks_matrices():
    assert LSA(rank=3).fit(TOY).degree("joy", WORDS) == pytest.approx([1, 1, 0, 0, 0])
    polar = PILSA(rank=3).fit(TOY)
    assert polar.similarity("joy", WORDS) == pytest.approx([1, 1, -1, -1, 0])
    assert dict(polar.most("Joy", "antonyms")) == pytest.approx({"sorrow": 1, "sadden": 1})
    assert not PILSA(rank=1).fit(TOY)["goodwill"].any()


@pytest.mark.parametrize("rank", [None, 4])
def test_the_talks_tensor(rank):
    slices = {
        "synonym": [[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]],
        "antonym": [[0, 0, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 0]],
        "hypernym": [[0, 0, 0, 1], [0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 1]],
    }
    model = MRLSA(rank=rank).fit(Thesaurus(["joy", "gladden", "sadden", "feeling"], slices))
    assert model.degree("joy", "sadden", "antonym", symmetric=False) == pytest.approx(2**-0.5)
    assert model.degree("joy", "sadden", "antonym") == pytest.approx((2**-0.5 + 1) / 2)
    assert model.degree("joy", "feeling", "hypernym") == pytest.approx(6**-0.5)
    assert model.degree("feeling", "joy", "hypernym") == 0


def test_weights_and_ranks_follow_their_definitions():
    matrix = DENSE["synonym"] - DENSE["antonym"] + 0.25 * DENSE["hypernym"]
    _, values, right = np.linalg.svd(matrix * np.log(1 + 40 / (matrix != 0).sum(axis=0)))
    space = PILSA(rank=20).fit(DRAWN)
    np.testing.assert_allclose(abs(space.vectors), abs(right.T * values)[:, :20], atol=1e-4)
    assert isinstance(space, Space)
    assert space.decompose(space.blend({"w3": 2, "w9": 1})).weights == pytest.approx(
        {"w3": 2, "w9": 1}
    )
    entropy = -(0.75 * np.log(0.75) + 0.25 * np.log(0.25))
    (length,) = LSA(rank=1).fit(["a a a", "a b"])["a"]
    assert length == pytest.approx(np.hypot(np.log(4), np.log(2)) * (1 - entropy / np.log(3)))
    model = MRLSA(rank=None, pivot="antonym", relations={"hypernyms": 3}).fit(DRAWN)
    expected = cosine(DENSE["antonym"][:, 1], DENSE["hypernym"][:, 3])
    assert model.degree("w1", "w3", "IsA") == pytest.approx(expected)
    heavy = MRLSA(rank=1, weighting="none", relations={"hypernym": 1e4}).fit(DRAWN)
    np.testing.assert_allclose(
        heavy.vectors[:, 0], abs(np.linalg.svd(DENSE["hypernym"])[2][0]), atol=1e-3
    )


def test_diffusion_agrees_with_a_matrix_power():
    matrix = DENSE["synonym"] - DENSE["antonym"] + 0.5 * DENSE["hypernym"]
    matrix /= np.sqrt(np.outer(abs(matrix).sum(axis=1), abs(matrix).sum(axis=0)))
    spread = np.linalg.matrix_power(matrix.T @ matrix, 16)
    first, second = zip(*((a, b) for a in DRAWN.words for b in DRAWN.words), strict=True)
    found = Diffusion().fit(DRAWN).degree(first, second, "antonym").reshape(30, 30)
    np.testing.assert_allclose(found, -spread / abs(spread).max(axis=1, keepdims=True), atol=1e-4)
    long = Diffusion(steps=1000).fit(DRAWN).degree("w0", DRAWN.words)
    assert abs(long).max() == pytest.approx(1)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_most_agrees_with_degree_and_survives_saving(model, tmp_path):
    fitted = model.fit(DRAWN)
    fitted.save(tmp_path / "model")
    for relation in fitted.relations:
        degrees = dict(zip(DRAWN.words, fitted.degree("w0", DRAWN.words, relation), strict=True))
        expected = {word: x for word, x in degrees.items() if x > 1e-6 and word != "w0"}
        found = cogmodels.load(tmp_path / "model").most("w0", relation, k=99)
        assert dict(found) == pytest.approx(expected, abs=1e-5)
        assert found == sorted(found, key=lambda pair: -pair[1])
    with pytest.raises(UnknownWordError):
        fitted.most("zorb")
    with pytest.raises(ValueError, match="unknown relation 'rhyme'"):
        fitted.degree("w0", "w1", "rhyme")


def test_nothing_is_made_dense():
    size = 200_000
    steps = sparse.eye_array(size, k=1) @ sparse.diags_array(np.arange(1.0, size + 1) ** -0.5)
    huge = Thesaurus(map(str, range(size)), {"synonym": steps, "antonym": steps.T})
    for model in (PILSA(rank=2, weighting="none"), MRLSA(rank=2, weighting="none")):
        assert model.fit(huge).vectors.shape == (size, 2)


def same(thesaurus, other):
    return thesaurus.words == other.words and all(
        (thesaurus.slices[name] != other.slices[name]).nnz == 0 for name in other.slices
    )


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffMy thesaurus\r\n\r\n" + TABLE.upper().replace("\n", "\r\n"),
        "Entry;Synonym;Opposites;notes\njoy;gladden;sorrow, sadden;x\n"
        "sorrow;sadden;joy,gladden\ngoodwill;-",
    ],
)
def test_a_thesaurus_table(text, tmp_path):
    (tmp_path / "table").write_bytes(text.encode())
    assert same(Thesaurus.read(tmp_path / "table"), TOY)


def test_frames_and_triples():
    frame = pd.DataFrame({"word": WORDS[::2], "synonyms": ["gladden", ["sadden"], None]})
    assert same(Thesaurus.read(frame.assign(antonyms=["sorrow;sadden", WORDS[:2], np.nan])), TOY)
    facts = [("dog", "IsA", "pet"), ("hot", "Antonym", "cold"), ("dog", "UsedFor", "herding")]
    model = MRLSA(rank=None).fit([*facts, ("cat", "is_a", "pet"), ("pet", "hyponym", "cat", -1)])
    assert list(dict(model.most("pet", "hyponym"))) == ["dog"]
    assert model.degree("cold", "hot", "antonym") == pytest.approx(1)
    assert model.degree("dog", "herding", "used for") == pytest.approx(1)


def test_bad_input(tmp_path):
    (tmp_path / "table").write_text(TABLE.replace('"', ""))
    for call, message in [
        (lambda: Thesaurus.read(tmp_path / "table"), "line 2: 4 cells"),
        (lambda: PILSA(rank=4).fit(TOY), "allows at most 3"),
        (lambda: MRLSA(rank=4).fit(TOY), "allows at most 3"),
        (lambda: MRLSA(rank=2, relations=["antonim"]).fit(TOY), "did you mean 'antonym'"),
        (lambda: MRLSA(relations={"antonym": -1}), "weight of antonym"),
        (lambda: PILSA(rank=1).fit([("a", "IsA", "b")]), "unknown relation 'antonym'"),
        (lambda: Thesaurus(WORDS[:4], {"synonym": SYNONYMS}), "shape"),
        (lambda: Thesaurus(WORDS, {"synonym": SYNONYMS * np.nan}), "finite"),
        (lambda: LSA(rank=1).fit(TOY).degree(WORDS, WORDS[:2]), "one length"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_the_command(cli):
    Path("mine.csv").write_text(TABLE)
    for method in ("", "--method pilsa --rank 2", "--method mrlsa --rank 3", "--method raw"):
        listed = cli(f"related joy antonyms --thesaurus mine.csv {method}")[1].split()
        assert sorted(listed) == ["1.000", "1.000", "sadden", "sorrow"]
    PILSA(rank=2).fit(TOY).save("model")
    assert cli("related joy --model model")[1].split() == ["1.000", "gladden"]
    assert "did you mean 'joy'" in cli("related jyo --thesaurus mine.csv")[0]
    assert "unknown relation" in cli("related joy hypernyms --thesaurus mine.csv")[0]
