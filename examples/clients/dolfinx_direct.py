"""Five problems that DOLFINx 0.5 solves with LU: graft-run python3 dolfinx_direct.py stokes

The others are poisson, darcy, cahn-hilliard and helmholtz. The last has absorbing walls if the scalars are complex.
"""

import sys
from typing import Any

import numpy as np
import ufl
from dolfinx import fem, mesh, nls
from dolfinx.fem.petsc import LinearProblem, NonlinearProblem
from mpi4py import MPI
from petsc4py import PETSc
from ufl import div, ds, dx, grad, inner

LU = {"ksp_type": "preonly", "pc_type": "lu"}
MUMPS = {**LU, "pc_factor_mat_solver_type": "mumps"}

n = PETSc.Options().getInt("n", 64)
square = mesh.create_unit_square(MPI.COMM_WORLD, n, n)
cell, position = square.ufl_cell(), ufl.SpatialCoordinate(square)
source = ufl.exp(-20 * ((position[0] - 0.3) ** 2 + (position[1] - 0.6) ** 2))
walls = mesh.locate_entities_boundary(square, 1, lambda x: np.full(x.shape[1], True))
linear = ufl.FiniteElement("Lagrange", cell, 1)


def poisson() -> Any:
    V = fem.FunctionSpace(square, linear)
    u, v = ufl.TrialFunction(V), ufl.TestFunction(V)
    fixed = fem.dirichletbc(PETSc.ScalarType(0), fem.locate_dofs_topological(V, 1, walls), V)
    return LinearProblem(inner(grad(u), grad(v)) * dx, inner(source, v) * dx, [fixed], petsc_options=LU).solve()


def helmholtz() -> Any:
    V = fem.FunctionSpace(square, ("Lagrange", 2))
    u, v, wave_number = ufl.TrialFunction(V), ufl.TestFunction(V), 20
    form = (inner(grad(u), grad(v)) - wave_number**2 * inner(u, v)) * dx
    if np.issubdtype(PETSc.ScalarType, np.complexfloating):
        form -= 1j * wave_number * inner(u, v) * ds
    return LinearProblem(form, inner(source, v) * dx, petsc_options=MUMPS).solve()


def stokes() -> Any:
    """Walls all round leave the pressure's level open, so the matrix is singular."""
    W = fem.FunctionSpace(square, ufl.VectorElement("Lagrange", cell, 2) * linear)
    (u, p), (v, q) = ufl.TrialFunctions(W), ufl.TestFunctions(W)
    V = W.sub(0).collapse()[0]
    no_slip = fem.dirichletbc(fem.Function(V), fem.locate_dofs_topological((W.sub(0), V), 1, walls), W.sub(0))
    form = (inner(grad(u), grad(v)) - inner(p, div(v)) - inner(div(u), q)) * dx
    options = {**MUMPS, "mat_mumps_icntl_24": 1, "mat_mumps_icntl_25": 0, "mat_mumps_icntl_14": 200}
    return LinearProblem(form, inner(source, v[1]) * dx, [no_slip], petsc_options=options).solve().sub(0)


def darcy() -> Any:
    W = fem.FunctionSpace(square, ufl.FiniteElement("BDM", cell, 1) * ufl.FiniteElement("DG", cell, 0))
    (flux, p), (v, q) = ufl.TrialFunctions(W), ufl.TestFunctions(W)
    form = (inner(flux, v) + inner(p, div(v)) + inner(div(flux), q)) * dx
    options = {**MUMPS, "mat_mumps_icntl_14": 200}
    return LinearProblem(form, -inner(source, q) * dx, petsc_options=options).solve().sub(1)


def cahn_hilliard() -> Any:
    """It takes three implicit steps, with the default solver of DOLFINx's Newton method."""
    W = fem.FunctionSpace(square, linear * linear)
    now, before = fem.Function(W), fem.Function(W)
    now.sub(0).interpolate(lambda x: 0.63 + 0.02 * np.cos(17 * x[0]) * np.cos(11 * x[1] ** 2))
    now.x.scatter_forward()
    (c, potential), (v, q) = ufl.split(now), ufl.TestFunctions(W)
    transport = inner(c - before[0], v) + 5e-6 * inner(grad(potential), grad(v))
    balance = inner(potential - 200 * c * (1 - c) * (1 - 2 * c), q) - 0.01 * inner(grad(c), grad(q))
    newton = nls.petsc.NewtonSolver(square.comm, NonlinearProblem((transport + balance) * dx, now))
    for _ in range(3):
        before.x.array[:] = now.x.array
        newton.solve(now)
    return now.sub(1)


PROBLEMS = {
    "poisson": poisson,
    "helmholtz": helmholtz,
    "stokes": stokes,
    "darcy": darcy,
    "cahn-hilliard": cahn_hilliard,
}
if len(sys.argv) < 2 or sys.argv[1] not in PROBLEMS:
    sys.exit(f"Name one of these problems: {', '.join(PROBLEMS)}.")
field = PROBLEMS[sys.argv[1]]()
square_of_norm = square.comm.allreduce(fem.assemble_scalar(fem.form(inner(field, field) * dx)))
PETSc.Sys.Print(f"norm: {np.sqrt(square_of_norm.real):.12e}")
