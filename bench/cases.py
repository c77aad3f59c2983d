"""The benchmark's cases, at full size."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

GRID_SIZES = {"poisson7": 256, "diffusion7": 256, "hex27": 160, "block3": 80, "irregular": 160}
MULTIGRID_SIZES = {"diffusion7": 128, "layers": 128, "jumps": 128, "tets": 80, "poisson7": 256, "elasticity": 52}
# The workload, its side, and what the program asks for.
DIRECT_PROBLEMS = {
    "plate": ("triangles", 1400, "definite"),
    "cube": ("diffusion7", 100, "definite"),
    "solid": ("elasticity", 36, "definite"),
    "waves": ("waves", 36, "indefinite"),
    "stokes": ("stokes", 330, "lu"),
    "oseen": ("oseen", 20, "lu"),
}
GRAPHS = ("mdual", "copter2", "4elt")
SMALLEST_GRID = 16


@dataclass(frozen=True)
class Case:
    name: str
    job: str
    workload: str
    n: int = 0
    ranks: int = 1
    ksp: str = ""
    pc: str = ""
    iterations: int = 0
    extra: str = ""

    def scaled(self, scale: float) -> "Case":
        smallest = SMALLEST_GRID // 3 if self.job == "direct" else SMALLEST_GRID
        return replace(self, n=max(smallest, round(self.n * scale))) if self.n else self

    def options(self) -> list[str]:
        words = ["-bench_job", self.job, "-bench_workload", self.workload, "-bench_n", str(self.n)]
        if self.ksp:
            words += ["-ksp_type", self.ksp, "-pc_type", self.pc, "-bench_iterations", str(self.iterations)]
        return [*words, *self.extra.split()]

    def cost(self) -> int:
        """A rough rank by running time, so that long cases can start first."""
        points: int = self.n ** (2 if self.workload.startswith("plane") else 3)
        return points * (1 + self.iterations) * (10 if self.pc == "gamg" else 100 if self.job == "solution" else 1)


def sweep_cases() -> list[Case]:
    """Solves to a tolerance, since the orderings differ in their iterations."""
    orderings = {"ilu": "-pc_factor_mat_ordering_type", "sor": "-pc_sor_ordering_type"}
    solves = [("plane5", 700, "ilu"), ("diffusion7", 128, "ilu"), ("diffusion7", 128, "sor"), ("elasticity", 52, "ilu")]
    cases = []
    for (workload, n, pc), ordering in product(solves, ("natural", "multicolor")):
        name = f"sweeps-{workload}-{pc}-{ordering}"
        extra = f"-ksp_rtol 1e-10 -ksp_norm_type unpreconditioned {orderings[pc]} {ordering}"
        cases.append(Case(name, "solve", workload, n, 1, "cg", pc, 10000, extra))
        if workload == "elasticity":
            cases.append(replace(cases[-1], name=f"{name}-mixed", extra=f"{extra} -graft_precision mixed"))
    return cases


def assembly_cases() -> list[Case]:
    """Elements of 12 to 81 unknowns, and stencils. The sides count nodes."""
    elements = [
        ("tets1", 3, 48),
        ("tets3", 1, 72),
        ("hexes1", 3, 48),
        ("hexes2", 1, 72),
        ("tets2", 3, 40),
        ("hexes2", 3, 32),
    ]
    ways = [("aij", "global"), ("aij", "local"), ("aij", "blocked"), ("baij", "global"), ("baij", "blocked")]
    cases = [Case(f"assembly-stencil{points}", "assembly", f"stencil{points}", 80, 2) for points in (5, 7, 9, 27)]
    for (workload, unknowns, n), (matrix, indices) in product(elements, ways):
        if unknowns > 1 or (matrix, indices) in ways[:2]:
            extra = f"-bench_unknowns {unknowns} -bench_matrix {matrix} -bench_indices {indices}"
            cases.append(
                Case(f"assembly-{workload}x{unknowns}-{matrix}-{indices}", "assembly", workload, n, 2, extra=extra)
            )
    return cases


def all_cases(graphs: Path) -> list[Case]:
    grids = {
        **GRID_SIZES,
        "powerlaw": 160,
        **{mesh: MULTIGRID_SIZES[mesh] for mesh in ("tets", "elasticity")},
        **{f"{family}-nonsym": n for family, n in GRID_SIZES.items()},
    }
    return [
        *(Case(f"amg-{workload}", "solution", workload, n) for workload, n in MULTIGRID_SIZES.items()),
        *(
            Case(f"direct-{name}", "direct", workload, n, 16, extra=f"-bench_request {request}")
            for name, (workload, n, request) in DIRECT_PROBLEMS.items()
        ),
        *(Case(f"matmult-{workload}", "product", workload, n) for workload, n in grids.items()),
        *(Case(f"matmult-{graph}", "product", str(graphs / f"{graph}.graph")) for graph in GRAPHS),
        Case("cg-jacobi-large", "solve", "diffusion7", 256, 1, "cg", "jacobi", 30),
        Case("cg-jacobi-small", "solve", "diffusion7", 32, 1, "cg", "jacobi", 100),
        Case("gmres-jacobi-large", "solve", "diffusion7", 256, 1, "gmres", "jacobi", 30),
        Case("gmres-jacobi-small", "solve", "diffusion7", 32, 1, "gmres", "jacobi", 90),
        Case("cg-jacobi-2-ranks", "solve", "diffusion7", 128, 2, "cg", "jacobi", 30),
        Case("cg-jacobi-4-ranks", "solve", "diffusion7", 128, 4, "cg", "jacobi", 30),
        Case("gmres-ilu", "solve", "diffusion7", 128, 1, "gmres", "ilu", 30),
        Case("plane-ilu", "solve", "plane5", 1100, 1, "gmres", "ilu", 30),
        Case("plane-blocks-ilu", "solve", "plane5x2", 768, 1, "gmres", "ilu", 30),
        *sweep_cases(),
        *assembly_cases(),
        Case("cg-gamg", "solve", "diffusion7", 128, 1, "cg", "gamg", 10),
        Case("reassembly", "reassembly", "diffusion7", 128, 1, "cg", "jacobi", 50),
    ]
