"""Which training settings the talk's results depend on. It takes about ten minutes."""

from benchmarks.timing import header, row
from evaluations import run
from evaluations.claims import Finding, exceeds, select

SGD = {"solver": "sgd", "weight_decay": 0}
VARIANTS = {
    "Default": {},
    "2 epochs": {"epochs": 2},
    "60 epochs, no weight decay": {"epochs": 60, "weight_decay": 0},
    "SGD": SGD,
    "Logistic units": {"activation": "logistic"},
    "One-step learning": {"backprop": "one-step"},
    "SGD, logistic, one-step": SGD | {"activation": "logistic", "backprop": "one-step"},
}


def cell(found: Finding) -> str:
    text = found.measured.removeprefix("difference ")
    return f"**{text}**" if found.holds else text


def main() -> None:
    header(
        "Training", "SRN-40", "ESN-400", "SRN 40 over 100", "SRN, 42 words over 18",
        "ESN, 42 words over 18", "ESN-400 over SRN-40",
    )  # fmt: skip
    sizes = {"srn.units": [40, 100], "esn.units": [400], "words": [18, 42]}
    for name, settings in VARIANTS.items():
        table = run("syntax", models=["srn", "esn"], **sizes, **settings).table
        rows = select(table, metric="generalisation")
        srn, large, esn = (select(rows, units=units) for units in (40, 100, 400))
        lexicons = [(select(each, words=42), select(each, words=18)) for each in (srn, esn)]
        row(
            name,
            *(f"{each['value'].mean():.2f}" for each in (srn, esn)),
            *(cell(exceeds(*pair, "")) for pair in [(srn, large), *lexicons, (esn, srn)]),
        )
