"""The whole programs of the benchmark, which are PETSc's and SLEPc's tutorials and FEniCS's demos."""

from __future__ import annotations

from dataclasses import dataclass

from cases import Case
from demos import HYPERELASTICITY, STOKES, Demo

TOLERANCE = 1e-4


@dataclass(frozen=True)
class Program:
    title: str
    file: str
    ranks: int
    n: int
    options: str  # with {n}, a side that is {longer}, {shorter} or {narrower}, or {halvings} of a side of 3 cells
    events: str = "KSPSolve|PCSetUp"  # whose times in -log_view add up to the solver's
    demo: Demo | None = None
    tolerance: float = TOLERANCE  # How closely its own solves determine the figures that it prints.
    wanders: bool = False  # Rounding alone changes its iterations, so only its results are compared.


CUBE = "-da_grid_x {n} -da_grid_y {n} -da_grid_z {n} -ksp_converged_reason"
NEWTON = "-snes_monitor -snes_converged_reason"
MUMPS = "-ksp_type preonly -pc_factor_mat_solver_type mumps"
SCHUR = (
    "-stokes_ksp_type fgmres -stokes_ksp_rtol 1e-8 -stokes_pc_type fieldsplit "
    "-stokes_pc_fieldsplit_type schur -stokes_pc_fieldsplit_schur_fact_type upper "
    "-stokes_fieldsplit_u_ksp_type preonly -stokes_fieldsplit_u_pc_type gamg "
    "-stokes_fieldsplit_p_ksp_type preonly -stokes_fieldsplit_p_pc_type jacobi "
    "-stokes_ksp_converged_reason -stokes_ksp_view_final_residual"
)
TAO = "-mx {n} -my {n} -tao_smonitor -tao_converged_reason"
MAIN = {
    "laplace-gamg": Program("Laplace, GAMG", "ksp-ex45", 16, 193, f"{CUBE} -ksp_type cg -pc_type gamg -ksp_rtol 1e-8"),
    "laplace-hypre": Program(
        "Laplace, hypre", "ksp-ex45", 16, 129, f"{CUBE} -ksp_type cg -pc_type hypre -ksp_rtol 1e-8"
    ),
    "laplace-default": Program("Laplace, GMRES and ILU", "ksp-ex45", 16, 161, CUBE),
    "elasticity": Program(
        "Elasticity, GAMG",
        "ksp-ex56",
        8,
        64,
        "-ne {cells} -alpha 1e-3 -ksp_type cg -pc_type gamg -use_mat_nearnullspace -ksp_rtol 1e-8 "
        "-ksp_converged_reason -ksp_view_final_residual",
    ),
    "bratu": Program(
        "Bratu, Newton and GAMG",
        "snes-ex5",
        16,
        1536,
        f"-da_refine {{halvings}} -par 6 -mms 0 -ksp_type cg -pc_type gamg {NEWTON}",
    ),
    "cavity": Program(
        "Cavity, geometric multigrid",
        "snes-ex19",
        16,
        384,
        f"-da_refine {{halvings}} -lidvelocity 10 -grashof 100 -pc_type mg {NEWTON}",
    ),
    "reaction": Program(
        "Reaction in time, ILU",
        "ts-ex5",
        16,
        768,
        f"-da_grid_x {{n}} -da_grid_y {{n}} -ts_type beuler -ts_dt 1 -ts_max_steps 4 {NEWTON}",
    ),
    "stokes": Program("Stokes, Schur complement", "ksp-ex43", 16, 1200, f"-mx {{n}} -my {{n}} -solcx_eta1 10 {SCHUR}"),
    "cavity-lu": Program(
        "Cavity, LU from MUMPS",
        "snes-ex19",
        16,
        384,
        f"-da_refine {{halvings}} -lidvelocity 10 -grashof 100 {MUMPS} -pc_type lu {NEWTON}",
    ),
    "cavity-asm-lu": Program(
        "Cavity, ASM and LU",
        "snes-ex19",
        16,
        384,
        "-da_refine {halvings} -lidvelocity 10 -grashof 100 -pc_type asm -sub_pc_type lu -ksp_gmres_restart 100 "
        + NEWTON,
    ),
    "solid-cholesky": Program(
        "Elasticity, Cholesky from MUMPS",
        "ksp-ex56",
        8,
        40,
        f"-ne {{cells}} {MUMPS} -pc_type cholesky -ksp_converged_reason",
    ),
    # Its later set-ups are inside KSPSolve.
    "hyperelasticity": Program(
        "Hyperelasticity in DOLFINx, LU",
        "demo_hyperelasticity",
        16,
        32,
        "-dolfinx_loglevel INFO",
        "PCSetUp|MatSolve",
        demo=HYPERELASTICITY,
    ),
    # Without Graft, its solution has an error of 1.1e-3, and the norm that it prints has one of 2.4e-4.
    "dolfin-stokes": Program("Stokes in FEniCS, ML", "demo_stokes-iterative", 16, 18, "", demo=STOKES, tolerance=5e-4),
    "heat": Program(
        "Heat in time, GAMG",
        "ts-ex13",
        16,
        1024,
        "-da_grid_x {n} -da_grid_y {n} -ts_max_steps 60 -ts_dt 1e-4 -ksp_type cg -pc_type gamg -ts_monitor_extreme",
    ),
    "bearing": Program(
        "Bearing, Tao with bounds",
        "tao-jbearing2",
        16,
        700,
        "-mx {n} -my {n} -tao_type tron -tao_gatol 1e-5 -tao_max_it 20 -tao_converged_reason",
    ),
    "obstacle": Program(
        "Obstacle, grid sequencing",
        "snes-obstacle",
        16,
        768,
        "-da_grid_x 5 -da_grid_y 5 -snes_grid_sequence {halvings} -snes_type vinewtonrsls -ksp_type cg -pc_type mg",
    ),
    # A cube has multiple eigenvalues, whose copies Krylov-Schur finds only by rounding.
    "eigenvalues": Program(
        "Eigenvalues, Krylov-Schur",
        "eps-ex19",
        16,
        128,
        "-da_grid_x {n} -da_grid_y {longer} -da_grid_z {shorter} -eps_nev 4 -eps_tol 1e-6 -eps_converged_reason -terse",
        events="EPSSolve|EPSSetUp",
    ),
    "modes": Program(
        "Eigenvalues, shift-and-invert",
        "eps-ex13",
        16,
        1000,
        "-n {n} -m {narrower} -eps_nev 20 -eps_target 0 -st_type sinvert -st_pc_type cholesky "
        "-st_pc_factor_mat_solver_type mumps -eps_converged_reason -terse",
        events="EPSSolve",  # Its set-up is inside that.
    ),
}
# Most of these spend more of their time outside the solver.
OTHERS = {
    "surface": Program(
        "Minimal surface, Tao",
        "tao-minsurf2",
        16,
        700,
        f"{TAO} -tao_type nls -tao_nls_ksp_type cg -tao_nls_pc_type jacobi",
    ),
    "torsion": Program("Torsion, a trust region", "tao-eptorsion2", 16, 700, f"{TAO} -tao_type ntr"),
    "cavity-in-time": Program(
        "Cavity in time, ILU",
        "ts-ex26",
        16,
        192,
        "-da_refine {halvings} -ts_max_steps 8 -lidvelocity 100 -grashof 1e3 -ts_monitor_extreme",
    ),
    "ice": Program(
        "Ice sheet, geometric multigrid",
        "snes-ex48",
        16,
        48,
        "-M 8 -P 3 -da_refine {halvings} -thi_mat_type baij -pc_type mg",
    ),
    "p-bratu": Program(
        "p-Bratu, Newton and hypre", "snes-ex15", 16, 768, f"-da_refine {{halvings}} -pc_type hypre {NEWTON}"
    ),
    # Without Graft, bcgs and ibcgs differ by a quarter in their iterations, though they are one method.
    "neumann": Program(
        "Neumann problem, BiCGStab",
        "ksp-ex34",
        16,
        160,
        f"{CUBE} -ksp_type ibcgs -ksp_rtol 1e-8",
        tolerance=2e-3,
        wanders=True,
    ),
    "plane-elasticity": Program(
        "Plane elasticity, GAMG",
        "ksp-ex49",
        16,
        700,
        "-mx {n} -my {n} -no_view -elas_ksp_type cg -elas_pc_type gamg -elas_ksp_converged_reason "
        "-elas_ksp_view_final_residual",
    ),
    "stokes-in-a-box": Program("Stokes in a box, field split", "ksp-ex42", 16, 48, f"-mx {{n}} {SCHUR}"),
    "meshes": Program(
        "Elasticity on DMPlex, GAMG",
        "snes-ex56",
        16,
        96,
        "-cells 2,2,2 -max_conv_its {halvings} -petscspace_degree 1 -snes_type ksponly -ksp_type cg -pc_type gamg "
        "-use_mat_nearnullspace -ksp_rtol 1e-10 -ksp_converged_reason",
    ),
    "fiedler": Program(
        "Fiedler vector, Krylov-Schur",
        "eps-ex11",
        16,
        500,
        "-n {n} -m {narrower} -eps_max_it 300 -eps_converged_reason -terse",
        events="EPSSolve",
    ),
}
PROGRAMS = {**MAIN, **OTHERS}


def program_cases() -> list[Case]:
    """A case's name begins with its family, each of which has a mean of its own."""
    families = {"program": MAIN, "other": OTHERS}
    return [
        Case(f"{family}-{name}", "program", name, one.n, one.ranks)
        for family, programs in families.items()
        for name, one in programs.items()
    ]
