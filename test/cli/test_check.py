"""graft-run --check and --view, and the notice of a missing GPU."""

import shutil
import unittest
from pathlib import Path

from harness import BACKENDS, BIN, COMPLEX, CliTest, run, transcript

LAUNCHER = BIN / "graft-run"
SIMULATED = {"PETSC_OPTIONS": "-graft_backend checked"}


class Check(CliTest):
    def copy_without(self, name):
        shutil.copytree(BIN.parent / "lib", self.folder / "lib", ignore=shutil.ignore_patterns("*.a", name))
        (self.folder / "bin").mkdir()
        return shutil.copy(LAUNCHER, self.folder / "bin")

    def has_one_fault(self, pattern, *command, **keywords):
        result = run(*command, **keywords)
        self.assertEqual((result.returncode, result.stdout.count("To do: ")), (1, 1), transcript(result))
        self.assertRegex(result.stdout, pattern)
        return result.stdout

    def test_a_sound_installation(self):
        program = shutil.copy(BIN / "diffusion", self.folder / "my $(app); 'x'")
        text = self.succeed(LAUNCHER, "--check", program, "-n", 4, env=SIMULATED).stdout
        for line in (
            r"PETSc +3\.\d+\.\d+, /.*libpetsc",
            r"MPI +\S",
            r"driver +\S",
            r"SLEPc +\S",
            r"METIS +\S",
            "solve +right on the checked",
        ):
            self.assertRegex(text, f"(?m)^{line}")
        self.assertIn(f"{program} runs a PETSc that matches", text)

    def test_a_missing_gpu_is_told_once_with_a_remedy(self):
        if "cuda" in BACKENDS:
            self.assertRegex(self.succeed(LAUNCHER, "--check").stdout, "GPU +NVIDIA.*\nsolve +right on the cuda")
        hidden = {"CUDA_VISIBLE_DEVICES": "-1"}
        launchers = {self.copy_without("libgraft_cuda.so"): "nvcc on PATH"}
        if (BIN.parent / "lib/libgraft_cuda.so").exists():
            launchers[LAUNCHER] = "(machine with a GPU|nvidia-smi)"
        for launcher, remedy in launchers.items():
            text = self.has_one_fault(f"GPU +FAULT: .*\n +To do: .*{remedy}", launcher, "--check", env=hidden)
            self.assertIn("right on the checked", text)
            notice = self.succeed(launcher, BIN / "diffusion", "-n", 4, ranks=2, env=hidden).stderr
            self.assertRegex(notice, f"\\AGraft: using the host back end.*{remedy}.*\n\\Z")

    def test_under_a_launcher_one_rank_tells_what_it_would_alone(self):
        command = (LAUNCHER, "--check", BIN / "diffusion")
        for options in ("", "-graft_backend checked", "-graft_backend x"):
            with self.subTest(options):
                environment = {"CUDA_VISIBLE_DEVICES": "-1", "PETSC_OPTIONS": options}
                alone, launched = (run(*command, ranks=ranks, env=environment) for ranks in (1, 3))
                self.assertEqual(launched.returncode, alone.returncode, transcript(launched))
                self.assertTrue(launched.stdout.startswith(alone.stdout), transcript(launched))
                self.assertEqual(launched.stdout.count("built for PETSc"), 1, transcript(launched))

    def test_faults_of_the_program(self):
        (self.folder / "python9").symlink_to(shutil.which("false"))
        for program, pattern in (
            ("absent", "absent was not found"),
            ("true", "not linked with a shared PETSc"),
            (self.folder / "python9", "cannot import petsc4py"),
        ):
            with self.subTest(program):
                self.has_one_fault(f"program +FAULT: .*{pattern}", LAUNCHER, "--check", program, env=SIMULATED)

    def program_with(self, *libraries):
        command = ["cc", self.write("int main(void) { return 0; }", "app.c"), "-o", self.folder / "app"]
        command += ["-Wl,--no-as-needed", "-Wl,--allow-shlib-undefined"]
        for library in map(Path, libraries):
            command += [f"-L{library.parent}", f"-l:{library.name}", f"-Wl,-rpath,{library.parent}"]
        self.succeed(*command)
        return self.folder / "app"

    def library(self, name, code="int number;"):
        self.succeed("cc", "-shared", "-fPIC", self.write(code, "library.c"), "-o", self.folder / name)
        return self.folder / name

    def test_a_program_with_another_petsc(self):
        stand_in = shutil.copy(BIN.parent / "test/cli/libother_version.so", self.folder / "libpetsc_other.so")
        others = Path("/usr/lib/petscdir").glob(f"*/*-{'real' if COMPLEX else 'complex'}/lib/libpetsc*.so")
        differs, clashes = "built for PETSc .* but the program runs PETSc", "does not load beside Graft's"
        of_another_mpi = self.library("libpetsc_clashing.so", "extern int of_mpi; int* pointer = &of_mpi;")
        cases = {stand_in: differs, of_another_mpi: clashes, **dict.fromkeys(others, f"({differs}|{clashes})")}
        for petsc, fault in cases.items():
            pattern = f"{fault}.*\n +To do: build Graft again with PETSC_DIR"
            self.has_one_fault(pattern, LAUNCHER, "--check", self.program_with(petsc), env=SIMULATED)

    def test_a_program_that_lacks_a_library(self):
        for name, missing in (("libpetsc_some.so", "its PETSc"), ("libmesh.so", "libmesh.so")):
            program = self.program_with(self.library("libpetsc_some.so"), self.library("libmesh.so"))
            (self.folder / name).unlink()
            pattern = f"cannot find {missing}\n +To do: .*LD_LIBRARY_PATH"
            self.has_one_fault(pattern, LAUNCHER, "--check", program, env=SIMULATED)

    def test_faults_of_the_installation(self):
        self.has_one_fault("the plugin does not load", self.copy_without("libgraft_plugin.so"), "--check")
        self.has_one_fault("unknown -graft_backend", LAUNCHER, "--check", env={"PETSC_OPTIONS": "-graft_backend x"})

    def test_another_mpis_launcher(self):
        is_open_mpi = "Open MPI" in self.succeed(LAUNCHER, "--check", env=SIMULATED).stdout
        for name in ("HYDRA", "Intel(R) MPI Library for Linux* OS") if is_open_mpi else ("OpenRTE",):
            self.write(f"#!/bin/sh\necho '{name}'\n", "mpiexec").chmod(0o755)
            environment = {**SIMULATED, "PATH": f"{self.folder}:/usr/bin:/bin"}
            self.has_one_fault("mpiexec +FAULT: .* another MPI", LAUNCHER, "--check", env=environment)

    def test_view_reaches_a_program_that_hides_its_arguments(self):
        hiding = ("sh", "-c", 'exec "$0" -n 4 -graft_backend checked', BIN / "diffusion")
        self.assertNotIn("Graft summary", self.succeed(LAUNCHER, *hiding, "-graft_view").stdout)
        for words in (("--view",), ("--view", "--")):
            self.assertRegex(self.succeed(LAUNCHER, *words, *hiding).stdout, "Graft summary.*\n +in solvers +\\d+%")


if __name__ == "__main__":
    unittest.main()
