"""Naming the features of a code by the facts that hold of their words."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from concepts.knowledge.store import numbered
from concepts.knowledge.triples import Triples, read_triples


class Labelled(NamedTuple):
    words: list[str]
    labels: list[str]
    """Each a relation and a tail, as `IsA/animal`."""
    holds: sparse.csr_array
    """Words by labels."""


def labelled(triples: Triples, known: Container[str], min_words: int) -> Labelled:
    """The true facts about known words, for the labels that so many of them have."""
    table = read_triples(triples)
    table = table[table["head"].isin(list(filter(known.__contains__, table["head"].unique())))]
    numbers, relations = numbered(table["relation"], ())
    table = table.assign(
        label=[f"{relations[n]}/{x}" for n, x in zip(numbers, table["tail"], strict=True)]
    )
    weights = table[table["weight"] != 0].groupby(["head", "label"])["weight"].min()
    true = weights[weights > 0].reset_index()
    true = true[true.groupby("label")["head"].transform("size") >= min_words]
    if true.empty:
        raise ValueError(f"no label holds of min_words = {min_words} of the words; lower it")
    (rows, words), (columns, labels) = pd.factorize(true["head"]), pd.factorize(true["label"])
    return Labelled(
        words.tolist(), labels.tolist(), sparse.csr_array((np.ones(len(rows)), (rows, columns)))
    )


def by_sign(codes: sparse.csr_array) -> sparse.csr_array:
    """Magnitudes, with column 2n for atom n's positive weights and 2n + 1 for its negative ones."""
    layout = (abs(codes.data), 2 * codes.indices + (codes.data < 0), codes.indptr.copy())
    return sparse.csr_array(layout, shape=(codes.shape[0], 2 * codes.shape[1]))


def ppmi(features: sparse.csr_array, holds: sparse.csr_array, min_shared: int) -> sparse.csr_array:
    """Features by labels: max(0, log P(f, l) / (P(f) P(l))), with each word counted by the size of
    its feature. A pair that fewer than `min_shared` words have gets 0.
    """
    joint = (features.T @ holds).tocsr()
    total, by_feature, by_label = joint.sum(), joint.sum(axis=1), joint.sum(axis=0)
    found = (joint * (features.sign().T @ holds >= min_shared)).tocoo()
    found.data = np.log(found.data * total / by_feature[found.row] / by_label[found.col]).clip(
        min=0
    )
    found.eliminate_zeros()
    return found.tocsr()
