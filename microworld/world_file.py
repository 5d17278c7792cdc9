"""Reading a world's text: a line declares variables, states a probability, or is a rule."""

import re
from collections.abc import Callable
from functools import partial

from cogmodels.logic.formula import TRUE, Atom
from cogmodels.logic.parser import read_formula
from cogmodels.parsing import Source
from microworld.description import MAX_STATEMENTS, Description

_NUMBER = re.compile(r"(\d+[.,]\d+|\d+\.?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_DECLARATION = re.compile(r"(\?[\w\s,?]*?)\sin\s(.*)", re.IGNORECASE)
_GIVEN = re.compile(r"(?<=[\s)])given(?=[\s(~])", re.IGNORECASE)


def read_world(text: str, name: str) -> Description:
    source = Source.of_lines(text, name).compose_accents()
    world, read = Description(), partial(read_formula, source, template=True)
    # Lines may come in any order, but variables must be known first, and then events.
    stages: list[list[tuple[int, Callable[[], None]]]] = [[], [], []]
    for line in source.statements(MAX_STATEMENTS):
        start, end = line.span(1)
        if declared := _DECLARATION.fullmatch(line[1]):
            entities = declared[2].replace(",", " ").split()
            stages[0].append((start, partial(world.declare, declared[1], entities)))
        elif not (equals := re.search(r"=(?!>)", line[1])):
            stages[2].append((start, partial(world.add_rule, read(start, end))))
        else:
            stop = start + equals.start()
            word = _GIVEN.search(source.text, start, stop)
            formula = read(start, word.start() if word else stop)
            given, value = read(word.end(), stop) if word else TRUE, _value(source, stop + 1, end)
            if isinstance(formula, Atom) and not word:
                stages[1].append((start, partial(world.add_event, formula, value)))
            elif value is None:
                raise source.error(start, "only a single event can be left open with ?")
            else:
                stages[2].append((start, partial(world.add_conditional, formula, given, value)))
    for start, step in (entry for stage in stages for entry in stage):
        try:
            step()
        except ValueError as error:
            raise source.error(start, str(error)) from None
    return world


def _value(source: Source, start: int, end: int) -> float | None:
    written = source.text[start:end].strip()
    if written == "?":
        return None
    if _NUMBER.fullmatch(written) and (value := float(written.replace(",", "."))) <= 1:
        return value
    raise source.error(
        source.text.index(written, start),
        f"expected a probability from 0 to 1 such as 0.25, or ? to leave it open, not {written!r}",
    )
