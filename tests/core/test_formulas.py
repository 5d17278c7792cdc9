from contextlib import suppress

import numpy as np
import pytest
from formulas import ASSIGNMENTS, ATOMS, formulas
from hypothesis import given
from hypothesis import strategies as st

from cogmodels import ParseError, parse_formula
from cogmodels.logic.formula import FALSE, TRUE, stated_literals, substitute, truth

COLUMNS = {atom: np.array([1 if state[atom] else -1 for state in ASSIGNMENTS]) for atom in ATOMS}


def table(formula):
    return np.broadcast_to(truth(formula, COLUMNS) > 0, len(ASSIGNMENTS)).tolist()


@given(formulas)
def test_truth_tables_agree_with_python(case):
    text, holds = case
    assert table(parse_formula(text)) == [holds(state) for state in ASSIGNMENTS]


@given(formulas)
def test_printing_parses_back(case):
    formula = parse_formula(case[0])
    assert parse_formula(str(formula)) == formula


@given(formulas, st.sampled_from(ASSIGNMENTS))
def test_substituting_constants_evaluates(case, state):
    text, holds = case
    value = substitute(parse_formula(text), lambda atom: TRUE if state[atom.name] else FALSE)
    assert value == (TRUE if holds(state) else FALSE)


@given(formulas)
def test_stated_literals_follow_from_the_formula(case):
    formula = parse_formula(case[0])
    for literal in stated_literals(formula):
        assert not any(table(formula & ~literal))


@pytest.mark.parametrize(
    ("bare", "bracketed"),
    [
        ("~a & b | c", "((~a) & b) | c"),
        ("a | b & c", "a | (b & c)"),
        ("a->b->c", "a -> (b -> c)"),
        ("a | b -> c <-> d", "((a | b) -> c) <-> d"),
        ("not(a) and b", "(~a) & b"),
    ],
)
def test_precedence(bare, bracketed):
    assert parse_formula(bare) == parse_formula(bracketed)


@pytest.mark.parametrize(
    "name",
    [
        "S",
        "E",
        "nothing",
        "order",
        "android",
        "not-so",
        "hide-and-seek",
        "größe",
        "manner(play(heidi),well)",
    ],
)
def test_awkward_names_are_atoms(name):
    assert parse_formula(name.replace(",", " , ")).atoms == (name,)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("a & & b", "line 1, column 5"),
        ("a &\n  (b | ", "line 2, column 7"),
        ("a b", "line 1, column 3"),
        ("a => b", "line 1, column 3"),
        ("a & or", "line 1, column 5"),
        ("wins(?x)", "line 1, column 6"),
        ("", "line 1, column 1"),
    ],
)
def test_a_syntax_error_has_its_place(text, place):
    with pytest.raises(ParseError, match=place):
        parse_formula(text)


@given(st.text('ab ~&|-<>(),"?\n', max_size=12))
def test_any_text_parses_back_or_is_refused(text):
    with suppress(ParseError):
        formula = parse_formula(text)
        assert str(formula)
        assert parse_formula(str(formula)) == formula


def test_depth_is_limited_but_length_is_not():
    with pytest.raises(ParseError, match="nested more than 100"):
        parse_formula("~" * 50_000 + "a")
    assert len(parse_formula(" & ".join(f"a{n}" for n in range(5000))).atoms) == 5000


def test_pythons_own_connectives_are_refused():
    with pytest.raises(TypeError, match="no truth value"):
        _ = parse_formula("a") and parse_formula("b")
