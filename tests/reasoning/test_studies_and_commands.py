from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from spaces import gaussian, write_vectors

from concepts import KnowledgeBase
from evaluations import run
from evaluations.studies.reasoning import questions

SPACE = gaussian(400, 30)
_ends = np.random.default_rng(0).integers(400, size=(1200, 2))
FACTS = pd.DataFrame([(f"w{a}", ["IsA", "HasA"][a * b % 2], f"w{b}") for a, b in _ends])


@pytest.fixture
def files(cli, monkeypatch):
    write_vectors(SPACE, "vectors.txt")
    monkeypatch.setenv("COGMODELS_VECTORS", str(Path("vectors.txt").absolute()))
    Path("few.tsv").write_text("w1\tIsA\tw2\nw2\tHasA\tw3\n")
    FACTS.to_csv("many.csv", index=False, header=False)


def means(results):
    return results.table.groupby(["model", "group", "metric"])["value"].mean()


def test_the_commands(cli, files):
    assert cli("ask w1 HasA -k 1 --triples few.tsv")[1].split() == (
        ["1.", "w3", "(interpolation)", "w2", "-HasA->", "w3"]
    )
    assert "deduction: w1 -HasA-> w3" in cli("ask ? HasA w3 --chains --triples few.tsv")[1]
    assert "deduction" in cli("chain w1 w3 --triples few.tsv --plot chain.svg")[1]
    assert "<svg" in Path("chain.svg").read_text()
    Path("mine").write_text("HasA(?x, ?y) -> Owns(?x, ?y)")
    assert "connected" in cli("chain w1 w3 --triples few.tsv --rules mine")[1]
    both = "--rules mine --rules default --relation owns"
    assert "deduction: w1 -Owns-> w3" in cli(f"chain w1 w3 --triples few.tsv {both}")[1]
    assert "ending of" in cli("chain w1 w3 --plot chain.doc")[0]
    assert "unknown word" in cli("ask zorb IsA --triples few.tsv")[0]
    Path("premises").write_text("# modus ponens\nA -> B\n")
    assert cli("prove A B --file premises")[1].startswith("entailed")
    assert cli("prove B A --file premises")[1].split("\n")[:2] == [
        "not entailed",
        "countermodel: ~A, B",
    ]
    assert "premise 2" in cli("prove A 'A ->' B")[0]


def test_the_studies_on_ones_own_facts(files):
    results = run(["questions", "chains"], triples="many.csv", items=20, seeds=2, jobs=1)
    found = means(results)
    assert found["combined", "all", "hits_at_10"] < 0.15  # the facts are random
    assert found["frequent", "new", "hits_at_10"] == 0
    assert (
        found["search", "6 hops", "shortest"] == found["decomposition", "2 hops", "connected"] == 1
    )
    assert "not tested" not in set(results.claims["verdict"])
    results.write("out")
    assert "many.csv, with phrases" in Path("out/report.html").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="items is 1,000, but only"):
        run("questions", triples="few.tsv")


def test_held_out_facts_are_out_and_development_facts_are_never_tested():
    whole = KnowledgeBase(SPACE, FACTS)
    drawn = {"test": set(), "development": set()}
    for part, facts in drawn.items():
        for seed in range(3):
            base, some, new = questions.split(whole, part, "tail", 80, seed)
            facts |= (held := {tuple(row[:3]) for row in [*some.to_numpy(), *new.to_numpy()]})
            assert len(base) == len(whole) - len(held)
            assert not any(fact in base for fact in held)
            assert new.merge(base.facts, on=["relation", "tail"]).empty
    assert not drawn["test"] & drawn["development"]


def test_the_figures_on_conceptnet(data, vectors):
    found = means(
        run("questions", models=["baseline", "nearest", "analogy", "combined"], seeds=1, jobs=1)
    )
    assert found["combined", "all", "hits_at_10"] >= 0.26
    assert found["combined", "all", "mrr"] >= max(0.15, found["baseline", "all", "mrr"] + 0.025)
    assert found["analogy", "new", "hits_at_10"] > max(0.19, found["nearest", "new", "hits_at_10"])
    found = means(run("chains", models="decomposition", items=40, seeds=1, jobs=1))["decomposition"]
    assert all(found[f"{n} hops", "connected"] >= (0.99 if n < 5 else 0.93) for n in range(2, 7))
