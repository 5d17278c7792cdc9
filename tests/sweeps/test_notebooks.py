"""Resuming in a notebook, whose functions have no file and whose state changes between calls."""

import json

import nbclient
import nbformat

SETUP = """
import importlib, json, pathlib, time
import helper
from evaluations import run

OFFSET = 0

def measure(x):
    return {"score": helper.scale(x) + OFFSET, "timestamp": time.time()}

def sweep():
    start = time.time()
    table = run(measure, x=[1, 2], out="results", jobs=1).table
    values = table.pivot(index="x", columns="metric", values="value")
    print(json.dumps([values["score"].tolist(), int((values["timestamp"] >= start).sum())]))
"""
EDIT = "pathlib.Path('helper.py').write_text('def scale(x): return 100 * x')"


def run_notebook(*sources):
    """Return the values and the number of computed cells of each sweep."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    nbclient.execute(notebook, timeout=120)
    outputs = [output for cell in notebook.cells for output in cell.outputs]
    return [json.loads(output.text) for output in outputs if output.get("name") == "stdout"]


def test_a_notebook_recomputes_only_after_a_change(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "helper.py").write_text("def scale(x): return 2 * x")
    assert run_notebook(SETUP, "sweep()", SETUP, "sweep()", "OFFSET = 1", "sweep()") == [
        [[2, 4], 2],
        [[2, 4], 0],
        [[3, 5], 2],
    ]
    after_restart = run_notebook(
        SETUP, "OFFSET = 1", "sweep()", EDIT, "importlib.reload(helper)", "sweep()"
    )
    assert after_restart == [[[3, 5], 0], [[101, 201], 2]]
