"""Past each stated limit there is a refusal that names it, under a cap on memory and on time."""

import gzip
import json
import re
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cogmodels import ESN, SRN, parse_formula
from concepts import (
    LSA,
    Prototype,
    Rules,
    SemanticMap,
    SparseCoder,
    Thesaurus,
    TrainedMap,
    load_vectors,
    prove,
    read_triples,
)
from evaluations import PrefixModel, read_choices, run
from evaluations.sweeps import sweep_file
from microworld import Grammar, SituationSpace, World, read_mesh
from microworld.presets import read_tests

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
SPARE_BYTES, CPU_SECONDS = 1_500_000_000, 30


@contextmanager
def capped():
    import resource

    used = 1024 * int(re.findall(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    before = resource.getrlimit(resource.RLIMIT_DATA)
    handler = signal.signal(signal.SIGPROF, lambda *_: pytest.fail("it took too long"))
    resource.setrlimit(resource.RLIMIT_DATA, (used + SPARE_BYTES, before[1]))
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_DATA, before)
        signal.signal(signal.SIGPROF, handler)


def file(text):
    (path := Path("file")).write_text(text)
    return path


def of_size(size):
    with Path("file").open("wb") as stream:
        stream.truncate(size)
    return Path("file")


def packed(start, piece, times):
    Path("file").write_bytes(
        gzip.compress(start) + gzip.compress(piece * 100_000) * (times // 100_000)
    )
    return Path("file")


def numbered(pattern, count, between="\n"):
    return between.join(map(pattern.format, range(count)))


DIGITS = "D -> " + numbered("'{}'", 10, " | ")
FEATURES = "S -> " + numbered("A[F=?x{}]", 9, " ") + " {p(" + numbered("?x{}", 9, ",") + ")}\n"
RASA = {"Width": 1024, "Height": 1024, "LocalTopology": 6, "GlobalTopology": "torus"}
CASES = {
    "formula, depth": ("100 levels", lambda: parse_formula("~" * 100_000 + "a")),
    "formula, length": ("2,000,000", lambda: parse_formula("a&" * 9_000_000 + "a")),
    "grammar, file": ("20,000,000", lambda: Grammar.read(of_size(20_000_001))),
    "grammar, rules": ("100,000", lambda: Grammar.parse("S -> 'a'\n" * 2_000_000)),
    "grammar, nesting": (
        "30 levels",
        lambda: Grammar.parse(f"S{'[F=' * 5000}a{']' * 5000} -> 'a'"),
    ),
    "grammar, features": (
        "300,000",
        lambda: Grammar.parse(FEATURES + numbered("A[F=v{0}] -> 'w{0}'", 9)),
    ),
    "grammar, listing": (
        "10,000,000",
        lambda: Grammar.parse(f"S -> {'D ' * 8}\n{DIGITS}").sentences(),
    ),
    "grammar, listing a recursive one": (
        "10,000,000",
        lambda: Grammar.parse(f"S -> D S | D\n{DIGITS}").sentences(9),
    ),
    "grammar, sample": ("10,000,000", lambda: Grammar.parse(DIGITS).sample(10**10)),
    "grammar, words": (
        "10,000",
        lambda: Grammar.parse("S -> 'a' S [0.99999] | 'a' [0.00001]").sample(5),
    ),
    "world, file": ("20,000,000", lambda: World.read(of_size(20_000_001))),
    "world, events": ("500", lambda: World.parse(numbered("e{} = 0.5", 501))),
    "world, lines": ("20,000", lambda: World.parse("a = 0.5\n" + "a | a\n" * 3_000_000)),
    "world, variables": (
        "20,000",
        lambda: World.parse(f"?a ?b ?c ?d ?e in {numbered('x{}', 99, ' ')}\np(?a,?b,?c,?d,?e) = ?"),
    ),
    "world, sample": ("100,000,000", lambda: World({"a": 0.5}).sample(10**10)),
    "world, observed": (
        "100,000,000",
        lambda: World({"a": 0.5}).situation_space(10**10, method="observed"),
    ),
    "world, map": ("5,000", lambda: World({"a": 0.5}).situation_space(5001)),
    "matrix": ("500,000,000", lambda: SituationSpace.read(of_size(500_000_001))),
    "mesh": ("2,000,000,000", lambda: read_mesh(of_size(2_000_000_001))),
    "hold-out rules": ("nested", lambda: read_tests(file("a = " + "[" * 100_000))),
    "units": ("20,000", lambda: ESN(units=20_001)),
    "memory to train": ("2.0 GB", lambda: SRN(units=7000).fit(["a b"])),
    "codes of prefixes": (
        "300,000,000",
        lambda: PrefixModel(Prototype()).fit(numbered("w{}", 9000).split()),
    ),
    "vectors, dimensions": ("10,000", lambda: load_vectors(file("a" + " 1" * 10_001))),
    "vectors, numbers": ("5,000,000,000", lambda: load_vectors(file("9000000000 1\na 1\n"))),
    "vectors, line": ("20,000,000", lambda: load_vectors(packed(b"a", b" 1" * 50, 10**8))),
    "triples": ("20,000,000", lambda: read_triples(packed(b"", b"a,IsA,b\n", 10**9))),
    "thesaurus": (
        "20,000,000",
        lambda: Thesaurus.read(packed(b"word,synonyms\n", b"a,b\n", 10**9)),
    ),
    "table, line": ("20,000,000", lambda: read_triples(packed(b"", b"a,b," * 25, 10**8))),
    "corpus, line": ("20,000,000", lambda: LSA().fit(packed(b"", b"a b " * 25, 10**8))),
    "choices": (
        "20,000,000",
        lambda: read_choices(packed(b"x,category,response\n", b"1,A,A\n", 10**9), "x"),
    ),
    "choices, padded": (
        "100,000,000",
        lambda: read_choices(
            pd.DataFrame(
                {
                    "subject": np.arange(20_000).clip(10_000),
                    "x": range(20_000),
                    "category": ["A", "B"] * 10_000,
                    "response": ["A", "B"] * 10_000,
                }
            ),
            "x",
        ),
    ),
    "rules, conditions": (
        "6 conditions",
        lambda: Rules.parse("A(?x,?y) & " * 6 + "B(?x,?y) -> C(?x,?y)"),
    ),
    "rules": ("2,000", lambda: Rules.parse("A(?x,?y) -> B(?x,?y)\n" * 900_000)),
    "premises": ("100,000", lambda: prove(["a"] * 10**7, "a")),
    "premises, size": ("500,000", lambda: prove([numbered("a{}", 1000, "&")] * 1000, "a")),
    "map, weights": (
        "3,000,000,000",
        lambda: SemanticMap(width=1024, height=1024, min_count=1).fit([numbered("w{}", 3000, " ")]),
    ),
    "rasa, file": ("1,000,000,000", lambda: TrainedMap.read_rasa(packed(b"", b" " * 100, 10**8))),
    "rasa, bits": (
        "32,000,000,000",
        lambda: TrainedMap.read_rasa(
            file(json.dumps(RASA | {"Embeddings": {n: [1] for n in range(40_000)}}))
        ),
    ),
    "atoms": ("16,384", lambda: SparseCoder(atoms=16_385)),
    "cells": ("100,000", lambda: run(lambda a, b: a, a=range(10**4), b=range(10**4))),
    "cells of one setting": ("100,000", lambda: run(lambda a: a, a=range(10**10))),
    "cells of a study": ("100,000", lambda: run("syntax", units=range(1, 20_000), seeds=10)),
    "seeds": ("100,000", lambda: run("syntax", seeds=range(10**10))),
    "sweep file": ("nested", lambda: sweep_file.read(file("a = " + "[" * 100_000))),
    "sweep file, size": ("5,000,000", lambda: sweep_file.read(of_size(5_000_001))),
}


@pytest.mark.parametrize("case", CASES)
def test_past_a_limit(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    limit, attempt = CASES[case]
    with capped(), pytest.raises(ValueError, match=limit):
        attempt()


def test_a_batch_larger_than_the_corpus_is_the_corpus():
    sentences = ["a b", "b a c"] * 20
    whole = SRN(units=5, epochs=20, batch_size=40).fit(sentences)
    with capped():
        huge = SRN(units=5, epochs=20, batch_size=10**9).fit(sentences)
    np.testing.assert_allclose(huge.losses, whole.losses, rtol=1e-4)


def test_a_command_that_runs_out_of_memory_says_so(cli):
    with Path("huge.npy").open("wb") as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 300)}
        np.lib.format.write_array_header_1_0(stream, header)
        stream.truncate(24 * 10**9 + 128)
    with capped():
        assert "out of memory" in cli("nearest --file huge.npy")[0]
