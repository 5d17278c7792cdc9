import errno
import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from projects import COMMAND, wait_until

from cogmodels import ESN, SRN, threads
from cogmodels.networks import models, training
from evaluations import FailedCellsError, Uniform, rebuild, run, status
from microworld import Grammar

SCRIPT = """
import os, signal, time
from pathlib import Path

def cell(x, seed, pause=0):
    Path(f"ran-{x}-{seed}-{os.getpid()}-{time.time_ns()}").touch()
    time.sleep(pause)
    if x == 13:
        raise KeyError("unlucky")
    if x == 66:
        os.kill(os.getpid(), signal.SIGKILL)
    return {"square": x * x, "shifted": x + seed}
"""
SMALL = {"models": ["srn", "prototype"], "words": 18, "units": 8, "epochs": 2, "sentences": 300}
SMALL |= {"items": 5, "seeds": 3}


@pytest.fixture(autouse=True)
def script(project_directory):
    Path("mine.py").write_text(SCRIPT)


def calls():
    return len(list(Path().glob("ran-*")))


def sweep(**options):
    return run("mine.py:cell", **{"out": "out", "jobs": 1} | options)


def defined(text):
    """As in a notebook: a function of `__main__` with no file."""
    names = {"__name__": "__main__"}
    exec(text, names)
    return names["f"]


def test_only_what_is_missing_runs():
    first = sweep(x=[1, 2], seeds=2)
    assert first.table.query("metric == 'shifted'")["value"].tolist() == [1, 2, 2, 3]
    assert sweep(x=[1, 2], seeds=2).table.equals(first.table)
    assert calls() == 4
    damaged, _, *_ = Path("out/cells").iterdir()
    damaged.write_text(damaged.read_text()[:40])
    sweep(x=[3, 1, 2], seeds=3)
    assert calls() == 4 + 1 + 5
    assert pd.read_csv("out/results.csv")["x"].unique().tolist() == [3, 1, 2]
    assert not Path("out/earlier").exists()
    record = json.loads(damaged.read_text())
    assert {"finished", "code", "versions", "device", "inputs"} <= set(record["provenance"])


def test_another_sweep_is_never_overwritten_or_mixed_in():
    sweep(x=[1, 2])
    before = Path("out/results.csv").read_text()
    with pytest.raises(ValueError, match="another sweep"):
        sweep(x=[2, 3])
    with pytest.raises(ValueError, match="another sweep"):
        sweep(x=5, out=None).write("out")
    Path("mine.py").write_text(SCRIPT.replace("x * x", "x * x * x"))
    assert sweep(x=[1, 2]).table["value"].max() == 8
    assert Path("out/earlier/1/results.csv").read_text() == before
    for x in (5, 6):
        sweep(x=x, out=None).write("plain")
    assert pd.read_csv("plain/earlier/1/results.csv")["x"][0] == 5


def test_an_edited_grammar_is_never_stale():
    text = "S -> N V N\nN -> 'a' | 'b' | 'c'\nV -> 'sees' | 'hears'"
    options = {"hold_out": '"sees c"', "models": "ngram", "sentences": 200, "seeds": 1, "jobs": 1}
    tables = []
    for version in (text, text + " | 'likes'"):
        Path("grammar.cfg").write_text(version)
        tables.append(run("syntax", grammar="grammar.cfg", out="out", **options).table)
    assert not tables[0].equals(tables[1])
    fresh = run("syntax", grammar=Grammar.parse(version), **options).table
    assert fresh["value"].equals(tables[1]["value"])


def test_lists_and_samples():
    def f(a, b=0, c=None):
        return [{"metric": "sum", "value": a + b, "group": "g", "part": len(c or ())}]

    listed = run(f, cases=[{"a": 1, "c": [7, 8]}, {"a": 2}], b=[10, 20], jobs=1).table
    assert listed[["value", "part"]].to_numpy().tolist() == [[11, 2], [21, 2], [12, 0], [22, 0]]
    ranges = {"a": Uniform(1, 3), "b": Uniform(1e-4, 1.0, log=True), "jobs": 1}
    few, many = (run(f, sample=count, **ranges).table for count in (5, 200))
    assert few.equals(many[:5])
    assert set(many["a"]) == {1, 2, 3}
    assert 0.003 < many["b"].median() < 0.03
    assert len(run(f, a=range(100), b=range(100), sample=7, jobs=1).table) == 7
    studied = run(
        "syntax",
        cases=[{"units": 8}, {"units": 9}],
        **{k: x for k, x in SMALL.items() if k != "units"},
        jobs=1,
    )
    assert len(studied.status.cells) == 3 * 3  # the prototype has no units, and runs once


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": 1}, "unknown setting 'y'"),
        ({}, "missing a required argument: 'x'"),
        ({"x": Uniform(0, 1)}, "how many"),
        ({"x": [1, 2], "sample": 3}, "only 2"),
        ({"cases": [{"x": 1}, {"x": 1}]}, "twice"),
        ({"x": range(1000), "pause": range(1000)}, "100,000"),
        ({"x": 1, "shard": (3, 2)}, "from 1 to 2"),
        ({"x": 1, "shard": (1, 2), "out": None}, "need `out`"),
        ({"x": 1, "slurm": {}}, "only one of"),
    ],
    ids=range(9),
)
def test_a_bad_sweep_is_refused_before_anything_runs(options, message):
    with pytest.raises(ValueError, match=message):
        sweep(**options)
    assert not calls()
    assert not Path("out").exists()


def test_failures_are_recorded_and_the_rest_go_on(cli):
    error, _ = cli("run mine.py:cell --set x=1,13,66,2 --jobs 2")
    assert "2 of 4 cells done, 2 failed" in error
    code, text = cli("status results --failures")
    assert code == 1
    assert all(part in text for part in ("KeyError: 'unlucky'", "Traceback", "was killed"))
    assert pd.read_csv("results/results.csv")["x"].unique().tolist() == [1, 2]
    Path("results/report.html").unlink()
    assert not cli("report results")[0]
    assert "2 failed" in Path("results/report.html").read_text(encoding="utf-8")
    with pytest.raises(FailedCellsError, match="expected a finite number") as failure:
        run(lambda x: np.nan if x else 0, x=[0, 1], jobs=1)
    assert failure.value.results.status.failures["x"].tolist() == [1]


def test_rebuilding_a_sample_keeps_its_claims_and_runs_no_script():
    options = {"models": "ngram", "words": 18, "items": 5, "seeds": range(2), "jobs": 1}
    first = run("syntax", sentences=Uniform(300, 400), sample=2, out="out", **options)
    assert len(first.claims)
    assert rebuild("out").claims.equals(first.claims)
    Path("trap.py").write_text("open('sprung', 'w').close()")
    manifest = json.loads(Path("out/sweep.json").read_text())
    manifest["request"]["study"] = "trap.py:f"
    Path("out/sweep.json").write_text(json.dumps(manifest))
    assert rebuild("out").table.equals(first.table)
    assert not Path("sprung").exists()


def test_a_sweep_file(cli):
    Path("plans").mkdir()
    text = 'function = "../mine.py:cell"\nout = "kept"\n'
    text += "sample = 3\n[settings]\nx = {low = 20, high = 50}"
    Path("plans/sweep.toml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert not cli("run plans/sweep.toml --seeds 2 --jobs 1")[0]
    assert status("plans/kept").done == 6
    for old, new, message in [
        ("sample", "smaple", "did you mean"),
        ("= 3", "=", "line 3"),
        ("low", "lo", "a range"),
    ]:
        Path("bad.toml").write_text(text.replace(old, new))
        assert message in cli("run bad.toml")[0]


def test_a_full_disk_stops_the_run_and_loses_nothing(monkeypatch):
    def fsync(_, room=iter(range(5))):  # noqa: B008
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(ValueError, match="No space left"):
            sweep(x=range(6))
    assert (status("out").done, status("out").missing) == (3, 3)
    assert sweep(x=range(6)).status.complete
    assert calls() == 7
    assert not list(Path("out").rglob("*.partial"))


def started(**options):
    line = "run mine.py:cell --set x=1,2,3,4,5,6 --set pause=0.2 --seeds 3 --jobs 2 --out out"
    return subprocess.Popen([COMMAND, *line.split()], stdout=subprocess.DEVNULL, **options)


def assert_whole():
    table = pd.read_csv("out/results.csv")
    assert (
        len(table)
        == len(table.drop_duplicates())
        == 2 * len(list(Path("out/cells").glob("*.json")))
        == 36
    )


@pytest.mark.parametrize("stop", ["ctrl-c", "killed parent"])
def test_a_stopped_run_goes_on(stop):
    # A shell's background job ignores Ctrl-C, and would pass that on.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = started(start_new_session=True)
    signal.signal(signal.SIGINT, before)
    wait_until(lambda: len(list(Path("out/cells").glob("*.json"))) >= 3)
    os.killpg(process.pid, signal.SIGINT) if stop == "ctrl-c" else process.kill()
    assert process.wait() == (130 if stop == "ctrl-c" else -9)
    kept = {path: path.stat().st_mtime_ns for path in Path("out/cells").glob("*.json")}
    assert len(kept) < 18
    assert started().wait() == 0
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert_whole()


def test_two_runs_on_one_folder():
    assert [process.wait() for process in [started(), started()]] == [0, 0]
    assert_whole()


@pytest.fixture(scope="module")
def serial():
    return run("syntax", jobs=1, **SMALL)


def test_workers_and_shards_give_the_same_table(serial):
    assert run("syntax", jobs=2, **SMALL).table.equals(serial.table)
    half = run("syntax", shard=(2, 2), out="out", jobs=1, **SMALL)
    assert half.status.missing == 3
    assert set(rebuild("out").claims["verdict"]) == {"not tested"}
    run("syntax", shard=(1, 2), out="out", jobs=1, **SMALL)
    assert rebuild("out").table.equals(serial.table)
    assert rebuild("out").claims.equals(serial.claims)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_dask_gives_the_same_table_and_takes_a_notebooks_function(serial):
    from distributed import Client, LocalCluster

    function = defined("import math\nK = 3\ndef f(x): return math.sqrt(x) * K")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        executor = client.get_executor()
        assert run("syntax", executor=executor, out="out", **SMALL).table.equals(serial.table)
        assert run(function, x=[4, 9], executor=executor).table["value"].tolist() == [6, 9]
    assert run(function, x=[4, 9], jobs=2).table["value"].tolist() == [6, 9]


@pytest.mark.skipif("COGMODELS_TEST_SLURM" not in os.environ, reason="needs .ci/with-slurm")
def test_slurm_gives_the_same_table(serial, cli):
    submitted = run("syntax", slurm={"chunks": 2, "time": 5}, out="out", **SMALL).status
    assert (submitted.done, submitted.submitted.isdecimal()) == (0, True)
    assert "Submitted" in cli("run mine.py:cell --set x=1,2,13 --slurm chunks=2 --out own")[1]
    wait_until(lambda: not status("out").missing and not status("own").missing)
    assert rebuild("out").table.equals(serial.table)
    assert status("own").failures["x"].tolist() == [13]
    assert run("syntax", slurm={}, out="out", **SMALL).status.submitted is None
    assert "SLURM refused" in cli("run mine.py:cell --set x=1 --slurm partition=none-such")[0]


def test_a_batch_agrees_with_single_fits(serial):
    before = training._train_chunks._cache_size()
    batched = run("syntax", batched=True, jobs=1, **SMALL).table
    assert training._train_chunks._cache_size() > before
    np.testing.assert_allclose(batched["value"], serial.table["value"], atol=1e-3)


@pytest.mark.parametrize(
    "model", [SRN(units=6, epochs=30), ESN(units=20, epochs=30)], ids=["srn", "esn"]
)
def test_batches_of_unlike_corpora_are_sized_to_memory(model, monkeypatch):
    monkeypatch.setattr(models, "memory_for_batches", lambda: 40_000_000)
    corpora = [["a b", "b a"], ["b b", "a b"], ["a b c a b c a b c"], *[["a a", "b a"]] * 2]
    with threads.alone():
        many = model.fit_many(corpora, seeds=range(5))
    for seed, (corpus, net) in enumerate(zip(corpora, many, strict=True)):
        np.testing.assert_allclose(
            net.predict(["a"]), model.fit(corpus, seed=seed).predict(["a"]), atol=1e-4
        )
