"""A result directory holds all that its report needs, and those of release 0.1.0 open whole."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from matplotlib import pyplot
from projects import write_files

from cogmodels import read_table
from evaluations import Claim, Finding, NGram, Study, rebuild, run, status

ARCHIVE = Path(__file__).parent.parent / "saved" / "results-1.tar.xz"
GRAMMAR = "S -> N V N\nN -> 'boy' | 'dog' | 'cat'\nV -> 'sees' | 'hears'\n"
OPTIONS = {"grammar": "g.cfg", "hold_out": '"boy sees"', "models": "esn", "units": 10}
OPTIONS |= {"solver": "ridge", "sentences": 300, "seeds": 2, "jobs": 1, "out": "out"}


def read_outputs(directory):
    """Return the files' text, without the time of writing."""
    names = ["results.csv", "summary.csv", "claims.csv", "run.json", "report.html"]
    texts = {name: Path(directory, name).read_text(encoding="utf-8") for name in names}
    return {name: re.sub(r"[\d-]+ [\d:]+ UTC", "", text) for name, text in texts.items()}


@pytest.mark.parametrize("grammar", [GRAMMAR, GRAMMAR + "V -> 'likes'", None], ids=range(3))
def test_a_report_is_rebuilt_from_anywhere_whatever_became_of_the_inputs(grammar, cli, monkeypatch):
    write_files({"g.cfg": GRAMMAR})
    original = run("syntax", **OPTIONS)
    expected = read_outputs("out")
    assert "not tested" not in set(original.claims["verdict"][1:])
    write_files({"g.cfg": grammar}) if grammar else Path("g.cfg").unlink()
    monkeypatch.chdir("out")
    for name in ("claims.csv", "report.html"):
        Path(name).unlink()
    assert not cli("report .")[0]
    assert read_outputs(".") == expected
    assert not Path("earlier").exists()
    results = rebuild(".")
    assert results.claims.equals(original.claims)
    assert [chart.name for chart in results.charts("syntax")] == ["syntax"]
    assert bool(results.studies["syntax"]) == (grammar == GRAMMAR)
    pyplot.close(results.plot())


@dataclass(frozen=True)
class Own(Study):
    size: int = 1

    name = "own"
    description = "A study that no name can load."
    models = {"ngram": NGram()}  # noqa: RUF012
    claims = (Claim("It is positive", "Ours", "above 0", lambda rows: Finding("yes", True)),)

    def prepare(self):
        return None

    def facts(self, material):
        return {"size": "small"}

    def fit(self, material, model, seeds):
        return list(seeds)

    def score(self, material, trained, seed):
        return [{"group": "all", "metric": "size", "value": self.size + seed}]


def test_a_users_study_keeps_its_claims(cli):
    run(Own, size=[1, 2], seeds=2, jobs=1, out="out")
    expected = read_outputs("out")
    assert not cli("report out")[0]
    assert read_outputs("out") == expected
    assert rebuild("out").claims["verdict"].tolist() == ["replicated"]
    next(Path("out/cells").iterdir()).unlink()
    assert not cli("report out")[0]
    assert read_table("out/claims.csv")["verdict"].tolist() == ["not tested"]
    assert "A study that no name can load." in Path("out/report.html").read_text(encoding="utf-8")
    assert read_outputs("out/earlier/1") == expected


def test_running_again_tests_the_claims_that_a_report_could_not(cli):
    for shard, directory in [(1, "out"), (2, "other")]:
        run(Own, seeds=2, jobs=1, out=directory, shard=(shard, 2))
    shutil.copytree("other", "out", dirs_exist_ok=True)
    assert not cli("report out")[0]
    assert read_table("out/claims.csv")["verdict"].tolist() == ["not tested"]
    assert run(Own, seeds=2, jobs=1, out="out").jobs == 0
    assert read_table("out/claims.csv")["verdict"].tolist() == ["replicated"]


def test_shards_from_different_disks_are_judged_in_another_directory(monkeypatch):
    write_files({"g.cfg": GRAMMAR})
    expected = run("syntax", **OPTIONS | {"out": None}).claims
    run("syntax", shard=(1, 2), **OPTIONS)
    run("syntax", shard=(2, 2), **OPTIONS | {"out": "other"})
    shutil.copytree("other", "out", dirs_exist_ok=True)
    monkeypatch.chdir("other")
    assert rebuild("../out").claims.equals(expected)


def test_writing_other_values_of_the_same_sweep_keeps_the_earlier_ones():
    for value in "12":
        write_files({"x.txt": value})
        run(lambda: float(Path("x.txt").read_text()), jobs=1).write("out")
    assert read_table("out/earlier/1/results.csv")["value"].tolist() == [1]


@pytest.fixture
def released(project_directory):
    shutil.unpack_archive(ARCHIVE, project_directory)


def normalise_page(page):
    return re.sub(r"\s+", " ", page).replace("> <", "><")


@pytest.mark.usefixtures("released")
@pytest.mark.parametrize("name", ["study", "own-grammar", "own-study"])
def test_a_released_study_opens_whole(name, cli):
    Path("grammar.fcfg").unlink()
    expected = read_outputs(name)
    results = rebuild(name)
    assert results.status.complete
    assert results.claims.equals(read_table(f"{name}/claims.csv", as_text=True))
    assert "replicated" in " ".join(results.claims["verdict"])
    pyplot.close(results.plot())
    for _ in range(2):
        assert not cli(f"report {name}")[0]
        actual = read_outputs(name)
        assert normalise_page(actual.pop("report.html")) == normalise_page(expected["report.html"])
        assert actual == {key: text for key, text in expected.items() if key != "report.html"}
    assert not Path(name, "earlier").exists()


@pytest.mark.usefixtures("released")
def test_released_shards_get_their_claims_and_released_studies_their_figures():
    assert len(rebuild("shards").claims) == 12
    pyplot.close(rebuild("study").plot("situation-space"))


@pytest.mark.usefixtures("released")
def test_claims_that_the_release_erased_are_restored():
    expected = read_table("own-grammar/claims.csv", as_text=True)
    details = json.loads(Path("own-grammar/run.json").read_text()) | {"studies": {}}
    write_files({"own-grammar/run.json": json.dumps(details), "own-grammar/claims.csv": "study\n"})
    assert rebuild("own-grammar").claims.equals(expected)


@pytest.mark.usefixtures("released")
def test_a_released_function_sweep_opens_and_is_computed_again(cli):
    expected = read_outputs("function")
    assert status("function").failures[["size", "label"]].to_numpy().tolist() == [[3, "007"]]
    assert not cli("report function")[0]
    assert read_outputs("function")["results.csv"] == expected["results.csv"]
    write_files({"job.py": "def score(size, label, seed): return size"})
    results = run(
        "job.py:score", size=[1, 2, 3], label=["=a", "007"], seeds=2, out="function", jobs=1
    )
    assert results.status.complete
    assert read_outputs("function/earlier/1")["results.csv"] == expected["results.csv"]
