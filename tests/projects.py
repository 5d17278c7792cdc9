"""A user's project in the working directory, for the tests of sweeps."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from evaluations import run

COMMAND = Path(sys.executable).with_name("cogmodels")


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text))


def run_script(**options):
    """Sweep `score` in main.py. Return the values, and the indices of the cells computed."""
    before = get_record_ids(options.get("out", "out"))
    results = run("main.py:score", **{"out": "out"} | options)
    after = get_record_ids(options.get("out", "out"))
    keys = [cell.key for cell in results.status.cells]
    computed = [index for index, key in enumerate(keys) if before.get(key) != after.get(key)]
    return results.table["value"].tolist(), computed


def get_record_ids(directory):
    paths = Path(directory, "cells").glob("*.json") if directory else ()
    return {path.stem: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


def run_python(*arguments, **variables):
    process = subprocess.run(
        [sys.executable, "-B", *arguments],
        capture_output=True,
        text=True,
        env=os.environ | variables,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def wait_until(condition, timeout=180):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
