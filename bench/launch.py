"""Runs the benchmark's program once and reads what it recorded."""

import json
import os
import signal
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from results import Json

# Open MPI's settings, which other MPIs ignore. Concurrent cases must not all be bound to the first cores.
MPI_DEFAULTS = {
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class Outcome:
    records: list[Json]
    output: str
    failure: str


@dataclass(frozen=True)
class Launcher:
    program: Path
    mpiexec: list[str]
    options: list[str]
    time_limit: int
    # The program keeps its own time limit, which leaves out waits for the GPU. This ends one that cannot.
    backstop: int

    def run(self, ranks: int, options: list[str]) -> Outcome:
        with tempfile.TemporaryDirectory(prefix="graft-") as scratch:
            records = Path(scratch, "records")
            records.touch()
            command = [
                *([*self.mpiexec, "-n", str(ranks)] if ranks > 1 else []),
                str(self.program),
                *("-bench_records", str(records), "-bench_time_limit", str(self.time_limit)),
                *("-use_gpu_aware_mpi", "0", "-options_left", "0"),
                *options,
                *self.options,
            ]
            # Open MPI jobs that start together race to create the same folder under TMPDIR.
            output, failure = self.execute(command, {**MPI_DEFAULTS, **os.environ, "TMPDIR": scratch})
            whole_lines = records.read_text(encoding="utf-8", errors="replace").split("\n")[:-1]
            return Outcome([json.loads(line) for line in whole_lines], output, failure)

    def execute(self, command: list[str], environment: dict[str, str], folder: str | None = None) -> tuple[str, str]:
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
            try:
                process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, cwd=folder
                )
            except OSError as error:
                return "", f"cannot start {command[0]}: {error.strerror}"
            # A wait with a time limit polls, and would add up to 50 ms to a program's time.
            waiter = threading.Thread(target=process.wait, daemon=True)
            waiter.start()
            waiter.join(self.backstop)
            status = process.returncode
            if status is None:
                # mpiexec passes SIGTERM on to its ranks, and could not pass on SIGKILL.
                process.terminate()
                waiter.join(5)
                process.kill()
                status = -signal.SIGALRM
            log.seek(0)
            if status in (-signal.SIGALRM, 128 + signal.SIGALRM):
                return log.read(), f"passed the time limit of {self.time_limit} s"
            return log.read(), f"ended with status {status}" if status else ""
