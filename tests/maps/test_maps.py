import json
import zipfile
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import cogmodels
from cogmodels import threads
from cogmodels.lattice import Lattice
from cogmodels.products import best_columns
from concepts import SemanticMap, TrainedMap, UnknownWordError
from concepts.maps.fingerprint import packed, strongest, unpacked
from concepts.maps.transformer import MapTransformer

_random = np.random.default_rng(0)
TOPICS = ["pet", "car", "sea", "law"]
TEXTS = [" ".join(f"{topic}{n}" for n in _random.integers(12, size=6)) for topic in TOPICS * 150]
MODEL = SemanticMap(width=10, height=6, density=0.15)
TRAINED = MODEL.fit(TEXTS)
RASA = {"Width": 5, "Height": 2, "LocalTopology": 6, "GlobalTopology": "torus"}
RASA["Embeddings"] = {"Cat": [1, 10], "dog": [2, 10], "<empty>": []}

lattices = st.builds(
    Lattice, st.integers(3, 7), st.sampled_from([4, 6]), st.sampled_from([4, 6, 8]), st.booleans()
)


def distances(lattice):
    """By trying every image of each cell around the torus."""
    pitch, shift = (0.75**0.5, 0.5) if lattice.neighbours == 6 else (1, 0)
    cells = product(range(lattice.height), range(lattice.width))
    places = np.array([complex(x + shift * (y % 2), y * pitch) for y, x in cells])[: len(lattice)]
    turns = product([-1, 0, 1] if lattice.torus else [0], repeat=2)
    images = [complex(x * lattice.width, y * lattice.height * pitch) for x, y in turns]
    return np.min([abs(places[:, None] - places + image) for image in images], axis=0)


@given(lattices | st.integers(1, 40).map(Lattice.of), st.floats(0.3, 5))
def test_the_lattice_agrees_with_brute_force(lattice, radius):
    apart = distances(lattice)
    smoothed = lattice.smoother(radius)(np.eye(len(lattice)))
    np.testing.assert_allclose(smoothed, np.exp(-(apart**2) / 2 / radius**2), atol=1e-12)
    touching = (apart > 0) & (apart < (1.5 if lattice.neighbours == 8 else 1.01))
    np.testing.assert_array_equal(lattice.adjacency.toarray(), touching)
    assert not lattice.torus or set(touching.sum(axis=1)) == {lattice.neighbours}


def test_the_best_cell_agrees_with_the_whole_product():
    rows, weights = (
        sparse.random_array((3000, 50), density=0.2, rng=0).tocsr(),
        _random.random((50, 300)),
    )
    scales = _random.random(300)
    expected = (rows @ (weights * scales)).argmax(axis=1)
    np.testing.assert_array_equal(best_columns(rows, weights, scales), expected)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=150), st.integers(1, 160))
def test_the_strongest_cells(strengths, active):
    order = sorted(np.flatnonzero(strengths), key=lambda cell: -strengths[cell])
    found = unpacked(strongest(np.array([strengths] * 2, float), active), len(strengths))[1]
    assert set(np.flatnonzero(found)) == set(order[:active])


@pytest.mark.parametrize(("neighbours", "topology"), list(product([4, 6, 8], ["torus", "plane"])))
def test_topics_get_regions_of_their_own(neighbours, topology):
    found = SemanticMap(
        width=10, height=6, density=0.15, neighbours=neighbours, topology=topology
    ).fit(TEXTS)
    for topic in TOPICS:
        word = found[f"{topic}0"]
        assert len(word) == 9
        assert len(word.clusters()[0]) >= 5
        for listed in (found.nearest(f"{topic}0", 5), found.words_at(word.clusters()[0], 5)):
            assert {other[:3] for other, _ in listed} == {topic}
    assert found.overlap("pet1 pet2", "pet3") > found.overlap("pet1 pet2", "car3")


def test_a_seed_fixes_the_map_on_any_number_of_cores():
    with threads.alone():
        np.testing.assert_array_equal(MODEL.fit(TEXTS).bits, TRAINED.bits)
    assert not np.array_equal(MODEL.fit(TEXTS, seed=1).bits, TRAINED.bits)


def made(lattice, active, **cells):
    bits = packed(np.array([np.isin(np.arange(len(lattice)), list(x)) for x in cells.values()]))
    return TrainedMap(lattice, cells, bits, active)


def test_the_boost_changes_a_merge():
    found = made(Lattice(8, 4, 4), 3, lone=[0, 2, 4], clump=[20, 21, 22])
    assert found.fingerprint("lone clump", boost=0).cells.tolist() == [0, 2, 4]
    assert found.fingerprint("lone clump").cells.tolist() == [20, 21, 22]


@given(
    lattices,
    st.lists(st.sets(st.integers(0, 11), min_size=1), min_size=3, max_size=3),
    st.text("abc", min_size=2, max_size=6),
)
def test_merges_and_overlaps_follow_their_definitions(lattice, sets, text):
    cells = dict(zip("abc", sets, strict=True))
    found, touching, sums = made(lattice, 4, **cells), lattice.adjacency.toarray(), {}
    for word in text:
        for cell in cells[word]:
            sums[cell] = (
                sums.get(cell, 0) + 1000 + 618 * sum(touching[cell, x] for x in cells[word])
            )
    expected = sorted(sorted(sums, key=lambda cell: (-sums[cell], cell))[:4])
    assert found.fingerprint(" ".join(text)).cells.tolist() == expected
    assert found.transform([list(text)]).indices.tolist() == expected
    a, b, _ = sets
    assert found.overlap("a", "b") == pytest.approx(len(a & b) / (len(a) * len(b)) ** 0.5)
    assert found.overlap("a", "b", "jaccard") == pytest.approx(len(a & b) / len(a | b))
    assert dict(found.nearest("a")).get("b", 0) == found.overlap("a", "b")


def test_unknown_words_and_bad_input(tmp_path):
    (tmp_path / "book").write_text("Pet1, zorb.\n\nblick PET2")
    book = TRAINED.fingerprint(tmp_path / "book")
    assert book == TRAINED.fingerprint("pet2 car1 pet1", exclude=["car1", "the"])
    assert "2 unknown words" in repr(book)
    assert TRAINED.transform(["zorb", "pet1"], empty="zero").sum(axis=1).tolist() == [0, 9]
    with pytest.raises(UnknownWordError):
        TRAINED.nearest("zorb")
    for call, message in [
        (lambda: MODEL.fit([]), "corpus is empty"),
        (lambda: TRAINED.fingerprint("zorb blick"), "no word of 'zorb blick'"),
        (lambda: TRAINED.fingerprint(""), "no word"),
        (lambda: TRAINED.transform(["pet1", "zorb"]), "no word of text 1"),
        (lambda: TRAINED.words_at(60), "from 0 to 59"),
        (lambda: TRAINED.nearest(made(Lattice(2, 2), 1, a=[0])["a"]), "another map"),
        (lambda: SemanticMap(height=5), "even height"),
        (
            lambda: SemanticMap(width=1000, height=1000).fit([" ".join(map(str, range(4000)))] * 2),
            "limit",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_saving_and_rasas_format(tmp_path):
    TRAINED.save(tmp_path / "map")
    TRAINED.write_rasa(tmp_path / "map.json")
    for copy in (cogmodels.load(tmp_path / "map"), TrainedMap.read_rasa(tmp_path / "map.json")):
        assert copy.words == TRAINED.words
        assert copy.fingerprint("pet1 law2") == TRAINED.fingerprint("pet1 law2")
    written = json.loads((tmp_path / "map.json").read_text())
    assert written["Embeddings"]["pet1"] == (TRAINED["pet1"].cells + 1).tolist()
    assert (written["Width"], written["Height"]) == (10, 6)
    with zipfile.ZipFile(tmp_path / "rasa.zip", "w") as archive:
        archive.writestr("map.json", "\ufeff" + json.dumps(RASA))
    theirs = TrainedMap.read_rasa(tmp_path / "rasa.zip")
    assert theirs["cat"].cells.tolist() == [0, 9]
    assert theirs.fingerprint("CAT and dog").cells.tolist() == [9]
    assert theirs.overlap("<empty>", "dog") == 0


TRAINER_MAP = {
    "Width": 4,
    "Height": 2,
    "GlobalTopology": "torus (connecting east/west and north/south)",
    "LocalTopology": "hexagonal (6 neighbours)",
    "CreationOptions": {"MaxActiveCells": 3, "Executor": "PythonScript"},
    "Embeddings": {"oak": [5, 1, 2], "elm": [2, 7, 3]},  # Valid whether it counts from 0 or 1.
}
FEATURIZER_NAMES = {"GlobalTopology": "torus", "LocalTopology": 6}


@pytest.mark.parametrize(
    ("changes", "first_cell", "expected"),
    [
        ({}, None, (6, True, 3, [1, 2, 5])),
        ({"LocalTopology": "circular (4 neighbours)"}, None, (4, True, 3, [1, 2, 5])),
        ({"LocalTopology": "rectangular (8 neighbours)"}, None, (8, True, 3, [1, 2, 5])),
        ({"GlobalTopology": "plane", "CreationOptions": None}, None, (6, False, 1, [1, 2, 5])),
        ({"Embeddings": {"oak": [7, 0]}}, None, (6, True, 3, [0, 7])),
        (FEATURIZER_NAMES, None, (6, True, 3, [1, 2, 5])),
        (
            FEATURIZER_NAMES | {"CreationOptions": {"MaxDensity": 0.02}},
            None,
            (6, True, 1, [0, 1, 4]),
        ),
        (FEATURIZER_NAMES | {"CreationOptions": {}}, 0, (6, True, 1, [1, 2, 5])),
        ({"MaximumNumberOfActiveCells": 4}, 1, (6, True, 4, [0, 1, 4])),
    ],
)
def test_both_dialects_of_rasa(tmp_path, changes, first_cell, expected):
    (tmp_path / "map.json").write_text(json.dumps(TRAINER_MAP | changes))
    trained = TrainedMap.read_rasa(tmp_path / "map.json", first_cell=first_cell)
    lattice, cells = trained.lattice, trained["oak"].cells.tolist()
    assert (lattice.neighbours, lattice.torus, trained.active, cells) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[1, 10]", "[0, 10]", "cells of 'Cat'.*first_cell=0"),
        ("[1, 10]", "[1, 11]", "from 1 to 10"),
        ("[1, 10]", "[1.5]", "whole numbers"),
        ("[1, 10]", "[" * 100_000, "recursion"),
        ("dog", "Cat", "'Cat' twice"),
        ("Width", "width", "has no Width"),
        ("torus", "moebius", "GlobalTopology"),
        ('": 5', '": 5000000', "width must be"),
        ("}}", "}", "line 1"),
    ],
    ids=range(9),
)
def test_a_malformed_map(tmp_path, old, new, message):
    (tmp_path / "map.json").write_text(json.dumps(RASA).replace(old, new))
    with pytest.raises(ValueError, match=message):
        TrainedMap.read_rasa(tmp_path / "map.json")


@pytest.mark.parametrize("model", [MODEL, TRAINED])
def test_in_a_scikit_learn_pipeline(model):
    pipeline = clone(make_pipeline(MapTransformer(model), LogisticRegression()))
    assert pipeline.fit(TEXTS[:400], TOPICS * 100).score(TEXTS[400:], TOPICS * 50) == 1


def test_the_drawing_colours_what_is_shared():
    found = made(Lattice(4, 2), 2, **{"$\\a$": [0, 1], "b": [1, 2]})
    ax = found["$\\a$"].plot(found["b"])
    ax.figure.canvas.draw()
    colours = ax.collections[0].get_facecolor()
    assert len(np.unique(colours[:4], axis=0)) == 4
    assert colours[1].tolist() == [0, 0, 0, 1]
    pyplot.close(ax.figure)


@pytest.mark.parametrize("name", ["map", "map.json"])
def test_the_commands(cli, name):
    Path("corpus.txt").write_text("\n".join(TEXTS))
    train = f"map train corpus.txt --out {name} --width 10 --height 6 --density 0.15"
    assert not cli(train)[0]
    assert "exists" in cli(train)[0]
    assert cli(f"map query {name} pet1")[1].split()[1::2] == list(dict(TRAINED.nearest("pet1")))
    overlap = float(cli(f"map query {name} pet1 --file corpus.txt")[1])
    assert overlap == pytest.approx(TRAINED.overlap("pet1", Path("corpus.txt")), abs=1e-3)
    assert "pet" in cli(f"map query {name} pet1 --clusters")[1]
    assert "pet" in cli(f"map query {name} --cell {TRAINED['pet1'].cells[0]}")[1]
    assert not cli(f"map draw {name} pet1 pet2 --out both.pdf")[0]
    assert Path("both.pdf").read_bytes().startswith(b"%PDF")
    assert "no semantic map" in cli("map query corpus.txt pet1")[0]
