"""Which environment variables can affect a result."""

import hashlib
import os
import re
from collections.abc import Mapping

_PLACEMENT_VARIABLES = re.compile(
    # Set by schedulers and worker pools.
    r"(SLURM|SLURMD|SBATCH|SRUN|SUBMITIT|PBS|SGE|LSB|PMIX?|LOKY|JOBLIB|DASK|KMP|MALLOC)_.*"
    r"|.*_(NUM|MAXIMUM)_THREADS|.*_VISIBLE_DEVICES|XLA_PYTHON_CLIENT_.*|PJRT_NPROC|TMPDIR|HOSTNAME"
    # Set by shells, terminals and test runners.
    r"|_|OLDPWD|SHLVL|COLUMNS|LINES|DISPLAY|TERM(_.*)?|SSH_.*|TMUX(_.*)?|XDG_SESSION_.*"
    r"|PYTEST_CURRENT_TEST|PYTHON(FAULTHANDLER|HASHSEED)|COGMODELS_CACHE"
)
_NATIVE_VARIABLES = re.compile(r"(JAX|XLA|NPY|NUMBA_DISABLE|OPENBLAS|MKL)_.*|TZ")

HOST_VARIABLES = frozenset({"HOME", "USER", "LOGNAME", "PATH", "PWD", "LD_LIBRARY_PATH"})
"""Variables that an executor's workers on another host are expected to have other values of."""


def is_placement_variable(name: str) -> bool:
    """Return whether the variable `name` only describes where a process runs."""
    return bool(_PLACEMENT_VARIABLES.fullmatch(name))


def get_native_variables() -> dict[str, str]:
    """Return the variables that numerical libraries read at import or from compiled code."""
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if _NATIVE_VARIABLES.fullmatch(name) and not is_placement_variable(name)
    }


def hash_variable(name: str, environment: Mapping[str, str]) -> str:
    """Return a digest of a variable's value, which may be a secret and is never stored."""
    if name not in environment:
        return "absent"
    return hashlib.sha256(ascii([name, environment[name]]).encode()).hexdigest()[:16]


def update_environment(values: Mapping[str, str | None]) -> None:
    """Set each variable in `values`, or delete it where its value is None."""
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        elif os.environ.get(name) != value:
            os.environ[name] = value
