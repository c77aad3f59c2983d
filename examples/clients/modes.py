"""The lowest modes of a membrane, by slepc4py's shift-and-invert: graft-run python3 modes.py"""

from petsc4py import PETSc
from slepc4py import SLEPc

n = PETSc.Options().getInt("n", 120)
width = n * 3 // 4
A = PETSc.Mat().createAIJ(n * width, nnz=5)
for row in range(*A.getOwnershipRange()):
    y, x = divmod(row, width)
    A[row, row] = 4
    for step, exists in ((-width, y > 0), (-1, x > 0), (1, x < width - 1), (width, y < n - 1)):
        if exists:
            A[row, row + step] = -1
A.assemble()

eps = SLEPc.EPS().create()
eps.setOperators(A)
eps.setProblemType(SLEPc.EPS.ProblemType.HEP)
eps.setDimensions(6)
eps.setTarget(0)
eps.getST().setType("sinvert")
eps.setFromOptions()
eps.solve()

PETSc.Sys.Print("eigenvalues:", *(f"{eps.getEigenvalue(k).real:.12e}" for k in range(6)))
PETSc.Sys.Print(f"residual: {max(eps.computeError(k) for k in range(6)):.1e}")
