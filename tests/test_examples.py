import runpy
from pathlib import Path

import nbclient
import nbformat
import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_no_raw_object(path, request):
    notebook = nbformat.read(path, 4)
    if "download" in notebook.cells[0].source:
        for name in ("data", "vectors"):
            request.getfixturevalue(name)
    nbclient.execute(notebook, timeout=600)
    shown = [x["data"] for cell in notebook.cells for x in cell.get("outputs", ()) if "data" in x]
    assert shown
    assert not any(" at 0x" in x["text/plain"] for x in shown)
    for cell in notebook.cells:
        pictures = ["image/png" in x.get("data", ()) for x in cell.get("outputs", ())]
        assert sum(pictures) == cell.source.count(".plot(")


def test_pilsa_inputs(data):
    judged = runpy.run_path(str(EXAMPLES / "pilsa_inputs.py"))["judged"]
    assert min(judged["joyful"], judged["cheerful"]) > max(judged["miserable"], judged["gloomy"])


def test_situation_parts():
    parts = runpy.run_path(str(EXAMPLES / "situation_parts.py"))["parts"]
    assert set(parts.weights) == {"soccer", "wins(bob)"}
    assert not parts.exact


def test_own_model():
    results = runpy.run_path(str(EXAMPLES / "own_model.py"), run_name="__main__")["results"]
    assert results.status.done == 4
    assert results.table["rank"].unique().tolist() == [1, 4]
