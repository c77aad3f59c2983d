"""Runs Graft's programs as a user would. CTest describes the build in GRAFT_TEST_* variables."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("GRAFT_TEST_BIN", ROOT / "build/bin")).resolve()
MPIRUN = shlex.split(os.environ.get("GRAFT_TEST_MPIRUN") or "mpirun")
COMPLEX = os.environ.get("GRAFT_TEST_COMPLEX") == "1"
SINGLE = os.environ.get("GRAFT_TEST_SINGLE") == "1"
PETSC_DIR = os.environ.get("GRAFT_TEST_PETSC_DIR", "")
SKIPPED = 77


def has_package(name):
    configuration = Path(os.environ.get("GRAFT_TEST_PETSC_CONFIGURATION", os.devnull)).read_text()
    return f"define PETSC_HAVE_{name} " in configuration


# The multigrids that Graft's stands in for, and how many times their iterations it may take.
REQUESTS = {"gamg": 1.5, **({"hypre": 3} if has_package("HYPRE") else {})}


def run(*command, ranks=1, env=None, cwd=None, stdin=None, timeout=120):
    """Runs away from the caller's PETSc options; mpirun is used for more than one rank."""
    if ranks > 1:
        command = (*MPIRUN, "-n", ranks, *command)
    with tempfile.TemporaryDirectory() as scratch:
        # Open MPI runs that share a TMPDIR race to make and remove their session folder.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PETSC_OPTIONS")}
        environment.update({"HOME": scratch, "TMPDIR": scratch, **(env or {})})
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(
            list(map(str, command)), env=environment, cwd=cwd or scratch, text=True, errors="replace", **pipes
        ) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired:
                process.terminate()  # unlike a kill, this lets mpirun end its ranks
                raise
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def transcript(result):
    return f"{shlex.join(result.args)}\nexit status {result.returncode}\n{result.stdout[-3000:]}{result.stderr[:3000]}"


def has_gpu(bin_folder):
    """Whether the cuda back end ought to run. Asking Graft itself would turn its failures into skips."""
    if not (bin_folder.parent / "lib/libgraft_cuda.so").exists() or os.environ.get("CUDA_VISIBLE_DEVICES") in (
        "",
        "-1",
    ):
        return False
    try:
        return run("nvidia-smi", "-L").stdout.startswith("GPU")
    except OSError:
        return False


BACKENDS = ("checked", "cuda") if has_gpu(BIN) else ("checked",)


def summary(result):
    """The 'name: value' lines that the examples print."""
    return dict(re.findall(r"^([a-z ]+): +(.*)$", result.stdout, re.MULTILINE))


class CliTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()

    def write(self, content, name="matrix"):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def succeed(self, *command, **keywords):
        result = run(*command, **keywords)
        self.assertEqual(result.returncode, 0, transcript(result))
        return result

    def reported(self, *command, **keywords):
        """Gives the report of a run that succeeds, and its result."""
        path = self.folder / "a report.json"
        path.unlink(missing_ok=True)
        result = self.succeed(*command, "-graft_report", path, **keywords)
        return json.loads(path.read_text()), result

    def refuse(self, cause, *command, **keywords):
        """Expects a PETSc error that matches the pattern, and no crash."""
        result = run(*command, **keywords)
        self.assertNotEqual(result.returncode, 0, transcript(result))
        self.assertRegex(result.stderr, f"PETSC ERROR: .*(?:{cause})")
        self.assertNotIn("Caught signal", result.stderr)
        return result

    def check_stand_ins(self, launcher, program):
        """An installed launcher serves GAMG and LU for the example `diffusion`."""
        for pc, server in (("gamg", "graftamg"), ("lu", "graftlu")):
            options = ("-n", 12, "-pc_type", pc, "-graft_backend", "checked", "-graft_amg_rows", 0)
            report, _ = self.reported(launcher, program, *options)
            self.assertEqual([solve["served_by"] for solve in report["solves"]], [server])

    def matrix_in(self, path, *options, launcher=(), **keywords):
        """The nonzeros that `solve` reads from a file, by row and column from 1."""
        no_solve = ("-ksp_type", "preonly", "-pc_type", "none")
        command = (*launcher, BIN / "solve", path, "-matrix_view", "::ascii_matlab", *no_solve, *options)
        lines = re.findall(r"^ *(\d+) (\d+) +(\S+) *(\S*)$", self.succeed(*command, **keywords).stdout, re.MULTILINE)
        entries = {(int(i), int(j)): complex(float(real), float(imaginary or 0)) for i, j, real, imaginary in lines}
        return {position: value for position, value in entries.items() if value}
