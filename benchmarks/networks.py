"""Training through the public `fit`, beside PyTorch and reservoirpy."""

from functools import partial

import numpy as np
import torch
from reservoirpy.nodes import Reservoir, Ridge

from benchmarks.timing import compare, comparison_header
from cogmodels import ESN, SRN
from cogmodels.corpus import Corpus
from microworld import minilanguage

SENTENCES = minilanguage(42).starting_at("WithinGroup").sample(5000)
CORPUS = Corpus.for_training(SENTENCES)
SIZE = len(CORPUS.words)


def our_srn(units: int, batch_size: int, epochs: int) -> float:
    return (
        SRN(units=units, batch_size=batch_size, epochs=epochs, learning_rate=0.003)
        .fit(SENTENCES)
        .losses[-1]
    )


def torch_srn(units: int, batch_size: int, epochs: int) -> float:
    """The same network and optimiser: built-in RNN, fused Adam, tensors made once, one thread."""
    torch.manual_seed(0)
    torch.set_num_threads(1)  # two are slower at these sizes
    pad = partial(torch.nn.utils.rnn.pad_sequence, batch_first=True)
    inputs, targets = (
        torch.tensor(x).long().split(CORPUS.lengths.tolist())
        for x in (CORPUS.tokens, CORPUS.following)
    )
    codes, wanted = torch.eye(SIZE)[pad(inputs)], pad(targets, padding_value=-100)
    layer = torch.nn.RNN(SIZE, units, batch_first=True)
    readout = torch.nn.Sequential(
        torch.nn.Linear(units, 10), torch.nn.Tanh(), torch.nn.Linear(10, SIZE)
    )
    weights = [*layer.parameters(), *readout.parameters()]
    adam = torch.optim.Adam(weights, 0.003, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(
        adam, epochs * -(-len(codes) // batch_size)
    )
    for _ in range(epochs):
        losses = []
        for rows in torch.randperm(len(codes)).split(batch_size):
            nets = readout(layer(codes[rows])[0])
            loss = torch.nn.functional.cross_entropy(nets.flatten(0, 1), wanted[rows].flatten())
            adam.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 0.15, foreach=True)
            adam.step()
            schedule.step()
            losses.append(loss.item())
    return float(np.mean(losses))


def our_esn(units: int) -> np.ndarray:
    return ESN(units=units, solver="ridge").fit(SENTENCES).predict(["boy sees"])[0]


def reservoirpy_esn(units: int) -> np.ndarray:
    """The NumPy back end, with the states collected first and the readout fitted once."""
    codes = np.eye(SIZE)
    layer = Reservoir(
        units, sr=0.7, rc_connectivity=0.15, input_connectivity=1, input_scaling=0.1, seed=0
    )
    states = layer.run(np.split(codes[CORPUS.tokens], CORPUS.starts[1:]))
    readout = Ridge(1e-2).fit(np.concatenate(states), codes[CORPUS.following])
    layer.reset()
    outputs = readout.run(layer.run(codes[Corpus.encode(["boy sees"], CORPUS.words).tokens]))[
        -1
    ].clip(0)
    return outputs / outputs.sum()


def main() -> None:
    comparison_header()
    for units, batch_size, epochs in [(40, 1, 2), (40, 32, 20), (100, 32, 20)]:
        settings = (units, batch_size, epochs)
        name = f"SRN-{units}, batches of {batch_size}, {epochs} epochs"
        compare(
            name,
            partial(our_srn, *settings),
            "PyTorch",
            partial(torch_srn, *settings),
            "loss {:.2f}".format,
        )
    legal = [CORPUS.words.index(word) for word in ("boy", "girl", "man", "nurse", "woman")]
    for units in (400, 1000, 1530):
        compare(
            f"ESN-{units}, ridge",
            partial(our_esn, units),
            "reservoirpy",
            partial(reservoirpy_esn, units),
            lambda outputs: f"P(noun) {outputs[legal].sum():.2f}",
        )
