"""Settings and returned values reach the table unaltered, and are never merged."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import write_files

from cogmodels import read_table
from evaluations import FailedCellsError, run
from evaluations.commands.setting_values import parse_values
from evaluations.sweeps.labels import label_settings
from microworld import Grammar


class Agent:
    def __init__(self, factor):
        self._factor = factor

    def __call__(self, x):
        return self._factor * x


def create_rule(factor):
    return lambda x: factor * x


@pytest.mark.parametrize(
    ("rules", "labels"),
    [
        ([partial(pow, 1), partial(pow, 100)], ["pow(1)", "pow(100)"]),
        ([lambda x: x, lambda x: 100 * x], ["<lambda> #1", "<lambda> #2"]),
        ([create_rule(1), create_rule(100)], ["<lambda> #1", "<lambda> #2"]),
        ([Agent(1), Agent(100)], ["Agent() #1", "Agent() #2"]),
        ([Agent(1).__call__, Agent(100).__call__], ["__call__ #1", "__call__ #2"]),
    ],
    ids=["partials", "lambdas", "closures", "instances", "methods"],
)
def test_callables_that_print_alike_are_not_averaged(rules, labels):
    run(lambda rule, seed: rule(1), rule=rules, seeds=2, jobs=1, out="out")
    summary = read_table("out/summary.csv")
    assert summary[["rule", "mean"]].to_numpy().tolist() == [[labels[0], 1], [labels[1], 100]]


def test_other_values_that_print_alike_are_not_averaged():
    long_arrays = [np.zeros(2000), np.zeros(2000)]
    long_arrays[1][1000] = 1
    values = [1, 1.0, True, "1", None, "none", "a b", "a  b", *long_arrays]
    run(lambda x: 0, cases=[{"x": value} for value in values], jobs=1, out="out")
    assert len(read_table("out/summary.csv").drop_duplicates()) == len(values)


@given(
    st.lists(
        st.sampled_from([0, 1, 0.0, 1.0, True, False, None, (1,), [1]])
        | st.sampled_from(["1", "'1'", "1.0", "True", "none", "None", "[1]", "[1] #1", "'[1]'"]),
        unique_by=repr,
    )
)
def test_labels_differ_whenever_the_values_do(values):
    fields = [row["x"] for row in label_settings([{"x": value} for value in values], repr)]
    assert len(set(fields)) == len(set(map(str, fields))) == len(values)


def test_a_studys_settings_that_print_alike_are_not_averaged():
    grammar = Grammar.parse("S -> N V N\nN -> 'a' | 'b' | 'c'\nV -> 'sees' | 'hears'")
    rules = [lambda text: text.endswith("sees c"), lambda text: text.endswith("hears a")]
    options = {"models": "ngram", "sentences": 200, "seeds": 1, "jobs": 1}
    table = run("syntax", grammar=grammar, hold_out=rules, **options).table
    assert table["hold_out"].unique().tolist() == ["<lambda> #1", "<lambda> #2"]


@pytest.mark.parametrize(
    "value",
    [np.ma.masked, np.ma.array(3.0, mask=True), np.nan, pd.NA, None, np.timedelta64(5, "ns"), 1j],
    ids=repr,
)
def test_a_value_that_is_no_finite_number_fails(value):
    with pytest.raises(FailedCellsError, match="expected a finite number"):
        run(lambda: {"mean": value}, jobs=1)


LOSSES = pd.DataFrame({"metric": "loss", "value": [9.0, 1.0]})


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (LOSSES.rename_axis("epoch"), {"epoch": [0, 1]}),
        (LOSSES.set_axis([10, 20]), {"index": [10, 20]}),
        (LOSSES.set_axis(["a", "b"]), {"index": ["a", "b"]}),
        (LOSSES.assign(a=[1, 2], b="x").set_index(["a", "b"]), {"a": [1, 2], "b": ["x", "x"]}),
        (LOSSES.assign(a=[1, 2]).set_index("a", drop=False), {"a": [1, 2]}),
        (LOSSES.assign(metric=["p", "q"]).set_index("metric"), {}),
        (LOSSES.assign(metric=["p", "q"]).set_axis([5, 3]), {}),
        (LOSSES.assign(shape=[(1, 2), (3, 4)]), {"shape": ["(1, 2)", "(3, 4)"]}),
    ],
    ids=range(8),
)
def test_a_returned_table_keeps_its_index(table, expected):
    summary = run(lambda: table, jobs=1).summary()
    assert summary["mean"].tolist() == [9, 1]
    assert summary.iloc[:, 3:-5].to_dict("list") == expected


@pytest.mark.parametrize("name", ["mean", "low", "high", "seeds", "count", "sem", "row", "index"])
def test_a_setting_with_the_name_of_a_statistic(name):
    results = run(lambda **values: values[name], cases=[{name: 1}, {name: 2}], jobs=1, out="out")
    assert results.table[name].tolist() == [1, 2]
    summary = read_table("out/summary.csv")
    assert summary["mean"].tolist() == summary.iloc[:, 2].tolist() == [1, 2]
    assert results.headline("<lambda>")["value"].tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"a,b",[1,2],007,2024_01', ["a,b", [1, 2], "007", "2024_01"]),
        ("0,-3,10_000,1e-3,.5,2.,inf", [0, -3, 10_000, 0.001, 0.5, 2.0, np.inf]),
        ("nan,Infinity,1e999,00.5,-01,\N{ARABIC-INDIC DIGIT ONE}", None),
        ("none,TRUE,'none','5', a b ", [None, True, "none", "5", "a b"]),
        ("""it's,5",f(a,b),"",[]""", ["it's", '5"', "f(a,b)", "", []]),
        ('"a, b" | c,[["x,y"],2]', ['"a, b" | c', [["x,y"], 2]]),
    ],
)
def test_values_on_the_command_line(text, expected):
    assert repr(parse_values(text)) == repr(expected or text.split(","))


@given(
    st.lists(
        st.recursive(
            st.integers() | st.floats(-1e300, 1e300) | st.text("a0,[]() '", max_size=6),
            partial(st.lists, max_size=3),
            max_leaves=6,
        ),
        min_size=1,
    )
)
def test_json_values_are_parsed_as_json_parses_them(values):
    assert repr(parse_values(json.dumps(values)[1:-1])) == repr(values)


@pytest.mark.parametrize(
    ("text", "message"),
    [('"a,b', "not closed"), ("[1,2", "lacks a ']'"), ("1,,2", "empty"), ("[" * 99, "nested")],
)
def test_malformed_values_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        parse_values(text)


def test_the_command_passes_values_as_typed_and_keeps_a_rules_quotes(cli):
    write_files({
        "main.py": "def score(label): return len(label)",
        "g.cfg": "S -> N V N\nN -> 'boy' | 'dog'\nV -> 'sees' | 'hears'",
    })  # fmt: skip
    assert not cli("""run main.py:score --set 'label="a,b",[1,2],007' --jobs 1 --out out""")[0]
    assert Path("out/results.csv").read_text().splitlines()[1:] == [
        'score,score,0,"a,b",all,value,3.0',
        'score,score,0,"[1, 2]",all,value,2.0',
        "score,score,0,007,all,value,3.0",
    ]
    options = "--set grammar=g.cfg --set models=ngram --seeds 1 --jobs 1 --out study"
    assert not cli(f"""run syntax --set 'hold_out="boy sees"' {options}""")[0]
    assert set(read_table("study/results.csv")["hold_out"]) == {'"boy sees"'}
