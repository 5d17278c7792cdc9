import os
import shlex
from pathlib import Path

import hypothesis
import jax
import matplotlib
import pytest

from concepts import load_vectors
from evaluations.cli import main

jax.config.update("jax_numpy_rank_promotion", "raise")
matplotlib.use("agg")
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets. Tests that need it run only where it has been named."""
    if "COGMODELS_DATA" not in os.environ:
        pytest.skip("COGMODELS_DATA is not set")
    return Path(os.environ["COGMODELS_DATA"])


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COGMODELS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def vectors():
    """The default word vectors, where a copy has been named."""
    if "COGMODELS_VECTORS" not in os.environ:
        pytest.skip("COGMODELS_VECTORS is not set")
    return load_vectors()


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives its error (or 0) and its output."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr("sys.argv", ["cogmodels", *shlex.split(line)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, capsys.readouterr().out

    return run
