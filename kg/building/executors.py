"""Runs a job once for each shard: here, in local processes or in a Slurm job array. Finished shards are not redone."""

import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

from datatrove.executor import LocalPipelineExecutor, SlurmPipelineExecutor
from loguru import logger

from kg.building.settings import ExecutorSettings
from kg.errors import UnfinishedError

Job = Callable[[None, int, int], None]
"""A datatrove pipeline step, called with no data, the shard's number and the number of shards."""


def execute(job: Job, shards: int, settings: ExecutorSettings, folder: Path) -> None:
    """`folder` keeps the logs, and which shards are done."""
    logger.disable("datatrove")
    common = {"pipeline": [job], "tasks": shards, "logging_dir": str(folder / "executor")}
    if settings.slurm_partition:
        _submit(common, settings, folder / "slurm")
        return
    start_method = "fork" if sys.platform == "linux" else "spawn"
    executor = LocalPipelineExecutor(**common, workers=min(settings.workers, shards), start_method=start_method)
    if executor.workers > 1:
        executor.run()
        return
    # Even for one worker, datatrove starts a second process. Where that is spawned, it runs the user's script again.
    for rank in executor.get_incomplete_ranks():
        job(None, rank, shards)
        executor.mark_rank_as_completed(rank)


def _submit(common: dict[str, Any], settings: ExecutorSettings, logs: Path) -> None:
    log_files = f'"{str(logs).replace("%", "%%")}/%A_%a.out"'
    executor = _JobArray(
        **common,
        workers=settings.workers,
        partition=settings.slurm_partition,
        time=settings.slurm_time,
        qos=settings.slurm_qos,
        job_name="evenhand",
        slurm_logs_folder=str(logs),
        env_command=f'export PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"',
        # With `wait`, sbatch returns when the array has ended.
        sbatch_args={"wait": "", "mem-per-cpu": settings.slurm_memory, "output": log_files, "error": log_files},
    )
    cause = ""
    try:
        executor.launch_job()
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        cause = f" (sbatch: {getattr(error, 'strerror', 'failed')})"
    if missing := executor.get_incomplete_ranks():
        raise UnfinishedError(
            f"{len(missing)} of {executor.tasks} shards did not finish on Slurm{cause}. Logs: {logs}. "
            "The same command submits those again, also with another --slurm-time or --slurm-memory."
        )


class _JobArray(SlurmPipelineExecutor):
    def get_launch_file_contents(self, sbatch_args: dict[str, Any], run_script: str) -> str:
        """datatrove leaves the path in its command unquoted."""
        path = self.logging_dir.resolve_paths("executor.pik")
        return super().get_launch_file_contents(sbatch_args, run_script.replace(path, shlex.quote(path)))

    def launch_merge_stats(self) -> None:
        """Nothing reads datatrove's statistics, so no second job waits in the queue for them."""
