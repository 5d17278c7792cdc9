"""Every feature from Python and as a command, cold and warm, at three sizes, with peak memory.

`python -m benchmarks.features [JOB ...] [SIZE ...]` runs some of them.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.jobs import JOBS, Job
from benchmarks.timing import header, row

SIZES = ("small", "usual", "large")
_SCRIPT = """
import time
from benchmarks.jobs import JOBS
for _ in range(2):
    JOBS[{name!r}].script({size})
    print(time.time())
"""


def _run(command: list[str], folder: Path, cache: str) -> tuple[float, str, float]:
    """When it started, what it printed, and the peak megabytes of its largest process."""
    paths = [str(Path(__file__).parent.parent), *filter(None, [os.getenv("PYTHONPATH")])]
    own = dict.fromkeys(["COGMODELS_CACHE", "NUMBA_CACHE_DIR"], str(folder / cache))
    environment = os.environ | own | {"PYTHONPATH": os.pathsep.join(paths)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # pip would have compiled it
    with (folder / "output").open("w") as output, (folder / "errors").open("w") as errors:
        started = time.time()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=errors)
        _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        sys.exit(f"{command} failed:\n{(folder / 'errors').read_text()}")
    return started, (folder / "output").read_text(), usage.ru_maxrss / 1024


def _measured(name: str, job: Job, size: int, folder: Path) -> list[str]:
    # Even the inputs are made elsewhere, for a child's peak starts at its parent's.
    if job.inputs:
        _run(
            [sys.executable, "-c", f"from benchmarks.inputs import *; {job.inputs}({size})"],
            folder,
            "made",
        )
    started, printed, peak = _run(
        [sys.executable, "-c", _SCRIPT.format(name=name, size=size)], folder, "python"
    )
    first, second = map(float, printed.split())
    cells = [f"{first - started:.1f} / {second - first:.2f} s, {peak:,.0f} MB"]
    if not job.command:
        return [*cells, ""]
    seconds, peaks = [], []
    for out in ("cold", "warm"):
        words = job.command.format(size=size, out=out).split()
        started, _, peak = _run(
            [str(Path(sys.executable).with_name("cogmodels")), *words], folder, "command"
        )
        seconds.append(f"{time.time() - started:.1f}")
        peaks.append(peak)
    return [*cells, f"{' / '.join(seconds)} s, {max(peaks):,.0f} MB"]


def main(*chosen: str) -> None:
    if unknown := set(chosen) - {*JOBS, *SIZES}:
        sys.exit(f"unknown: {', '.join(unknown)}; expected some of: {', '.join([*JOBS, *SIZES])}")
    header("Job", "Size", "Python: cold / warm, peak", "Command: cold / warm, peak")
    for name in [x for x in JOBS if x in chosen] or JOBS:
        job, label = JOBS[name], name
        sizes = dict(zip(SIZES, [job.small, job.usual, 10 * job.usual], strict=True))
        for size in [sizes[x] for x in SIZES if x in chosen] or sizes.values():
            with tempfile.TemporaryDirectory() as folder:
                unit = f" {job.grows}" if label else ""
                row(label, f"{size:,}{unit}", *_measured(name, job, size, Path(folder)))
            label = ""


if __name__ == "__main__":
    main(*sys.argv[1:])
