"""Programs in other languages and on other libraries, behind graft-run. Name one class; it skips without its client."""

import json
import math
import os
import shutil
import sys
import unittest
from pathlib import Path

from harness import BACKENDS, BIN, COMPLEX, REQUESTS, ROOT, SINGLE, SKIPPED, CliTest, run, summary, transcript

CLIENTS = ROOT / "examples/clients"
# Debian's packages are for its own Python, which need not be the first on PATH.
PYTHON = os.environ.get("GRAFT_TEST_PYTHON", "/usr/bin/python3")
PETSC_LIBRARIES = os.environ.get("GRAFT_TEST_PETSC_LIBRARIES", "").split("|")
PETSC_INCLUDES = [f"-I{folder}" for folder in os.environ.get("GRAFT_TEST_PETSC_INCLUDES", "").split("|")]
SCALAR_BYTES = (4 if SINGLE else 8) * (2 if COMPLEX else 1)
# Ranks, ranks a device, and the part of a vector that may cross in an iteration: a few sums, and halos between devices.
ONE_DEVICE = ((1, 1, 0.2), (4, 4, 0.2))
LAYOUTS = (*ONE_DEVICE, (3, 1, 0.9))
KEPT_VIEWS = """
from petsc4py import PETSc
A = PETSc.Mat().create()
A.setSizes(60)
A.setFromOptions()
A.setUp()
for row in range(*A.getOwnershipRange()):
    A[row, row] = 2
A.assemble()
x, b = A.createVecs()
solution, right, seen = x.getArray(), b.getArray(), []
ksp = PETSc.KSP().create()
ksp.setOperators(A)
for step in (1, 2, 3):
    right[:] = 2 * step
    b.stateIncrease()
    ksp.solve(b, x)
    seen.append(round(float(solution.mean().real), 6))
PETSc.Sys.Print(f"seen: {seen}")
"""
GAMG = """
from petsc4py import PETSc
A = PETSc.Mat().createAIJ(900, nnz=3)
for row in range(*A.getOwnershipRange()):
    for column in range(max(row - 1, 0), min(row + 2, 900)):
        A[row, column] = 2 if row == column else -1
A.assemble()
x, b = A.createVecs()
b.set(1)
ksp = PETSc.KSP().create()
ksp.setOperators(A)
ksp.getPC().setType("gamg")
ksp.solve(b, x)
if A.comm.rank == 0:
    print("answer:", ksp.getPC().%s)
A.comm.barrier()
"""


def require_python(module):
    """It must also run on the PETSc that Graft was built for."""
    probe = f"import {module}, petsc4py.PETSc; print(open('/proc/self/maps').read())"
    maps = run(PYTHON, "-c", probe).stdout if shutil.which(PYTHON) else ""
    if not any(str(Path(library).resolve()) in maps for library in PETSC_LIBRARIES if "petsc" in Path(library).name):
        raise unittest.SkipTest(f"{PYTHON} has no {module} for this PETSc")


class Client(CliTest):
    slack = 2  # in iterations

    def launch(self, command, options, ranks):
        # DOLFINx compiles its forms into the cache, and gives PETSc no arguments.
        environment = {"PETSC_OPTIONS": options, "XDG_CACHE_HOME": str(BIN.parent / "client-cache")}
        return summary(self.succeed(*command, ranks=ranks, env=environment, timeout=300))

    def launch_with_graft(self, command, options, ranks):
        path = self.folder / "report.json"
        options += f" -graft_strict -graft_adopt_rows 0 -graft_report {path}"
        return self.launch((BIN / "graft-run", *command), options, ranks), json.loads(path.read_text())

    def compare(self, *command):
        for ranks in (2, 1):
            stock = self.launch(command, "-ksp_rtol 1e-8", ranks)
            for backend in BACKENDS:
                with self.subTest(ranks=ranks, backend=backend):
                    result, report = self.launch_with_graft(
                        command, f"-ksp_rtol 1e-8 -graft_amg 0 -graft_backend {backend}", ranks
                    )
                    self.assertEqual(result.get("matrix"), stock.get("matrix"))
                    self.assertAlmostEqual(int(result["iterations"]), int(stock["iterations"]), delta=self.slack)
                    for figure in stock.keys() & {"norm", "sum"}:
                        ratio = float(result[figure].split()[0]) / float(stock[figure].split()[0])
                        self.assertAlmostEqual(ratio, 1, delta=1e-6)
                    self.assertEqual(report["solves"][0]["where"], "device")
                    self.assertGreater(report["kernel_launches"], int(result["iterations"]))
        self.check_traffic(command, result, report)

    def check_traffic(self, command, long_result, long_report):
        """On one rank, further iterations move a few numbers each. On two, -graft_strict has watched them."""
        result, report = self.launch_with_graft(
            command, f"-ksp_rtol 1e-2 -graft_amg 0 -graft_backend {BACKENDS[-1]}", 1
        )
        more = int(long_result["iterations"]) - int(result["iterations"])
        self.assertGreater(more, 0)
        for direction in ("bytes_to_device", "bytes_to_host"):
            self.assertLess((long_report[direction] - report[direction]) / more, report["solves"][0]["rows"])

    def compare_layouts(self, command, method, options, tolerance, check_answer, layouts=LAYOUTS):
        """Checks the answer, and the traffic of the iterations that a smaller value of the option `tolerance` adds."""
        stock = self.launch(command, f"{options} {tolerance} 1e-8", 1)
        options += " -graft_backend checked -graft_amg_rows 0"
        for ranks, group, vectors in layouts:
            with self.subTest(ranks=ranks):
                (short, less), (result, more) = (
                    self.launch_with_graft(
                        command, f"{options} -graft_ranks_per_device {group} {tolerance} {end}", ranks
                    )
                    for end in (1e-5, 1e-8)
                )
                check_answer(result, stock)
                self.assertLess(int(result["iterations"]), 1.5 * int(stock["iterations"]))
                solves = [solve for solve in more["solves"] if solve["ksp"] == method]
                self.assertEqual(len(solves), 1, more["solves"])
                self.assertEqual(solves[0]["where"], "device", solves[0])
                iterations = int(result["iterations"]) - int(short["iterations"])
                self.assertGreater(iterations, 0)
                self.assertGreater(more["kernel_launches"] - less["kernel_launches"], iterations)
                moved = sum(more[key] - less[key] for key in ("bytes_to_device", "bytes_to_host"))
                self.assertLess(moved / iterations, vectors * solves[0]["rows"] * SCALAR_BYTES)


class Slepc(Client):
    def check_modes(self, method, options):
        if not (BIN / "eigenvalues").exists() or SINGLE:
            self.skipTest("this PETSc has no SLEPc, or single precision")
        # A narrow strip has short halos.
        options += f" -eps_type {method} -eps_nev 2 -da_grid_x 16 -da_grid_y 160"
        exact = [4 - 2 * math.cos(math.pi / 17) - 2 * math.cos(mode * math.pi / 161) for mode in (1, 2)]

        def check_answer(result, stock):
            for known in (exact, stock["eigenvalues"].split()):
                for value, expected in zip(result["eigenvalues"].split(), known):
                    self.assertAlmostEqual(float(value) / float(expected), 1, delta=1e-8)
            self.assertLess(float(result["residual"].split()[0]), 2e-8)

        self.compare_layouts((BIN / "eigenvalues",), f"eps {method}", options, "-eps_tol", check_answer)

    def test_krylov_schur(self):
        self.check_modes("krylovschur", "-eps_ncv 12")  # an iteration is a restart, of five products or more

    def test_lobpcg(self):
        self.check_modes("lobpcg", "-st_ksp_type preonly -st_pc_type bjacobi")


class Petsc4py(Client):
    def test_laplace(self):
        require_python("petsc4py")
        self.compare(PYTHON, CLIENTS / "laplace.py")

    def test_kept_views_are_current(self):
        require_python("petsc4py")
        program = self.write(KEPT_VIEWS, "views.py")
        for ranks in (1, 3):
            result, report = self.launch_with_graft((PYTHON, program), f"-graft_backend {BACKENDS[-1]}", ranks)
            self.assertEqual(result["seen"], "[1.0, 2.0, 3.0]")
            self.assertGreater(report["kernel_launches"], 0)

    def test_one_rank_may_ask_about_the_levels(self):
        require_python("petsc4py")
        options = "-graft_backend checked -graft_amg_rows 0 -graft_ranks_per_device 2"
        counting = self.write(GAMG % "getMGLevels()", "count.py")
        result, report = self.launch_with_graft((PYTHON, counting), options, 2)
        self.assertGreater(int(result["answer"]), 1)
        self.assertEqual(report["solves"][0]["served_by"], "graftamg")
        fetching = self.write(GAMG % "getMGCoarseSolve().getOperators()[0].size", "fetch.py")
        result, _ = self.launch_with_graft((PYTHON, fetching), options, 2)
        self.assertEqual(result, self.launch((PYTHON, fetching), "", 2))

    def test_another_petsc_is_named(self):
        require_python("petsc4py")
        others = [
            path
            for path in Path("/usr/lib/petscdir").glob(f"*/*-{'real' if COMPLEX else 'complex'}")
            if (path / "lib/python3").exists()
        ]
        if not others:
            self.skipTest("there is no petsc4py for the other scalars")
        command = (BIN / "graft-run", PYTHON, CLIENTS / "laplace.py")
        result = self.succeed(*command, env={"PETSC_DIR": str(others[0])})
        self.assertRegex(result.stderr, "built for PETSc .* but the program runs PETSc .* runs on the host")


class Dolfinx(Client):
    slack = 6  # each run partitions the mesh differently, and so gets other multigrid levels

    @classmethod
    def setUpClass(cls):
        require_python("dolfinx")

    def test_poisson(self):
        self.compare(PYTHON, CLIENTS / "dolfinx_poisson.py")

    def test_elasticity(self):
        self.compare(PYTHON, CLIENTS / "dolfinx_elasticity.py")

    def check_stokes(self, method, options, layouts):
        def check_answer(result, stock):
            for figure in ("norm", "sum"):
                self.assertAlmostEqual(float(result[figure]) / float(stock[figure]), 1, delta=1e-5)

        # A long tank has short halos.
        options += f" -ksp_type {method} -n 6 -length 8"
        self.compare_layouts(
            (PYTHON, CLIENTS / "dolfinx_stokes.py"), method, options, "-ksp_rtol", check_answer, layouts
        )

    def test_stokes_with_an_additive_split(self):
        self.check_stokes("minres", "-fieldsplit_u_pc_type sor", LAYOUTS)

    def test_stokes_with_multigrid(self):
        # On so small a mesh, the halos of a cycle's many products come to more than a vector.
        self.check_stokes("minres", "", ONE_DEVICE)

    def test_stokes_with_a_schur_split(self):
        self.check_stokes("fgmres", "-pc_fieldsplit_type schur -pc_fieldsplit_schur_fact_type upper", ONE_DEVICE)

    def test_multigrid_stands_in(self):
        for client in ("dolfinx_poisson.py", "dolfinx_elasticity.py"):
            for request, factor in REQUESTS.items():
                with self.subTest(client=client, request=request):
                    command, options = (PYTHON, CLIENTS / client), f"-ksp_rtol 1e-8 -pc_type {request}"
                    stock = self.launch(command, options, 2)
                    options += f" -graft_backend {BACKENDS[-1]} -graft_amg_rows 0"
                    result, report = self.launch_with_graft(command, options, 2)
                    self.assertEqual(report["solves"][0]["served_by"], "graftamg")
                    self.assertLessEqual(int(result["iterations"]), factor * int(stock["iterations"]))
                    self.assertAlmostEqual(float(result["norm"]) / float(stock["norm"]), 1, delta=1e-6)


class Fortran(Client):
    def build(self, source):
        folders = [f"-Wl,-rpath,{Path(library).parent}" for library in PETSC_LIBRARIES]
        flags = ("-ffree-line-length-none", *PETSC_INCLUDES, *folders)
        return run("mpifort", *flags, source, *PETSC_LIBRARIES, "-o", self.folder / "program")

    def test_laplace(self):
        probe = self.write("use petscksp\ninteger e\ncall MPI_Finalize(e)\ncall PetscFinalize(e)\nend\n", "probe.F90")
        if not shutil.which("mpifort") or self.build(probe).returncode != 0:
            self.skipTest("there is no Fortran compiler that can use this PETSc's modules and MPI")
        built = self.build(CLIENTS / "laplace.F90")
        self.assertEqual(built.returncode, 0, transcript(built))
        self.compare(self.folder / "program")


def main():
    outcome = unittest.main(exit=False, verbosity=2).result
    sys.exit(1 if not outcome.wasSuccessful() else SKIPPED if outcome.skipped else 0)


if __name__ == "__main__":
    main()
