"""Every cell starts from the state that the script left, whatever runs it."""

import multiprocessing
import os
import random
import signal
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest
from projects import run_python, run_script, write_files

from cogmodels import ESN, GRU, SRN
from evaluations import FailedCellsError, run
from evaluations.sweeps.state.program import ProgramAnalyser

HELPER = """
import contextlib, dataclasses, enum, functools, threading, typing
import equinox, jax, numpy
import config

LOCK = threading.Lock()
with open(__file__) as closed_file:
    lines = (line for line in ())

class Colour(enum.Enum):
    RED = 1

class Point(typing.NamedTuple):
    x: int = 2

@dataclasses.dataclass(frozen=True, slots=True)
class Options:
    rate: float = 3

class Layer(equinox.Module):
    weight: float
    def __call__(self, x): return self.weight * x

@contextlib.contextmanager
def provide():
    with LOCK:
        yield config.RATE

@functools.singledispatch
def measure(value): return 0

@measure.register
def _(value: int): return value

@equinox.filter_jit
def apply(layer, x): return layer(x)

def get_total():
    with provide() as rate:
        total = rate + Colour.RED.value + Point().x + Options().rate
    return total + measure(4) + apply(Layer(5.), 1.)
"""
# Each script's `score(n)` must give these values for n = 1, 2, 3.
SCRIPTS = {
    "module attribute": ("import config; config.RATE = 5", "return config.RATE", [5, 5, 5]),
    "kinds of definition": (
        "import config, helper; config.RATE = 10",
        "return helper.get_total()",
        [25, 25, 25],
    ),
    "global list": ("CALLS = []", "CALLS.append(n); return len(CALLS)", [1, 1, 1]),
    "rebound global": ("TOTAL = 0", "global TOTAL; TOTAL += n; return TOTAL", [1, 2, 3]),
    "new module attribute": (
        "import config",
        "config.total = getattr(config, 'total', 0) + n; return config.total",
        [1, 2, 3],
    ),
    "alias of a module's dict": (
        "import config; from config import OPTIONS",
        "OPTIONS['n'] += n; return config.OPTIONS['n']",
        [1, 2, 3],
    ),
    "class attribute": (
        "class Agent: count = 0",
        "Agent.count += n; return Agent.count",
        [1, 2, 3],
    ),
    "mutable default": (
        "def add(n, items=[]): items.append(n); return sum(items)",
        "return add(n)",
        [1, 2, 3],
    ),
    "closure": (
        "def create():\n    total = 0\n    def add(n):\n        nonlocal total; total += n\n"
        "    return add, lambda: total\nadd, get = create()",
        "add(n); return get()",
        [1, 2, 3],
    ),
    "large array": (
        "import numpy; DATA = numpy.zeros(10**6)",
        "DATA[-1] += n; return DATA.sum()",
        [1, 2, 3],
    ),
    "large containers": (
        "WORDS = ['a'] * 2000; ALIAS = [WORDS]; CORPUS = {n: ['a'] for n in range(2000)}\n"
        "ROWS = [[0]] * 2000",
        "WORDS.pop(); CORPUS[7].append('b'); ROWS[0][0] += n\n"
        "    return len(ALIAS[0]) + len(CORPUS[7]) + ROWS[9][0]",
        [2002, 2003, 2004],
    ),
    "large table": (
        "import pandas; TABLE = pandas.DataFrame({'x': [0] * 2000, 'word': 'a'})",
        "TABLE.loc[0, 'x'] += n; return TABLE['x'].sum()",
        [1, 2, 3],
    ),
    "table": (
        "import pandas; TABLE = pandas.DataFrame({'x': [0], 'word': ['a']})",
        "TABLE['x'] += n; return TABLE['x'][0]",
        [1, 2, 3],
    ),
    "cached value": (
        "import functools\n@functools.cache\ndef load(): return [0]",
        "load()[0] += n; return load()[0]",
        [1, 2, 3],
    ),
    "global in compiled code": (
        "import jax, config\n@jax.jit\ndef get(): return config.RATE",
        "config.RATE = n if n > 1 else config.RATE; return get()",
        [0, 2, 3],
    ),
    "variable set by a cell": (
        "import os",
        "return int(os.environ.setdefault('SET_BY_CELL', str(n)))",
        [1, 2, 3],
    ),
    "jax flag set by a cell": (
        "import jax",
        "n == 1 and jax.config.update('jax_enable_x64', True)\n"
        "    return jax.numpy.ones(1).itemsize",
        [8, 4, 4],
    ),
    "module imported by a cell": (
        "",
        "import config; config.RATE += n; return config.RATE",
        [1, 2, 3],
    ),
    "sentinel": (
        "MISSING = object()\ndef get(x=MISSING): return x is MISSING",
        "return get()",
        [1, 1, 1],
    ),
}


@pytest.mark.parametrize("jobs", [1, None])
@pytest.mark.parametrize("name", SCRIPTS)
def test_cells_start_from_the_scripts_state(name, jobs):
    preamble, body, expected = SCRIPTS[name]
    write_files({
        "main.py": f"{preamble}\ndef score(n):\n    {body}",
        "config.py": "RATE = 0\nOPTIONS = {'n': 0}",
        "helper.py": HELPER,
    })  # fmt: skip
    assert run_script(n=[1, 2, 3], jobs=jobs)[0] == expected
    assert run_script(n=[1, 2, 3], jobs=jobs) == (expected, [])


def test_libraries_settings_reach_the_workers_and_the_key():
    script = """
        import decimal, sys, warnings, jax, numpy
        from evaluations import run
        if sys.argv[1] == "set":
            jax.config.update("jax_enable_x64", True)
            decimal.getcontext().prec = 3
            numpy.seterr(divide="ignore")
        def score(n):
            return {
                "bytes": jax.numpy.ones(1).itemsize,
                "digits": len(str(decimal.Decimal(1) / 3)) - 2,
                "ignores": numpy.geterr()["divide"] == "ignore",
            }
        print(run(score, n=1, out="out").table["value"].tolist())
        """
    write_files({"main.py": script})
    assert run_python("main.py", "set") == "[8.0, 3.0, 1.0]"
    assert run_python("main.py", "unset") == "[4.0, 28.0, 0.0]"


@pytest.mark.parametrize(
    "create_executor",
    [
        partial(ThreadPoolExecutor, 2),
        partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn")),
    ],
    ids=["threads", "processes"],
)
def test_an_executor_that_outlives_an_edit(create_executor, monkeypatch):
    script = (
        "import os, config\nconfig.ITEMS.append(1)\ndef score(n):\n    config.ITEMS.append(n)\n"
    )
    script += "    return sum(config.ITEMS) + config.Model().get() + int(os.environ['RATE'])"
    with create_executor() as executor:
        for value in (10, 20):
            monkeypatch.setenv("RATE", str(10 * value))
            config = f"ITEMS = []\nclass Model:\n    def get(self): return {value}"
            write_files({"main.py": script, "config.py": config})
            expected = [11 * value + 1 + n for n in (1, 2, 3)]
            assert run_script(n=[1, 2, 3], executor=executor)[0] == expected
            assert run_script(n=[1, 2, 3], executor=executor) == (expected, [])


def test_a_worker_with_another_environment_fails(monkeypatch):
    monkeypatch.setenv("RATE1", "1")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        executor.submit(int).result()
        monkeypatch.setenv("RATE1", "2")
        write_files({"main.py": "import os\ndef score(n): return int(os.environ[f'RATE{n}'])"})
        with pytest.raises(
            FailedCellsError, match="another value of the environment variable RATE1"
        ):
            run_script(n=1, executor=executor)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_mutable_setting_is_copied_and_keeps_its_identity(jobs):
    items = []

    def score(values, n):
        values.append(n)
        return len(values) + 10 * (values is items)

    table = run(score, cases=[{"values": items}], n=[1, 2, 3], jobs=jobs).table
    assert (table["value"].tolist(), items) == ([11, 11, 11], [])


def test_global_generators_differ_by_cell_but_not_by_jobs():
    rng = np.random.default_rng(0)

    def draw(n, seed):
        return {"numpy": np.random.rand(), "python": random.random(), "own": rng.random()}  # noqa: NPY002

    state = random.getstate()
    serial = run(draw, n=[1, 2], seeds=2, jobs=1).table
    assert serial["value"].is_unique
    assert random.getstate() == state
    assert run(draw, n=[1, 2], seeds=2, jobs=2).table.equals(serial)
    assert run(draw, n=2, seeds=2, jobs=1).table["value"].tolist() == serial["value"][6:].tolist()


def test_a_function_compiled_before_the_sweep_sees_the_present_globals():
    options = {"rate": 1}
    get_rate = jax.jit(lambda: options["rate"])
    get_rate()
    options["rate"] = 2
    assert run(lambda: get_rate(), jobs=1).table["value"].tolist() == [2]


def test_a_cached_function_runs_once_for_a_process():
    write_files({"main.py": """
        import functools
        @functools.cache
        def load():
            with open("calls.log", "a") as file: file.write("x")
            return [1]
        def score(n): return load()[0]
        """})  # fmt: skip
    run_script(n=range(5), jobs=1)
    assert Path("calls.log").read_text() == "x"


def test_what_cannot_be_sent_is_refused_or_runs_here():
    write_files({
        "main.py": "import config\nconfig.SOURCE = (n for n in [7])\n"
        "def score(n): return next(config.SOURCE)",
        "config.py": "SOURCE = None",
    })  # fmt: skip
    with pytest.raises(ValueError, match="set SOURCE to a generator.*jobs=1"):
        run_script(n=[1, 2], jobs=2)
    source = (n for n in [7])
    with pytest.raises(ValueError, match="cannot be sent"):
        run(lambda n: next(source), n=[1, 2], jobs=2)
    assert run(lambda: next(source)).table["value"].tolist() == [7]


def test_the_last_remaining_cell_runs_in_a_worker():
    parent_id = os.getpid()

    def score(n):
        assert os.getpid() != parent_id
        return os.kill(os.getpid(), signal.SIGKILL) if n == 2 else n

    for _ in range(2):
        with pytest.raises(FailedCellsError, match="2 of 3 cells done(.|\n)*worker was killed"):
            run(score, n=[1, 2, 3], out="out")


def test_the_process_is_left_as_it_was():
    before = (sys.meta_path.copy(), dict(os.environ), Path.cwd(), sys.path.copy())

    def score():
        os.environ["SET_BY_CELL"] = "1"
        os.chdir("/")
        sys.path.append("elsewhere")
        raise KeyError

    with pytest.raises(FailedCellsError):
        run(score, jobs=1)
    assert (sys.meta_path, dict(os.environ), Path.cwd(), sys.path) == before
    assert "cogmodels" not in map(sys.monitoring.get_tool, range(6))


def hash_source(text):
    """Hash `f`, defined as in a notebook: in `__main__`, with no file."""
    namespace = {"__name__": "__main__"}
    exec(text, namespace)
    return ProgramAnalyser().hash(namespace["f"])


def test_whatever_a_function_reaches_changes_its_digest():
    text = """
import enum, functools, numpy
SCALE = numpy.array([1])
class Kind(enum.Enum):
    FIRST = 5
class Node:
    def __init__(self): self.parent = self; self.weight = 6
    def get_size(self): return 2
NODE = Node()
@functools.cache
def helper(x=3): return x + NODE.get_size() + (f() if x < 0 else 0)
def f():
    return helper() * SCALE * (lambda: 4)() * Kind.FIRST.value
"""
    original = hash_source(text)
    assert hash_source(f"\n# A comment\nunused = 7\n{text}") == original
    changed = {hash_source(text.replace(str(digit), "9")) for digit in range(1, 7)}
    assert len(changed | {original}) == 7


def test_each_member_of_a_cycle_has_the_content_of_all():
    digests = set()
    for weight in (1, 2):
        first = {"weight": weight}
        first["next"] = second = {"next": first}
        analyser = ProgramAnalyser()
        analyser.hash(first)
        digests.add(analyser.hash(second))
    assert len(digests) == 2


def test_different_values_have_different_digests():
    values = [1, 1.0, True, "1", [1], (1,), {1}, np.ones(1), np.ones(1, int), np.ones((1, 1))]
    values += [partial(pow, 1), partial(pow, 2), SRN(), GRU(), ESN(), np.sin, np.cos, jax.numpy.sin]
    values += [jax.numpy.ones(1), jax.numpy.zeros(1), jax.random.key(0), jax.random.key(1)]
    analyser = ProgramAnalyser()
    assert len(set(map(analyser.hash, values))) == len(values)
    assert analyser.build_program().untraceable_reason is None
