"""Python programs that ask for LU, behind graft-run. Name one class; it skips without its client."""

import json
import math

from harness import BACKENDS, BIN, COMPLEX
from test_clients import CLIENTS, PYTHON, Client, main, require_python

TIME_LOOP = """
from petsc4py import PETSc
import numpy as np
options, n = PETSc.Options(), 250
rows = np.arange(n * n, dtype=PETSc.IntType)[:, None]
A = PETSc.Mat().createAIJ(n * n, nnz=5)
columns = rows + np.array([-n, -1, 0, 1, n], dtype=PETSc.IntType)
columns[(columns >= n * n) | (abs(columns % n - rows % n) > 1)] = -1
A.setValuesRCV(rows, columns, np.tile([-1.0, -1, 4.01, -1, -1], (n * n, 1)))
A.assemble()
x, b = A.createVecs()
x.set(1)
ksp = PETSc.KSP().create()
ksp.setOperators(A)
ksp.setType("preonly")
ksp.getPC().setType("lu")
ksp.setFromOptions()
for step in range(options.getInt("steps")):
    if step % options.getInt("changes", 1000) == 1:
        A.shift(1e-4)
    b.axpby(0.01, 0, x)
    ksp.solve(b, x)
print(f"norm: {x.norm():.12e}")
"""
# Ranks, and ranks a device.
PLACEMENTS = ((1, 1), (3, 1), (4, 4))


class Served(Client):
    def served_runs(self, *command, options):
        """Gives what the program prints in each placement, where graftlu must have served all of it."""
        for ranks, group in PLACEMENTS:
            own = f"{options} -graft_backend {BACKENDS[-1]} -graft_ranks_per_device {group}"
            result, report = self.launch_with_graft(command, own, ranks)
            places = {(solve["where"], solve["served_by"]) for solve in report["solves"]}
            self.assertEqual(places, {("device", "graftlu")}, (command, ranks, report["solves"]))
            yield result


class Petsc4py(Client):
    def test_a_factor_moves_once_it_has_been_used_enough(self):
        require_python("petsc4py")
        command = (PYTHON, self.write(TIME_LOOP, "loop.py"))
        path = self.folder / "report.json"
        for options, places in (
            ("-steps 3", {"left alone"}),
            ("-steps 420", {"left alone", "device"}),
            ("-steps 36 -changes 2", {"left alone", "device"}),
            # The values that were factored are gone by then.
            ("-steps 420 -ksp_reuse_preconditioner", {"left alone"}),
        ):
            with self.subTest(options):
                stock = self.launch(command, options, 1)
                own = f"{options} -graft_backend checked -graft_if_faster 1 -graft_report {path}"
                result = self.launch((BIN / "graft-run", *command), own, 1)
                self.assertAlmostEqual(float(result["norm"]) / float(stock["norm"]), 1, delta=1e-9)
                self.assertEqual({solve["where"] for solve in json.loads(path.read_text())["solves"]}, places)


class Slepc4py(Served):
    def test_modes(self):
        require_python("slepc4py")
        sides = [[2 - 2 * math.cos(math.pi * k / (n + 1)) for k in range(1, 7)] for n in (40, 30)]
        exact = sorted(a + b for a in sides[0] for b in sides[1])[:6]
        for result in self.served_runs(PYTHON, CLIENTS / "modes.py", options="-n 40"):
            for value, expected in zip(result["eigenvalues"].split(), exact, strict=True):
                self.assertAlmostEqual(float(value) / expected, 1, delta=1e-9)
            self.assertLess(float(result["residual"]), 1e-5)


class Dolfinx(Served):
    def test_each_problem(self):
        require_python("dolfinx")
        for problem in ("poisson", "helmholtz", "stokes", "darcy", *(() if COMPLEX else ("cahn-hilliard",))):
            with self.subTest(problem):
                command = (PYTHON, CLIENTS / "dolfinx_direct.py", problem)
                expected = float(self.launch(command, "-n 24", 1)["norm"])
                for result in self.served_runs(*command, options="-n 24"):
                    self.assertAlmostEqual(float(result["norm"]) / expected, 1, delta=1e-8)


if __name__ == "__main__":
    main()
