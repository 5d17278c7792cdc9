import json
import re
import subprocess
import sys
from html import unescape
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot

from cogmodels import ESN, SRN
from evaluations import FailedCellsError, NGram, run
from evaluations.claims import select
from evaluations.plan import plan

COMMAND = Path(sys.executable).with_name("cogmodels")
SMALL = [
    "--seeds=2",
    "--set=words=18",
    "--set=units=10,12",
    "--set=epochs=2",
    "--set=sentences=500",
    "--set=items=10",
]


def command(*arguments, cwd=None):
    return subprocess.run(
        [COMMAND, *arguments], capture_output=True, text=True, cwd=cwd, check=False
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The main job at a small size, beside an earlier run's folder."""
    home = tmp_path_factory.mktemp("home")
    (home / "results").mkdir()
    done = command("run", *SMALL, "--jobs=2", cwd=home)
    assert done.returncode == 0, done.stderr
    assert "Claims:" in done.stdout
    assert not list((home / "results").iterdir())
    return home / "results-2"


def test_the_same_seeds_give_the_same_files_from_python_on_one_process(folder, tmp_path):
    results = run(seeds=2, words=18, units=[10, 12], epochs=2, sentences=500, items=10, jobs=1)
    results.write(tmp_path)
    for name in ("results.csv", "claims.csv", "summary.csv"):
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()


def test_the_tables(folder):
    table, claims = pd.read_csv(folder / "results.csv"), pd.read_csv(folder / "claims.csv")
    assert ",".join(table) == (
        "study,model,seed,words,units,epochs,items,sentences,group,position,metric,value"
    )
    assert not table.drop(columns="value").duplicated().any()
    assert table["value"].notna().all()
    assert table.loc[table["units"].notna(), "model"].unique().tolist() == ["srn", "esn"]
    assert (
        "\nsyntax,srn,0,18,10,2,10,500,N V N,1,generalisation,"
        in (folder / "results.csv").read_text()
    )
    assert list(claims) == ["study", "claim", "source", "expected", "measured", "verdict"]
    assert set(claims["verdict"]) == {"replicated", "not replicated", "not tested"}
    assert json.loads((folder / "run.json").read_text())["format_version"] == 1


def test_the_report_is_whole_in_order_and_self_contained(folder):
    page = unescape((folder / "report.html").read_text(encoding="utf-8"))
    assert page.index("Claims") < page.index("<img") < page.index("Settings and versions")
    assert all(claim in page for claim in pd.read_csv(folder / "claims.csv")["claim"])
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"] * 7


def test_users_text_stays_text(tmp_path):
    names = ["<script>x</script>", "=1+1", "$\\bad{$", "_first"]
    results = run(
        "syntax", models=dict.fromkeys(names, NGram()), words=18, items=5, seeds=1, jobs=1
    )
    results.write(tmp_path)
    assert "<script>" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ",'=1+1," in (tmp_path / "results.csv").read_text()
    figure = results.plot()
    figure.savefig(tmp_path / "figure.pdf")
    assert [text.get_text() for text in figure.legends[0].get_texts()] == names
    pyplot.close(figure)


def test_the_figure_draws_the_summary():
    results = run("syntax", models="prototype", words=18, items=10, sentences=300, seeds=2, jobs=1)
    figure = results.plot()
    drawn = [y for ax in figure.axes for y in ax.containers[0].lines[0].get_ydata()]
    assert drawn == pytest.approx(
        select(results.summary(), metric="generalisation")["mean"].tolist()
    )
    pyplot.close(figure)


def conditions(models=None, **settings):
    return [(c.name, c.model) for c in plan("syntax", models, 1, False, {"words": 18} | settings)]


def test_a_setting_reaches_only_the_models_that_have_it():
    found = conditions(units=[5, 6], penalty=[0.2, 0.3], **{"esn.units": 7})
    assert [name for name, _ in found] == ["srn", "srn", "esn", "prototype", "exemplar", "exemplar"]
    assert [model.units for _, model in found[:3]] == [5, 6, 7]
    assert [model.learner.penalty for _, model in found[4:]] == [0.2, 0.3]


def test_a_users_model_keeps_its_own_settings():
    assert conditions({"srn": SRN(units=9)}) == [("srn", SRN(units=9))]
    assert conditions({"mine": ESN(units=9)}, hidden=None) == [("mine", ESN(units=9, hidden=None))]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"study": "sintax"}, "did you mean 'syntax'"),
        ({"unit": 10}, "unknown setting 'unit'; did you mean 'units'"),
        ({"study": "comprehension", "words": 18}, "unknown setting 'words'"),
        ({"models": "prototype", "units": 10}, "unknown setting 'units'"),
        ({"units": [10, 0]}, "units must be"),
        ({"units": [10, 10]}, "twice"),
        ({"units": []}, "no values"),
        ({"words": 20}, "one of 18"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": [1, 1]}, "twice"),
        ({"seeds": 10**9}, "seeds must be"),
        ({"jobs": 0}, "jobs must be"),
        ({"models": "lstm"}, "unknown model"),
        ({"models": [SRN()]}, "with names"),
        ({"models": {"mine": SRN}}, "object with a fit"),
        ({"models": {"target": SRN()}}, "another name"),
        ({"study": "syntax", "sentences": 1}, "no training sentence has"),
    ],
    ids=str,
)
def test_bad_requests(arguments, message):
    with pytest.raises(ValueError, match=message):
        run(**{"jobs": 1} | arguments)


def test_a_diverging_fit_names_its_condition():
    with pytest.raises(FailedCellsError, match="syntax, esn, words=18, units=10.*diverged"):
        run("syntax", models="esn", words=18, units=10, learning_rate=1e30, seeds=1, jobs=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sintax"], "did you mean 'syntax'"),
        (["--set", "units"], "KEY=V1,V2"),
        (["--set", "units=1", "--set", "units=2"], "twice"),
        (["--set", "seeds=2"], "--seeds"),
        (["--out", __file__], "cannot write to"),
    ],
)
def test_the_command_gives_one_message_and_leaves_nothing(arguments, message, tmp_path):
    done = command("run", *arguments, cwd=tmp_path)
    assert done.returncode == 1
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())
