"""Buoyant Stokes flow in a closed tank, with DOLFINx's Taylor-Hood elements: graft-run python3 dolfinx_stokes.py

The solver is MINRES with an additive split of a nest. For a Schur split, give PETSC_OPTIONS
-ksp_type fgmres -pc_fieldsplit_type schur -pc_fieldsplit_schur_fact_type upper.
"""

import numpy as np
import ufl
from dolfinx import fem, mesh
from dolfinx.fem import petsc
from mpi4py import MPI
from petsc4py import PETSc

DEFAULTS = {
    "ksp_type": "minres",
    "ksp_rtol": "1e-8",
    "pc_fieldsplit_type": "additive",
    "fieldsplit_u_ksp_type": "preonly",
    "fieldsplit_u_pc_type": "gamg",
    "fieldsplit_p_ksp_type": "preonly",
    "fieldsplit_p_pc_type": "jacobi",
}
options = PETSc.Options()
for name, value in DEFAULTS.items():
    options[name] = options.getString(name, value)

n, length = options.getInt("n", 32), options.getInt("length", 1)
tank = mesh.create_rectangle(MPI.COMM_WORLD, [np.zeros(2), np.array([length, 1.0])], [length * n, n])
V, Q = fem.VectorFunctionSpace(tank, ("Lagrange", 2)), fem.FunctionSpace(tank, ("Lagrange", 1))
walls = mesh.locate_entities_boundary(tank, 1, lambda x: np.full(x.shape[1], True))
no_slip = fem.dirichletbc(np.zeros(2, dtype=PETSc.ScalarType), fem.locate_dofs_topological(V, 1, walls), V)

u, v, p, q = ufl.TrialFunction(V), ufl.TestFunction(V), ufl.TrialFunction(Q), ufl.TestFunction(Q)
viscous = ufl.inner(ufl.grad(u), ufl.grad(v)) * ufl.dx
gradient, divergence = -ufl.inner(p, ufl.div(v)) * ufl.dx, -ufl.inner(ufl.div(u), q) * ufl.dx
A = petsc.assemble_matrix_nest(fem.form([[viscous, gradient], [divergence, None]]), bcs=[no_slip])
A.assemble()

# The mass matrix stands for the Schur complement, which is negative; but MINRES needs a positive additive split.
mass = petsc.assemble_matrix(fem.form(ufl.inner(p, q) * ufl.dx))
mass.assemble()
if options["pc_fieldsplit_type"] == "schur":
    mass.scale(-1)
blocks = [[A.getNestSubMatrix(0, 0), A.getNestSubMatrix(0, 1)], [A.getNestSubMatrix(1, 0), mass]]
P = PETSc.Mat().createNest(blocks)
P.assemble()

lift = petsc.assemble_vector(fem.form(ufl.inner(ufl.cos(ufl.pi * ufl.SpatialCoordinate(tank)[0]), v[1]) * ufl.dx))
lift.ghostUpdate(addv=PETSc.InsertMode.ADD, mode=PETSc.ScatterMode.REVERSE)
petsc.set_bc(lift, [no_slip])
velocity, pressure, no_sources = fem.Function(V), fem.Function(Q), fem.Function(Q)
b, x = PETSc.Vec().createNest([lift, no_sources.vector]), PETSc.Vec().createNest([velocity.vector, pressure.vector])

# Walls all round leave the pressure's level open.
level = b.duplicate()
for part, entry in zip(level.getNestSubVecs(), (0, 1)):
    part.set(entry)
level.normalize()
A.setNullSpace(PETSc.NullSpace().create(vectors=[level]))

ksp = PETSc.KSP().create(tank.comm)
ksp.setOperators(A, P)
ksp.getPC().setType("fieldsplit")
ksp.getPC().setFieldSplitIS(*zip("up", P.getNestISs()[0]))
ksp.setFromOptions()
ksp.solve(b, x)
velocity.x.scatter_forward()

PETSc.Sys.Print(f"iterations: {ksp.getIterationNumber()}")
PETSc.Sys.Print(f"norm: {x.norm():.10e}")
energy = tank.comm.allreduce(fem.assemble_scalar(fem.form(ufl.inner(velocity, velocity) * ufl.dx)))
PETSc.Sys.Print(f"sum: {energy.real:.10e}")
