"""Resuming recomputes a cell after any change to its inputs, and otherwise reuses it."""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow
import pytest
from projects import run_python, run_script, write_files
from pyarrow import parquet
from scipy import io

from evaluations import FailedCellsError, rebuild, run, status


def create_script(expression, preamble=""):
    return f"import os\nfrom pathlib import Path\n{preamble}\ndef score(n): return {expression}\n"


READ = "float(Path(f'p{n}.txt').read_text())"
HELPER = {"helper.py": "from config import RATE\ndef get(): return RATE", "config.py": "RATE = @@"}
# In each project, `@@` is first 1 and then 2, and so is the result.
PROJECTS = {
    "file named at run time": {"main.py": create_script(READ), "p0.txt": "@@"},
    "file inside out": {
        "main.py": create_script("float(Path('out', 'x.txt').read_text())"),
        "out/x.txt": "@@",
    },
    "file read by numpy": {
        "main.py": create_script("numpy.loadtxt(f'p{n}.txt')", "import numpy"),
        "p0.txt": "@@",
    },
    "file read in a thread": {
        "main.py": create_script(
            "float(ThreadPoolExecutor().submit(Path(f'p{n}.txt').read_text).result())",
            "from concurrent.futures import ThreadPoolExecutor",
        ),
        "p0.txt": "@@",
    },
    "file read after chdir": {
        "main.py": create_script(f"os.chdir('data') or {READ}"),
        "data/p0.txt": "@@",
    },
    "file read at import": {
        "main.py": create_script("helper.RATE", "import helper"),
        "helper.py": "from pathlib import Path\nRATE = int(Path('x.txt').read_text())",
        "x.txt": "@@",
    },
    "new file for a glob": {
        "main.py": create_script("len(list(Path().glob('data/*.txt')))"),
        "data/@@.txt": "",
    },
    "new file in a listing": {"main.py": create_script("len(os.listdir('data'))"), "data/@@": ""},
    "file that appears": {"main.py": create_script("1 + Path('flag2').exists()"), "flag@@": ""},
    "file that failed to open": {
        "main.py": """
            from pathlib import Path
            def score(n):
                try: return float(Path("p2.txt").read_text())
                except OSError: return 1
            """,
        "p@@.txt": "@@",
    },
    "module that a helper imports": {
        "main.py": create_script("helper.get()", "import helper"),
        **HELPER,
    },
    "import inside the function": {
        "main.py": "def score(n):\n    import helper\n    return helper.get()",
        **HELPER,
    },
    "lazy import": {"main.py": create_script("helper.get()", "lazy import helper"), **HELPER},
    "lazy import in a helper": {
        "main.py": create_script("get()", "lazy from helper import get"),
        "helper.py": "lazy from config import RATE\ndef get(): return RATE",
        "config.py": "RATE = @@",
    },
    "import by a computed name": {
        "main.py": create_script("importlib.import_module(f'm{n}').RATE", "import importlib"),
        "m0.py": "RATE = @@",
    },
    "module run by its path": {
        "main.py": create_script("runpy.run_path(f'm{n}.py')['RATE']", "import runpy"),
        "m0.py": "RATE = @@",
    },
    "module that appears": {
        "main.py": """
            def score(n):
                try: import optional2
                except ImportError: return 1
                return 2
            """,
        "optional@@.py": "",
    },
    "relative import in a package": {
        "main.py": create_script("get()", "from package.models import get"),
        "package/__init__.py": "",
        "package/models.py": "def get():\n    from . import config\n    return config.RATE",
        "package/config.py": "RATE = @@",
    },
    "module attribute": {
        "main.py": create_script("config.RATE", "import config\nconfig.RATE = @@"),
        "config.py": "RATE = 0",
    },
    "attribute behind an import inside the function": {
        "main.py": "import config\nconfig.RATE = @@\ndef score(n):\n"
        "    import helper\n    return helper.get()",
        "helper.py": HELPER["helper.py"],
        "config.py": "RATE = 0",
    },
    "attribute behind a computed import": {
        "main.py": create_script(
            "importlib.import_module(f'm{n}').RATE", "import importlib, m0\nm0.RATE = @@"
        ),
        "m0.py": "RATE = 0",
    },
    "class attribute": {
        "main.py": create_script("Model().get()", "from helper import Model\nModel.rate = @@"),
        "helper.py": "class Model:\n    rate = 0\n    def get(self): return self.rate",
    },
    "replaced function": {
        "main.py": create_script("helper.call()", "import helper\nhelper.get = lambda: @@"),
        "helper.py": "def get(): return 0\ndef call(): return get()",
    },
    "function attribute": {"main.py": create_script("score.rate") + "score.rate = @@"},
    "global by a computed name": {"main.py": create_script("globals()[f'R{n}']", "R0 = @@")},
    "global in a query": {
        "main.py": create_script(
            "len(pandas.DataFrame({'x': [0, 1]}).query('x < @LIMIT'))", "import pandas\nLIMIT = @@"
        )
    },
    "mask of an array": {
        "main.py": create_script(
            "X.count()", "import numpy\nX = numpy.ma.array([5, 5], mask=[0, 2 - @@])"
        )
    },
    "sys.argv": {
        "main.py": create_script("int(sys.argv[-1])", "import sys\nsys.argv = ['x', '@@']")
    },
    "variable": {"main.py": create_script("int(os.environ['RATE0'])")},
    "variable named at run time": {"main.py": create_script("int(os.getenv(f'RATE{n}'))")},
    "copy of the environment": {"main.py": create_script("int(dict(os.environ)[f'RATE{n}'])")},
}


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("name", PROJECTS)
def test_a_change_is_seen_and_nothing_else_recomputes(name, jobs, monkeypatch):
    monkeypatch.setattr(sys, "argv", sys.argv)
    for value in "12":
        files = PROJECTS[name].items()
        write_files({path.replace("@@", value): text.replace("@@", value) for path, text in files})
        monkeypatch.setenv("RATE0", value if "variable" in name or "environment" in name else "")
        assert run_script(n=0, jobs=jobs) == ([int(value)], [0])
        assert run_script(n=0, jobs=3 - jobs) == ([int(value)], [])
    assert Path("out/earlier/1/results.csv").read_text().endswith(",1.0\n")


def write_parquet(value):
    parquet.write_table(pyarrow.table({"x": [value]}), "p0.data")


def write_database(value):
    with closing(sqlite3.connect("p0.data", autocommit=True)) as connection:
        connection.execute(f"pragma user_version = {value}")


NATIVE_READERS = {
    "parquet": (write_parquet, "return parquet.read_table(f'p{n}.data')['x'][0].as_py()"),
    "memory map": (
        lambda value: Path("p0.data").write_bytes(bytes([value])),
        "return pyarrow.memory_map(f'p{n}.data').read()[0]",
    ),
    "literal that is not the first argument": (
        lambda value: Path("p0.data").write_bytes(bytes([value])),
        "return fs.LocalFileSystem().open_input_file('./p0.data').read()[0]",
    ),
    "matrix market": (
        lambda value: io.mmwrite("p0.mtx", np.array([[value]])),
        "return io.mmread(f'p{n}.mtx', spmatrix=False)[0, 0]",
    ),
    "sqlite": (
        write_database,
        "with closing(sqlite3.connect(f'p{n}.data')) as connection:\n"
        "        return connection.execute('pragma user_version').fetchone()[0]",
    ),
    "C library": (
        lambda value: Path("p0.data").write_bytes(bytes([value])),
        "library = ctypes.CDLL(None)\n"
        "    with os.fdopen(library.open(f'p{n}.data'.encode(), 0), 'rb') as file:\n"
        "        return file.read()[0]",
    ),
}


@pytest.mark.parametrize("name", NATIVE_READERS)
def test_a_file_that_compiled_code_reads(name):
    write, body = NATIVE_READERS[name]
    imports = "import ctypes, os, sqlite3, pyarrow\nfrom pyarrow import fs, parquet\n"
    imports += "from contextlib import closing\nfrom scipy import io\n"
    write_files({"main.py": f"{imports}def score(n):\n    {body}"})
    for value in (1, 2):
        write(value)
        assert run_script(n=0, jobs=1) == ([value], [0])
        assert run_script(n=0, jobs=1) == ([value], [])


def test_only_the_cells_that_read_a_changed_file_are_computed():
    write_files({"main.py": create_script(READ)} | {f"p{n}.txt": str(n) for n in range(4)})
    run_script(n=range(4), jobs=1)
    write_files({"p2.txt": "7", "notes.txt": "", "plots.py": ""})
    os.utime("p1.txt")
    write_files({"main.py": "import plots\nUNUSED = 1\n" + create_script(READ)})
    assert run_script(n=range(4), jobs=1) == ([0, 1, 7, 3], [2])


def test_an_edit_that_keeps_the_size_and_the_time():
    write_files({"main.py": create_script(READ), "p0.txt": "1"})
    run_script(n=0, jobs=1)
    times = Path("p0.txt").stat()
    write_files({"p0.txt": "2"})
    os.utime("p0.txt", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert run_script(n=0, jobs=1)[0] == [2]


@pytest.mark.parametrize("path", ["Path('p0.txt')", "Path('p0.txt').resolve()"])
def test_a_copied_project_reads_its_own_files(path, monkeypatch):
    write_files({"a/main.py": create_script(f"float({path}.read_text())"), "a/p0.txt": "1"})
    monkeypatch.chdir("a")
    run_script(n=0, jobs=1)
    monkeypatch.chdir(shutil.copytree(Path.cwd(), Path.cwd().with_name("b")))
    write_files({"p0.txt": "2"})
    assert run_script(n=0, jobs=1)[0] == [2]


@pytest.mark.parametrize(
    "loader",
    [
        "import functools\n@functools.cache\ndef load(): return float(Path('x.txt').read_text())",
        "CACHE = {}\ndef load():\n    if not CACHE: CACHE[0] = float(Path('x.txt').read_text())\n"
        "    return CACHE[0]",
        "import jax\n@jax.jit\ndef load(): return float(Path('x.txt').read_text())",
        "from library import load",
    ],
    ids=["functools", "dict", "jit", "library"],
)
def test_a_file_that_only_the_first_cell_opens(loader):
    write_files({
        "main.py": create_script("load()", loader),
        "site-packages/library.py": "import functools, pathlib\n@functools.cache\n"
        "def load(): return float(pathlib.Path('x.txt').read_text())",
    })  # fmt: skip
    sys.path.append(str(Path("site-packages").absolute()))
    for value in (1, 2):
        write_files({"x.txt": str(value)})
        assert run_script(n=range(3), jobs=1) == ([value] * 3, [0, 1, 2])
        assert run_script(n=range(3), jobs=1)[1] == []


SWEEP = """
from evaluations import run
results = run(score, n=[0, 1], out="out", jobs={jobs})
print(results.table["value"].tolist(), results.jobs > 0)
"""


@pytest.mark.parametrize("jobs", [1, None])
def test_an_installed_package(jobs):
    """Its code changes without a new version, the script sets it, and another shadows it."""
    script = "import library\n{}\ndef score(n): return library.get()" + SWEEP.format(jobs=jobs)
    write_files({
        "main.py": script.format(""),
        "old/library/__init__.py": "from ._core import get\nOFFSET = 0",
        "old/library-1.0.dist-info/RECORD": "library/__init__.py,,",
        "old/library-1.0.dist-info/METADATA": "Name: library\nVersion: 1.0",
    })  # fmt: skip
    core = "import library\ndef get(): return {} + library.OFFSET"
    write_files({"old/library/_core.py": core.format(1)})
    assert run_python("main.py", PYTHONPATH="old") == "[1.0, 1.0] True"
    assert run_python("main.py", PYTHONPATH="old") == "[1.0, 1.0] False"
    shutil.copytree("old", "new")
    write_files({"new/library/_core.py": core.format(2)})
    assert run_python("main.py", PYTHONPATH="new:old") == "[2.0, 2.0] True"
    write_files({"main.py": script.format("library.OFFSET = 5")})
    assert run_python("main.py", PYTHONPATH="new:old") == "[7.0, 7.0] True"


@pytest.mark.parametrize("jobs", [1, None])
@pytest.mark.parametrize(("directory", "first_values"), [(".", {1}), ("site-packages", {1, 2})])
def test_a_module_that_is_edited_after_its_import(directory, first_values, jobs):
    source = "def get(): return {}"
    edit = f"open('{directory}/helper.py', 'w').write({source.format(2.0)!r})\n"
    script = "import helper\ndef score(n): return helper.get()\n{}" + SWEEP.format(jobs=jobs)
    write_files({f"{directory}/helper.py": source.format(1)})
    output = run_python("-c", script.format(edit), PYTHONPATH=directory)
    assert output in {f"[{value}.0, {value}.0] True" for value in first_values}
    assert run_python("-c", script.format(""), PYTHONPATH=directory).startswith("[2.0, 2.0]")


@pytest.mark.parametrize(
    ("preamble", "expression", "reason"),
    [
        (
            "import subprocess",
            "float(subprocess.check_output(['cat', 'x.txt']))",
            "another process",
        ),
        (
            "ITEMS = (float(line) for line in Path('x.txt').read_text().split())",
            "next(ITEMS)",
            "ITEMS",
        ),
        (
            "from evaluations import run",
            "run(lambda: float(Path('x.txt').read_text()), out='inner', jobs=1).table.value[0]",
            "a sweep of its own",
        ),
    ],
    ids=["subprocess", "generator", "nested sweep"],
)
def test_a_cell_with_unknown_inputs_is_always_computed(preamble, expression, reason):
    write_files({"main.py": create_script(expression, preamble), "x.txt": "1"})
    run_script(n=0, jobs=1)
    assert status("out").complete
    write_files({"x.txt": "2"})
    results = run("main.py:score", n=0, out="out", jobs=1)
    assert results.table["value"].tolist() == [2]
    ((message, cell_count),) = results.status.recomputed.items()
    assert (reason in message, cell_count) == (True, 1)


@pytest.mark.parametrize(
    "statement",
    [
        "with open('calls.log', 'a') as file: file.write('x')",
        "os.makedirs('m', exist_ok=True); numpy.save(f'm/{n}', n); numpy.load(f'm/{n}.npy')",
        "with tempfile.TemporaryDirectory() as name: Path(name, 'x').touch(); os.listdir(name)",
        "Path('cache').exists() or Path('cache').write_text('1'); Path('cache').read_text()",
        "parquet.write_table(pyarrow.table({'x': [n]}), f'{n}.parquet')",
        "parquet.write_table(pyarrow.table({'x': [n]}), 'x.parquet'); open('x.parquet').close()",
        "Path(directory, f'marker{n}').touch()",
        "pandas.DataFrame({'x': [n]}).to_csv(f'out/table{n}.csv')",
        "Figure().savefig(f'out/{n}.png')",
        "logging.getLogger('x').debug('x'); print(n)",
    ],
    ids=range(10),
)  # fmt: skip
def test_what_a_cell_writes_is_no_input(statement):
    imports = "import logging, os, tempfile, numpy, pandas, pyarrow\nfrom pathlib import Path\n"
    imports += "from pyarrow import parquet\nfrom matplotlib.figure import Figure\n"
    write_files({"main.py": f"{imports}def score(n, directory):\n    {statement}\n    return n"})
    Path("markers").mkdir()
    assert run_script(n=range(3), directory="markers", jobs=1) == ([0, 1, 2], [0, 1, 2])
    assert run_script(n=range(3), directory="markers", jobs=1) == ([0, 1, 2], [])


def test_a_child_process_may_write_one_scratch_file_for_every_cell():
    expression = "os.system(f'echo {n} > scratch') or int(Path('scratch').read_text())"
    write_files({"main.py": create_script(expression)})
    assert run_script(n=range(3), jobs=1)[0] == [0, 1, 2]


def test_a_database_that_a_cell_both_reads_and_writes():
    write_files({"main.py": """
        import contextlib, sqlite3
        def score(n):
            with contextlib.closing(sqlite3.connect("p0.data", autocommit=True)) as connection:
                connection.execute("create table if not exists log (n)")
                return connection.execute("pragma user_version").fetchone()[0]
        """})  # fmt: skip
    for value in (1, 2):
        write_database(value)
        assert run_script(n=0, jobs=1)[0] == [value]


def test_an_input_that_a_cell_changes_is_refused():
    write_files({"data.txt": "a"})
    with pytest.raises(FailedCellsError, match="data.txt has changed"):
        run(
            lambda path: Path(path).write_text(Path(path).read_text() + "b"),
            path="data.txt",
            jobs=1,
        )


def test_cells_that_read_different_versions_are_never_mixed():
    body = "Path('x.txt').write_text('2') if n == 1 else float(Path('x.txt').read_text())"
    write_files({"main.py": create_script(body), "x.txt": "1"})
    with pytest.raises(FailedCellsError, match="n=0, seed=0: x.txt has changed"):
        run_script(n=range(3), jobs=1)
    assert rebuild("out").table["n"].tolist() == [1, 2]
    assert run_script(n=range(3), jobs=1) == ([2, 1, 2], [0])


def test_a_shard_discards_the_stale_cells_of_other_shards():
    write_files({"main.py": create_script(READ), "p0.txt": "1", "p1.txt": "1"})
    run_script(n=range(2), jobs=1)
    write_files({"p0.txt": "2", "p1.txt": "2"})
    assert run_script(n=range(2), jobs=1, shard=(1, 2))[0] == [2]
    assert rebuild("out").table["value"].tolist() == [2]
    assert run_script(n=range(2), jobs=1, shard=(2, 2)) == ([2, 2], [1])


def test_a_users_study_that_prepares_from_a_file():
    write_files({"own_study.py": """
        from dataclasses import dataclass
        from pathlib import Path
        from evaluations import NGram, Study

        @dataclass(frozen=True)
        class Own(Study):
            number: int = 0
            name = "own"
            models = {"ngram": NGram()}
            def prepare(self): return [float(Path(f"p{self.number}.txt").read_text()), 0]
            def fit(self, values, model, seeds): return [None for _ in seeds]
            def score(self, values, trained, seed):
                return [{"group": "all", "metric": "first", "value": values.pop(0)}]
        """})  # fmt: skip
    sys.path.insert(0, str(Path.cwd()))
    from own_study import Own

    for value, jobs in enumerate([1, 1, 2]):
        write_files({"p0.txt": str(value)})
        assert run(Own, seeds=2, out="out", jobs=jobs).table["value"].tolist() == [value] * 2
        assert run(Own, seeds=2, out="out", jobs=1).jobs == 0


def test_a_lost_dependency_set_makes_its_cells_stale():
    write_files({"main.py": create_script("n")})
    run_script(n=0, jobs=1)
    (path,) = Path("out/dependencies").iterdir()
    path.write_text(json.dumps({"values": {}, "parent": None}))
    assert run_script(n=0, jobs=1)[1] == [0]
    assert run_script(n=0, jobs=1)[1] == []


def test_no_value_of_a_variable_is_stored(monkeypatch):
    monkeypatch.setenv("API_TOKEN", secret := str(np.random.default_rng(0).random()))
    write_files({"main.py": create_script("len(os.environ['API_TOKEN'])")})
    run_script(n=0, jobs=1)
    texts = [path.read_text() for path in Path("out").rglob("*.json")]
    assert any("API_TOKEN" in text for text in texts)
    assert not any(secret in text for text in texts)
