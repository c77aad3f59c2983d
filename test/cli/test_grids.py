"""PETSc's tutorials with geometric multigrid, which -graft_strict keeps from moving a fine vector."""

import re
import sys
import unittest

from harness import BACKENDS, BIN, COMPLEX, SINGLE, SKIPPED, CliTest

PLACEMENTS = ((1, ()), (3, ("-graft_share", 0)), (4, ("-graft_ranks_per_device", 4)))


class Grids(CliTest):
    def check(self, name, options, places=("device",), served_by="graftlu"):
        if not (BIN / name).exists() or COMPLEX or SINGLE:
            self.skipTest("it needs PETSc's tutorials, and real numbers in double precision")
        limits = ("-snes_max_it", 2, "-ksp_max_it", 3, "-snes_max_linear_solve_fail", 9)
        own = ("-graft_backend", BACKENDS[-1], "-graft_strict", "-graft_require_device", "-graft_adopt_rows", 0)
        for ranks, sharing in PLACEMENTS:
            with self.subTest(ranks=ranks):
                command = (BIN / name, "-pc_type", "mg", *options.format(ranks=ranks).split(), *limits, "-ksp_monitor")
                stock = self.succeed(*command, ranks=ranks)
                report, launched = self.reported(BIN / "graft-run", *command, *own, *sharing, ranks=ranks)
                expected, found = (re.findall(r"Residual norm (\S+)", run.stdout) for run in (stock, launched))
                self.assertGreater(len(expected), 3)
                self.assertEqual(len(found), len(expected))
                for a, b in zip(map(float, expected), map(float, found)):
                    self.assertAlmostEqual(b, a, delta=1e-3 * a + 1e-9)
                solve = report["solves"][0]
                self.assertIn(solve["where"], places)
                self.assertEqual(solve["served_by"], served_by)

    def test_coloured_jacobians_on_every_level(self):
        self.check("snes-ex19", "-da_refine 2 -lidvelocity 10 -grashof 100")

    def test_a_matrix_free_jacobian(self):
        self.check("snes-ex19", "-da_refine 2 -lidvelocity 10 -snes_mf_operator -pc_use_amat 0", places=("mixed",))

    def test_the_reduced_systems_of_a_variational_inequality(self):
        self.check("snes-ex9", "-da_refine 3 -snes_type vinewtonrsls -pc_mg_galerkin")

    def test_a_telescope_that_assembles_its_own_matrix(self):
        options = "-da_refine 1 -pc_mg_levels 2 -mg_coarse_pc_type telescope -mg_coarse_telescope_pc_type lu"
        options += " -mg_coarse_pc_telescope_reduction_factor {ranks}"
        self.check("ksp-ex45", options)
        # Its matrix then differs from the level's.
        self.check("ksp-ex45", f"{options} -pc_mg_galerkin both", served_by="")

    def test_a_hierarchy_of_meshes(self):
        mesh = "-dm_plex_simplex 0 -dm_plex_box_faces 4,4 -dm_refine_hierarchy 2"
        self.check("snes-ex13", f"{mesh} -potential_petscspace_degree 1 -ksp_type cg")


if __name__ == "__main__":
    outcome = unittest.main(exit=False).result
    sys.exit(1 if not outcome.wasSuccessful() else SKIPPED if outcome.skipped else 0)
