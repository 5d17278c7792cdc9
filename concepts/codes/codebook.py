"""Learned atoms, the codes of words, and what the atoms mean."""

from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from cogmodels import checks, plotting
from cogmodels.arrays import highest, read_only, unit
from cogmodels.saving import (
    Arrays,
    Header,
    Saveable,
    deserialise_object,
    serialise_object,
    sparse_arrays,
    sparse_matrix,
)
from cogmodels.sparse.coding import Sparsity, encode
from concepts import queries
from concepts.codes.labels import by_sign, labelled, ppmi
from concepts.decomposition import Decomposition
from concepts.knowledge.triples import Triples
from concepts.queries import Query
from concepts.space import Space

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Code(Decomposition):
    """A code is no claim about how the vector was made, so there is nothing to certify."""

    @property
    def verdict(self) -> str:
        return f"residual {self.residual:.2g}"


class Codebook(Saveable):
    """`atoms` has one unit row an atom, learned from the first `learned` words of `space`.

    An atom's two directions mean different things, so `12+` and `12-` are named apart.
    """

    kind = "sparse-codes"

    def __init__(self, space: Space, atoms: np.ndarray, sparsity: Sparsity, learned: int) -> None:
        read_only(atoms)
        self.space, self.atoms, self.sparsity, self.learned = space, atoms, sparsity, learned
        self.labels: tuple[str, ...] = ()
        self._association = sparse.csr_array((2 * len(atoms), 0))

    def __repr__(self) -> str:
        labels = f", {len(self.labels):,} labels" * bool(self.labels)
        return f"<Codebook: {len(self.atoms):,} atoms from {self.learned:,} words{labels}>"

    def encode(self, query: Query | Space) -> sparse.csr_array:
        """One row for each word, blend or vector, or for each word of a whole space."""
        if isinstance(query, Space):
            if query.dimensions != self.space.dimensions:
                raise ValueError(f"got {query.dimensions} dimensions, not {self.space.dimensions}")
            vectors = np.asarray(query.vectors)
        elif isinstance(query, np.ndarray) and query.ndim == 2 and query.size:
            vectors = checks.matrix("the vectors", query, self.space.dimensions)
        else:
            vectors = queries.batch(self.space, query)[0]
        codes = encode(self.atoms, self._products, vectors, self.sparsity)
        codes.sort_indices()
        return codes

    @cached_property
    def _products(self) -> np.ndarray:
        return self.atoms @ self.atoms.T

    @cached_property
    def codes(self) -> sparse.csr_array:
        """Of the words that were learned from."""
        return self.encode(self.space.first(self.learned))

    @cached_property
    def _users(self) -> sparse.csr_array:
        return by_sign(self.codes).T.tocsr()

    def with_labels(
        self, triples: Triples = "conceptnet", *, min_words: int = 10, min_shared: int = 3
    ) -> Self:
        """A copy whose atoms are labelled by their PPMI with facts such as `IsA/animal`.

        A label must hold of `min_words` words, and `min_shared` of them must use the atom.
        """
        checks.whole("min_shared", min_shared)
        words, labels, holds = labelled(triples, self.space, checks.whole("min_words", min_words))
        association = ppmi(by_sign(self.encode(self.space[words])), holds, min_shared)
        other = copy(self)
        other.labels, other._association = tuple(labels), association
        return other

    def table(self, k: int = 5) -> pd.DataFrame:
        """For each direction in use, the commonest first: how many words use it, the `k` with most
        weight on it, and its best label if it has any.
        """
        checks.whole("k", k)
        uses, rows = np.diff(self._users.indptr), {}
        for feature in highest(uses, int((uses > 0).sum())):
            row = {"uses": uses[feature], "words": ", ".join(self._top_words(feature, k))}
            if self.labels:
                label, strength = self._label(feature)
                row |= {"label": label, "ppmi": strength}
            rows[_name(feature)] = row
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("atom")

    def explain(self, query: Query) -> Decomposition:
        """A word's unit vector as a sum of named atoms."""
        vector = queries.directions(self.space, queries.one(self.space, query))[0]
        code = self.encode(vector)
        features, weights = by_sign(code), {}
        for place in highest(features.data, features.nnz):
            feature = features.indices[place]
            about = filter(None, [", ".join(self._top_words(feature, 3)), self._label(feature)[0]])
            weights[f"{_name(feature)} ({'; '.join(about)})"] = float(features.data[place])
        return Code(weights, float(np.linalg.norm(unit(vector) - code @ self.atoms)), False)

    def plot(self, atoms: int = 20, ax: "Axes | None" = None) -> "Axes":
        """A heat map of PPMI between the commonest labelled directions and their best labels."""
        if not self._association.nnz:
            raise ValueError("no atom has a label; call with_labels first, or lower its min_shared")
        uses = np.diff(self._users.indptr) * (np.diff(self._association.indptr) > 0)
        features = highest(uses, min(checks.whole("atoms", atoms, most=200), int((uses > 0).sum())))
        values = self._association[features].toarray()
        columns = list(dict.fromkeys(values.argmax(axis=1)))
        ax = plotting.axes(ax, (4.5 + 0.25 * len(columns), 2.2 + 0.25 * len(features)))
        image = ax.imshow(values[:, columns], cmap="Blues", vmin=0, aspect="auto")
        ax.figure.colorbar(image, ax=ax, label="PPMI", shrink=0.7)
        style: dict[str, Any] = {"parse_math": False, "fontsize": "small"}
        names = [f"{', '.join(self._top_words(x, 3))}  {_name(x)}" for x in features]
        ax.set_yticks(range(len(features)), names, **style)
        ax.set_xticks(range(len(columns)), [self.labels[n] for n in columns], rotation=90, **style)
        ax.grid(False)
        return ax

    def _top_words(self, feature: int, count: int) -> list[str]:
        return [self.space.words[row] for row, _ in _strongest(self._users, feature, count)]

    def _label(self, feature: int) -> tuple[str, float]:
        best = _strongest(self._association, feature, 1)
        return (self.labels[best[0][0]], best[0][1]) if best else ("", 0.0)

    def _stored(self) -> tuple[Header, Arrays]:
        space_header, arrays = serialise_object(self.space, "space_attribute.")
        header = {
            "space": space_header.pop("content"),
            "space_type": space_header,
            "labels": self.labels,
            "sparsity": self.sparsity._asdict(),
            "learned": self.learned,
        }
        return header, arrays | {"atoms": self.atoms} | sparse_arrays("ppmi", self._association)

    @classmethod
    def _restored(cls, header: Header, arrays: Arrays) -> Self:
        space_header = {
            "kind": Space.kind,
            **header.get("space_type", {}),
            "content": header["space"],
        }
        book = cls(
            deserialise_object(space_header, arrays, "space_attribute."),
            arrays["atoms"],
            Sparsity(**header["sparsity"]),
            header["learned"],
        )
        book.labels, book._association = tuple(header["labels"]), sparse_matrix("ppmi", arrays)
        return book


def _name(feature: int) -> str:
    return f"{feature // 2}{'+-'[feature % 2]}"


def _strongest(matrix: sparse.csr_array, row: int, count: int) -> list[tuple[int, float]]:
    part = slice(*matrix.indptr[row : row + 2])
    columns, values = matrix.indices[part], matrix.data[part]
    return [(columns[place], float(values[place])) for place in highest(values, count)]
