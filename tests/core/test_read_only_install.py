import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cogmodels

PROGRAM = """
import os
import numba
from cogmodels import _products, _scan
from cogmodels.sparse import _descent, _stepwise
from kernels import double
assert _scan.__file__.startswith(os.getcwd())
assert not numba.config.CACHE_DIR
print(double(21))
"""
KERNELS = """
from cogmodels._jit import compile_cached

@compile_cached(nogil=True)
def double(value):
    return 2 * value
"""


@pytest.mark.parametrize("has_cache", [False, True])
def test_kernels_compile_without_a_writable_package_or_home(tmp_path, has_cache):
    package = tmp_path / "cogmodels"
    source = Path(cogmodels.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "kernels.py").write_text(KERNELS)
    # A file at a directory's path denies the writes even to root, unlike permissions.
    for directory in (tmp_path, package, package / "sparse"):
        (directory / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
    if has_cache:
        environment["COGMODELS_CACHE"] = str(tmp_path / "cache")
    command = [sys.executable, "-c", PROGRAM]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("42\n", "")
    assert bool(list(tmp_path.glob("cache/kernels/**/*.nbi"))) == has_cache
