"""Random problems in logic. A formula is its text, and its truth table as the bits of a number."""

from random import Random

Proposition = tuple[str, int]

ATOMS = "ABCDE"
_ROWS = range(2 ** len(ATOMS))
_ALL = 2 ** len(_ROWS) - 1
_TABLES = {atom: sum((row >> n & 1) << row for row in _ROWS) for n, atom in enumerate(ATOMS)}
_CONNECTIVES = [
    ("&", lambda p, q: p & q),
    ("<->", lambda p, q: _ALL ^ p ^ q),
    *[("|", lambda p, q: p | q), ("->", lambda p, q: _ALL ^ p | q)] * 2,
]


def _formula(generator: Random, depth: int) -> Proposition:
    if not depth or generator.random() < 0.3:
        text = generator.choice(ATOMS)
        table = _TABLES[text]
    else:
        (left, p), (right, q) = (_formula(generator, depth - 1) for _ in range(2))
        sign, combine = generator.choice(_CONNECTIVES)
        text, table = f"({left} {sign} {right})", combine(p, q)
    return (f"~{text}", _ALL ^ table) if generator.random() < 0.25 else (text, table)


def random_problem(generator: Random) -> tuple[list[Proposition], Proposition]:
    premises = [_formula(generator, 2) for _ in range(generator.randint(1, 6))]
    return premises, _formula(generator, generator.randint(0, 2))


def by_truth_table(premises: list[Proposition], conclusion: Proposition) -> tuple[bool, bool]:
    """Whether the conclusion is entailed, and whether the premises are inconsistent."""
    models = _ALL
    for _, table in premises:
        models &= table
    return not models & ~conclusion[1], not models
