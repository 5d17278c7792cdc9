"""What Frank's talk says of comprehension, and the stricter tests that we add."""

from collections.abc import Callable, Collection
from functools import partial
from itertools import product

import pandas as pd

from evaluations.claims import Claim, Finding, everywhere, select
from evaluations.studies.comprehension.material import NEW_SENTENCES, NEW_SITUATIONS

_BOTH = [NEW_SENTENCES, NEW_SITUATIONS]
_claim = partial(Claim, figure="comprehension")


def _test(
    model: str, metric: str, group: str | list[str], **bound: float
) -> Callable[[pd.DataFrame], Finding]:
    return lambda table: everywhere(select(table, model=model, metric=metric, group=group), **bound)


def _of_network(model: str) -> list[Claim]:
    name = f"An {model.upper()}"
    slide = ("Frank's talk, slide {}" + ("" if model == "esn" else " (said of an ESN)")).format
    return [
        _claim(
            f"{name} comprehends new sentences",
            slide(33),
            "comprehension of the whole statement above 0",
            _test(model, "comprehension", NEW_SENTENCES, above=0),
        ),
        _claim(
            f"{name} comprehends new sentences about new situations",
            slide(34),
            "comprehension of the whole statement above 0",
            _test(model, "comprehension", NEW_SITUATIONS, above=0),
        ),
        _claim(
            f"{name} comprehends situations that no training sentence describes",
            slide("34, less paraphrases"),
            "comprehension of the whole statement above 0",
            _test(model, "unparaphrased_comprehension", NEW_SITUATIONS, above=0),
        ),
        _claim(
            f"{name} comprehends the basic events that a held-out sentence states",
            slide(35),
            "comprehension of basic events above 0 in both groups",
            _test(model, "basic_comprehension", _BOTH, above=0),
        ),
        _claim(
            f"{name} seldom misunderstands a whole statement",
            slide(35),
            "error rate at most 0.05 in both groups",
            _test(model, "error_rate", _BOTH, at_most=0.05),
        ),
        _claim(
            f"{name} seldom misunderstands a basic event",
            slide(35),
            "error rate at most 0.05 in both groups",
            _test(model, "basic_error_rate", _BOTH, at_most=0.05),
        ),
        _claim(
            f"{name} knows who beat whom in new sentences",
            slide("31, by our foils"),
            "the winner outscores the loser in over half of them",
            _test(model, "winner_beats_foil", NEW_SENTENCES, above=0.5),
            figure="foils",
        ),
        _claim(
            f"{name} knows what is played in new situations",
            slide("31, by our foils"),
            "the stated activity outscores a rival in over half of them",
            _test(model, "activity_beats_foil", NEW_SITUATIONS, above=0.5),
            figure="foils",
        ),
        _claim(
            f"{name} does better than memorising",
            slide("35, by our baseline"),
            "generalisation above 0 in both groups",
            _test(model, "generalisation", _BOTH, above=0),
            figure="memorising",
        ),
    ]


_FIDELITY = _claim(
    "Beliefs in the situation space estimate probabilities in the world",
    "Frank's talk, slide 29",
    "correlation with the exact conditionals above 0.97",
    _test("target", "fidelity", "events", above=0.97),
    figure="situation-space",
)

CLAIMS = (_FIDELITY, *_of_network("esn"), *_of_network("srn"))


def about_groups(groups: Collection[str], foiled: Collection[str]) -> list[Claim]:
    """For material other than the talk's. A kind of foil that is named as a group is its test."""
    claims = [_FIDELITY]
    for model, group in product(("esn", "srn"), groups):
        name, source = f"An {model.upper()}", "The hold-out rule"
        claims += [
            _claim(
                f"{name} comprehends the group “{group}”",
                source,
                "comprehension of the whole statement above 0",
                _test(model, "comprehension", group, above=0),
            ),
            _claim(
                f"{name} seldom misunderstands the group “{group}”",
                source,
                "error rate at most 0.05",
                _test(model, "error_rate", group, at_most=0.05),
            ),
        ]
        if group in foiled:
            claims.append(
                _claim(
                    f"{name} tells the group “{group}” from its foil",
                    source,
                    "the stated event outscores its foil in over half of the sentences",
                    _test(model, "group_beats_foil", group, above=0.5),
                    figure="foils",
                )
            )
    return claims
