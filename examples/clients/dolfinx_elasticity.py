"""A clamped beam under its own weight, with DOLFINx and GAMG: graft-run python3 dolfinx_elasticity.py"""

import numpy as np
import ufl
from dolfinx import fem, mesh
from dolfinx.fem import petsc
from dolfinx_versions import linear_space, vector_of
from mpi4py import MPI
from petsc4py import PETSc

n = PETSc.Options().getInt("n", 8)
beam = mesh.create_box(MPI.COMM_WORLD, [np.zeros(3), np.array([3.0, 1.0, 1.0])], [3 * n, n, n])
V = linear_space(beam, of_vectors=True)
wall = fem.locate_dofs_geometrical(V, lambda x: np.isclose(x[0], 0))
clamp = fem.dirichletbc(np.zeros(3, dtype=PETSc.ScalarType), wall, V)

u, v = ufl.TrialFunction(V), ufl.TestFunction(V)
stress = 2 * ufl.sym(ufl.grad(u)) + 1.5 * ufl.div(u) * ufl.Identity(3)
stiffness = fem.form(ufl.inner(stress, ufl.grad(v)) * ufl.dx)
weight = fem.form(ufl.inner(ufl.as_vector((0.0, 0.0, -0.01)), v) * ufl.dx)

A = petsc.assemble_matrix(stiffness, bcs=[clamp])
A.assemble()
b = petsc.assemble_vector(weight)
b.ghostUpdate(addv=PETSc.InsertMode.ADD, mode=PETSc.ScatterMode.REVERSE)
petsc.set_bc(b, [clamp])

# The rigid motions, which multigrid must keep.
points = V.tabulate_dof_coordinates()
motions = [b.duplicate() for _ in range(6)]
for k, motion in enumerate(motions):
    axis = np.eye(3)[k % 3]
    with motion.localForm() as local:
        local.array[:] = (np.cross(axis, points) if k > 2 else np.broadcast_to(axis, points.shape)).ravel()
    for earlier in motions[:k]:
        motion.axpy(-motion.dot(earlier), earlier)
    motion.normalize()
A.setNearNullSpace(PETSc.NullSpace().create(vectors=motions))

ksp = PETSc.KSP().create(beam.comm)
ksp.setOperators(A)
ksp.setType("cg")
ksp.getPC().setType("gamg")
ksp.setTolerances(rtol=1e-8)
ksp.setFromOptions()
displacement = fem.Function(V)
ksp.solve(b, vector_of(displacement))
displacement.x.scatter_forward()

PETSc.Sys.Print(f"iterations: {ksp.getIterationNumber()}")
PETSc.Sys.Print(f"norm: {vector_of(displacement).norm():.10e}")
sag = beam.comm.allreduce(fem.assemble_scalar(fem.form(displacement[2] * ufl.dx)))
PETSc.Sys.Print(f"sum: {sag.real:.10e}")
