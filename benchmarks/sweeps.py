"""Sweeps through the command, start-up included, and beside PyTorch under joblib."""

import subprocess
import sys
import tempfile
from pathlib import Path

import joblib

from benchmarks.timing import header, row, timed

_SCRIPT = """
def trivial(a, b):
    return a * b

def busy(seed):
    return sum(n * n % (seed + 7) for n in range(12_000_000))

"""
_NETWORKS = """
from cogmodels import SRN
from microworld import minilanguage

SENTENCES = minilanguage(42).starting_at("WithinGroup").sample(5000)

def srn(seed):
    return SRN(batch_size=1, epochs=2, learning_rate=0.003).fit(SENTENCES, seed=seed).losses[-1]
"""


def _torch() -> float:
    from benchmarks.networks import torch_srn

    return torch_srn(40, 1, 2)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cells.py").write_text(_SCRIPT)
        Path(folder, "networks.py").write_text(_NETWORKS)

        def seconds(line: str) -> float:
            command = [Path(sys.executable).with_name("cogmodels"), "run", *line.split()]
            return timed(
                lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)
            )[0]

        header("Sweep", "Time", "Beside", "Ratio")
        for number, name, line in [
            (1, "40 cells of plain Python", "cells.py:busy --seeds 40"),
            (2, "120 cells of plain Python", "cells.py:busy --seeds 120"),
            (3, "40 SRNs of `syntax`", "syntax --set models=srn --set words=42 --seeds 40"),
        ]:
            one, two = (seconds(f"{line} --jobs {jobs} --out {number}-{jobs}") for jobs in (1, 2))
            row(f"{name}, two workers", f"{two:.1f} s", f"one, {one:.1f} s", f"{one / two:.2f}")
        values = ",".join(map(str, range(100)))
        for name in ("10,000 trivial cells", "Resuming them"):
            row(
                name,
                f"{seconds(f'cells.py:trivial --set a={values} --set b={values}'):.1f} s",
                "",
                "",
            )
        ours = seconds("networks.py:srn --seeds 100")
        peer, _ = timed(lambda: joblib.Parallel(-1)(joblib.delayed(_torch)() for _ in range(100)))
        row(
            "100 SRNs, an update a sentence",
            f"{ours:.1f} s",
            f"PyTorch {peer:.0f} s",
            f"{peer / ours:.1f}",
        )
