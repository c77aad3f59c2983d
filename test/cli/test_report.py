"""What -graft_view and -graft_report say of solves, operators and fallbacks, and -graft_strict."""

import json
import unittest

from harness import BIN, CliTest

PROGRAM = (BIN / "graft-run", BIN / "diffusion", "-n", 8, "-graft_backend", "checked")
STOCK = (*PROGRAM, "-mat_type", "aij", "-vec_type", "standard")


class Report(CliTest):
    def report(self, *command, **keywords):
        path = self.folder / "report.json"
        view = self.succeed(*command, "-graft_view", "-graft_report", path, **keywords).stdout
        return json.loads(path.read_text()), view

    def test_solves_and_formats_are_listed(self):
        for command, where, matrix in ((PROGRAM, "device", "mpiaijgraft"), (STOCK, "adopted", "mpiaij")):
            report, view = self.report(*command, "-mat_graft_format", "csr", ranks=2)
            (solve,) = report["solves"]
            self.assertEqual((solve["where"], solve["matrix"], solve["rows"]), (where, matrix, 512))
            self.assertRegex(view, f"on {matrix}, 512 rows: {solve['solves']} solves?, {solve['iterations']} iter")
            block = report["operators"][0]
            self.assertEqual((block["rows"], block["builds"], block["refills"]), (256, 1, 0))
            self.assertRegex(view, f"256 x 256, {block['nonzeros']} nonzeros: csr")

    def test_a_solve_that_is_left_alone_has_its_reason(self):
        reasons = {
            "-pc_type lu": "lu is a direct solver",
            "-pc_type eisenstat": "eisenstat works on the host",
            "-pc_type asm -sub_pc_type cholesky": "-sub_pc_type: cholesky is a direct solver",
            "-pc_type ilu -pc_factor_mat_solver_type petsc": "solver type petsc",
            "-mat_type sell": "of type seqsell",
            "-graft_adopt_rows 513": "too small",
            "-graft_adopt 0": "-graft_adopt is off",
        }
        for options, reason in reasons.items():
            with self.subTest(options):
                report, view = self.report(*STOCK, *options.split())
                self.assertEqual((report["solves"][0]["where"], report["kernel_launches"]), ("left alone", 0))
                self.assertIn(reason, report["solves"][0]["reason"])
                self.assertRegex(view, f"left alone\n +why: .*{reason}")

    def test_fallbacks_are_ranked_and_have_hints(self):
        report, view = self.report(*PROGRAM, "-pc_type", "lu", "-ksp_view_solution", "binary:solution")
        costs = [fallback["bytes"] for fallback in report["fallbacks"]]
        self.assertGreater(len(costs), 1)
        self.assertEqual(costs, sorted(costs, reverse=True))
        for fallback in report["fallbacks"]:
            self.assertEqual(report["host_fallbacks"][fallback["operation"]], fallback["count"])
            self.assertIn(f"{fallback['bytes']} bytes\n      hint: {fallback['hint']}", view)

    def test_strict_refuses_fallbacks_inside_a_solve_alone(self):
        self.refuse("-graft_strict: MatSolve", *PROGRAM, "-pc_type", "lu", "-graft_strict")
        self.succeed(*PROGRAM, "-pc_type", "none", "-graft_strict", "-ksp_view_solution", "binary:solution")


if __name__ == "__main__":
    unittest.main()
