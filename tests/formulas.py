"""Random formulas as text, each with a Python function as its oracle."""

from itertools import product

from hypothesis import strategies as st

ATOMS = ["a", "b", "Q", "play(x,y)"]
ASSIGNMENTS = [dict(zip(ATOMS, values, strict=True)) for values in product([False, True], repeat=4)]

_BINARY = [
    (["&", "and", "AND", "∧"], lambda p, q: p and q),
    (["|", "or", "Or", "∨"], lambda p, q: p or q),
    (["->", "implies", "→"], lambda p, q: not p or q),
    (["<->", "↔"], lambda p, q: p == q),
]


@st.composite
def _compound(draw, parts):
    left, left_holds = draw(parts)
    if draw(st.integers(0, 4)) == 0:
        sign = draw(st.sampled_from(["~", "not ", "NOT ", "¬"]))
        return f"{sign}{left}", lambda state: not left_holds(state)
    right, right_holds = draw(parts)
    signs, combine = draw(st.sampled_from(_BINARY))
    text = f"({left} {draw(st.sampled_from(signs))} {right})"
    return text, lambda state: combine(left_holds(state), right_holds(state))


_leaves = [(atom, lambda state, atom=atom: state[atom]) for atom in ATOMS * 3]
_leaves += [("true", lambda _: True), ("False", lambda _: False)]
formulas = st.recursive(st.sampled_from(_leaves), _compound, max_leaves=8)
