import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cogmodels import ESN, SRN, load
from cogmodels.files import replacing
from concepts import Exemplar, Prototype
from microworld import World

SENTENCES = ["größe <script> =1+1", "NA größe"]


@pytest.fixture
def saved(tmp_path):
    net = ESN(units=np.int64(10), solver="ridge").fit(SENTENCES)
    net.save(tmp_path / "net")
    return net, tmp_path / "net"


@pytest.mark.parametrize("model", [SRN(units=7, epochs=2), ESN(units=10, solver="ridge")])
@pytest.mark.parametrize("targets", [None, [[0.1, 5], [0.9, 2]]])
def test_a_network_comes_back_the_same(model, targets, tmp_path):
    net = model.fit(SENTENCES, targets, seed=4)
    net.save(tmp_path / "new" / "net.model")
    again = load(tmp_path / "new" / "net.model")
    assert (again.predict(SENTENCES) == net.predict(SENTENCES)).all()
    assert (again.words, again.settings, again.losses.tolist()) == (
        net.words,
        net.settings,
        net.losses.tolist(),
    )


@pytest.mark.parametrize("model", [Prototype(), Exemplar()])
@pytest.mark.parametrize("targets", [["NA", "NA", "b"], [[1.0], [1.0], [2.0]]])
def test_a_concept_model_comes_back_the_same(model, targets, tmp_path):
    trained = model.fit([[0, 1], [1, 0], [3, 3]], targets)
    trained.save(tmp_path / "model")
    again, new = load(tmp_path / "model"), [[1, 1], [2, 3]]
    assert (again.predict(new) == trained.predict(new)).all()
    assert (again.probabilities(new) == trained.probabilities(new)).all()


def test_load_finds_upper_packages_in_a_new_process(tmp_path):
    space = World({"a": 0.3, "b": 0.6}).situation_space(12)
    space.save(tmp_path / "space")
    script = "import sys, cogmodels; print(cogmodels.load(sys.argv[1]).belief('a', 'b'))"
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "space"])
    assert float(printed) == space.belief("a", "b")


def test_damage_is_refused_or_harmless(saved):
    net, path = saved
    whole, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for place in random.integers(len(whole), size=200):
        flipped = (
            whole[:place] + bytes([whole[place] ^ random.integers(1, 256)]) + whole[place + 1 :]
        )
        for damaged in (whole[:place], flipped):
            path.write_bytes(damaged)
            try:
                again = load(path)
            except ValueError:
                refused += 1
            else:
                assert (again.predict(SENTENCES) == net.predict(SENTENCES)).all()
    assert refused > 300


def test_a_later_format_and_a_pickle_are_refused(tmp_path):
    np.savez(tmp_path / "later", header=json.dumps({"version": 99, "kind": "network"}))
    with pytest.raises(ValueError, match="version 99.*upgrade"):
        load(tmp_path / "later.npz")
    np.savez(tmp_path / "objects", header=np.array([{}], object))
    with pytest.raises(ValueError, match="not saved by cogmodels"):
        load(tmp_path / "objects.npz")
    with pytest.raises(ValueError, match="cannot read.*No such file"):
        load(tmp_path / "absent")


def test_a_failed_write_leaves_the_old_file(saved):
    _, path = saved
    before = path.read_bytes()

    def write_half():
        with replacing(path) as file:
            file.write(b"half")
            raise OSError(28, "No space left on device")

    with pytest.raises(ValueError, match="cannot write.*No space"):
        write_half()
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_importing_is_light():
    script = "import sys, cogmodels, microworld, concepts, evaluations.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"jax", "numpy", "pandas", "matplotlib"} & set(loaded)


def test_files_of_format_version_1_open():
    folder = Path(__file__).parent.parent / "saved"
    assert load(folder / "network-1.npz").next_words("a")["b"] == pytest.approx(0.75, abs=0.01)
    gru = load(folder / "gru-1.npz")
    assert gru.next_words("a")["b"] == pytest.approx(0.749788, abs=1e-5)
    assert gru.next_words("a b")["</s>"] == pytest.approx(0.999687, abs=1e-5)
    assert load(folder / "situation-space-1.npz").belief("b", "a") == 0.25
    assert load(folder / "space-1.npz")["Cup"].tolist() == [1, 2]
    for name in ("prototype-1.npz", "exemplar-1.npz", "chooser-1.npz"):
        assert load(folder / name).predict([[1, 1], [4, 5]]).tolist() == ["cup", "bowl"]
    for name in ("lsa", "pilsa", "mrlsa", "raw-tensor", "diffusion"):
        assert load(folder / f"{name}-1.npz").most("hot")[0][0] == "warm"
    assert load(folder / "semantic-map-1.npz")["a"].cells.tolist() == [0, 3]
    table = load(folder / "sparse-codes-1.npz").table()
    assert dict(table[["words", "label"]].to_numpy()) == {"a": "IsA/x", "b": "IsA/y"}
