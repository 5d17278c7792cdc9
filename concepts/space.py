"""A space of word vectors."""

import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from cogmodels import checks, frames
from cogmodels.saving import Arrays, Header, Saveable
from cogmodels.search import Search
from concepts import queries
from concepts.decomposition import Decomposition
from concepts.formats.table import Table, check_size
from concepts.queries import Query, Words
from concepts.vocabulary import Vocabulary

if TYPE_CHECKING:  # these take a second to import, which a load should not wait for
    import pandas as pd

    from cogmodels.sparse.atoms import Dictionary


class Space(Saveable):
    """Words, each with a vector. It never changes.

    A query is a word, a `{word: weight}` blend or a vector. A list of those, or a matrix, is a
    batch, and gives a list of answers.

    >>> space = Space(["apple", "pear", "car"], [[1, 0, 0, 1], [1, 1, 0, 0], [0, 0, 1, 0]])
    >>> space.nearest("apple", k=1)[0][0]
    'pear'
    >>> space.decompose(2 * space["car"] + space["pear"])
    <Decomposition: 2 car + 1 pear, exact>
    """

    kind = "space"

    def __init__(self, words: Iterable[str], vectors: ArrayLike) -> None:
        vocabulary = Vocabulary.checked(words)
        self._hold(vocabulary, queries.checked_vectors(vocabulary.words, vectors), 0)
        check_size("vectors", *self.vectors.shape)
        self._dimension_labels = frames.split_table("vectors", vectors)[1]

    def _hold(self, vocabulary: Vocabulary, vectors: np.ndarray, repeated: int) -> None:
        vectors.flags.writeable = False
        self._vocabulary, self._vectors, self._repeated = vocabulary, vectors, repeated

    @classmethod
    def _of(cls, table: Table, dimension_labels: frames.Labels | None = None) -> Self:
        """From a table that is checked already, and is no one else's."""
        space = cls.__new__(cls)
        space._hold(Vocabulary(table.words, table.aliases), table.vectors, table.repeated)
        space._dimension_labels = dimension_labels
        return space

    @property
    def words(self) -> tuple[str, ...]:
        return self._vocabulary.words

    @property
    def vectors(self) -> np.ndarray:
        """One read-only row a word, as given."""
        return self._vectors

    @property
    def dimensions(self) -> int:
        return self.vectors.shape[1]

    @property
    def repeated(self) -> int:
        """How many rows of the file were left out because an earlier row had the same word."""
        return self._repeated

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._vocabulary

    def __getitem__(self, words: Words) -> np.ndarray:
        """A word's vector, or one row for each of several."""
        rows = np.asarray(self.vectors)[self.rows(words)]
        return rows[0] if isinstance(words, str) else rows

    def __repr__(self) -> str:
        repeated = f"; {self.repeated:,} repeated rows left out" if self.repeated else ""
        return f"<Space: {len(self):,} words, {self.dimensions} dimensions{repeated}>"

    def rows(self, words: Words) -> np.ndarray:
        """The words' places in `vectors`."""
        return self._vocabulary.rows_of(words if isinstance(words, Iterable) else [words])

    def first(self, count: int) -> Self:
        """The space of the first words, which in most files are the commonest."""
        checks.whole("count", count)
        aliases = {word: row for word, row in self._vocabulary.aliases.items() if row < count}
        return self._of(
            Table(self.words[:count], self.vectors[:count], aliases, 0), self._dimension_labels
        )

    def with_words(self, vectors: Mapping[str, ArrayLike]) -> Self:
        """A copy with new words at its end."""
        for word in filter(self.__contains__, vectors):
            raise ValueError(f"the space has {word!r} already; give the new word another name")
        added = queries.batch(self, list(vectors.values()))[0].astype(self.vectors.dtype)
        words = self.words + Vocabulary.checked(vectors).words
        return self._of(
            Table(words, np.vstack([self.vectors, added]), self._aliases, self.repeated),
            self._dimension_labels,
        )

    def blend(self, weights: Mapping[str, float] | Iterable[Any]) -> np.ndarray:
        """The weighted sum of the vectors as given. A list of words counts each one once for every
        time that it appears. A list of blends gives a matrix.
        """
        return queries.blend(self, weights)

    def similarity(self, first: Query, second: Query) -> Any:
        """The cosine. Two batches are compared pair by pair."""
        (a, one_a), (b, one_b) = (queries.directions(self, query) for query in (first, second))
        queries.check_paired([(a, one_a), (b, one_b)])
        cosines = (a * b).sum(axis=1).clip(-1, 1)
        return float(cosines[0]) if one_a and one_b else cosines

    def typicality(self, items: Query, category: Query) -> Any:
        """The cosine to a category's name or blend, or to the mean direction of its members."""
        return self.similarity(items, queries.directions(self, category)[0].mean(axis=0))

    def nearest(
        self, query: Query, k: int = 10, *, exclude: Words = (), among: Words | None = None
    ) -> Any:
        """`[(word, cosine)]`, best first. A query that is a word is left out of its own answer."""
        vectors, single = queries.directions(self, query)
        found = self._nearest(vectors, k, queries.own_rows(self, query), exclude, among)
        return found[0] if single else found

    def analogy(
        self,
        a: Query,
        b: Query,
        c: Query,
        k: int = 10,
        *,
        exclude: Words = (),
        among: Words | None = None,
    ) -> Any:
        """`a` is to `b` as `c` is to what? The words nearest to `b - a + c`, each at unit length,
        other than those three (Mikolov and others 2013).
        """
        parts = [queries.directions(self, query) for query in (a, b, c)]
        queries.check_paired(parts)
        vectors = queries.directions(self, parts[1][0] - parts[0][0] + parts[2][0])[0]
        given = np.hstack(np.broadcast_arrays(*(queries.own_rows(self, q) for q in (a, b, c))))
        found = self._nearest(vectors, k, given, exclude, among)
        return found[0] if all(single for _, single in parts) else found

    def decompose(
        self,
        query: Query,
        *,
        signed: bool = False,
        convex: bool = False,
        integer: bool = False,
        noise: float = 0.0,
        max_terms: int | None = None,
        exclude: Words = (),
        among: Words | None = None,
        method: Literal["auto", "lasso", "omp"] = "auto",
        effort: float = 1.0,
        time_limit: float | None = 12.0,
    ) -> Any:
        """The words and weights whose sum is the query, as a `Decomposition`.

        Args:
            query: A word, a blend or a vector, or a batch of them.
            signed: Whether weights may be negative.
            convex: Whether the weights must sum to 1.
            integer: Whether the weights are rounded to integers.
            noise: The length of the query's noise, as a fraction of the query's length.
            max_terms: The maximum number of words in the result.
            exclude: Words that neither the result nor an alternative to it may use.
            among: The only words that the result, or an alternative to it, may use.
            method: `auto`, the `lasso` of Summers-Stay et al., or orthogonal matching pursuit.
            effort: Scales the search for a hard sum. 0 leaves only the fast search.
            time_limit: The timeout of that search in seconds per query, or None.

        Returns:
            A `Decomposition`, or a list of them for a batch. It is not `exact` if other words were
            found that can replace one of its terms, as when a term is a sum of other words.
        """
        started = time.monotonic()
        from cogmodels.sparse.recovery import Request, recover

        request = Request(signed, convex, integer, noise, max_terms, method, effort, time_limit)
        vectors, single = queries.batch(self, query)
        allowed = self._allowed(self._dictionary.index.nonzero, exclude, among)
        found = [
            Decomposition(
                {self.words[row]: weight for row, weight in zip(rows, weights, strict=True)},
                residual,
                exact,
            )
            for rows, weights, residual, exact in recover(
                self._dictionary, vectors, allowed, request, started
            )
        ]
        return found[0] if single else found

    def _nearest(
        self, vectors: np.ndarray, k: int, given: np.ndarray, exclude: Words, among: Words | None
    ) -> list[list[tuple[str, float]]]:
        count = checks.whole("k", k) + given.shape[1] * bool((given >= 0).any())
        allowed = self._allowed(self._search.nonzero, exclude, among)
        rows, cosines = self._search.nearest(vectors, count, allowed)
        return [
            [
                (self.words[row], cosine)
                for row, cosine in zip(*found, strict=True)
                if row not in own
            ][:k]
            for own, *found in zip(given.tolist(), rows.tolist(), cosines.tolist(), strict=True)
        ]

    def _allowed(self, nonzero: np.ndarray, exclude: Words, among: Words | None) -> np.ndarray:
        allowed = nonzero.copy()  # a zero vector has no direction, and adds nothing to a sum
        if among is not None:
            allowed &= np.bincount(self.rows(among), minlength=len(self)) > 0
        allowed[self.rows(exclude)] = False
        if not allowed.any():
            raise ValueError(
                "no word is left to answer with: all are excluded or have zero vectors"
            )
        return allowed

    @cached_property
    def _search(self) -> Search:
        return Search(np.asarray(self.vectors))

    @cached_property
    def _dictionary(self) -> "Dictionary":
        from cogmodels.sparse.atoms import Dictionary

        return Dictionary(np.asarray(self.vectors))

    @property
    def _aliases(self) -> dict[str, int]:
        return dict(self._vocabulary.aliases)

    @classmethod
    def from_pandas(cls, frame: "pd.DataFrame") -> Self:
        """The index holds the words, and each column is a dimension."""
        return cls(frame.index, frame)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.vectors, pd.Index(self.words, name="word"), copy=True)

    @classmethod
    def from_gensim(cls, vectors: Any) -> Self:
        """From `KeyedVectors`, or a model that has them as `wv`."""
        vectors = getattr(vectors, "wv", vectors)
        return cls(vectors.index_to_key, vectors.vectors)

    def to_gensim(self) -> Any:
        """`KeyedVectors`, which have no place for aliases.

        Raises:
            ImportError: If gensim is not installed.
        """
        try:
            from gensim.models import KeyedVectors
        except ImportError as error:
            raise ImportError(
                "to_gensim needs gensim. To use gensim in another environment, write a file with "
                "to_pandas().to_csv(path, sep=' ', header=False, quoting=3), and read it there "
                "with KeyedVectors.load_word2vec_format(path, no_header=True)"
            ) from error

        vectors = KeyedVectors(self.dimensions, dtype=self.vectors.dtype)
        vectors.add_vectors(list(self.words), self.vectors)
        return vectors

    def _stored(self) -> tuple[Header, Arrays]:
        header: Header = {"words": self.words, "aliases": self._aliases, "repeated": self.repeated}
        if self._dimension_labels:
            header["dimension_labels"] = self._dimension_labels
        return header, {"vectors": self.vectors}

    @classmethod
    def _restored(cls, header: Header, arrays: Arrays) -> Self:
        fields = dict(header)
        labels = tuple(fields.pop("dimension_labels", ())) or None
        return cls._of(Table(**fields, vectors=arrays["vectors"]), labels)
