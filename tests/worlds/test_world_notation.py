"""Variables, counting rules, conditionals, tables of observations, and sampled worlds."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from cogmodels import parse_formula
from cogmodels.logic.formula import truth
from microworld import SituationSpace, World

OPEN = dict.fromkeys("abcd")


@given(st.sampled_from(["exactly", "at most", "AT  LEAST"]), st.integers(0, 4))
def test_counting_agrees_with_brute_force(kind, number):
    formula = parse_formula(f"{kind} {number} of (a, ~b, c & d)")
    assert parse_formula(str(formula)) == formula

    def holds(a, b, c, d):
        count = a + (not b) + (c and d)
        return {"y": count == number, "t": count <= number, "T": count >= number}[kind[-1]]

    world = World(OPEN)
    assert world.holds(formula).tolist() == [holds(*state) for state in world.states.tolist()]
    chances = [0.1, 0.5, 0.7, 0.8]
    expected = np.prod(np.where(world.states, chances, 1 - np.array(chances)), axis=1)
    vector = SituationSpace(tuple("abcd"), np.c_[chances]).vector(formula)
    assert vector == pytest.approx(expected @ world.holds(formula))
    for known in product([-1, 0, 1], repeat=4):  # a verdict on part of a state is never wrong
        verdict = truth(formula, dict(zip("abcd", np.array(known), strict=True)))
        cases = product(*([value > 0] if value else [False, True] for value in known))
        assert not verdict or {holds(*case) for case in cases} == {verdict > 0}


def test_variables_stand_for_their_instances():
    text = """
        win(?p) -> ~win(?q)
        exactly one of (at(?p,?place) for ?place)
        ?p, ?q in ann, bob, cy
        ?place in home park
        win(cy) = 0.3
        win(?p) = 0.1
        at(?p,?place) = ?
        at(?p,park) given win(?p) = 0.9
    """
    people = ["ann", "bob", "cy"]
    events = {f"win({p})": 0.3 if p == "cy" else 0.1 for p in people}
    events |= {f"at({p},{place})": None for p in people for place in ("home", "park")}
    rules = [f"~(win({p}) & win({q}))" for p, q in combinations(people, 2)]
    rules += [f"at({p},home) <-> ~at({p},park)" for p in people]
    spelt_out = World(
        events, rules, conditionals={(f"at({p},park)", f"win({p})"): 0.9 for p in people}
    )
    in_python = World(
        {"win(?p)": 0.1, "win(cy)": 0.3, "at(?p,?place)": None},
        ["at most 1 of (win(?p) for ?p)", "exactly 1 of (at(?p,home), at(?p,park))"],
        conditionals={("at(?p,park)", "win(?p)"): 0.9},
        variables={"?p": people, "?place": ["home", "park"]},
    )
    for world in (World.parse(text), in_python):
        assert len(world.states) == 32
        for a, b in combinations(events, 2):
            assert world.probability(a, given=b) == pytest.approx(spelt_out.probability(a, given=b))
    assert spelt_out.probability("at(cy,park)", given="win(cy)") == pytest.approx(0.9)


def test_conditionals_agree_with_a_general_optimiser():
    world = World.parse("a = 0.3\nb = ?\nc = 0.6\nb given a | c = 0.8\na & c = 0.1\nb -> a | c")
    a, b, c = world.states.T
    rows = np.array([a, c, a & c, (b & (a | c)) - 0.8 * (a | c), a | ~a], float)
    found = optimize.minimize(
        lambda p: -special.entr(p).sum(),
        np.full(len(a), 1 / len(a)),
        bounds=[(1e-9, 1)] * len(a),
        constraints={"type": "eq", "fun": lambda p: rows @ p - [0.3, 0.6, 0.1, 0, 1]},
        tol=1e-13,
    )
    assert len(a) == 7
    assert world.probabilities == pytest.approx(found.x, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("win(?p) = 0.1", r"line 1.*\?p is an undeclared"),
        ("?p in a\nwin(?p) = 0.1\nlose(?p) -> win(?p)", r"line 3.*unknown event 'lose\(a\)'"),
        ("?p in a, a", "distinct names"),
        ("?p ?q in a\nx(?p,?q) = ?", "too few entities"),
        ("?p in a\n?p in b", "line 2.*new variable"),
        ("a = 0.5\nb = 0.1\nb given a = 0.9", "impossible: .*b given a = 0.9"),
        ("a = ?\nb = ?\na -> b\nb given a = 0.5", "makes a impossible"),
        ("a = ?\nb = ?\nb given a = ?", "line 3"),
        ("a = 1\nexactly 2 of (a)", "contradictory"),
        ("?a ?b ?c ?d ?e in " + " ".join("abcdefghij") + "\nx(?a,?b,?c,?d,?e) = ?", "limit"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(ValueError, match=message):
        World.parse(text)


def test_combining_accents_are_composed():
    assert World.parse("cafe\u0301 = 0.3").probability("caf\u00e9") == pytest.approx(0.3)


def test_decimal_commas():
    world = World.parse("rain = 0,3\nat(ann,home) = ,25\nrain & at(ann,home) = 1,5e-1")
    actual = map(world.probability, ["rain", "at(ann,home)", "rain & at(ann,home)"])
    assert list(actual) == pytest.approx([0.3, 0.25, 0.15])


def test_a_table_of_observations(tmp_path):
    table = pd.DataFrame({"play(a,b)": [1, 1, 1, 0], "rain": [True, True, False, False]})
    table.to_csv(tmp_path / "seen.csv", index=False)
    for source in (table, tmp_path / "seen.csv"):
        assert World.from_observations(source).probability("rain", "play(a,b)") == pytest.approx(
            2 / 3
        )
    with pytest.raises(ValueError, match="observation 1 has 0.5 for rain"):
        World.from_observations(table.assign(rain=0.5))


@pytest.fixture(scope="module")
def chain():
    """No two neighbours among 100 events: a Markov chain, so every probability is known."""
    return World({f"e{n}": 0.3 for n in range(100)}, [f"~(e{n} & e{n + 1})" for n in range(99)])


def test_a_sampled_world_is_within_its_stated_error(chain):
    step = np.array([[4 / 7, 3 / 7], [1, 0]])
    assert chain.sampled
    assert "standard error" in repr(chain)
    assert 0 < chain.error < 0.01
    assert not (chain.states[:, 1:] & chain.states[:, :-1]).any()
    assert chain.probability("e50") == pytest.approx(0.3)
    scores = [
        (chain.probability(f"e{n + gap}", f"e{n}") - np.linalg.matrix_power(step, gap)[1, 1])
        / chain.standard_error(f"e{n + gap}", f"e{n}")
        for n in range(0, 90, 2)
        for gap in (2, 3, 9)
    ]
    assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.5
    assert chain.situation_space(40, method="observed").vectors.shape == (100, 40)


def test_sampling_agrees_with_listing(monkeypatch):
    text = "?x in a b c d\np(?x) = 0.2\nq(?x) = ?\nr = 1\nat most 1 of (p(?x) for ?x)\n"
    text += "q(?x) given p(?x) = 0.95\nexactly 2 of (q(?x) for ?x)"
    exact = World.parse(text)
    monkeypatch.setattr("microworld.states.MAX_STATES", 4)
    sampled, again = (World.parse(text, samples=32_000) for _ in range(2))
    assert (exact.error, exact.sampled, sampled.sampled) == (0, False, True)
    assert np.array_equal(sampled.probabilities, again.probabilities)
    for a, b in combinations(exact.events, 2):
        error = sampled.standard_error(a, b)
        assert sampled.probability(a, b) == pytest.approx(exact.probability(a, b), abs=4 * error)
    with pytest.raises(ValueError, match="impossible.*sampled"):
        World.parse(text.replace("0.2", "0.3"), samples=16_000)
