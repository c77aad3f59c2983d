"""petsc_graft, from the checkout and as pip installs it. Name one class; it skips without petsc4py."""

import json
import os
import shutil
import sys
import unittest

from harness import BACKENDS, BIN, ROOT, SKIPPED, CliTest, run, summary
from test_clients import CLIENTS, PYTHON, require_python

OPTIONS = "-graft_backend checked -graft_strict"
# Runs the client after the given steps, and prints the report.
SCRIPT = """
import json, runpy, sys, petsc4py, petsc_graft
{}
runpy.run_path(sys.argv[1])
from petsc4py import PETSc
report = petsc_graft.report()
assert PETSc.COMM_WORLD.getRank() == 0 or report["solves"], "every rank gets the report"
PETSc.Sys.Print("report:", json.dumps(report))
"""
ENABLE = f"petsc_graft.enable('{OPTIONS}')"
INIT = "petsc4py.init(sys.argv)"


class WithPetsc4py(CliTest):
    @classmethod
    def setUpClass(cls):
        require_python("petsc4py")

    def check_laplace(self, python, steps, ranks=1, launcher=(), env=None):
        arguments = (CLIENTS / "laplace.py", "-n", 24, "-pc_type", "jacobi")
        stock = summary(self.succeed(PYTHON, *arguments, ranks=ranks))
        script = self.write(SCRIPT.format("; ".join(steps)), "script.py")
        result = summary(self.succeed(*launcher, python, "-B", script, *arguments, ranks=ranks, env=env))
        self.assertAlmostEqual(float(result["norm"]) / float(stock["norm"]), 1, delta=1e-6)
        report = json.loads(result["report"])
        (solve,) = report["solves"]
        self.assertEqual((solve["pc"], solve["rows"], solve["iterations"]), ("jacobi", 576, int(result["iterations"])))
        self.assertEqual(solve["where"], "device")
        self.assertGreater(report["kernel_launches"], solve["iterations"])


class Module(WithPetsc4py):
    environment = {"PYTHONPATH": str(ROOT / "python"), "PATH": f"{BIN}:{os.environ['PATH']}"}

    def test_enable_before_and_after_petsc_starts(self):
        for steps in ((ENABLE, ENABLE), (INIT, ENABLE, ENABLE)):
            for ranks in (1, 3):
                with self.subTest(steps=steps, ranks=ranks):
                    self.check_laplace(PYTHON, steps, ranks, env=self.environment)

    def test_the_report_behind_the_launcher(self):
        self.check_laplace(
            PYTHON, (), launcher=(BIN / "graft-run",), env={**self.environment, "PETSC_OPTIONS": OPTIONS}
        )

    def test_petscs_libraries_stay_private(self):
        """Otherwise what is imported later, such as DOLFINx, may bind to another METIS than without Graft."""
        probe = "import ctypes; print('global:', [hasattr(ctypes.CDLL(None), name) for name in ('VecSet', 'dgemm_')])"
        start, report = "from petsc4py import PETSc", "petsc_graft.report()"
        environment = {**self.environment, "PETSC_OPTIONS": OPTIONS}

        def visible(*steps, launcher=()):
            script = "; ".join(("import petsc_graft", *steps, probe))
            return summary(self.succeed(*launcher, PYTHON, "-B", "-c", script, env=environment))["global"]

        stock = visible(start)
        self.assertEqual(visible(start, report, launcher=(BIN / "graft-run",)), stock)
        self.assertEqual(visible(ENABLE, start, report), stock)
        self.assertEqual(visible(start, ENABLE, report), stock)

    def test_in_the_interpreter(self):
        for backend in ("host", *BACKENDS):
            with self.subTest(backend):
                environment = {**self.environment, "GRAFT_TEST_BACKEND": backend}
                self.succeed(PYTHON, "-B", ROOT / "test/python/test_module.py", env=environment)

    def test_check_knows_pythons_petsc(self):
        environment = {"PETSC_OPTIONS": "-graft_backend checked"}
        for ranks in (1, 2):
            result = self.succeed(BIN / "graft-run", "--check", PYTHON, ranks=ranks, env=environment)
            self.assertEqual(result.stdout.count("a PETSc that matches"), 1)


class Pip(WithPetsc4py):
    def test_install_from_git(self):
        listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
        if listed.returncode != 0:
            self.skipTest("this is no git checkout")
        # The working tree, which may differ from the last commit.
        source, venv = self.folder / "source", self.folder / "venv"
        for name in filter(lambda name: (ROOT / name).is_file(), listed.stdout.split("\0")):
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
        for command in ("init", "add --all", "-c user.name=test -c user.email=test commit --message=test"):
            self.succeed("git", *command.split(), cwd=source)
        self.succeed(PYTHON, "-m", "venv", "--system-site-packages", venv)
        # Nothing but petsc4py may tell it of a PETSc. It needs no speed, and pip needs the user's settings.
        hidden = {"PKG_CONFIG_LIBDIR": os.devnull, "HOME": os.path.expanduser("~")}
        quick = ("--config-settings=cmake.define.GRAFT_CUDA=OFF", "--config-settings=cmake.build-type=None")
        self.succeed(
            venv / "bin/pip", "install", "--no-cache-dir", *quick, f"git+file://{source}", env=hidden, timeout=900
        )
        shutil.rmtree(source)

        self.check_laplace(venv / "bin/python", (ENABLE,), ranks=2)
        self.check_laplace(venv / "bin/python", (), launcher=(venv / "bin/graft-run",), env={"PETSC_OPTIONS": OPTIONS})
        self.check_stand_ins(venv / "bin/graft-run", BIN / "diffusion")
        # It has found the same optional libraries as the build in the checkout.
        checks = [
            self.succeed(folder / "graft-run", "--check", venv / "bin/python", env={"PETSC_OPTIONS": OPTIONS}).stdout
            for folder in (venv / "bin", BIN)
        ]
        installed, built = (
            [line for line in text.splitlines() if line.startswith(("SLEPc", "METIS"))] for text in checks
        )
        self.assertEqual((len(installed), installed), (2, built))


if __name__ == "__main__":
    outcome = unittest.main(exit=False, verbosity=2).result
    sys.exit(1 if not outcome.wasSuccessful() else SKIPPED if outcome.skipped else 0)
