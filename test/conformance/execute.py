"""Runs one case in a scratch folder, plain or behind graft-run."""

from __future__ import annotations

import hashlib
import json
import math
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from cases import Case
from suite import Suite

WALL_SECONDS_PER_CPU_SECOND = 10  # lets a busy machine finish, and still ends a deadlock
GRAFT_SLOWDOWN = 6  # `checked` is slow by design, and a GPU takes a while to start


@dataclass(frozen=True)
class Run:
    status: int
    output: str
    errors: str
    cpu_seconds: float
    too_slow: bool
    kernel_launches: int = 0
    decisions: Sequence[str] = ()


@dataclass(frozen=True)
class Runner:
    suite: Suite
    mpirun: Sequence[str]
    launcher: Path
    backend: str
    group_size: int
    seconds: float
    options: str

    def plain(self, case: Case) -> Run:
        return self.run(case, [], "", self.seconds)

    def cached_plain(self, case: Case) -> Run:
        identity = [self.suite.arguments(case), case.ranks, self.suite.program(case).stat().st_mtime, self.seconds]
        path = (
            self.suite.folder / "plain" / f"{case.program}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}"
        )
        if path.exists():
            return Run(**json.loads(path.read_text()))
        run = self.plain(case)
        path.parent.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            json.dump(asdict(run), file)
        os.replace(file.name, path)
        return run

    def grafted(self, case: Case) -> Run:
        # These problems are too small for a GPU to adopt them of its own accord.
        # Another multigrid would print other norms.
        options = f"-graft_backend {self.backend} -graft_adopt_rows 0 -graft_amg 0 -graft_report graft.json"
        options += f" -graft_ranks_per_device {self.group_size} {self.options}"
        return self.run(case, [str(self.launcher)], options, GRAFT_SLOWDOWN * self.seconds)

    def run(self, case: Case, launcher: Sequence[str], options: str, seconds: float) -> Run:
        # The limit is on processor time, so that what is skipped does not depend on the machine's load.
        command = ["sh", "-c", f'ulimit -c 0; ulimit -t {math.ceil(seconds)}; exec "$@"', "sh"]
        if case.ranks > 1:
            command += [*self.mpirun, "-n", str(case.ranks)]
        command += [*launcher, str(self.suite.program(case)), *self.suite.arguments(case)]
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            for path in filter(Path.exists, self.suite.local_files(case)):
                shutil.copy(path, scratch)
            status, cpu_seconds, expired = supervise(command, scratch, options, WALL_SECONDS_PER_CPU_SECOND * seconds)
            output, errors = (
                (scratch / stream).read_text(errors="replace").replace(name, ".") for stream in ("stdout", "stderr")
            )
            return Run(status, output, errors, cpu_seconds, expired or cpu_seconds >= seconds, *read_report(scratch))


def read_report(scratch: Path) -> tuple[int, list[str]]:
    """Returns the number of kernel launches, and a line for each kind of solve that says where it ran and why."""
    path = scratch / "graft.json"
    if not path.exists() or not path.stat().st_size:
        return 0, []
    report = json.loads(path.read_text())
    keys = ("prefix", "ksp", "pc", "rows", "where", "served_by", "reason")
    return int(report["kernel_launches"]), sorted("\t".join(str(one[key]) for key in keys) for one in report["solves"])


def supervise(command: Sequence[str], scratch: Path, options: str, wall_seconds: float) -> tuple[int, float, bool]:
    """Returns the exit status, the processor time of all ranks, and whether the command had to be stopped."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PETSC_OPTIONS")}
    # HOME hides the user's .petscrc, and Open MPI runs that share a TMPDIR race to make their session folder.
    environment.update(HOME=str(scratch), TMPDIR=str(scratch), PETSC_OPTIONS=f"-nox {options}", OMP_NUM_THREADS="1")
    # Ranks outnumber the cores, so none may spin or be pinned.
    environment.update(OMPI_MCA_mpi_yield_when_idle="1", OMPI_MCA_hwloc_base_binding_policy="none")
    with open(scratch / "stdout", "wb") as output, open(scratch / "stderr", "wb") as errors:
        process = subprocess.Popen(
            command, cwd=scratch, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
        )
    expired = threading.Event()
    finished = threading.Event()

    def watch() -> None:
        if not finished.wait(wall_seconds):
            expired.set()
            process.terminate()  # unlike a kill, this lets mpirun end its ranks
            if not finished.wait(10):
                process.kill()

    threading.Thread(target=watch, daemon=True).start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
    except ChildProcessError:  # terminate() found it ended, and took its status
        return process.wait(), wall_seconds, True
    finally:
        finished.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    return process.returncode, usage.ru_utime + usage.ru_stime, expired.is_set()
