"""Categories as first-order terms, and their unification.

A constant is a string and a variable is an integer. A feature structure is a tuple: its name, its
slash, then one slot for every feature in the grammar. With a fresh variable in each unmentioned
slot, Prolog's unification does exactly what the unification of feature structures does.
"""

from collections.abc import Iterator

type Term = str | int | tuple[Term, ...]
Bindings = dict[int, Term]

NO_SLASH = "<no slash>"
UNEVALUATED = "<unevaluated>"  # a lambda term, a tuple or a set, which may only be passed along
MAX_DEPTH = 30
MAX_SIZE = 20_000


class TermError(ValueError):
    """Features that cannot be worked with. The caller adds the place."""


def _followed(term: Term, bindings: Bindings) -> Term:
    while isinstance(term, int) and term in bindings:
        term = bindings[term]
    return term


def _too_large() -> TermError:
    return TermError(
        f"features grow past {MAX_DEPTH} levels or {MAX_SIZE:,} values here; "
        "a grammar needs a finite set of categories"
    )


def unify(left: Term, right: Term, bindings: Bindings, depth: int = 0) -> bool:
    """Extend `bindings` so that the terms are equal. After a failure they are of no use."""
    left, right = _followed(left, bindings), _followed(right, bindings)
    if isinstance(left, int):
        if left != right:
            bindings[left] = right
        return True
    if isinstance(right, int):
        bindings[right] = left
        return True
    if isinstance(left, tuple) and isinstance(right, tuple):
        if depth > MAX_DEPTH:
            raise _too_large()
        for a, b in zip(left, right, strict=True):  # noqa: SIM110 (faster than all)
            if not unify(a, b, bindings, depth + 1):
                return False
        return True
    if UNEVALUATED in (left, right):
        raise TermError(
            "a value in <...>, (...) or {...} is not evaluated, so it cannot be compared"
        )
    return left == right


def canonical(term: Term, bindings: Bindings, numbers: dict[int, int]) -> Term:
    """Apply the bindings, and number the free variables in order, continuing from `numbers`."""
    size = 0

    def visit(term: Term, depth: int) -> Term:
        nonlocal size
        term = _followed(term, bindings)
        if isinstance(term, tuple):
            size += len(term)
            if depth > MAX_DEPTH or size > MAX_SIZE:
                raise _too_large()
            return tuple([visit(part, depth + 1) for part in term])
        return numbers.setdefault(term, len(numbers)) if isinstance(term, int) else term

    return visit(term, 0)


def renamed(term: Term, fresh: Iterator[int], names: dict[int, int]) -> Term:
    """A copy whose variables are new, continuing the renaming in `names`."""
    if isinstance(term, tuple):
        return tuple([renamed(part, fresh, names) for part in term])
    if isinstance(term, str):
        return term
    if term not in names:
        names[term] = next(fresh)
    return names[term]
