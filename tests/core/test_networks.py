from dataclasses import FrozenInstanceError

import jax
import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from cogmodels import ESN, SRN, DivergenceError
from cogmodels.corpus import Corpus
from cogmodels.networks import training
from cogmodels.networks.examples import Examples
from cogmodels.networks.layers import Dense, Readout, Recurrent, Weights, network_loss
from cogmodels.networks.reservoir import reservoir

SENTENCES = ["a b c", "a b", "b c a a b", "c", "a b c"]
TARGETS = np.random.default_rng(0).dirichlet(np.ones(3), len(SENTENCES))


def plain_states(weights, words, sentence):
    """The oracle: one word at a time, in float64."""
    layer = jax.tree.map(np.float64, weights.layer)
    states = [np.zeros(len(layer.bias))]
    for word in ["</s>", *sentence.split()]:
        states.append(
            np.tanh(layer.inputs[words.index(word)] + states[-1] @ layer.recurrent + layer.bias)
        )
    return np.array(states[1:])


def plain_loss(weights, words, targets, output):
    losses, (hidden, last) = [], (weights.readout.hidden, weights.readout.last)
    for row, sentence in enumerate(SENTENCES):
        states = plain_states(weights, words, sentence)
        nets = np.tanh(states @ hidden.weights + hidden.bias) @ last.weights + last.bias
        if targets is None:
            wanted = np.eye(len(words))[[words.index(word) for word in [*sentence.split(), "</s>"]]]
        else:
            nets, wanted = nets[-1:], targets[row : row + 1]
        on = special.expit(nets)
        terms = {
            "softmax": -wanted * special.log_softmax(nets, axis=1),
            "sigmoid": -wanted * np.log(on) - (1 - wanted) * np.log(1 - on),
            "linear": (nets - wanted) ** 2 / 2,
        }
        losses += list(terms[output].sum(axis=1))
    return np.mean(losses)


def random_weights(outputs):
    def draw(*shape, random=np.random.default_rng(1)):  # noqa: B008
        return random.normal(0, 0.5, shape)

    readout = Readout(Dense(draw(3, 2), draw(2)), Dense(draw(2, outputs), draw(outputs)))
    return Weights(Recurrent(draw(4, 3), draw(3, 3), draw(3)), readout)


def plain_gradient(weights, *task):
    gradient = jax.tree.map(np.zeros_like, weights)
    for array, slopes in zip(jax.tree.leaves(weights), jax.tree.leaves(gradient), strict=True):
        for index in np.ndindex(array.shape):
            for step in (1e-6, -1e-6):
                array[index] += step
                slopes[index] += plain_loss(weights, *task) / (2 * step)
                array[index] -= step
    return gradient


def assert_trees_close(found, expected, atol):
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(a, b, atol=atol)


@pytest.mark.parametrize("output", ["softmax", "sigmoid", "linear"])
@pytest.mark.parametrize("targets", [None, TARGETS], ids=["words", "vectors"])
def test_loss_and_gradient_agree_with_finite_differences(output, targets):
    corpus = Corpus.for_training(SENTENCES)
    weights = random_weights(4 if targets is None else 3)
    batch = Examples(corpus, targets, output).batches(np.array([0, 1, -1, 2, 3, 4]))
    loss, gradient = jax.jit(jax.value_and_grad(network_loss), static_argnums=2)(
        weights, batch, output
    )
    assert loss == pytest.approx(plain_loss(weights, corpus.words, targets, output), rel=1e-5)
    assert_trees_close(gradient, plain_gradient(weights, corpus.words, targets, output), 1e-5)


def test_training_follows_the_documented_update():
    corpus, expected = Corpus.for_training(SENTENCES), random_weights(4)
    steps = training.train(
        jax.tree.map(np.float32, expected),
        network_loss,
        Examples(corpus, None, "softmax"),
        rule="sgd",
        rates=training.Rates(0.5, 0.1, 0.2, 3),
        batch_size=8,
        random=np.random.default_rng(0),
    )
    ((found, losses),) = training.together([steps])
    for update in range(3):
        assert losses[update] == pytest.approx(
            plain_loss(expected, corpus.words, None, "softmax"), rel=1e-5
        )
        slopes = jax.tree.leaves(plain_gradient(expected, corpus.words, None, "softmax"))
        shrink = min(1, 0.2 / np.sqrt(sum((slope**2).sum() for slope in slopes)))
        for array, slope in zip(jax.tree.leaves(expected), slopes, strict=True):
            array -= 0.5 * (1 + np.cos(np.pi * update / 3)) / 2 * (shrink * slope + 0.1 * array)
    assert_trees_close(found, expected, 1e-5)


def test_each_epoch_has_each_sentence_once():
    chunks = training._shuffled_chunks(10, 4, 5, 12, np.random.default_rng(0))
    batches = np.concatenate(list(chunks))
    epochs = batches[:12].reshape(4, 12)
    assert (np.sort(epochs) == [-1, -1, *range(10)]).all()
    assert len({tuple(epoch) for epoch in epochs}) == 4
    assert (batches[12:] == -1).all()


def test_states_agree_with_a_plain_loop(monkeypatch):
    monkeypatch.setattr("cogmodels.networks.trained._SENTENCES_AT_ONCE", 400)
    random = np.random.default_rng(0)
    sentences = [" ".join(random.choice(list("abc"), random.integers(0, 12))) for _ in range(700)]
    net = ESN(units=20, solver="ridge", input_scale=1).fit(SENTENCES, seed=3)
    expected = [plain_states(net.weights, net.words, sentence)[-1] for sentence in sentences]
    np.testing.assert_allclose(net.states(sentences), expected, atol=1e-5)


@pytest.mark.parametrize("units", [2, 3, 10, 200])
def test_a_reservoir_has_the_radius_asked_for(units):
    for seed in range(10):
        layer = reservoir(
            5,
            units,
            connectivity=0.15,
            spectral_radius=0.7,
            input_scale=1,
            random=np.random.default_rng(seed),
        )
        # Gelfand's formula, so as not to rely on the eigenvalue routine under test
        power = np.linalg.matrix_power(layer.recurrent.astype(float) / 0.7, 4096)
        assert np.linalg.norm(power) ** (1 / 4096) == pytest.approx(1, abs=2e-3)
        assert (layer.inputs != 0).all()
    if units == 200:
        assert (layer.recurrent != 0).mean() == pytest.approx(0.15, abs=0.01)


def test_a_reservoir_never_learns_or_decays():
    trained, solved = (
        ESN(units=20, **settings).fit(SENTENCES, seed=1)
        for settings in ({"weight_decay": 1, "epochs": 50}, {"solver": "ridge"})
    )
    assert_trees_close(trained.weights.layer, solved.weights.layer, 0)


@pytest.mark.parametrize("model", [ESN, SRN])
def test_ridge_agrees_with_scikit_learn(model):
    targets = TARGETS * 50 + 1000
    net = model(units=8, solver="ridge", ridge=0.3, epochs=5).fit(SENTENCES, targets)
    scaler = StandardScaler().fit(net.states(SENTENCES))
    peer = Ridge(0.3 * len(SENTENCES)).fit(scaler.transform(net.states(SENTENCES)), targets)
    new = ["c b a", "b", *SENTENCES]
    np.testing.assert_allclose(
        net.predict(new), peer.predict(scaler.transform(net.states(new))), atol=5e-3
    )


@pytest.mark.parametrize("model", [SRN, ESN])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"hidden": None},
        {"solver": "sgd"},
        {"solver": "ridge"},
        {"solver": "ridge", "hidden": 10},
    ],
    ids=str,
)
def test_every_readout_learns_the_true_next_words(model, settings):
    net = model(units=30, **settings).fit(["a b c"] * 3 + ["a b d", "d b a"], seed=0)
    after = net.next_words("a b")
    assert (after["c"], after["d"]) == pytest.approx((0.75, 0.25), abs=0.04)
    assert net.next_words(["d", "b"])["a"] > 0.9  # needs memory of the word before last
    assert net.next_words("")["a"] == pytest.approx(0.8, abs=0.04)
    assert net.next_words("a b c")["</s>"] > 0.9
    assert sum(after.values()) == pytest.approx(1)
    assert min(after.values()) >= 0


@pytest.mark.parametrize("model", [SRN(units=30), ESN(units=30), ESN(units=30, hidden=10)])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (5000, -20_000)])
def test_vector_targets_are_learned_in_any_units(model, scale, offset):
    targets = TARGETS[:4] * scale + offset
    np.testing.assert_allclose(
        model.fit(SENTENCES[:4], targets).predict(SENTENCES[:4]), targets, atol=0.02 * scale
    )


@pytest.mark.parametrize("model", [SRN(units=30, epochs=9), ESN(units=30, epochs=9)])
def test_the_seed_decides_everything(model):
    first, again, other = (model.fit(SENTENCES, seed=seed).predict(SENTENCES) for seed in (1, 1, 2))
    assert (first == again).all()
    assert not np.allclose(first, other)
    as_lists = model.fit((sentence.split() for sentence in SENTENCES), seed=1)
    assert (as_lists.predict(SENTENCES) == first).all()


def test_a_new_size_rate_or_seed_compiles_nothing():
    SRN(units=7, epochs=2).fit(SENTENCES)
    before = training.train_chunk._cache_size()
    SRN(units=7, epochs=3, learning_rate=0.002, weight_decay=1, clip=1).fit(SENTENCES * 40, seed=5)
    assert training.train_chunk._cache_size() == before


@pytest.mark.parametrize(
    ("model", "targets"),
    [
        (SRN(units=30, learning_rate=1e30), None),
        (SRN(units=30, learning_rate=100, epochs=30), None),
        (ESN(units=30, learning_rate=1e4, solver="sgd", clip=1e30), TARGETS * 10),
    ],
)
def test_a_diverging_run_says_so(model, targets):
    with pytest.raises(DivergenceError, match="diverged.*learning_rate"):
        model.fit(SENTENCES, targets)


@pytest.mark.parametrize(
    ("sentences", "targets", "message"),
    [
        ("a b c", None, "list of sentences"),
        ([], None, "no sentences"),
        (["a", " "], None, r"sentences\[1\] is empty"),
        (["a </s>"], None, "</s> is added"),
        ([[1, 2]], None, "string or a list of words"),
        (["a", "b"], [[0.5]], "2 sentences but 1 targets"),
        (["a", "b"], [[0.5], [np.nan]], r"targets\[1, 0\] is nan"),
        (["a", "b"], [0.5, 0.2], "one row an item"),
    ],
)
def test_bad_training_data(sentences, targets, message):
    with pytest.raises(ValueError, match=message):
        SRN().fit(sentences, targets)


@pytest.mark.parametrize(
    "settings",
    [
        {"units": 0},
        {"units": 2.5},
        {"units": 10**6},
        {"hidden": 0},
        {"epochs": -1},
        {"learning_rate": np.nan},
        {"solver": "rige"},
        {"connectivity": 2},
        {"batch_size": True},
        {"output": "softmax", "solver": "ridge"},
    ],
    ids=str,
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        ESN(**settings)


def test_targets_must_suit_the_output():
    with pytest.raises(ValueError, match=r"from 0 to 1.*targets\[1\]"):
        SRN(output="sigmoid").fit(["a", "b"], [[0.5], [2]])


def test_misuse_of_a_trained_network():
    net = ESN(units=10, solver="ridge").fit(["boy sees"], [[1.0]])
    with pytest.raises(
        ValueError, match=r"sentences\[1\].*unknown word 'seas'; did you mean 'sees'"
    ):
        net.predict(["boy", "boy seas"])
    with pytest.raises(ValueError, match="learned vectors"):
        net.next_words("boy")
    with pytest.raises(FrozenInstanceError):
        net.words = ()
    with pytest.raises(ValueError, match="read-only"):
        net.weights.layer.inputs[0] = 0
    assert net.predict([]).shape == (0, 1)
