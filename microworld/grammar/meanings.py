"""Building a phrase's meaning from its rule's formula and its parts' meanings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cogmodels.logic.formula import Atom, Formula, conjunction, substitute

PLACEHOLDER = re.compile(r"[?$]\w+")


def respelt(formula: Formula, spellings: Mapping[str, str]) -> Formula:
    """The formula with these placeholders replaced inside its atoms."""
    if not spellings:
        return formula
    return substitute(
        formula,
        lambda atom: Atom(
            PLACEHOLDER.sub(lambda found: spellings.get(found[0], found[0]), atom.name)
        ),
    )


@dataclass(frozen=True)
class Composition:
    """How one production combines meanings.

    A part may end with a variable still open, because a later word decides it ("won outside by
    bob"). Its meaning then holds `?0`, `?1`, ..., and `settled` says what each has become.
    """

    formula: Formula
    settled: tuple[Mapping[str, str], ...]

    def __call__(self, parts: Sequence[Formula]) -> Formula:
        """The formula with `$n` filled in, conjoined with the parts that it does not mention."""
        named = {
            f"${place}": respelt(part, spellings)
            for place, (part, spellings) in enumerate(zip(parts, self.settled, strict=True))
        }
        own = substitute(self.formula, lambda atom: named.get(atom.name, atom))
        return conjunction(
            [own, *(part for name, part in named.items() if name not in self.formula.atoms)]
        )
