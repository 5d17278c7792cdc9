"""Listing the assignments of truth values that a world's rules allow."""

from collections.abc import Sequence

import numpy as np

from cogmodels.logic.formula import Formula, truth

MAX_STATES = 2**21
MAX_CELLS = 100_000_000  # states times events


def legal_states(events: Sequence[str], rules: Sequence[Formula]) -> np.ndarray:
    """One row a legal state, one column an event. Raises if there is none, naming the rules."""
    states = _enumerate(events, rules)
    if len(states):
        return states
    guilty = list(rules)
    for rule in rules:
        others = [other for other in guilty if other is not rule]
        if not _satisfiable(others):
            guilty = others
    listed = "".join(f"\n    {rule}" for rule in guilty)
    raise ValueError(
        f"the rules are contradictory: no state satisfies all of these; drop or change one{listed}"
    )


class TooManyStates(Exception):
    """Listing them passed the limit."""


def _satisfiable(rules: Sequence[Formula]) -> bool:
    events = list(dict.fromkeys(atom for rule in rules for atom in rule.atoms))
    try:
        return len(_enumerate(events, rules)) > 0
    except TooManyStates:
        return True  # not shown to be contradictory, so the rule in question stays on the list


def _enumerate(events: Sequence[str], rules: Sequence[Formula]) -> np.ndarray:
    """Decide one event at a time, dropping a partial state as soon as it makes a rule false."""
    row = {event: index for index, event in enumerate(events)}
    states = np.zeros((len(events), 1), np.int8)

    def keep(relevant: Sequence[Formula]) -> np.ndarray:
        values = dict(zip(events, states, strict=True))
        alive = np.ones(states.shape[1], bool)
        for rule in relevant:
            alive &= truth(rule, values) >= 0
        return states.compress(alive, axis=1)

    states = keep(rules)
    for event in deciding_order(events, [rule.atoms for rule in rules]):
        states = np.repeat(states, 2, axis=1)
        states[row[event], 0::2], states[row[event], 1::2] = -1, 1
        states = keep([rule for rule in rules if event in rule.atoms])
        if states.shape[1] > MAX_STATES or states.size > MAX_CELLS:
            raise TooManyStates
    return states.T > 0


def deciding_order(events: Sequence[str], scopes: Sequence[Sequence[str]]) -> list[str]:
    """Events in an order that completes rules (given as their atoms) early, so that they prune."""
    order: dict[str, None] = {}
    open_rules = list(scopes)
    while open_rules := [
        rest for atoms in open_rules if (rest := [a for a in atoms if a not in order])
    ]:
        nearest = min(open_rules, key=len)
        order |= dict.fromkeys(nearest)
    return list(order | dict.fromkeys(events))
