"""graft-run --estimate runs a program on the host, and predicts what a GPU would gain."""

import unittest

from harness import BIN, REQUESTS, SINGLE, CliTest, has_package, run

LAUNCHER = BIN / "graft-run"
# The host takes about a second for these iterations, and a GPU a few hundredths.
LONG = ("-side", 500, "-ksp_rtol", 0, "-ksp_max_it", 800)
# A solve that can move has one of these codes. Which one depends on how busy the host is.
CAN_MOVE = ("", "no_gain")
ON_GPU = ("-graft_backend", "checked", "-graft_checked_gpus", 1)
HAS_SLEPC = (BIN / "eps-ex13").exists() and not SINGLE


def count_staying(report):
    return sum(solve["solves"] for solve in report["solves"] if solve["reason_code"] == "no_gain")


class Estimate(CliTest):
    def estimate(self, *options, card="", program="habits", **keywords):
        report, result = self.reported(LAUNCHER, f"--estimate{card}", BIN / program, *options, **keywords)
        self.view = result.stdout
        self.assertEqual((report["devices_started"], report["kernel_launches"]), (0, 0))
        return report

    def test_results_are_stocks_to_the_last_bit(self):
        for pc in (*REQUESTS, "asm -sub_pc_type lu", "fieldsplit -pc_fieldsplit_block_size 2"):
            with self.subTest(pc):
                options = ("-side", 150, "-ksp_max_it", 16, "-ksp_monitor", "-pc_type", *pc.split())
                plain = self.succeed(BIN / "habits", *options, ranks=2).stdout
                (solve,) = self.estimate(*options, ranks=2)["solves"]
                self.assertEqual(self.view.split("solving took")[0], plain.split("solving took")[0])
                self.assertIn(solve["reason_code"], CAN_MOVE)
                self.assertGreater(solve["predicted_seconds"], 0)

    def test_the_figures_agree_with_each_other(self):
        report = self.estimate(*LONG, "-solves", 3)
        (solve,), whole = report["solves"], report["estimate"]
        self.assertEqual((solve["where"], solve["reason_code"], whole["card"]), ("left alone", "", "h100"))
        self.assertGreater(whole["seconds"], report["seconds"])
        self.assertAlmostEqual(whole["ratio"], whole["seconds"] / whole["predicted_seconds"], delta=1e-3)
        self.assertTrue(1 < whole["ratio"] < whole["ceiling"], whole)
        self.assertIn(f"{whole['ratio']:.1f} times as fast", self.view)
        self.assertIn("would move", self.view)

    def test_the_gains_of_solves_side_by_side_do_not_add_up(self):
        for step in (0, 1):
            with self.subTest(step=step):
                options = ("-habit", "pairs", "-step", step, "-graft_if_faster", 0)
                whole = self.estimate(*LONG, *options, ranks=6)["estimate"]
                self.assertTrue(1 <= whole["ratio"] < whole["ceiling"], whole)

    def predicted_iteration(self, *options, **keywords):
        """Gives the seconds that one more iteration adds to the prediction."""

        def predicted(iterations):
            report = self.estimate("-ksp_rtol", 0, "-ksp_max_it", iterations, "-pc_type", "none", *options, **keywords)
            return report["solves"][0]["predicted_seconds"] - report["setup_seconds"]

        return (predicted(40) - predicted(20)) / 20

    def test_the_prediction_follows_the_card_and_the_iterations(self):
        fast, slow = (self.predicted_iteration("-side", 1000, card=card) for card in ("=H100", "=t4"))
        self.assertTrue(0 < 3 * fast < slow, (fast, slow))

    def test_the_prediction_follows_the_products_of_an_iteration(self):
        one, *others = (
            self.predicted_iteration("-side", 400, "-ksp_type", method, card="=t4")
            for method in ("cg", "bcgs", "bcgsl", "bicg", "tfqmr", "cgne")
        )
        self.assertGreater(min(others), 1.9 * one)

    @unittest.skipUnless((BIN / "snes-ex19").exists(), "PETSc's tutorials were not built")
    def test_the_prediction_of_a_sweep_finds_the_blocks_in_any_matrix(self):
        flow = ("-da_refine", 5, "-snes_type", "ksponly", "-pc_type", "ilu", "-dm_mat_type")
        found, stored = (self.predicted_iteration(*flow, kind, program="snes-ex19") for kind in ("aij", "baij"))
        self.assertAlmostEqual(found / stored, 1, delta=0.05)

    def test_a_solve_that_would_stay_has_its_reason(self):
        for options, code in (
            ("-side 20", "too_small"),
            ("-side 60 -ksp_max_it 5", "no_gain"),
            ("-side 60 -pc_type eisenstat", "host_preconditioner"),
            ("-side 60 -pc_type asm -sub_pc_type kaczmarz -ksp_max_it 2", "host_preconditioner"),
            ("-side 60 -habit smooths -ksp_norm_type none -ksp_max_it 4", "too_few_iterations"),
            ("-side 60 -pc_type icc -pc_factor_mat_solver_type petsc", "host_factor"),
            ("-side 60 -ksp_type pipecg2", "host_method"),
            ("-side 60 -ksp_type preonly", "no_iterations"),
            ("-side 60 -pc_type lu -graft_direct 0", "direct_solver"),
            *([("-side 60 -pc_type hypre", "too_small")] if "hypre" in REQUESTS else []),
        ):
            with self.subTest(options):
                report = self.estimate(*options.split())
                self.assertEqual((report["solves"][0]["reason_code"], report["estimate"]["ratio"]), (code, 1))
                self.assertIn("would stay on the host", self.view)

    def test_a_sweep_that_only_petsc_has_would_stay(self):
        options = ("-n", 16, "-mat_type", "baij", "-pc_type", "sor", "-ksp_type", "gmres", "-ksp_rtol", 0.5)
        report = self.estimate(*options, program="diffusion")
        self.assertEqual(report["solves"][0]["reason_code"], "unsupported_on_device")

    def test_the_limits_on_the_size_are_those_of_a_real_run(self):
        for options, is_too_small in (
            ("-pc_type gamg", True),
            ("-pc_type gamg -graft_amg_rows 900", False),
            ("-pc_type jacobi -graft_amg_rows 900", True),
            ("-graft_adopt_rows 450", False),
            ("-graft_adopt_rows 451", True),
        ):
            with self.subTest(options):
                (solve,) = self.estimate("-side", 30, *options.split(), ranks=2)["solves"]
                self.assertIn(solve["reason_code"], ("too_small",) if is_too_small else CAN_MOVE)

    def test_the_solves_that_would_move_are_those_that_do(self):
        cases = ["gamg", "bjacobi", "asm -sub_pc_type icc", "asm -sub_pc_type lu", "gasm", "bjacobi -sub_pc_type gamg"]
        cases += ["bjacobi -sub_ksp_type cg -sub_ksp_max_it 2", "bjacobi -pc_bjacobi_blocks 1"]
        cases += ["bjacobi -sub_pc_factor_levels 2", "asm -sub_pc_factor_in_place"]
        cases += ["asm -pc_asm_local_type multiplicative", "redundant", "redundant -ksp_type preonly"]
        cases += ["telescope -pc_telescope_reduction_factor 2 -telescope_pc_type lu"]
        cases += ["jacobi -ksp_type gmres -ksp_pc_side symmetric", "jacobi -habit copies"]
        cases += ["asm -sub_pc_type icc -sub_pc_factor_mat_solver_type petsc"]
        if "hypre" in REQUESTS:
            cases += ["hypre", "hypre -ksp_max_it 3", "hypre -pc_hypre_boomeramg_print_statistics"]
        if has_package("ML"):
            cases += ["ml"]
        if has_package("MUMPS"):
            cases += [f"lu -pc_factor_mat_solver_type mumps -mat_mumps_icntl_33 {wanted}" for wanted in (0, 1)]
        for case in cases:
            with self.subTest(case):
                options = ("-side", 70, "-graft_amg_rows", 0, "-ksp_max_it", 20, "-pc_type", *case.split())
                would_move = self.estimate(*options, ranks=2)["solves"][-1]["reason_code"] in CAN_MOVE
                report, _ = self.reported(LAUNCHER, BIN / "habits", *options, *ON_GPU, "-graft_if_faster", 0, ranks=2)
                outermost = next(solve for solve in report["solves"] if not solve["prefix"])
                self.assertEqual(would_move, outermost["where"] == "device")

    def test_short_solves_that_a_real_run_would_leave_are_promised_nothing(self):
        for case in ("jacobi -solves 8", "gamg -solves 16", "lu -solves 12", "asm -sub_pc_type lu -solves 12"):
            with self.subTest(case):
                options = ("-side", 200, "-pc_type", *case.split())
                real, _ = self.reported(LAUNCHER, BIN / "habits", *options, *ON_GPU, "-graft_if_faster", 1)
                self.assertGreater(count_staying(real), 0)
                self.assertGreaterEqual(count_staying(self.estimate(*options)), count_staying(real) - 1)

    def test_a_loop_would_move_once_it_has_missed_enough(self):
        loop = ("-side", 200, "-pc_type", "gamg", "-solves", 40)
        self.assertTrue(0 < count_staying(self.estimate(*loop)) < 20)
        self.assertEqual(count_staying(self.estimate(*loop, "-graft_if_faster", 0)), 0)

    @unittest.skipUnless(HAS_SLEPC, "SLEPc's tutorials were not built")
    def test_an_eigensolve_would_move_only_if_the_model_expects_a_gain(self):
        options = ("-n", 150, "-m", 140, "-eps_max_it", 300, "-terse")
        real, _ = self.reported(LAUNCHER, BIN / "eps-ex11", *options, *ON_GPU, "-graft_if_faster", 1, ranks=2)
        self.assertEqual(count_staying(real), 1)
        self.assertEqual(self.estimate(*options, program="eps-ex11", ranks=2)["estimate"]["ratio"], 1)
        for more, share in (("-graft_if_faster 0", 0.4), ("-n 250 -m 240", 0.6)):
            (solve,) = self.estimate(*options, *more.split(), program="eps-ex11", ranks=2)["solves"]
            self.assertLess(solve["predicted_seconds"], share * solve["seconds"], more)

    @unittest.skipUnless(HAS_SLEPC, "SLEPc's tutorials were not built")
    def test_an_eigensolve_keeps_the_time_of_a_factor_that_would_stay(self):
        options = ("-n", 300, "-eps_target", 0, "-st_type", "sinvert", "-terse", "-graft_direct", 0)
        report = self.estimate(*options, "-graft_if_faster", 0, program="eps-ex13")
        self.assertGreater(sum(solve["predicted_seconds"] for solve in report["solves"]), report["setup_seconds"])

    @unittest.skipUnless("hypre" in REQUESTS, "this PETSc has no hypre")
    def test_hypre_in_the_block_of_one_rank_would_move_if_it_is_large(self):
        for rows, codes in ((0, CAN_MOVE), (100000, ("too_small",))):
            options = ("-side", 70, "-graft_amg_rows", rows, "-pc_type", "asm", "-sub_pc_type", "hypre")
            self.assertIn(self.estimate(*options)["solves"][0]["reason_code"], codes)

    def test_a_multigrid_that_graft_cannot_serve_keeps_its_set_up(self):
        for options, is_kept in (("", False), ("-ksp_max_it 3", True), ("-mg_levels_ksp_converged_reason", True)):
            with self.subTest(options):
                report = self.estimate("-side", 400, "-pc_type", "gamg", *options.split())
                self.assertEqual(report["solves"][0]["predicted_seconds"] >= report["setup_seconds"], is_kept)

    @unittest.skipUnless(HAS_SLEPC, "SLEPc's tutorials were not built")
    def test_an_eigensolve_includes_its_linear_solves(self):
        options = ("-n", 100, "-eps_nev", 4, "-eps_target", 0, "-st_type", "sinvert", "-terse")
        solves = {solve["ksp"]: solve for solve in self.estimate(*options, program="eps-ex13")["solves"]}
        self.assertGreater(solves["eps krylovschur"]["predicted_seconds"], 0)
        # Only the few that purify the eigenvectors afterwards are listed apart.
        self.assertLess(solves["preonly"]["solves"], 10)

    def test_grafts_own_types_are_promised_nothing(self):
        named = ("-n", 40, "-mat_type", "aijgraft", "-vec_type", "graft")
        view = self.succeed(LAUNCHER, "--estimate", BIN / "diffusion", *named).stdout
        self.assertRegex(view, "(?s)1.0 times as fast.*would stay on the host.*no estimate")

    def test_a_wrong_card_is_refused(self):
        self.refuse("no estimate for the card 'x1': choose from .*a100", LAUNCHER, "--estimate=x1", BIN / "habits")
        for word in ("--estimate=", "--estimate=a100 -help"):
            result = run(LAUNCHER, word, BIN / "habits")
            self.assertEqual(result.returncode, 125)
            self.assertIn("does not name a card", result.stderr)


if __name__ == "__main__":
    unittest.main()
