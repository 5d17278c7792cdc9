"""Proofs beside SymPy, and the time and memory of real knowledge bases."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from random import Random

import numpy as np

from benchmarks.problems import by_truth_table, random_problem
from benchmarks.timing import compare, comparison_header, header, peak_megabytes, row, timed
from cogmodels import parse_formula
from concepts import KnowledgeBase, load_vectors, prove


def _verdicts() -> None:
    generator, counts = Random(2027), Counter[str]()
    for _ in range(10_000):
        premises, conclusion = random_problem(generator)
        proof = prove([text for text, _ in premises], conclusion[0])
        counts["wrong"] += (proof.entailed, proof.inconsistent) != by_truth_table(
            premises, conclusion
        )
        counts["entailed by consistent premises"] += proof.entailed and not proof.inconsistent
        counts["of those, by the vectors"] += proof.route == "vectors"
        counts["sums"] += bool(proof.summed)
        counts["of those, not entailed"] += bool(proof.summed) and not proof.entailed
    header(*counts)
    row(*counts.values())


def _horn(count: int) -> None:
    import sympy
    from sympy.logic.inference import entails

    generator, atoms = Random(count), sympy.symbols(f"p:{count + 1}")
    rules = [(n, generator.randint(0, n), n + 1) for n in range(count)]
    ours = [parse_formula(x) for x in ["p0", *(f"p{a} & p{b} -> p{c}" for a, b, c in rules)]]
    theirs = [atoms[0], *((atoms[a] & atoms[b]) >> atoms[c] for a, b, c in rules)]
    compare(
        f"{count:,} Horn clauses",
        lambda: prove(ours, f"p{count}").entailed,
        "SymPy",
        lambda: entails(atoms[-1], theirs),
        str,
    )


def _measure(sources: list[str]) -> list[str]:
    space = load_vectors()
    built, base = timed(lambda: KnowledgeBase(space, *sources))
    pairs = np.random.default_rng(0).choice(base.facts["tail"].unique(), (41, 2), replace=False)
    asking, _ = timed(lambda: [base.ask(word, "IsA") for word in pairs.flat])
    adding, _ = timed(lambda: base.with_facts([("wombat", "IsA", "digger")]).ask("wombat", "IsA"))
    first, _ = timed(lambda: base.chain(*pairs[0]))
    chaining, _ = timed(lambda: [base.chain(*pair) for pair in pairs[1:]])
    return [
        f"{len(base):,}", f"{len(base.concepts):,}", f"{built:.1f} s", f"{asking / 0.082:.1f} ms",
        f"{adding:.2f} s", f"{first:.1f} s", f"{chaining / 0.04:.0f} ms",
        f"{peak_megabytes():,.0f} MB",
    ]  # fmt: skip


def main() -> None:
    _verdicts()
    print()
    comparison_header()
    for count in (1000, 10_000):
        _horn(count)
    print()
    header(
        "Source",
        "Facts",
        "Concepts",
        "Build",
        "Question",
        "New fact",
        "First chain",
        "Chain",
        "Peak",
    )
    cases = {"ConceptNet 4": ["conceptnet"], "With WordNet": ["conceptnet", "wordnet"]}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, cells in zip(cases, pool.map(_measure, cases.values()), strict=True):
            row(name, *cells)
