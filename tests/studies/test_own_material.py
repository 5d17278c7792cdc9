import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from nltk.lm import MLE, WittenBellInterpolated
from nltk.util import everygrams

from cogmodels import SRN
from evaluations import NGram, belief_trace, run, surprisal
from evaluations.cli import main
from evaluations.studies.comprehension.material import Situations
from microworld import Grammar, SituationSpace, World, preset

GRAMMAR = """
S -> Who[P=?p] Does[P=?p] | Who[P=?p] Does[P=?p] Where[P=?p]
Who[P=ann] -> 'ann'
Who[P=bob] -> 'bob'
Does[P=?p] -> 'sings' {sing(?p)} | 'runs' {run(?p)}
Where[P=?p] -> 'outside' {out(?p)} | 'inside' {~out(?p)}
"""
WORLD = "?p in ann, bob\nsing(?p) = 0.3\nrun(?p) = 0.3\nout(?p) = 0.5\n"
FAST = {"models": "srn", "units": 10, "epochs": 40, "seeds": 2, "jobs": 1}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.fcfg").write_text(GRAMMAR)
    (tmp_path / "w.txt").write_text(WORLD)
    return tmp_path


def values(results, **wanted):
    query = " & ".join(f"{name} == {value!r}" for name, value in wanted.items())
    return results.table.query(query)["value"].tolist()


def test_both_studies_from_the_command_line(folder, monkeypatch, capsys):
    settings = ["grammar=g.fcfg", "world=w.txt", "hold_out=ann & sings", "models=srn,exemplar"]
    settings += ["dimensions=30", "sentences=200", "epochs=10"]
    options = [part for setting in settings for part in ("--set", setting)]
    monkeypatch.setattr("sys.argv", ["cogmodels", "run", "--seeds", "2", "--jobs", "1", *options])
    with pytest.raises(SystemExit) as exit:
        main()
    assert not exit.value.code
    page = (folder / "results/report.html").read_text(encoding="utf-8")
    assert "3 sentences, such as “ann sings”" in page
    assert "An SRN generalises to the group “held out”" in page
    assert "Jilly" not in page


def test_files_objects_and_functions_give_the_same_results(folder):
    (folder / "t.toml").write_text("[held_out.test]\nnew = 'ann & sings'")
    World.parse(WORLD).situation_space(20).write("space.txt")
    files = {
        "grammar": "g.fcfg",
        "world": folder / "w.txt",
        "hold_out": "t.toml",
        "space": "space.txt",
    }
    objects = {"grammar": Grammar.parse(GRAMMAR), "world": World.parse(WORLD)}
    objects |= {"hold_out": {"new": lambda text: "ann sings" in text}}
    first = run("comprehension", **FAST, **files)
    second = run(
        "comprehension", **FAST | {"jobs": 2}, **objects, space=SituationSpace.read("space.txt")
    )
    assert np.array_equal(first.table["value"], second.table["value"], equal_nan=True)
    assert min(values(first, model="target", metric="comprehension")) > 0.3


def test_an_edited_file_is_read_again(folder):
    def items():
        results = run(
            "syntax", grammar="g.fcfg", hold_out="ann & sings", models="ngram", seeds=1, jobs=1
        )
        return values(results, metric="undefined", position=1)

    assert items() == [3]
    (folder / "g.fcfg").write_text(GRAMMAR + "Where[P=?p] -> 'here'")
    assert items() == [4]


def test_a_table_as_the_world(folder):
    table = World.parse(WORLD).sample(500)
    table.to_csv("seen.csv", index=False)
    first, second = (
        run(
            "comprehension",
            grammar="g.fcfg",
            world=world,
            hold_out="ann & sings",
            space="observed",
            **FAST,
        )
        for world in (table, "seen.csv")
    )
    assert values(first, metric="comprehension") == values(second, metric="comprehension")


def test_the_true_grammar_scores_1_and_a_bigram_model_0():
    grammar = preset("reber").grammar

    class Oracle:
        words = ("</s>", *grammar.words)

        def fit(self, sentences, targets=None, *, seed):
            return self

        def predict(self, prefixes):
            return [
                [grammar.next_words(text).get(word, 0) for word in self.words] for text in prefixes
            ]

    models = {"oracle": Oracle(), "bigram": NGram()}
    results = run("syntax", preset="reber", models=models, seeds=1, jobs=1, items=20)
    assert values(results, metric="overall_generalisation") == pytest.approx([1, 0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hold_out": None}, "give hold_out"),
        ({"hold_out": "ann & bob"}, "none meets its rule, ann & bob"),
        ({"hold_out": "anne"}, "did you mean 'ann'"),
        ({"hold_out": "missing.toml"}, "cannot read"),
        ({"world": None}, r"unknown event 'run\(ann\)'|unknown event 'sing\(ann\)'"),
        ({"space": "maps"}, "space must be"),
        ({"space": SituationSpace(("a",), [[1, 0]])}, "same events"),
    ],
)
def test_mistakes_are_found_before_any_fit(folder, settings, message, monkeypatch):
    monkeypatch.setattr(SRN, "fit", None)
    good = {"grammar": "g.fcfg", "world": "w.txt", "hold_out": "ann & sings"}
    with pytest.raises(ValueError, match=message):
        run("comprehension", **FAST, **good | settings)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("smoothing", "peer"), [(None, MLE), ("witten-bell", WittenBellInterpolated)]
)
def test_ngrams_agree_with_nltk(order, smoothing, peer):
    sentences = [text.split() for text in preset("reber").grammar.sample(40)]
    ours, theirs = NGram(order, smoothing).fit(sentences), peer(order)
    padded = [["<s>"] * (order - 1) + words + ["</s>"] for words in sentences]
    grams = [
        [gram for gram in everygrams(words, max_len=order) if gram[-1] != "<s>"] for words in padded
    ]
    theirs.fit(grams, vocabulary_text=[word for words in padded for word in words])
    prefixes = [words[:n] for words in sentences[:3] for n in range(len(words) + 1)]
    for prefix in prefixes + [["B", "E", "T"]] * bool(smoothing):
        context = (["<s>"] * order + prefix)[len(prefix) + 1 :]
        expected = [theirs.score(word, context) for word in ours.words]
        assert ours.predict([prefix])[0] == pytest.approx(expected)


def test_surprisal_sums_to_the_sentences_log_probability():
    grammar = preset("elman1991").grammar
    sentences = grammar.sample(5)
    totals = surprisal(grammar, sentences).groupby("sentence")["surprisal"].sum()
    assert totals.tolist() == pytest.approx([-math.log(grammar.probability(s)) for s in sentences])
    table = surprisal(NGram().fit(["a b", "a c"]), ["a b"])
    assert table["word"].tolist() == ["a", "b", "</s>"]
    assert (
        table["surprisal"].tolist()
        == table["entropy"].tolist()
        == pytest.approx([0, math.log(2), 0])
    )


def test_a_belief_trace_on_exact_situations():
    space = SituationSpace(("a", "b"), [[1, 1, 0, 0], [1, 0, 1, 0]])
    model = Situations(space, {("x",): space.vector("a"), ("x", "y"): space.vector("a & ~b")})
    trace = belief_trace(model, space, "x y")
    assert trace.belief.to_numpy().tolist() == [[1, 0.5], [1, 0]]
    assert trace.comprehension["b"].tolist() == [0, -1]
    assert trace.information.to_numpy() == pytest.approx(math.log(2) * np.array([[1, 1], [1, 0]]))
    assert [label.get_text() for label in trace.plot(Figure().subplots()).get_xticklabels()] == [
        "x",
        "y",
    ]
