"""Learning sparse codes for a space of word vectors."""

from dataclasses import dataclass

import numpy as np

from cogmodels import checks
from cogmodels.sparse.coding import Sparsity, learn
from concepts.codes.codebook import Codebook
from concepts.space import Space

MAX_ATOMS = 16_384
_PENALTY = 0.1


@dataclass(frozen=True, kw_only=True)
class SparseCoder:
    """Learns unit atoms D so that each word's unit vector x is close to a sparse code w times D,
    minimising |x - wD|² / 2 + penalty |w|₁ (Berend 2017). `nonzeros` sets a number of atoms a word
    in place of the penalty, which is otherwise 0.1.

    >>> space = Space(["a", "b", "ab"], [[1, 0], [0, 1], [1, 1]])
    >>> SparseCoder(atoms=2, nonzeros=1).fit(space).encode("a").nnz
    1
    """

    atoms: int = 1024
    penalty: float | None = None
    nonzeros: int | None = None
    signed: bool = True
    words: int | None = 50_000
    """Only the first so many, which in most spaces are the commonest, are learned from."""
    epochs: int = 2
    batch_size: int = 1024

    def __post_init__(self) -> None:
        checks.whole("atoms", self.atoms, most=MAX_ATOMS)
        checks.choice("signed", self.signed, [True, False])
        checks.whole("epochs", self.epochs)
        checks.whole("batch_size", self.batch_size)
        if self.words is not None:
            checks.whole("words", self.words, least=self.atoms)
        if self.nonzeros is not None:
            checks.whole("nonzeros", self.nonzeros, most=self.atoms)
        if self.penalty is not None:
            if self.nonzeros is not None:
                raise ValueError("give either penalty or nonzeros, not both")
            if checks.number("penalty", self.penalty, most=1) == 1:
                raise ValueError("penalty must be below 1, at which every code is empty")

    def fit(self, space: Space, *, seed: int = 0) -> Codebook:
        if not isinstance(space, Space):
            raise ValueError(f"expected a Space, not a {type(space).__name__}")
        vectors = np.asarray(space.vectors)[: self.words]
        directed = vectors.any(axis=1)
        checks.whole("atoms, which start as words,", self.atoms, most=int(directed.sum()))
        checks.whole("nonzeros", self.nonzeros or 1, most=space.dimensions)
        penalty = 0.0 if self.nonzeros else float(self.penalty or _PENALTY)
        sparsity = Sparsity(penalty, int(self.nonzeros or 0), bool(self.signed))
        signals, random = vectors if directed.all() else vectors[directed], checks.generator(seed)
        atoms = learn(signals, self.atoms, sparsity, self.epochs, self.batch_size, random)
        codebook = Codebook(space, atoms, sparsity, len(vectors))
        if not codebook.encode(signals[:1000]).nnz:
            raise ValueError(f"with penalty {penalty} every code is empty; lower it")
        return codebook
