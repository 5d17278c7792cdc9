import random
from itertools import combinations, product

import pytest
import sympy
from formulas import ASSIGNMENTS, formulas
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.problems import by_truth_table, random_problem
from cogmodels import ParseError, parse_formula
from cogmodels.logic import checking, clauses
from cogmodels.logic.formula import Atom, Not
from cogmodels.logic.solver import Search
from concepts import prove, proving


def replay(proof):
    """Check the printed steps, knowing nothing of how they were made."""
    for step in proof.steps:
        if step.parents:
            assert max(step.parents) < step.number
            clause, *others = (set(proof.steps[n - 1].literals) for n in step.parents)
            for other in others:
                (pivot,) = {x for x in other if (x[1:] if x[0] == "~" else "~" + x) in clause}
                clause = clause - {pivot[1:] if pivot[0] == "~" else "~" + pivot} | other - {pivot}
            assert clause == set(step.literals)
    assert proof.steps[-1].literals == ()


def test_no_wrong_verdict_on_ten_thousand_problems():
    generator, routes = random.Random(1), set()
    for _ in range(10_000):
        premises, conclusion = random_problem(generator)
        proof = prove([text for text, _ in premises], conclusion[0])
        assert (proof.entailed, proof.inconsistent) == by_truth_table(premises, conclusion)
        routes.add((proof.entailed, proof.route, bool(proof.summed)))
        if proof.entailed:
            replay(proof)
    assert {(True, "vectors", True), (True, "solver", False), (False, "solver", True)} <= routes


@pytest.mark.parametrize("spare", [3000, 0], ids=["distributed", "defined"])
@given(st.lists(formulas, max_size=3), formulas)
def test_any_formulas(spare, premises, conclusion):
    with pytest.MonkeyPatch.context() as patch:
        if not spare:
            distributed = clauses.Clauses.distributed
            patch.setattr(
                clauses.Clauses,
                "distributed",
                lambda self, x: None if clauses.size(x) > 2 else distributed(self, x),
            )
        proof = prove([text for text, _ in premises], conclusion[0])
    models = [state for state in ASSIGNMENTS if all(holds(state) for _, holds in premises)]
    assert proof.entailed == all(map(conclusion[1], models))
    assert proof.inconsistent == (not models)
    if proof.entailed:
        replay(proof)
    else:
        state = ASSIGNMENTS[0] | proof.countermodel
        assert state in models
        assert not conclusion[1](state)


@pytest.mark.parametrize("size", [3, 16])
def test_counting(size):
    atoms = [f"a{n}" for n in range(size)]
    tests = {"exactly": int.__eq__, "at least": int.__ge__, "at most": int.__le__}
    for (kind, test), bound, true in product(
        tests.items(), {0, 1, size // 2, size, size + 1}, {0, 1, size // 2, size // 2 + 1, size}
    ):
        state = atoms[:true] + [f"~{atom}" for atom in atoms[true:]]
        count = f"{kind} {bound} of ({', '.join(atoms)})"
        assert prove(state, count).entailed == test(true, bound)
        assert prove([*state, count], "false").entailed != test(true, bound)


@pytest.mark.parametrize("seed", range(12))
def test_hard_problems_agree_with_sympy(seed):
    generator, symbols = random.Random(seed), sympy.symbols("x:50")
    drawn = [
        [x if generator.random() < 0.5 else ~x for x in generator.sample(symbols, 3)]
        for _ in range(218)
    ]
    proof = prove([" | ".join(map(str, clause)) for clause in drawn], "false")
    assert proof.entailed == (not sympy.satisfiable(sympy.And(*(sympy.Or(*x) for x in drawn))))


def test_the_sums_of_the_talk_and_where_they_fail():
    assert prove(["A", "C", "A -> B"], "B").summed == {0: 1, 2: 1}
    assert prove(["A | B", "~A"], "B").route == "vectors"
    assert prove(["A | B", "~A | B"], "B").summed == {0: 0.5, 1: 0.5}
    assert prove("A", "A | B").route == "vectors"
    false_sum = prove(["A | B | C", "~A | ~B"], "C")
    assert (false_sum.entailed, false_sum.summed) == (False, {0: 1, 1: 1})
    assert "though the vectors sum" in false_sum.verdict
    assert not false_sum
    assert prove([], "A | ~A")
    assert "inconsistent" in str(prove(["A", "~A"], "B"))


def test_a_thousand_horn_clauses():
    rules = [f"p{n} & p{n // 2} -> p{n + 1}" for n in range(1000)]
    assert prove(["p0", *rules], "p1000").entailed
    assert prove(["p0", *rules[:500], *rules[501:]], "p1000").entailed is False


def test_formulas_that_would_explode():
    wide = " | ".join(f"(a{n} & b{n})" for n in range(200))
    proof = prove([wide], " | ".join(f"a{n}" for n in range(200)))
    assert proof.entailed
    assert any(step.reason.startswith("definition") for step in proof.steps)
    assert prove([wide], "a0").entailed is False
    parity = " <-> ".join(f"a{n}" for n in range(100))
    assert prove([parity, *(f"a{n}" for n in range(99))], "a99").entailed
    assert prove(["a"], "~" * 100 + "a").entailed
    assert prove(["a"], "at least 1 of (" * 99 + "a" + ")" * 99).entailed


def test_limits_and_bad_input():
    deep = shared = Atom("a")
    for _ in range(5000):
        deep = Not((deep,))
    for _ in range(60):
        shared = type(parse_formula("a & b"))((shared, shared))
    crowd = ", ".join(f"a{n}" for n in range(1000))
    for premise, message in [
        (deep, "premise 1: .* 100 levels"),
        ("~" * 101 + "a", "100 levels"),
        (shared, "over 500,000"),
        (f"exactly 500 of ({crowd})", "definitions"),
        (Atom("#1"), "kept for definitions"),
        (7, "expected a formula"),
    ]:
        with pytest.raises(ValueError, match=message):
            prove([premise], "b")
    with pytest.raises(ParseError, match="the conclusion: .*column 4"):
        prove(["a"], "a &")


def test_running_out_of_time_gives_no_verdict():
    pigeons = [" | ".join(f"in({p},{h})" for h in range(14)) for p in range(15)]
    holes = [
        f"~in({p},{h}) | ~in({q},{h})" for h in range(14) for p, q in combinations(range(15), 2)
    ]
    proof = prove(pigeons + holes, "false", time_limit=0.5)
    assert (proof.entailed, proof.steps, proof.countermodel) == (None, (), None)
    with pytest.raises(ValueError, match="neither"):
        bool(proof)


@pytest.mark.parametrize(
    "lie", [Search(trace={9: [0, 1]}), Search(trace={9: [0]}), Search(model=set())]
)
def test_a_lying_solver_is_caught(lie, monkeypatch):
    monkeypatch.setattr(proving, "solve", lambda *_: lie)
    with pytest.raises(RuntimeError, match="no verdict"):
        prove(["A | B", "~A | ~B"], "C")


def test_a_clause_that_its_premise_does_not_give_is_caught():
    origins = [clauses.Origin(parse_formula(text), "premise") for text in ("a | b", "~a")]
    with pytest.raises(RuntimeError, match="does not follow"):
        checking.checked_steps({2: [0, 1]}, [frozenset([1]), frozenset([-1])], origins, "ab")
