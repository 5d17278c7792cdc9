import numpy as np
import pytest

from evaluations.studies.comprehension.material import Material
from microworld import Grammar, Preset, SituationSpace, World

EVENTS = {f"e{index}": 0.01 for index in range(30)}
RARE = "e2 & e3 & e4 & e5"  # The probability is 1e-8.


@pytest.fixture(scope="module")
def world():
    events = EVENTS | {"never": 0, "all": None, "seldom": 3e-4}
    return World(events, ["~(e0 & e1)", f"all <-> {RARE}"], samples=16_000)


@pytest.mark.parametrize(
    ("formula", "given"),
    [
        (RARE, "true"),
        ("all", "true"),
        ("e3 & e4 & e5", "e2"),
        ("~(e3 & e4 & e5)", "e2"),
        ("e9", RARE),
    ],
)
def test_a_possible_but_unsampled_event_is_an_error(world, formula, given):
    with pytest.raises(ValueError, match="rules allow it.*rare.*ncrease samples"):
        world.probability(formula, given)


def test_impossible_entailed_and_stated_probabilities_are_exact(world):
    assert world.sampled
    assert [world.probability(text) for text in ("e0 & e1", "never", "all & ~e2")] == [0, 0, 0]
    assert (world.probability("e0", "e1"), world.probability("~e0", "e1")) == (0, 1)
    assert 0 < world.holds("seldom").sum() < 10
    assert world.probability("seldom") == 3e-4
    assert world.is_possible(RARE)
    with pytest.raises(ValueError, match="it is impossible"):
        world.probability("e2", given="e0 & e1")


def test_conditionals_distinguish_rare_pairs_from_impossible_ones(world):
    space = SituationSpace(("e0", "e1", "all"), [[1, 0, 0], [0, 1, 0], [0, 0, 1]])
    np.testing.assert_array_equal(space.conditionals(world)[1], [0, np.nan, 0, np.nan])
    assert space.fidelity(world).conditional_error == 0


def test_a_sentence_about_a_rare_event_is_not_dropped_as_impossible(world):
    grammar = Grammar.parse("S -> 'common' {e0} | 'rare' {all}")
    with pytest.raises(ValueError, match="'rare' means all.*more samples"):
        Material.of(Preset(grammar=grammar, world=world), "test")
