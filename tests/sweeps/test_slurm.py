"""Stopping and resubmitting, on a real cluster."""

import os
import subprocess
from pathlib import Path

import pytest
from projects import run_python, wait_until, write_files

from cogmodels import read_table
from evaluations import run, status

needs_slurm = pytest.mark.skipif("COGMODELS_TEST_SLURM" not in os.environ, reason="no cluster")

SCRIPT = """
import os, signal, time
from pathlib import Path

def score(n):
    Path(f"started-{n}").touch()
    if n == 66:
        os.kill(os.getpid(), signal.SIGKILL)
    try:
        while n == 2 and not Path("proceed").exists():
            time.sleep(0.1)
    except Exception:
        return -1
    return n
"""


def list_queue():
    command = ["squeue", "--noheader", "--array", "--format=%i"]
    return subprocess.check_output(command, text=True).split()


def submit(values, **options):
    write_files({"main.py": SCRIPT})
    return run("main.py:score", n=values, out="out", slurm={"chunks": 1} | options).status


@needs_slurm
def test_a_timeout_leaves_cells_missing_and_stops_the_worker():
    job_id = submit([1, 2, 3], time=5).submitted
    wait_until(Path("started-2").exists)
    subprocess.run(["scancel", "--signal=USR2", job_id], check=True)
    wait_until(lambda: not list_queue())
    assert str(status("out")) == "1 of 3 cells done, 0 failed, 2 missing"
    assert not Path("started-3").exists()
    Path("proceed").touch()
    assert submit([1, 2, 3]).submitted
    wait_until(lambda: not list_queue())
    assert read_table("out/results.csv")["value"].tolist() == [1, 2, 3]


@needs_slurm
def test_a_preempted_task_is_requeued():
    job_id = submit([1, 2, 3], time=240).submitted
    wait_until(Path("started-2").exists)
    subprocess.run(["scancel", "--signal=USR2", job_id], check=True)
    command = ["squeue", "--noheader", "--format=%T"]
    wait_until(lambda: subprocess.check_output(command, text=True).split() == ["PENDING"])
    assert str(status("out")) == "1 of 3 cells done, 0 failed, 2 missing"
    assert submit([1, 2, 3]).queued == 2
    Path("proceed").touch()
    subprocess.run(["scontrol", "update", f"JobId={job_id}", "StartTime=now"], check=True)
    wait_until(lambda: not list_queue())
    assert status("out").complete


@needs_slurm
def test_resubmitting_queues_only_new_cells():
    held = {"additional_parameters": {"begin": "now+1hour"}}
    first = submit([1, 3], **held)
    again = submit([1, 3], **held)
    assert (again.submitted, again.queued, len(list_queue())) == (None, 2, 1)
    extended = submit([1, 3, 4], **held)
    assert (extended.queued, len(list_queue())) == (2, 2)
    subprocess.run(["scancel", first.submitted, extended.submitted], check=True)
    wait_until(lambda: not list_queue())
    assert submit([1, 3, 4, 66, 5]).queued == 0
    wait_until(lambda: not list_queue())
    assert status("out").failures["n"].tolist() == [66]
    assert status("out").done == 4


@needs_slurm
def test_the_last_task_writes_the_claims_of_a_users_study():
    write_files({"main.py": """
        from dataclasses import dataclass
        from evaluations import Claim, Finding, NGram, Study, run

        def check(rows): return Finding(f"{len(rows)} rows", True)

        @dataclass(frozen=True)
        class Own(Study):
            name = "own"
            models = {"ngram": NGram()}
            claims = [Claim("It has rows", "Ours", "some", check)]
            def prepare(self): return None
            def fit(self, material, model, seeds): return list(seeds)
            def score(self, material, trained, seed):
                return [{"group": "all", "metric": "seed", "value": seed}]

        run(Own, seeds=7, out="out", slurm={"chunks": 2})
        """})  # fmt: skip
    run_python("main.py")
    wait_until(lambda: not list_queue())
    assert read_table("out/claims.csv")["measured"].tolist() == ["7 rows"]


def test_submitits_interrupt_is_no_failure_inside_a_users_own_job():
    from submitit.core.utils import UncompletedJobError

    def score(n):
        if n == 2:
            raise UncompletedJobError("timed out")
        return n

    with pytest.raises(UncompletedJobError):
        run(score, n=[1, 2, 3], out="out", jobs=1)
    assert str(status("out")) == "1 of 3 cells done, 0 failed, 2 missing"


@needs_slurm
def test_a_variable_reaches_a_task_but_no_file(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "0123-secret")
    write_files({"main.py": "import os\ndef score(): return len(os.environ['API_TOKEN'])"})
    run("main.py:score", out="out", slurm={})
    wait_until(lambda: not list_queue())
    assert read_table("out/results.csv")["value"].tolist() == [11]
    files = filter(Path.is_file, Path("out").rglob("*"))
    assert not any(b"0123-secret" in file.read_bytes() for file in files)
