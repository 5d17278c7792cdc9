import gzip

import pytest
from spaces import gaussian, write_vectors

from concepts import Space
from evaluations import run
from evaluations.plan import plan
from evaluations.studies.recovery.decoders import Decomposing, Neighbours

SMALL = {"vectors": "synthetic", "dictionary": 200, "dimensions": 40, "noise": 0, "items": 1}
SMALL |= {"draw": "random", "weights": "varied", "terms": "ladder"}


def capacities(results):
    table = results.table
    return table[table["metric"] == "capacity"].groupby("model")["value"].mean()


def test_the_models_rank_as_expected_and_the_report_is_written(tmp_path):
    results = run("recovery", seeds=4, jobs=1, **SMALL)
    found = capacities(results)
    assert found["nearest"] < found["omp"] < found["lasso"] < found["ours"]
    assert set(results.claims["verdict"]) == {"not tested"}
    results.write(tmp_path)
    assert "200 synthetic words, 40-d" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert results.table.equals(run("recovery", seeds=4, jobs=2, **SMALL).table)


def test_vectors_may_be_a_space_or_its_saved_file(tmp_path):
    (space := gaussian(200, 40)).save(saved := tmp_path / "space")
    found = [
        capacities(run("recovery", models="omp", seeds=2, jobs=1, **SMALL | {"vectors": given}))
        for given in (space, saved)
    ]
    assert found[0].item() == found[1].item() > 3
    gaussian(100, 40).save(saved)  # the same name, with other content
    with pytest.raises(ValueError, match="space has only 100"):
        run("recovery", **SMALL | {"vectors": saved})


def test_a_claim_on_synthetic_vectors_is_decided_both_ways():
    case = SMALL | {"dictionary": 10_000, "dimensions": 600, "terms": 90}
    models = {"ours": Decomposing(), "lasso": Neighbours()}
    claims = run("recovery", models=models, seeds=2, jobs=1, **case).claims
    decided = claims[claims["verdict"] != "not tested"]
    assert decided["verdict"].tolist() == ["not replicated", "replicated"]
    assert decided["claim"].str.contains("90 terms of 10,000 .synthetic").all()


def test_a_setting_applies_to_every_case_and_equal_cases_run_once():
    studies = [each.study for each in plan("recovery", "omp", 1, False, {"dictionary": 500})]
    assert len(studies) == len(set(studies)) == 9
    assert {study.dictionary for study in studies} == {500}
    with pytest.raises(ValueError, match="no case"):
        plan("recovery", None, 1, False, {"vectors": "synthetic", "draw": "sentences"})


def test_sentences_are_recovered_as_bags_of_words(tmp_path, monkeypatch):
    words = ["The", "cat", "saw", "the", "dog", ".", *(f"w{n}" for n in range(94))]
    write_vectors(Space(words, gaussian(100, 40).vectors), tmp_path / "vectors")
    (tmp_path / "corpus").mkdir()
    text = '<doc id="1">\nCats\n\n' + "The cat saw the cat. The emu saw.\n" * 10 + "</doc>\n"
    (tmp_path / "corpus/simplewiki.txt.gz").write_bytes(gzip.compress(text.encode()))
    monkeypatch.setenv("COGMODELS_DATA", str(tmp_path))
    case = SMALL | {"dictionary": "all", "draw": "sentences"}
    case["vectors"] = str(tmp_path / "vectors")
    table = run("recovery", models="ours", seeds=1, jobs=1, **case).table
    assert table.loc[table["metric"] == "recovered", ["summed", "value"]].values.tolist() == [
        [5, 1]
    ]
    with pytest.raises(ValueError, match="has only 100"):
        run("recovery", **case | {"dictionary": 101})
