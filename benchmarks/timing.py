"""The stopwatch and the table that all benchmarks share."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Job = Callable[[], Any]


def timed(job: Job) -> tuple[float, Any]:
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def peak_megabytes() -> float:
    """This process's peak memory, on Linux. `getrusage` would inherit the parent's peak."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def comparison_header() -> None:
    header("Job", "Ours, first call", "Ours", "Peer", "Ratio", "Result, ours / peer's")


def compare(
    name: str,
    ours: Job,
    peer_name: str,
    peer: Job,
    check: Callable[[Any], str],
    peer_times_itself: bool = False,
) -> None:
    """Each side's time is its best of three calls. `check` shows that both did the same job.

    With `peer_times_itself`, `peer` returns its seconds and its result, as `timed` does.
    """
    our_runs = [timed(ours) for _ in range(3)]
    peer_runs = [peer() if peer_times_itself else timed(peer) for _ in range(3)]
    our_time, peer_time = (min(seconds for seconds, _ in runs) for runs in (our_runs, peer_runs))
    row(
        name,
        f"{our_runs[0][0]:.3g} s",
        f"{our_time:.3g} s",
        f"{peer_name} {peer_time:.3g} s",
        f"{peer_time / our_time:.1f}",
        f"{check(our_runs[-1][1])} / {check(peer_runs[-1][1])}",
    )
