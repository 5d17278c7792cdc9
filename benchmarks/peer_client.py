"""Calling gensim and celer in the Python 3.13 environment that `COGMODELS_PEER_PYTHON` names."""

import os
import pickle
import subprocess
from pathlib import Path
from typing import Any, Self

import numpy as np

from concepts import Space


class Peer:
    """A process that runs the functions of `peer_server.py`. Use it in a `with` block."""

    def __enter__(self) -> Self:
        if "COGMODELS_PEER_PYTHON" not in os.environ:
            raise SystemExit("set COGMODELS_PEER_PYTHON, as docs/benchmarks.md describes")
        server = Path(__file__).with_name("peer_server.py")
        self._process = subprocess.Popen(
            [os.environ["COGMODELS_PEER_PYTHON"], "-I", server],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.communicate()

    def time_call(
        self, function_name: str, /, *arguments: Any, **options: Any
    ) -> tuple[float, Any]:
        """Return the seconds that a call took, without the transfers, and its result."""
        pickle.dump((function_name, arguments, options), self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)  # noqa: S301 (from our child)

    def call(self, function_name: str, /, *arguments: Any, **options: Any) -> Any:
        """Return the result of a call."""
        return self.time_call(function_name, *arguments, **options)[1]

    def set_vectors(self, space: Space) -> None:
        """Give gensim the words and vectors of `space`."""
        vectors = np.asarray(space.vectors)
        self.call("create_vectors", space.dimensions, vectors.dtype, list(space.words), vectors)
