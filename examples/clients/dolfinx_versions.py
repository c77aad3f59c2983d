"""What differs between Debian's DOLFINx 0.5 and conda-forge's 0.11."""

from typing import Any

import dolfinx
from dolfinx import fem

IS_OLD = dolfinx.__version__.startswith("0.5.")
# LinearProblem's further arguments.
PREFIX = {} if IS_OLD else {"petsc_options_prefix": "problem_"}


def linear_space(mesh: Any, of_vectors: bool = False) -> Any:
    if IS_OLD:
        return (fem.VectorFunctionSpace if of_vectors else fem.FunctionSpace)(mesh, ("Lagrange", 1))
    return fem.functionspace(mesh, ("Lagrange", 1, (mesh.geometry.dim,)) if of_vectors else ("Lagrange", 1))


def vector_of(function: Any) -> Any:
    return function.vector if IS_OLD else function.x.petsc_vec
