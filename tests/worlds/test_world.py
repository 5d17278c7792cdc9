from itertools import product

import numpy as np
import pytest
from formulas import ASSIGNMENTS, ATOMS, formulas
from hypothesis import assume, given
from hypothesis import strategies as st

from cogmodels import ParseError
from microworld import World, preset

EVENTS = {"rain": 0.3, "outside": 0.5, "soccer": 0.2}
TEXT = "# the weather\nrain = 0.3\noutside = 0.5\nsoccer = 0.2  # a game\n\nsoccer -> outside\n"


def proportional_fitting(states, priors):
    """The oracle: iterative proportional fitting, which also ends at maximum entropy."""
    shares = np.full(len(states), 1 / len(states))
    for _ in range(2000):
        for column, prior in zip(states.T, priors, strict=True):
            if column.any() and not column.all():
                now = shares @ column
                shares = shares * np.where(column, prior / now, (1 - prior) / (1 - now))
        if np.abs(shares @ states - priors).max() < 1e-12:
            break
    return shares


@given(st.lists(formulas, max_size=3), formulas, st.integers(0, 1000))
def test_probabilities_agree_with_brute_force(rules, query, seed):
    legal = [state for state in ASSIGNMENTS if all(holds(state) for _, holds in rules)]
    texts = [text for text, _ in rules]
    if not legal:
        with pytest.raises(ValueError, match="contradictory"):
            World(dict.fromkeys(ATOMS), texts)
        return
    states = np.array([list(state.values()) for state in legal])
    priors = (np.random.default_rng(seed).dirichlet(np.full(len(legal), 5)) @ states).round(14)
    world = World(dict(zip(ATOMS, priors, strict=True)), texts)
    expected = proportional_fitting(states, priors) @ [query[1](state) for state in legal]
    assert len(world.states) == len(legal)
    assert world.probability(query[0]) == pytest.approx(expected, abs=1e-8)


@given(
    st.lists(formulas, max_size=3),
    st.lists(st.sampled_from([0, 0.25, 0.5, 0.75, 1]), min_size=4, max_size=4),
)
def test_edge_priors_give_exactly_the_states_that_can_occur(rules, priors):
    from scipy.optimize import linprog

    states = np.array(
        [list(s.values()) for s in ASSIGNMENTS if all(holds(s) for _, holds in rules)]
    )
    assume(len(states))
    system = {"A_eq": np.vstack([states.T, np.ones(len(states))]), "b_eq": [*priors, 1]}
    build = lambda: World(dict(zip(ATOMS, priors, strict=True)), [text for text, _ in rules])  # noqa: E731
    if not linprog(np.zeros(len(states)), **system).success:
        with pytest.raises(ValueError, match="priors impossible"):
            build()
        return
    possible = [linprog(-row, **system).fun < -1e-9 for row in np.eye(len(states))]
    world = build()
    assert sorted(world.states.tolist()) == sorted(states[possible].tolist())
    np.testing.assert_allclose(world.probabilities @ world.states, priors, atol=1e-9)


def test_bob_and_jillys_world_agrees_with_rules_written_in_python():
    def legal(soccer, hiding, out_b, out_j, computer_b, computer_j, dog_b, dog_j, win_b, win_j):
        children = [(out_b, computer_b, dog_b, win_b), (out_j, computer_j, dog_j, win_j)]
        shared = soccer or hiding or (computer_b and computer_j)
        return (
            all(soccer + hiding + computer + dog <= 1 for _, computer, dog, _ in children)
            and not any(
                (computer and out) or (soccer and not out) for out, computer, _, _ in children
            )
            and not (hiding and out_b != out_j)
            and win_b + win_j <= shared
        )

    states = np.array([state for state in product([False, True], repeat=10) if legal(*state)])
    shares = proportional_fitting(states, [0.2, 0.2, 0.5, 0.5, 0.22, 0.22, 0.18, 0.18, 0.16, 0.16])
    world = preset("bob-and-jilly").world
    found = dict(zip(map(tuple, world.states), world.probabilities, strict=True))
    assert found == pytest.approx(dict(zip(map(tuple, states), shares, strict=True)), abs=1e-9)


def test_an_open_prior_follows_from_the_rest():
    world = World({"a": 0.3, "b": 0.5, "both": None}, "both <-> a & b")
    assert world.probability("both") == pytest.approx(0.15)


def test_rare_events_keep_their_states():
    world = World({f"e{n}": 0.001 for n in range(8)})
    assert world.probability(" & ".join(world.events)) == pytest.approx(1e-24, rel=1e-5)


def test_rules_make_a_large_world_small():
    names = [f"e{n}" for n in range(60)]
    rules = [f"~({a} & {b})" for a, b in product(names, names) if a < b]
    assert World(dict.fromkeys(names, 0.01), rules).probability(" | ".join(names)) == pytest.approx(
        0.6
    )
    assert World(dict.fromkeys(names, 0.01), samples=16_000).sampled


def test_samples_follow_the_probabilities_and_the_seed():
    world = World(EVENTS, ["soccer -> outside"])
    seen = world.sample(25_000, seed=0)
    assert seen.mean().to_dict() == pytest.approx(EVENTS, abs=0.012)
    assert not (seen["soccer"] & ~seen["outside"]).any()
    assert seen.equals(world.sample(25_000, seed=0))
    assert not seen.equals(world.sample(25_000, seed=1))


def test_a_contradiction_names_only_the_guilty_rules():
    with pytest.raises(ValueError, match="contradictory") as caught:
        World(EVENTS, ["soccer", "rain | outside", "soccer -> outside", "~outside"])
    assert str(caught.value).split("\n    ")[1:] == ["soccer", "soccer -> outside", "~outside"]


@pytest.mark.parametrize("soccer", [0.6, 0.500001])
def test_impossible_priors_name_only_the_guilty_events(soccer):
    with pytest.raises(ValueError, match=f"impossible: outside = 0.5, soccer = {soccer};"):
        World(EVENTS | {"soccer": soccer}, ["soccer -> outside"])


@pytest.mark.parametrize(
    ("events", "rules", "message"),
    [
        ({}, [], "needs events"),
        ({"a": 1.5}, [], "prior of a"),
        ({"a": float("nan")}, [], "prior of a"),
        ({"a & b": 0.5}, [], "must be a name"),
        ({"f(a,b)": 0.5, "f(a, b)": 0.4}, [], "twice"),
        (EVENTS, ["socer -> outside"], "unknown event 'socer'; did you mean 'soccer'"),
        (EVENTS, ["rain | ~rain", "soccer -> -> outside"], "rule 2, line 1, column 11"),
    ],
)
def test_bad_worlds(events, rules, message):
    with pytest.raises(ValueError, match=message):
        World(events, rules)


def test_conditioning_on_the_impossible_is_an_error():
    with pytest.raises(ValueError, match="impossible"):
        World({"a": 0.3, "b": 0.3}, ["a -> b"]).probability("a", given="b & ~a")


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace(" ", "\t"),
        TEXT.replace("\n", " \n\n  ").strip(),
    ],
)
def test_files_as_people_save_them(text, tmp_path):
    (tmp_path / "world.txt").write_bytes(text.encode())
    for world in (World.read(tmp_path / "world.txt"), World.parse(text)):
        assert world.probability("soccer & rain", given="outside") == pytest.approx(0.12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.5", "0,5,0", "line 3, column 11: expected a probability"),
        ("0.5", "50", "line 3, column 11"),
        ("0.5", "", "line 3"),
        ("outside =", "rain =", "line 3, column 1: rain has a prior already"),
        ("-> outside", "-> Outside", "line 6.*did you mean 'outside'"),
        ("-> outside", "-> (outside", "line 6, column 19"),
        ("-> outside", "=> outside", "line 6, column 8"),
    ],
)
def test_mistakes_in_a_file_have_their_place(old, new, message):
    with pytest.raises(ParseError, match=message):
        World.parse(TEXT.replace(old, new))


def test_a_file_in_another_encoding(tmp_path):
    (tmp_path / "world.txt").write_bytes("rain = 0.3\ngröße = 0.5".encode("cp1252"))
    assert World.read(tmp_path / "world.txt").events == ("rain", "größe")
