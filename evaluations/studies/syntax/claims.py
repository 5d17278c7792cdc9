"""What Frank's talk says of next-word prediction."""

from collections.abc import Iterable
from functools import partial

import pandas as pd

from evaluations.claims import Claim, Finding, everywhere, exceeds, rises_with, select


def _scores(table: pd.DataFrame, model: str, **wanted: int | list[int]) -> pd.DataFrame:
    return select(table, metric="generalisation", model=model, **wanted).dropna(subset="value")


def _srn_beats_esn(table: pd.DataFrame) -> Finding:
    srn, esn = _scores(table, "srn"), _scores(table, "esn")
    sizes = list(set(srn.get("units", ())) & set(esn.get("units", ())))
    return exceeds(
        select(srn, units=sizes), select(esn, units=sizes), "an SRN and an ESN of the same size"
    )


def _no_overfitting(table: pd.DataFrame) -> Finding:
    largest, next_largest = (_scores(table, "esn", units=units) for units in (1530, 400))
    return exceeds(largest, next_largest, "ESNs of 400 and 1530 units", by=-_NEGLIGIBLE)


def _limited(table: pd.DataFrame) -> Finding:
    rows = _scores(table, "srn", units=40)
    return exceeds(rows.assign(value=1.0), rows, "an SRN of 40 units", by=_NEGLIGIBLE)


def _less_training(table: pd.DataFrame) -> Finding:
    esn, srn = _scores(table, "esn", units=1530), _scores(table, "srn", units=40)
    return exceeds(esn, srn, "an ESN of 1530 units and an SRN of 40")


def _smaller_fraction(table: pd.DataFrame) -> Finding:
    return rises_with(select(table, metric="generalisation", model=["srn", "esn"]), "words")


def _srn_sizes(table: pd.DataFrame, better: int, worse: int) -> Finding:
    higher, lower = (_scores(table, "srn", units=units) for units in (better, worse))
    return exceeds(higher, lower, needs=f"SRNs of {better} and {worse} units")


_NEGLIGIBLE = 0.02
_POSITIVE = "generalisation above 0 at every word, for each sentence type and setting"
_LEXICON = "higher mean generalisation with the largest lexicon than with the smallest"

CLAIMS = (
    Claim(
        "An SRN generalises at each word of each sentence type",
        "Frank's talk, slide 15",
        _POSITIVE,
        lambda table: everywhere(_scores(table, "srn"), above=0),
        "syntax",
    ),
    Claim(
        "A larger lexicon improves an SRN's generalisation",
        "Frank's talk, slide 16",
        _LEXICON,
        lambda table: rises_with(_scores(table, "srn"), "words"),
        "syntax-words",
    ),
    Claim(
        "An SRN of 40 units does better than a small one",
        "Frank's talk, slide 17",
        "higher mean generalisation with 40 units than with 10",
        partial(_srn_sizes, better=40, worse=10),
        "syntax-units",
    ),
    Claim(
        "An SRN of 100 units overfits",
        "Frank's talk, slide 17",
        "higher mean generalisation with 40 units than with 100",
        partial(_srn_sizes, better=40, worse=100),
        "syntax-units",
    ),
    Claim(
        "An SRN's generalisation remains limited",
        "Frank's talk, slide 18",
        f"mean generalisation with 40 units more than {_NEGLIGIBLE} short of 1",
        _limited,
        "syntax-sizes",
    ),
    Claim(
        "An ESN generalises at each word of each sentence type",
        "Frank's talk, slide 21",
        _POSITIVE,
        lambda table: everywhere(_scores(table, "esn"), above=0),
        "syntax",
    ),
    Claim(
        "An ESN generalises less than an SRN of the same size",
        "Frank's talk, slide 21",
        "higher mean generalisation for the SRN",
        _srn_beats_esn,
        "syntax-sizes",
    ),
    Claim(
        "A larger ESN generalises better",
        "Frank's talk, slide 22",
        "higher mean generalisation with the most units than with the fewest",
        lambda table: rises_with(_scores(table, "esn"), "units"),
        "syntax-units",
    ),
    Claim(
        "An ESN does not overfit, even with 1,530 units",
        "Frank's talk, slide 22",
        f"mean generalisation with 1,530 units not more than {_NEGLIGIBLE} below that with 400",
        _no_overfitting,
        "syntax-sizes",
    ),
    Claim(
        "A larger lexicon improves an ESN's generalisation",
        "Frank's talk, slide 23",
        _LEXICON,
        lambda table: rises_with(_scores(table, "esn"), "words"),
        "syntax-words",
    ),
    Claim(
        "Training fewer connections gives better results",
        "Frank's talk, slide 24",
        "higher mean generalisation for an ESN of 1,530 units than for the talk's best SRN, of 40",
        _less_training,
        "syntax-sizes",
    ),
    Claim(
        "Training a smaller fraction of the sentences gives better results",
        "Frank's talk, slide 24",
        f"{_LEXICON}, over both networks",
        _smaller_fraction,
        "syntax-sizes",
    ),
)


def about_groups(groups: Iterable[str]) -> list[Claim]:
    """For a language other than the talk's, whose sentences differ in length."""

    def test(table: pd.DataFrame, model: str, group: str) -> Finding:
        rows = select(table, metric="overall_generalisation", model=model, group=group)
        return everywhere(rows.drop(columns="position"), above=0)

    return [
        Claim(
            f"An {model.upper()} generalises to the group “{group}”",
            "The hold-out rule",
            "generalisation above 0, over all words",
            partial(test, model=model, group=group),
            "syntax",
        )
        for group in groups
        for model in ("srn", "esn")
    ]
