import sys

import pytest


@pytest.fixture(autouse=True)
def project_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    # Python itself reuses bytecode after an edit of the same size within the same second.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    names = set(sys.modules)
    yield tmp_path
    for name in sys.modules.keys() - names:
        if str(tmp_path) in str(vars(sys.modules[name]).get("__spec__")):
            del sys.modules[name]
