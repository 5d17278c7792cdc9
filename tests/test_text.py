"""A user's word stays that word: in pages, in plots, in spreadsheets, and when it is read back."""

import csv
import html
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.text import Text

from cogmodels import SRN, load, read_table
from cogmodels.result_tables import write_table
from concepts import (
    KnowledgeBase,
    SemanticMap,
    Space,
    SparseCoder,
    load_vectors,
    read_triples,
    venn,
)
from evaluations import belief_trace, fit_choices, read_choices, rebuild, recover_models, run
from microworld import Grammar, SituationSpace

WORDS = ["<script>", "=1+1", "$x$", "NA", "'=1", "-ing", "@a", "_b", "null", "0111", r"$\no$"]
SPACE = Space(WORDS, np.eye(len(WORDS), 40) + 0.01)


def scores(word, seed):
    return [{"metric": word, "group": word, "value": seed + len(word)}]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    return run(scores, word=WORDS, seeds=2, out=folder, jobs=1), folder


def shown_as_typed(ax):
    """The words that a plot shows, once it is sure that it typesets none."""
    figure = ax.figure
    for kind in ("svg", "pdf"):
        figure.savefig(io.BytesIO(), format=kind)
    texts = [x for x in figure.findobj(Text) if x.get_visible()]
    pyplot.close(figure)
    assert not [x for x in texts if "$x$" in x.get_text() and x.get_parse_math()]
    return {word for word in WORDS if any(word in x.get_text() for x in texts)}


def test_in_the_report_and_a_notebook(swept):
    results, folder = swept
    for page in ((folder / "report.html").read_text(encoding="utf-8"), results._repr_html_()):
        assert "<script" not in page
        assert all(f">{word}<" in html.unescape(page) for word in WORDS)


def test_in_a_spreadsheet_and_read_back(swept):
    results, folder = swept
    for name, table in [("results", results.table), ("summary", results.summary())]:
        with (folder / f"{name}.csv").open(encoding="utf-8") as file:
            cells = [row[key] for row in csv.DictReader(file) for key in ("word", "metric")]
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
        assert read_table(folder / f"{name}.csv").to_numpy().tolist() == table.to_numpy().tolist()
    assert rebuild(folder).table["word"].unique().tolist() == WORDS


@given(
    st.lists(st.text("'=+-@ \t\r\n\",0.1eNAn", min_size=1), min_size=1), st.floats(allow_nan=False)
)
def test_any_table_is_read_back(tmp_path_factory, words, number):
    table = pd.DataFrame({"=word": [*words, "text"], "value": number, "flag": True})
    write_table(path := tmp_path_factory.getbasetemp() / "table.csv", table)
    assert read_table(path).to_dict("list") == table.to_dict("list")


def test_in_a_sweeps_plot_alone_or_in_a_users_figure(swept):
    assert shown_as_typed(swept[0].plot("word")) == set(WORDS[:9])  # it has nine panels
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(20, 8), layout="constrained")
    assert swept[0].plot("word", right) is right
    assert figure.get_size_inches().tolist() == [20, 8]
    assert left.axison
    assert shown_as_typed(right) == set(WORDS[:9])


def test_in_a_study_of_ones_own_grammar(tmp_path):
    grammar = Grammar.parse("S -> W W\nW -> " + " | ".join(f'"{word}"' for word in WORDS))
    rules = {word: lambda text, word=word: text == f"{word} {word}" for word in WORDS[:4]}
    results = run(
        "syntax", grammar=grammar, hold_out=rules, models="ngram", seeds=2, jobs=1, out=tmp_path
    )
    assert shown_as_typed(results.plot()) == set(WORDS[:4])
    assert "<script" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert read_table(tmp_path / "results.csv")["group"].unique().tolist() == WORDS[:4]


def network():
    return SRN(units=4, epochs=1).fit([WORDS], [[0.5, 0.5]])


def choices(labels):
    table = pd.DataFrame({"=size": range(1, 7), "category": np.repeat(labels, 3), "n": 10})
    table["k"] = [9, 8, 6, 4, 2, 1]
    return read_choices(table, "=size", counts={labels[0]: "k"}, total="n")


PLOTS = {
    "components": lambda ax: network().activations([WORDS]).plot_pca(ax),
    "dendrogram": lambda ax: network().activations([WORDS]).plot_dendrogram(ax),
    "trace": lambda ax: belief_trace(
        network(), SituationSpace(['"$x$"', "_b"], [[1, 0], [0, 1]]), WORDS
    ).plot(ax),
    "situation": lambda ax: SituationSpace(['"$x$"'], [[1, 0]]).plot('"$x$"', ax),
    "decomposition": lambda ax: SPACE.decompose(SPACE.blend(WORDS)).plot(ax),
    "venn": lambda ax: venn(SPACE, {x: SPACE.blend(WORDS[:4]) for x in WORDS[2:4]}).plot(ax),
    "chain": lambda ax: (
        KnowledgeBase(SPACE, [("$x$", "$x$", "=1+1")]).chain("$x$", "=1+1").plot(ax)
    ),
    "fingerprint": lambda ax: (
        found := SemanticMap(width=2, height=2, tokens="spaces").fit([WORDS] * 2)
    )["$x$"].plot(found["_b"], ax),
    "codes": lambda ax: (
        SparseCoder(atoms=11)
        .fit(SPACE)
        .with_labels([(x, "IsA", x) for x in WORDS[:3]], min_words=1, min_shared=1)
        .plot(ax=ax)
    ),
    "fit": lambda ax: fit_choices("prototype", choices(["$x$", "=1+1"])).plot(ax),
    "recovery": lambda ax: recover_models({"$x$": "prototype"}, choices(["a", "b"]), 2).plot(ax),
}


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_takes_an_ax_and_returns_it_with_the_words_as_typed(name):
    ax = pyplot.subplots()[1]
    assert PLOTS[name](ax) is ax
    assert "$x$" in shown_as_typed(ax)


def test_in_files_of_ours_and_of_users(tmp_path):
    (tmp_path / "text").write_text("".join(f"{word} 0.5 1.5\n" for word in WORDS))
    SPACE.save(tmp_path / "space")
    network().save(tmp_path / "network")
    for name in ("text", "text", "space"):  # the second is from the cache
        assert load_vectors(tmp_path / name).words == tuple(WORDS)
    assert set(WORDS) < set(load(tmp_path / "network").words)
    write_table(tmp_path / "facts", pd.DataFrame({"head": "a", "relation": WORDS, "tail": "b"}))
    assert read_triples(tmp_path / "facts")["relation"].tolist() == WORDS


def test_predictions_can_be_fitted_again(cli):
    data = choices(["<script>", "=1+1"])
    write_table("trials.csv", data.table())
    assert cli("fit trials.csv --features =size --models prototype")[0] == 0
    again = read_choices(Path("fits/predictions.csv"), "=size")
    assert again.categories == data.categories
    assert (again.counts == data.counts).all()


def test_a_fit_in_a_notebook():
    fit = fit_choices("prototype", choices(["<script>", "$x$"]))
    assert "bias[&lt;script&gt;]" in fit._repr_html_()
    assert "0 of 1 fits not converged" in fit._repr_html_()


def test_a_category_called_na_is_ambiguous_and_says_so():
    with pytest.raises(ValueError, match="'NA' stands for no category"):
        choices(["NA", "EU"])
