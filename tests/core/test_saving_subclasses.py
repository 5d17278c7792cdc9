import json
import subprocess
import sys
from dataclasses import dataclass

import equinox as eqx
import numpy as np
import pytest

from cogmodels import SRN, load
from cogmodels.networks.gru import Gated
from concepts import ContextModel, Space, SparseCoder, TrainedPrototype
from microworld import SituationSpace

STIMULI, LABELS = [[0, 1], [1, 0], [3, 3]], ["A", "A", "B"]


@dataclass(frozen=True, kw_only=True)
class TemperedContext(ContextModel):
    temperatures: tuple = (1.0, 1.0)

    def log_evidence(self, values, *design):
        return super().log_evidence(values, *design) / np.array([self.temperatures])


class LeakyGated(Gated):
    leak: float = eqx.field(static=True, default=0.3)

    def advance(self, state, drive):
        return self.leak * state + (1 - self.leak) * super().advance(state, drive)


class ShiftedSpace(Space):
    def __init__(self, words, vectors, shift):
        super().__init__(words, vectors)
        self.shift = shift

    def __getitem__(self, words):
        return super().__getitem__(words) + self.shift


def rewrite_header(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(str(arrays.pop("header")))
    change(header, arrays)
    with path.open("wb") as file:
        np.savez(file, header=json.dumps(header), **arrays)


def test_a_choice_model_keeps_its_class_and_fields(tmp_path):
    trained = TemperedContext(sensitivity=1, temperatures=(2.0, 5.0)).fit(STIMULI, LABELS)
    trained.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.model == trained.model
    np.testing.assert_array_equal(loaded.probabilities(STIMULI), trained.probabilities(STIMULI))


def test_an_indirect_subclass_of_a_layer_keeps_its_static_fields(tmp_path):
    class LeakyGRU(SRN):
        layer = LeakyGated

    network = LeakyGRU(units=4, epochs=2).fit(["a b", "b a a"])
    network.save(tmp_path / "network")
    loaded = load(tmp_path / "network")
    assert type(loaded.weights.layer) is LeakyGated
    assert loaded.next_words("b a") == network.next_words("b a")


def test_subclasses_of_saveable_classes_keep_their_attributes(tmp_path):
    @dataclass(frozen=True, eq=False, repr=False)
    class ScaledSituations(SituationSpace):
        factor: float = 1.0

        def prior(self, formula):
            return self.factor * super().prior(formula)

    class ConstantPrototype(TrainedPrototype):
        def predict(self, vectors):
            return self.classes[:1]

    ShiftedSpace(["a"], [[1, 2]], np.array([10, 20])).save(tmp_path / "space")
    assert load(tmp_path / "space")["a"].tolist() == [11, 22]
    ScaledSituations(("a",), [[1, 0]], 0.5).save(tmp_path / "situations")
    assert load(tmp_path / "situations").prior("a") == 0.25
    trained = ConstantPrototype(np.array(["A", "B"]), np.eye(2), np.ones(2), 1.0, "euclidean")
    trained.save(tmp_path / "prototype")
    assert load(tmp_path / "prototype").predict([[0, 1]]).tolist() == ["A"]


def test_a_codebook_keeps_the_class_of_its_space(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(20, 3))
    space = ShiftedSpace([f"w{index}" for index in range(20)], vectors, np.ones(3))
    SparseCoder(atoms=4, nonzeros=1).fit(space).save(tmp_path / "codes")
    np.testing.assert_allclose(load(tmp_path / "codes").space["w0"], vectors[0] + 1)


def test_an_attribute_that_needs_code_is_rejected(tmp_path):
    with pytest.raises(ValueError, match="cannot save ShiftedSpace.shift.*function"):
        ShiftedSpace(["a"], [[1]], lambda: 1).save(tmp_path / "space")


def test_classes_of_one_name_are_not_confused(tmp_path):
    def create_class(value):
        class ConstantSpace(Space):
            def get_value(self):
                return value

        return ConstantSpace

    classes = [create_class(value) for value in range(3)]
    classes[1](["a"], [[1]]).save(tmp_path / "space")
    assert load(tmp_path / "space").get_value() == 1
    rewrite_header(tmp_path / "space", lambda header, _: header["class"].pop("identity"))
    with pytest.raises(ValueError, match="3 classes have that name"):
        load(tmp_path / "space")


def test_loading_imports_no_module_that_a_file_names(tmp_path, monkeypatch):
    (tmp_path / "lab_models.py").write_text(
        "from concepts import ContextModel\nclass LabContext(ContextModel): pass\n"
    )
    script = (
        "import lab_models; "
        "lab_models.LabContext(sensitivity=1).fit([[0], [1]], ['A', 'B']).save('model')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match="LabContext.*lab_models; import or define"):
        load(tmp_path / "model")
    assert "lab_models" not in sys.modules


def test_a_file_with_class_of_counts_repeated_exemplars(tmp_path):
    def store_repeated_rows(_, arrays):
        del arrays["members"]
        arrays.update(items=np.array([[0.0], [0.0], [1.0]]), class_of=np.array([0, 0, 1]))

    ContextModel(sensitivity=np.log(2)).fit([[0], [1]], ["A", "B"]).save(tmp_path / "model")
    rewrite_header(tmp_path / "model", store_repeated_rows)
    assert load(tmp_path / "model").probabilities([[0]])[0, 0] == pytest.approx(2 / 2.5)
