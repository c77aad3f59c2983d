"""A five-point Laplacian with petsc4py: graft-run python3 laplace.py -n 512 -graft_view"""

import sys

import petsc4py

petsc4py.init(sys.argv)
from petsc4py import PETSc  # noqa: E402

n = PETSc.Options().getInt("n", 64)
A = PETSc.Mat().createAIJ([n * n, n * n], nnz=5)
for row in range(*A.getOwnershipRange()):
    i, j = divmod(row, n)
    neighbours = [p * n + q for p, q in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)) if 0 <= p < n and 0 <= q < n]
    A.setValues(row, [row, *neighbours], [4.0] + [-1.0] * len(neighbours))
A.assemble()

x, b = A.createVecs()
b.set(1 / (n + 1) ** 2)
solution = x.getArray()  # NumPy's view of x, which the solve fills

ksp = PETSc.KSP().create()
ksp.setOperators(A)
ksp.setType("cg")
ksp.setTolerances(rtol=1e-8)
ksp.setFromOptions()
ksp.solve(b, x)

PETSc.Sys.Print(f"matrix: {A.getType()}")
PETSc.Sys.Print(f"iterations: {ksp.getIterationNumber()}")
PETSc.Sys.Print(f"norm: {x.norm():.10e}")
PETSc.Sys.Print(f"sum: {solution.sum().real:.10e} on the first rank")
