"""The caller's choice of where a sweep runs."""

import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cogmodels import checks


@dataclass(frozen=True)
class ExecutionConfig:
    """The arguments of `run` that cannot change its table."""

    jobs: int | None = None
    executor: Executor | None = None
    slurm: Mapping[str, Any] | None = None
    shard: tuple[int, int] | None = None
    batched: bool | None = None

    def validate(self, has_directory: bool) -> None:
        """Raise `ValueError` if the options are invalid for a run with or without a directory."""
        if sum(option is not None for option in (self.jobs, self.executor, self.slurm)) > 1:
            raise ValueError("give only one of jobs, executor and slurm")
        if self.jobs is not None:
            checks.whole("jobs", self.jobs)
        if self.executor is not None and not isinstance(self.executor, Executor):
            raise ValueError(
                "expected a concurrent.futures.Executor; for dask, client.get_executor()"
            )
        if not isinstance(self.slurm, Mapping | None):
            raise ValueError("slurm must be a dict of options, which may be empty")
        if self.shard is not None:
            if not (isinstance(self.shard, Sequence) and len(self.shard) == 2):
                raise ValueError(f"shard must be (i, n), not {self.shard!r}")
            checks.whole("the shard", self.shard[0], most=checks.whole("the shards", self.shard[1]))
        if (self.shard or self.slurm is not None) and not has_directory:
            raise ValueError(
                "shards and SLURM jobs need `out`, a folder that all of them can reach"
            )
        checks.choice("batched", self.batched, [True, False, None])

    @cached_property
    def gpus(self) -> list[str]:
        """As CUDA_VISIBLE_DEVICES would name them. A sweep that has not loaded JAX uses none."""
        jax = sys.modules.get("jax")
        is_remote = self.executor or self.slurm is not None
        if not jax or is_remote or jax.default_backend() != "gpu":
            return []
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        return visible.split(",") if visible else [str(device.id) for device in jax.local_devices()]

    @property
    def worker_count(self) -> int:
        """The most processes to use on this machine."""
        import joblib  # a sweep that is complete need not wait for this import

        return self.jobs or len(self.gpus) or joblib.cpu_count()

    @property
    def batch_count(self) -> int | None:
        """The number of batches into which a job's seeds go, or None if they are not batched."""
        requests_gpu = any(
            value
            for key, value in (self.slurm or {}).items()
            if "gpu" in key or "gpu:" in str(value)
        )
        batched = bool(self.gpus or requests_gpu) if self.batched is None else self.batched
        return (self.worker_count if self.slurm is None else 1) if batched else None
