"""PETSc's tutorials behind the launcher, with Graft's multigrid in the place of the one that they ask for."""

import json
import re
import sys
import unittest

from harness import BACKENDS, BIN, REQUESTS, SINGLE, SKIPPED, CliTest, summary

CUBE = "ex45 -da_grid_x 18 -da_grid_y 18 -da_grid_z 18"
TUTORIALS = (
    "ex2 -m 80 -n 70 -ksp_type cg",
    f"{CUBE} -ksp_type cg",
    f"{CUBE} -ksp_type gmres",
    "ex46 -da_grid_x 90 -da_grid_y 60",
    "ex34 -da_grid_x 16 -da_grid_y 16 -da_grid_z 16",
    "ex56 -ne 11 -alpha 1e-3 -use_mat_nearnullspace -ksp_type cg",
)
TOLERANCE = "1e-4" if SINGLE else "1e-8"


class Multigrid(CliTest):
    def solve(self, words, *options, launcher=(), ranks=1):
        program, *own = words.split()
        if not (BIN / program).exists():
            self.skipTest("PETSc's tutorials were not found")
        command = (*launcher, BIN / program, *own, "-ksp_rtol", TOLERANCE, "-ksp_converged_reason", *options)
        result = self.succeed(*command, ranks=ranks)
        return int(re.search(r"converged due to CONVERGED_\w+ iterations (\d+)", result.stdout)[1]), result.stdout

    def launch(self, words, *options, ranks=1):
        path = self.folder / "report.json"
        options = ("-graft_backend", BACKENDS[-1], "-graft_amg_rows", 1000, "-graft_report", path, *options)
        iterations, text = self.solve(words, *options, launcher=(BIN / "graft-run",), ranks=ranks)
        return iterations, text, json.loads(path.read_text())["solves"][0]

    def test_iterations_stay_near_those_of_the_request(self):
        for words in TUTORIALS:
            for request, factor in REQUESTS.items():
                with self.subTest(words=words, request=request):
                    stock, _ = self.solve(words, "-pc_type", request)
                    iterations, _, solve = self.launch(words, "-pc_type", request, "-graft_require_device")
                    self.assertEqual((solve["pc"], solve["served_by"], solve["reason"]), (request, "graftamg", ""))
                    self.assertLessEqual(iterations, factor * stock)

    def test_eight_ranks_take_the_iterations_of_one(self):
        options = ("-pc_type", "gamg", "-ksp_type", "cg")
        one, eight = (self.launch(CUBE, *options, ranks=ranks) for ranks in (1, 8))
        self.assertEqual(eight[2]["served_by"], "graftamg")
        self.assertLessEqual(eight[0], 1.25 * one[0])

    def test_translated_options_are_not_left(self):
        options = "-pc_type gamg -mg_levels_ksp_max_it 3 -mg_levels_esteig_ksp_type cg -mg_coarse_sub_pc_type cholesky"
        _, text, solve = self.launch(CUBE, *options.split(), "-options_left", "-graft_view", ranks=2)
        self.assertIn("There are no unused options", text)
        self.assertIn("served by graftamg", text)
        self.assertEqual(solve["served_by"], "graftamg")

    def test_the_summary_names_what_kept_it_from_serving(self):
        for options, named in (
            ("-pc_type gamg -pc_gamg_agg_nsmooths 4", "-pc_gamg_agg_nsmooths 4"),
            (
                "-pc_type bjacobi -sub_pc_type gamg -sub_mg_levels_ksp_monitor :/dev/null",
                "-sub_mg_levels_ksp_monitor :/dev/null",
            ),
        ):
            with self.subTest(options):
                iterations, text, solve = self.launch(CUBE, *options.split(), "-graft_view")
                self.assertEqual(iterations, self.solve(CUBE, *options.split())[0])
                self.assertNotIn("graftamg", solve["served_by"])
                self.assertIn(named, solve["reason"])
                self.assertIn(named, text)

    def test_it_is_off_on_request_and_without_the_launcher(self):
        self.assertNotIn("graftamg", self.launch(CUBE, "-pc_type", "gamg", "-graft_amg", 0)[2]["served_by"])
        loaded = ("-dll_append", BIN.parent / "lib/libgraft.so", "-graft_backend", "checked", "-graft_amg_rows", 0)
        result = self.succeed(
            BIN / "diffusion", "-n", 8, *loaded, "-mat_type", "aijgraft", "-pc_type", "gamg", "-ksp_view"
        )
        self.assertEqual(summary(result)["vectors"], "seqgraft")
        self.assertNotIn("graftamg", result.stdout)

    def test_an_inner_request_is_reported_with_the_outer_solve(self):
        solve = self.launch(CUBE, "-pc_type", "bjacobi", "-sub_pc_type", list(REQUESTS)[-1], "-graft_strict", ranks=2)[
            2
        ]
        self.assertEqual((solve["pc"], solve["served_by"]), ("bjacobi", "graftamg"))
        self.assertEqual(solve["where"], "device")

    def springs(self, *options, ranks=1):
        command = (BIN / "graft-run", BIN / "springs", "-graft_backend", "checked", *options)
        report, result = self.reported(*command, ranks=ranks)
        return summary(result), report["solves"]

    def test_one_rank_may_fetch_the_levels(self):
        for ranks in (1, 2):
            with self.subTest(ranks=ranks):
                stock = summary(self.succeed(BIN / "springs", "-coarsest", ranks=ranks))
                result, solves = self.springs("-coarsest", "-graft_ranks_per_device", ranks, ranks=ranks)
                self.assertEqual(result["coarsest"], stock["coarsest"])
                if ranks > 1:
                    self.assertIn("PCMGGetSmoother or its like", solves[0]["reason"])

    def test_a_request_that_is_served_late_keeps_its_rigid_motions(self):
        prompt, solves = self.springs()
        if "graftamg" not in solves[0]["served_by"]:
            self.skipTest("redirects do not reach this program's calls")
        late, solves = self.springs("-graft_if_faster", 1)
        self.assertEqual({solve["served_by"] for solve in solves}, {"", "graftamg"})
        self.assertAlmostEqual(int(late["iterations"]), int(prompt["iterations"]), delta=1)


if __name__ == "__main__":
    outcome = unittest.main(exit=False).result
    sys.exit(1 if not outcome.wasSuccessful() else SKIPPED if outcome.skipped else 0)
