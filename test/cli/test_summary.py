"""The summary is true of programs with the habits of real ones, and its advice can be followed."""

import json
import re
import shutil
import unittest

from harness import BIN, REQUESTS, SINGLE, CliTest, run

HABITS = (BIN / "graft-run", BIN / "habits", "-graft_backend", "checked")
# This solve takes more iterations than multigrid is worth.
LONG = ("-side", 160, "-ksp_rtol", 1e-10)


class Summary(CliTest):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "report.json"

    def report(self, *options, **keywords):
        self.view = self.succeed(*HABITS, *options, "-graft_view", "-graft_report", self.path, **keywords).stdout
        return json.loads(self.path.read_text())

    def test_a_krylov_method_of_the_programs_own_counts_as_a_solver(self):
        for pc in ("jacobi", "sor"):
            with self.subTest(pc):
                report = self.report("-habit", "own", "-side", 300, "-pc_type", pc)
                (solve,) = report["solves"]
                self.assertEqual(
                    (solve["ksp"], solve["solves"], solve["reason_code"]), ("PCApply", 200, "bare_application")
                )
                seconds = float(re.findall(r"solving took (\S+) s", self.view)[0])
                self.assertTrue(seconds / 2 < report["solver_seconds"] <= seconds * 1.001, (seconds, report))

    def test_the_parts_of_a_programs_own_preconditioner_count_as_that(self):
        for side, pc in ((30, "bjacobi"), (200, "bjacobi"), (200, "asm"), (200, "gamg")):
            with self.subTest(side=side, pc=pc):
                report = self.report("-habit", "own", "-side", side, "-pc_type", pc, ranks=3)
                (solve,) = report["solves"]
                self.assertEqual((solve["ksp"], solve["reason_code"]), ("PCApply", "bare_application"))
                self.assertGreater(solve["seconds"], report["solver_seconds"] / 2)

    def test_solves_side_by_side_take_no_longer_than_the_run(self):
        for step in (0, 1):
            with self.subTest(step=step):
                options = ("-habit", "pairs", "-step", step, "-side", 200, "-solves", 3, "-graft_adopt_rows", 10**6)
                report = self.report(*options, ranks=6)
                self.assertEqual(sum(solve["solves"] for solve in report["solves"]), 9)
                self.assertLessEqual(max(solve["seconds"] for solve in report["solves"]), report["solver_seconds"])
                (told,) = re.findall(r"takes (\S+) s", report["advice"])
                rounding = 0.005 if "." in told else 0.5
                self.assertLessEqual(float(told), report["seconds"] + rounding)

    def test_a_direct_solver_under_pcapply_is_listed_once(self):
        (solve,) = self.report("-habit", "own", "-pc_type", "lu", "-steps", 2)["solves"]
        self.assertEqual((solve["ksp"], solve["where"], solve["served_by"]), ("PCApply", "device", "graftlu"))

    def test_solvers_with_addresses_in_their_prefixes_are_one_kind(self):
        (solve,) = self.report("-habit", "addresses", "-solves", 250)["solves"]
        self.assertEqual((solve["prefix"], solve["solves"]), ("solve_*_", 250))

    @unittest.skipIf(SINGLE, "the tolerance is below rounding")
    def test_multigrid_is_advised_in_a_way_that_reaches_the_solver(self):
        for habit, words in (("", "with -pc_type gamg"), ("overrides", "where the program sets")):
            with self.subTest(habit):
                advice = self.report(*LONG, *(("-habit", habit) if habit else ()))["advice"]
                self.assertRegex(advice, f"iterations a solve.*{words}.*should save about")
        self.assertNotIn("multigrid", self.report(*LONG, "-ksp_type", "bcgs")["advice"])

    def test_too_little_preallocation_is_told(self):
        report = self.report("-habit", "grows", "-side", 100, "-ksp_max_it", 1, ranks=2)
        self.assertRegex(report["notes"][0], r"too little preallocation.* \d+ times")
        self.assertIn(report["notes"][0], self.view)
        self.assertEqual(self.report("-side", 100, "-ksp_max_it", 1, ranks=2)["notes"], [])

    @unittest.skipUnless("hypre" in REQUESTS, "this PETSc has no hypre")
    def test_a_small_request_for_hypre_is_told_its_size(self):
        for options in ("-pc_type hypre", "-pc_type ksp -ksp_pc_type hypre -ksp_type fgmres"):
            for solve in self.report(*options.split())["solves"]:
                self.assertEqual(solve["reason_code"], "too_small", solve)
                self.assertIn("-graft_amg_rows", solve["reason"])
        (solve,) = self.report("-pc_type", "hypre", "-pc_hypre_type", "pilut", "-ksp_type", "gmres")["solves"]
        self.assertEqual(solve["reason_code"], "host_preconditioner")

    def test_gasm_in_a_field_is_not_the_programs_code(self):
        split = "-pc_type fieldsplit -pc_fieldsplit_block_size 2 -fieldsplit_0_pc_type gasm -ksp_type gmres"
        self.assertNotIn("program_code", [solve["reason_code"] for solve in self.report(*split.split())["solves"]])

    def test_the_bar_shows_the_shares(self):
        report = self.report("-side", 60)
        (bar,) = re.findall(r"\[([#=.]{50})\]", self.view)
        self.assertAlmostEqual(bar.count(".") / 50, 1 - report["solver_share"], delta=0.02)
        self.assertAlmostEqual(bar.count("#") / 50, report["solver_share"] * report["device_share"], delta=0.02)

    def test_a_build_without_slepc_says_so_to_a_program_that_has_it(self):
        library = shutil.copy(BIN.parent / "test/cli/libpretended_nvidia-ml.so", self.folder / "libslepc.so")
        lacks_it = "not in this build" in re.findall("SLEPc .*", run(BIN / "graft-run", "--check").stdout)[0]
        notes = self.report(env={"LD_PRELOAD": str(library)})["notes"]
        self.assertEqual(["without SLEPc" in note for note in notes], [True] * lacks_it)

    def test_a_killed_run_leaves_the_last_report_or_none(self):
        dies = (*HABITS, "-habit", "dies", "-graft_report", self.path)
        self.assertNotEqual(run(*dies).returncode, 0)
        self.assertFalse(self.path.exists())
        report = self.report()
        run(*dies)
        self.assertEqual(json.loads(self.path.read_text()), report)

    def test_a_report_may_go_to_the_standard_output(self):
        self.assertIn('"solver_share"', self.succeed(*HABITS, "-graft_report", "/dev/stdout").stdout)

    def test_each_member_of_an_ensemble_has_its_report_and_a_later_run_replaces_them(self):
        for _ in range(2):
            command = (BIN / "graft-run", BIN / "habits", "-graft_backend", "checked", "-graft_report", self.path)
            self.succeed(*command, ranks=3, env={"APART": "1"})
            names = sorted(path.name for path in self.folder.iterdir())
            self.assertEqual(names, ["report.2.json", "report.3.json", "report.json"])
            self.assertEqual({json.loads(path.read_text())["ranks"] for path in self.folder.iterdir()}, {1})


if __name__ == "__main__":
    unittest.main()
