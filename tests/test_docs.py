import re
import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot

from evaluations.studies import STUDIES, study_named

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "example.py"
    script.write_text("\n".join(examples(page)), encoding="utf-8")
    assert runpy.run_path(str(script))
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for name, section in links:
        target = page.parent / (name or page.name)
        assert target.exists()
        if section:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in titles]


def test_the_reference_is_up_to_date():
    written = runpy.run_path(str(ROOT / "docs/reference.py"))["page"]()
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == written


def test_the_page_of_claims_has_every_one():
    page = (ROOT / "docs/claims.md").read_text(encoding="utf-8")
    for name in STUDIES:
        assert study_named(name).name == name
        assert [x.claim for x in study_named(name).claims if f"| {x.claim} |" not in page] == []
