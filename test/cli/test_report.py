"""What -graft_view and -graft_report say of solves, operators and fallbacks, and -graft_strict."""

import json
import os
import re
import unittest

from harness import BIN, CliTest, has_package

BINDS_ITSELF = os.environ.get("GRAFT_TEST_BINDS_ITSELF") == "1"
PROGRAM = (BIN / "graft-run", BIN / "diffusion", "-n", 8, "-graft_backend", "checked")
NAMED = (*PROGRAM, "-mat_type", "aijgraft", "-vec_type", "graft")
HOST_LU = ("-pc_type", "lu", "-graft_direct", 0)
STOCK = (*PROGRAM, "-mat_type", "aij", "-vec_type", "standard")


class Report(CliTest):
    def report(self, *command, **keywords):
        report, result = self.reported(*command, "-graft_view", **keywords)
        return report, result.stdout

    def test_solves_and_formats_are_listed(self):
        for command, where, matrix in (
            (NAMED, "device", "mpiaijgraft"),
            (PROGRAM, "device", "mpiaij"),
            (STOCK, "device", "mpiaij"),
        ):
            report, view = self.report(*command, "-mat_graft_format", "csr", ranks=2)
            (solve,) = report["solves"]
            self.assertEqual((solve["where"], solve["matrix"], solve["rows"]), (where, matrix, 512))
            self.assertRegex(view, f"on {matrix}, 512 rows: {solve['solves']} solves?, {solve['iterations']} iter")
            block = report["operators"][0]
            self.assertEqual((block["rows"], block["builds"], block["refills"]), (256, 1, 0))
            self.assertRegex(view, f"256 x 256, {block['nonzeros']} nonzeros: csr")

    def test_the_summary_leads_with_where_the_time_went(self):
        for options, ranks in (
            ("", 1),
            ("-graft_ranks_per_device 3", 3),
            ("-mat_type aijgraft", 3),
            ("-pc_type lu -graft_direct 0", 1),
        ):
            with self.subTest(options):
                report, view = self.report(*PROGRAM, *options.split(), ranks=ranks)
                self.assertTrue(0 < report["setup_seconds"] <= report["solver_seconds"] < report["seconds"], report)
                self.assertAlmostEqual(report["solver_share"], report["solver_seconds"] / report["seconds"], delta=1e-3)
                self.assertTrue(0 < report["solves"][0]["seconds"] <= report["solver_seconds"] * 1.001, report)
                self.assertLessEqual(report["device_share"], 1)
                for key in ("device_share", "transfer_seconds"):
                    self.assertEqual(report[key] > 0, "lu" not in options, key)
                labels = re.findall(r"^  (\S.*?)  ", view.split("Graft summary")[1], re.MULTILINE)
                answer = ["in solvers", "on the device", "start-up", "set-up", "transfers", "to gain most"]
                self.assertEqual(labels[:6], answer)
                self.assertIn(report["advice"], view)

    def test_a_solve_that_is_left_alone_has_its_reason(self):
        reasons = {
            "-pc_type lu -graft_direct 0": "lu is a direct solver",
            "-pc_type eisenstat": "eisenstat works on the host",
            "-pc_type asm -sub_pc_type cholesky -graft_direct 0": "-sub_pc_type: cholesky is a direct solver",
            "-pc_type ilu -pc_factor_mat_solver_type petsc": "solver type petsc",
            "-mat_type sell": "of type seqsell",
            "-pc_type composite -pc_composite_pcs jacobi,lu -graft_direct 0": "-sub_1_pc_type: lu is a direct solver",
            "-graft_adopt_rows 513": "too small",
            "-graft_adopt 0": "-graft_adopt is off",
        }
        for options, reason in reasons.items():
            with self.subTest(options):
                report, view = self.report(*STOCK, *options.split())
                self.assertEqual(report["solves"][0]["where"], "left alone")
                self.assertEqual(
                    [report[key] for key in ("kernel_launches", "bytes_to_device", "bytes_to_host")], [0] * 3
                )
                self.refuse(f"-graft_require_device: .*{reason}", *STOCK, *options.split(), "-graft_require_device")
                self.assertIn(reason, report["solves"][0]["reason"])
                self.assertRegex(view, f"left alone\n +why: .*{reason}")

    def test_a_reason_that_holds_for_two_parts_of_a_solve_is_given_once(self):
        weighed = ("-graft_checked_gpus", 1, "-graft_if_faster", 1, "-n", 32)
        (solve,) = self.report(*PROGRAM, "-pc_type", "gamg", *weighed, ranks=2)[0]["solves"]
        reasons = solve["reason"].split("; ")
        self.assertEqual((solve["reason_code"], len(reasons)), ("no_gain", len(set(reasons))))

    def test_external_packages_are_left_alone(self):
        mumps = "-pc_type lu -pc_factor_mat_solver_type mumps -graft_direct 0"
        packages = {"HYPRE": "-pc_type hypre", "MUMPS": mumps}
        for package, options in packages.items():
            with self.subTest(package):
                if not has_package(package):
                    self.skipTest(f"this PETSc has no {package}")
                (solve,) = self.report(*PROGRAM, *options.split(), "-graft_strict")[0]["solves"]
                self.assertEqual(solve["where"], "left alone")
                self.assertIn(package.lower(), solve["reason"])
                self.refuse("-graft_require_device", *PROGRAM, *options.split(), "-graft_require_device")

    def test_a_direct_solve_names_who_served_or_why_not(self):
        for options, where, served_by, code in (
            ("-ksp_type preonly", "device", "graftlu", ""),
            ("-ksp_type cg", "device", "graftlu", ""),
            ("-ksp_type fbcgsr", "mixed", "graftlu", "host_method"),
            ("-ksp_type gmres -pc_type composite -pc_composite_pcs jacobi,lu", "device", "graftlu", ""),
            ("-ksp_type gmres -pc_type asm -sub_pc_type lu", "device", "graftlu", ""),
            ("-ksp_type preonly -graft_memory_limit 1000", "left alone", "", "out_of_memory"),
            ("-ksp_type preonly -graft_backend host", "left alone", "", "host_back_end"),
            ("-ksp_type preonly -graft_backend host -graft_if_faster 1 -n 26", "left alone", "", "host_back_end"),
            ("-ksp_type preonly -graft_if_faster 1 -n 13", "left alone", "", "no_gain"),
        ):
            with self.subTest(options):
                (solve,) = self.report(*PROGRAM, "-pc_type", "lu", *options.split())[0]["solves"]
                self.assertEqual((solve["where"], solve["served_by"], solve["reason_code"]), (where, served_by, code))

    def test_a_composite_of_device_preconditioners_is_on_the_device(self):
        options = ("-ksp_type", "gmres", "-pc_type", "composite", "-pc_composite_pcs", "jacobi,sor", "-graft_strict")
        report, _ = self.report(*PROGRAM, *options, "-graft_require_device")
        self.assertEqual((report["solves"][0]["where"], report["fallbacks"]), ("device", []))

    def test_named_types_with_a_host_preconditioner_are_mixed(self):
        report, view = self.report(*NAMED, *HOST_LU)
        self.assertEqual(report["solves"][0]["where"], "mixed")
        self.assertRegex(view, "partly on the host\n +why: lu is a direct solver")
        self.refuse("-graft_require_device", *NAMED, *HOST_LU, "-graft_require_device")

    def test_any_prefix_gives_valid_json(self):
        path = self.folder / "report.json"
        for prefix, expected in (("w\udce4rme_", "wrme_"), ('w\u00e4"r\\me_', 'w\u00e4"r\\me_')):
            program = (BIN / "graft-run", BIN / "restart", "-graft_backend", "checked", "-graft_report", path)
            self.succeed(*program, env={"PREFIX": prefix})
            self.assertEqual(json.loads(path.read_bytes())["solves"][0]["prefix"], expected)

    def test_what_redirects_do_not_reach_is_told(self):
        report, view = self.report(*PROGRAM, "-graft_redirects", 0)
        self.assertEqual((report["redirects"], report["solves"][0]["where"]), ("none", "device"))
        self.assertRegex(view, "redirects +off\n +so each adopted solve reads")
        self.assertEqual(self.report(*PROGRAM)[0]["redirects"], "application" if BINDS_ITSELF else "all")

    def test_fallbacks_are_ranked_and_have_hints(self):
        report, view = self.report(*NAMED, *HOST_LU, "-ksp_view_solution", "binary:solution")
        costs = [fallback["bytes"] for fallback in report["fallbacks"]]
        self.assertGreater(len(costs), 1)
        self.assertEqual(costs, sorted(costs, reverse=True))
        for fallback in report["fallbacks"]:
            self.assertIn(f"{fallback['bytes']} bytes\n      hint: {fallback['hint']}", view)

    def test_strict_refuses_fallbacks_inside_a_solve_alone(self):
        self.refuse("-graft_strict: MatSolve", *NAMED, *HOST_LU, "-graft_strict")
        self.succeed(*NAMED, "-pc_type", "none", "-graft_strict", "-ksp_view_solution", "binary:solution")


if __name__ == "__main__":
    unittest.main()
