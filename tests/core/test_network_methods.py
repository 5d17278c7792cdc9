"""Other layers, inputs and ways to learn; looking into a network; damaging it."""

import os
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.decomposition import PCA

from cogmodels import ESN, GRU, SRN, load
from cogmodels.networks import esn, states
from cogmodels.networks.layers import Batch, network_loss, one_step_loss
from microworld import minilanguage

SENTENCES = minilanguage(18).starting_at("WithinGroup").sample(300)
TARGETS = np.array([[len(text), 100 * text.count("who")] for text in SENTENCES], float)
SMALL = {"units": 12, "epochs": 20}


@pytest.fixture(scope="module")
def net():
    return SRN(**SMALL).fit(SENTENCES)


def by_hand(network, sentence, advance):
    layer, state = network.weights.layer, np.zeros(network.weights.layer.units)
    for word in ["</s>", *sentence.split()]:
        drive = layer.inputs[network.words.index(word)] + layer.bias
        state = advance(state, drive, state @ layer.recurrent)
    return state


def gated(state, drive, recalled):
    (r, z, n), (hr, hz, hn) = np.split(drive, 3), np.split(recalled, 3)
    return (1 - expit(z + hz)) * np.tanh(n + expit(r + hr) * hn) + expit(z + hz) * state


@pytest.mark.parametrize(
    ("model", "advance"),
    [
        (GRU(**SMALL), gated),
        (SRN(**SMALL, activation="logistic"), lambda _, drive, recalled: expit(drive + recalled)),
        (ESN(**SMALL, activation="logistic"), lambda _, drive, recalled: expit(drive + recalled)),
    ],
)
def test_other_layers_learn_and_are_saved(model, advance, tmp_path):
    trained = model.fit(SENTENCES, monitor=lambda _: 1)
    assert trained.losses[-1] < 0.9 * trained.losses[0]
    assert trained.states(SENTENCES[:1])[0] == pytest.approx(
        by_hand(trained, SENTENCES[0], advance), abs=1e-5
    )
    trained.save(tmp_path / "net")
    assert np.array_equal(load(tmp_path / "net").predict(SENTENCES), trained.predict(SENTENCES))
    assert load(tmp_path / "net").history.equals(trained.history)


def test_one_step_learning_treats_the_context_as_an_input(net):
    tokens = np.array([[0, 2, 3]])
    batch = Batch(tokens, np.array([[4]]), np.ones((1, 1), np.float32))
    full, one_step = (
        jax.grad(loss)(jax.device_put(net.weights), batch, "softmax").layer
        for loss in (network_loss, one_step_loss)
    )
    assert full.inputs[2].any()
    assert np.flatnonzero(one_step.inputs.any(axis=1)).tolist() == [3]
    context = net.states([net.words[2]])[0]
    assert one_step.recurrent == pytest.approx(np.outer(context, full.inputs[3]), abs=1e-5)
    assert SRN(**SMALL, backprop="one-step").fit(SENTENCES).losses[-1] != net.losses[-1]


@pytest.mark.parametrize("kind", [SRN, ESN])
def test_a_word_never_trained_is_understood_by_its_vector(kind, net):
    random = np.random.default_rng(0)
    vectors = {word: random.normal(size=30) for word in net.words}
    vectors["lad"] = vectors["boy"]
    model = kind(**SMALL, word_vectors=vectors)
    trained = model.fit(SENTENCES, vocabulary=["lad"])
    assert trained.losses[-1] < 0.8 * trained.losses[0]
    # BLAS can round the float32 products of two equal input vectors differently.
    assert trained.next_words("lad sees") == pytest.approx(trained.next_words("boy sees"), rel=1e-4)
    again = replace(model, learning_rate=1e-9).fit(SENTENCES, start=trained)
    assert again.predict(SENTENCES) == pytest.approx(trained.predict(SENTENCES), abs=1e-4)
    with pytest.raises(ValueError, match="lacks 1 .*'lass'"):
        model.fit(["lass"])


@pytest.mark.parametrize("kind", [SRN, ESN])
@pytest.mark.parametrize("targets", [None, TARGETS])
def test_a_stage_goes_on_from_the_last(kind, targets, net):
    first = kind(**SMALL).fit(
        SENTENCES[:20], None if targets is None else targets[:20], vocabulary=net.words
    )
    still = kind(**SMALL, learning_rate=1e-9).fit(SENTENCES, targets, start=first)
    assert still.predict(SENTENCES) == pytest.approx(first.predict(SENTENCES), rel=1e-3, abs=1e-3)
    second = kind(**SMALL).fit(SENTENCES, targets, start=first, monitor=lambda _: {"one": 1})
    assert second.losses[-1] < still.losses[-1]
    assert second.history["one"].isna().tolist() == [True] * 20 + [False] * 20


def test_a_stage_must_fit_the_last(net):
    with pytest.raises(ValueError, match="units is 12, with 5"):
        SRN(units=5).fit(SENTENCES, start=net)
    with pytest.raises(ValueError, match="lacks 'emu'"):
        SRN(**SMALL).fit(["emu"], start=net)


@pytest.mark.parametrize("kind", [SRN, ESN])
def test_monitoring_changes_nothing(kind):
    def chance(network):
        return network.next_words("boy sees")["girl"]

    plain, watched = (kind(**SMALL).fit(SENTENCES, monitor=each) for each in (None, chance))
    assert np.array_equal(plain.predict(SENTENCES), watched.predict(SENTENCES))
    assert watched.history["monitored"].iloc[-1] == chance(plain) != watched.history.iloc[0, 1]


@pytest.mark.parametrize(
    "model", [SRN(epochs=300), ESN(units=20, epochs=300), ESN(units=20, solver="ridge", ridge=1e-4)]
)
def test_a_target_at_every_word_makes_a_prefix_the_mean_of_its_endings(model):
    trained = replace(model, target_at="every-word").fit(["a b", "a c"], [[0.9], [0.3]])
    assert trained.predict(["a", "a b"]).ravel() == pytest.approx([0.6, 0.9], abs=0.02)


@pytest.mark.parametrize("targets", [None, TARGETS])
def test_a_corpus_too_large_to_keep_its_states(targets, monkeypatch):
    models = [ESN(units=20, solver="ridge"), ESN(units=20, epochs=30)]
    whole = [model.fit(SENTENCES, targets) for model in models]
    monkeypatch.setattr(states, "_STATE_BYTES", 60_000)
    ridge, descent = (model.fit(SENTENCES, targets) for model in models)
    assert ridge.predict(SENTENCES) == pytest.approx(
        whole[0].predict(SENTENCES), abs=2e-2 if targets is not None else 1e-4
    )
    assert descent.losses == pytest.approx(whole[1].losses, rel=0.1, abs=0.01)


@pytest.mark.parametrize("targets", [None, TARGETS])
def test_a_state_table_trains_like_states_gathered_on_the_host(targets, monkeypatch):
    model = ESN(units=20, epochs=5)
    actual = model.fit(SENTENCES, targets)
    monkeypatch.setattr(esn, "_MAX_TABLE_ROWS", 1)
    expected = model.fit(SENTENCES, targets)
    assert actual.losses == pytest.approx(expected.losses, rel=1e-5)
    assert actual.predict(SENTENCES) == pytest.approx(expected.predict(SENTENCES), abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_a_large_reservoir_has_its_radius(seed):
    weights = ESN(units=350, solver="ridge").fit(["a"], seed=seed).weights.layer.recurrent
    assert np.abs(np.linalg.eigvals(weights)).max() == pytest.approx(0.7, abs=1e-4)


def test_activations_and_their_components(net):
    found = net.activations(SENTENCES[:40])
    first = SENTENCES[0].split()
    assert found.table.loc[0, 2, first[1]].tolist() == pytest.approx(
        net.states([first[:2]])[0], abs=1e-6
    )
    assert len(found.table) == len(" ".join(SENTENCES[:40]).split())
    assert found.by_word().loc["."].tolist() == pytest.approx(
        net.states(SENTENCES[:40]).mean(axis=0), abs=1e-5
    )
    peer = PCA(3)
    scores = peer.fit_transform(found.table.to_numpy(float))
    assert np.abs(found.components(3).to_numpy()) == pytest.approx(np.abs(scores), abs=1e-4)
    assert found.explained[:3] == pytest.approx(peer.explained_variance_ratio_, abs=1e-5)
    a, b, c = (figure := Figure()).subplots(3)
    assert len(found.plot_pca(a).texts) == len(found.plot_dendrogram(b).get_yticks()) == 18
    assert len(found.plot_pca(c, components=(2, 3), paths=True).lines) == 40
    figure.draw_without_rendering()


def test_lesions_and_noise(net):
    before = net.predict(SENTENCES)
    assert np.array_equal(net.lesioned().noisy(0).predict(SENTENCES), before)
    assert np.ptp(net.lesioned(units=1.0).predict(["boy", "boy sees"]), axis=0).max() == 0
    assert np.flatnonzero(~net.lesioned([2, 5]).weights.layer.recurrent.any(axis=1)).tolist() == [
        2,
        5,
    ]
    assert (net.lesioned(connections=0.25).weights.layer.recurrent == 0).mean() == 0.25
    clean, noisy = net.weights.layer.inputs, net.noisy(0.5).weights.layer.inputs
    assert np.linalg.norm(noisy - clean) / np.linalg.norm(clean) == pytest.approx(0.5, abs=0.08)
    assert np.array_equal(net.predict(SENTENCES), before)
    with pytest.raises(ValueError, match="a share, or a list"):
        net.lesioned(3)


def test_compiled_code_is_kept_between_runs(tmp_path):
    script = (
        "import jax, cogmodels\n"
        "jax.monitoring.register_event_listener(lambda event, **_: print(event))\n"
        "cogmodels.SRN(units=3, epochs=1).fit(['a b']).next_words('a')"
    )
    environment = os.environ | {"COGMODELS_CACHE": str(tmp_path)}
    first, second = (
        subprocess.run(
            [sys.executable, "-c", script],
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        )
        for _ in range(2)
    )
    assert first.stdout.count("cache_misses") == second.stdout.count("cache_hits") > 0
    assert "cache_misses" not in second.stdout
    assert not second.stderr
