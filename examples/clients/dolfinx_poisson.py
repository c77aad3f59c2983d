"""Poisson's equation with DOLFINx: graft-run python3 dolfinx_poisson.py"""

import numpy as np
import ufl
from dolfinx import fem, mesh
from dolfinx.fem.petsc import LinearProblem
from dolfinx_versions import PREFIX, linear_space, vector_of
from mpi4py import MPI
from petsc4py import PETSc

options = PETSc.Options()
n = options.getInt("n", 96)
square = mesh.create_unit_square(MPI.COMM_WORLD, n, n)
V = linear_space(square)
walls = fem.locate_dofs_geometrical(V, lambda x: np.isclose(x[0], 0) | np.isclose(x[0], 1))

u, v = ufl.TrialFunction(V), ufl.TestFunction(V)
source = 1 + ufl.SpatialCoordinate(square)[1]
problem = LinearProblem(
    ufl.inner(ufl.grad(u), ufl.grad(v)) * ufl.dx,
    ufl.inner(source, v) * ufl.dx,
    bcs=[fem.dirichletbc(PETSc.ScalarType(0), walls, V)],
    petsc_options={
        "ksp_type": "cg",
        "pc_type": options.getString("pc_type", "jacobi"),
        "ksp_rtol": options.getReal("ksp_rtol", 1e-8),
    },
    **PREFIX,
)
solution = problem.solve()

PETSc.Sys.Print(f"iterations: {problem.solver.getIterationNumber()}")
PETSc.Sys.Print(f"norm: {vector_of(solution).norm():.10e}")
integral = square.comm.allreduce(fem.assemble_scalar(fem.form(solution * ufl.dx)))  # this reads the ghosts too
PETSc.Sys.Print(f"sum: {integral.real:.10e}")
