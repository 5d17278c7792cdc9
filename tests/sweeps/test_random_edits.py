"""After any sequence of edits to a project, resuming gives the table of a fresh run.

The oracle calls the function for each cell in a new interpreter, without cogmodels.
"""

import json
import random
import sys
from pathlib import Path

import pytest
from projects import run_python, run_script, write_files

from evaluations.sweeps.dependencies.validation import Validator

CELL_COUNT = 3
ORACLE = f"import main; print([main.score(n) for n in range({CELL_COUNT})])"
# Each source of a value has a prime weight, so that no two edits cancel.
TEMPLATES = {
    "main.py": """
        import glob, importlib, os
        from pathlib import Path
        import config, helper, library
        lazy import deferred
        config.SET_BY_SCRIPT = {attribute}
        SCALE = {constant}

        def score(n):
            import inner
            values = [
                SCALE, {literal}, helper.get(n), deferred.VALUE, inner.get(), library.get(),
                int(Path("data", f"p{{n}}.txt").read_text()),
                int(Path("out", "input.txt").read_text()) if n else 0,
                int(os.environ.get(f"RATE_{{n % 2}}", 0)),
                importlib.import_module(f"plugin_{{n % 2}}").VALUE,
                len(glob.glob("extra/*.txt")),
                Path(f"extra/{{n}}.txt").exists(),
            ]
            primes = [11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53]
            return sum(prime * value for prime, value in zip(primes, values, strict=True))
        """,
    "helper.py": """
        import functools, pathlib
        import config
        from nested import VALUE

        @functools.cache
        def load():
            return int(pathlib.Path("data/shared.txt").read_text())

        def get(n, default={default}):
            return default + 2 * VALUE + 3 * config.SET_BY_SCRIPT + 5 * config.OWN + 7 * load()
        """,
    "config.py": "SET_BY_SCRIPT = 0\nOWN = {config}",
    "nested.py": "VALUE = {nested}",
    "deferred.py": "VALUE = {deferred}",
    "inner.py": "import config\ndef get(): return {inner} + 3 * config.SET_BY_SCRIPT",
    "plugin_0.py": "VALUE = {plugin_0}",
    "plugin_1.py": "VALUE = {plugin_1}",
    "site-packages/library.py": "def get(): return {library}",
    "data/shared.txt": "{shared}",
    "out/input.txt": "{inside_out}",
    "unrelated.py": "VALUE = {unrelated}",
    **{f"data/p{n}.txt": f"{{p{n}}}" for n in range(CELL_COUNT)},
}
FIELDS = [
    "attribute", "constant", "literal", "default", "config", "nested", "deferred", "inner",
    "plugin_0", "plugin_1", "library", "shared", "inside_out", "unrelated", "p0", "p1", "p2",
]  # fmt: skip
EDITS = [*FIELDS, "RATE_0", "RATE_1", "extra/0.txt", "extra/1.txt", "extra/other.txt"]


def apply_edit(name, values, rng, monkeypatch):
    value = rng.choice([value for value in range(4) if value != values.get(name, 0)])
    values[name] = value
    if name.startswith("RATE") and value:
        monkeypatch.setenv(name, str(value))
    elif name.startswith("RATE"):
        monkeypatch.delenv(name)
    elif name.startswith("extra") and Path(name).exists():
        Path(name).unlink()
    elif name.startswith("extra"):
        write_files({name: ""})
    else:
        templates = {path: text for path, text in TEMPLATES.items() if f"{{{name}}}" in text}
        write_files({path: text.format(**values) for path, text in templates.items()})


def count_mismatches(seed, monkeypatch, job_counts=(1, 1, 1, 2)):
    rng = random.Random(seed)
    values = dict.fromkeys(FIELDS, 0)
    write_files({path: text.format(**values) for path, text in TEMPLATES.items()})
    sys.path.append(str(Path("site-packages").absolute()))
    run_script(n=range(CELL_COUNT), jobs=1)
    edits = rng.sample(EDITS, len(EDITS))
    mismatch_count = 0
    while edits:
        names = [edits.pop() for _ in range(min(len(edits), rng.choice([1, 1, 2])))]
        for name in names:
            apply_edit(name, values, rng, monkeypatch)
        sys.modules.pop("library")  # as a new process would; a library stays imported
        actual, computed = run_script(n=range(CELL_COUNT), jobs=rng.choice(job_counts))
        mismatch_count += actual != json.loads(run_python("-c", ORACLE, PYTHONPATH="site-packages"))
        if names == ["unrelated"]:
            assert computed == []
    assert run_script(n=range(CELL_COUNT), jobs=1)[1] == []
    return mismatch_count


@pytest.mark.parametrize("seed", range(3))
def test_resuming_gives_the_table_of_a_fresh_run(seed, monkeypatch):
    assert count_mismatches(seed, monkeypatch) == 0


def test_the_property_fails_without_the_recorded_dependencies(monkeypatch):
    monkeypatch.setattr(Validator, "find_stale_reason", lambda self, record: None)
    assert count_mismatches(0, monkeypatch, job_counts=[1]) > 5
