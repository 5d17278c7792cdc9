import numpy as np
import pytest

from concepts import Thesaurus, WordNet
from evaluations import run
from evaluations.studies.relations import is_a, material


def means(results):
    return results.table.groupby(["model", "group", "metric"])["value"].mean()


def test_the_gre_figures(data, tmp_path):
    results = run(
        "antonyms", models=["lookup", "pilsa", "mrlsa", "diffusion"], task="published", jobs=1
    )
    found = means(results)
    for model, least in [("pilsa", 0.72), ("mrlsa", 0.65), ("diffusion", 0.82)]:
        assert found[model, "790", "f1_high"] > found[model, "790", "f1"] >= least
    assert found["lookup", "950", "f1"] == pytest.approx(0.42, abs=0.04)  # as published
    assert [found["pilsa", name, "items"] for name in ("950", "790", "732")] == [950, 790, 732]
    results.write(tmp_path)
    assert "published: PILSA" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_is_a_figures(data, vectors):
    found = means(run("is-a", models="combined", task="published", jobs=1))
    parts = [found["combined", name, "accuracy"] for name in ("1b", "1c", "1d")]
    assert found["combined", "test", "accuracy"] == pytest.approx(np.mean(parts))
    assert np.mean(parts) >= 0.47


def test_guessing_scores_as_the_tasks_random_baseline(data):
    chosen = is_a.read_questions("1a").chosen
    assert is_a.maxdiff(np.zeros(chosen.shape[1:]), chosen).mean() == pytest.approx(0.312, abs=0.02)


@pytest.mark.parametrize(("links", "relation"), [("!!", "antonym"), ("@~", "hypernym")])
def test_held_out_links_are_gone(data, links, relation):
    whole = WordNet.read()
    rest, questions = material.held_out(whole, *links, 0)
    rows = [[whole.words.index(word) for word in question[::2]] for question in questions]
    heads, tails = np.transpose(rows)
    for wordnet, expected in [(whole, 300), (rest, 0)]:
        slices = Thesaurus.from_wordnet(wordnet, neighbours="none").slices
        linked = (slices["synonym"][:, heads] * slices[relation][:, tails]).sum(axis=0)
        assert np.count_nonzero(linked) == expected
