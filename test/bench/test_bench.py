"""Tests the benchmark at tiny sizes. It judges no time. The argument is the build folder."""

import contextlib
import io
import json
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import run
from cases import GRID_SIZES
from launch import Launcher
from plot import svg
from program_runs import first_difference
from programs import PROGRAMS
from results import ratio
from table import estimate_table, markdown, prediction_table, program_table

BUILD = Path(sys.argv.pop(1) if len(sys.argv) > 1 else "build").absolute()
LAUNCHER = Launcher(BUILD / "bin" / "graft-bench", ["mpiexec"], [], 60, 90)


def describe(workload, n=9, ranks=1):
    return LAUNCHER.run(ranks, ["-bench_job", "matrix", "-bench_workload", str(workload), "-bench_n", str(n)])


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)


class Workloads(InFolder):
    def test_grids_have_their_shape_symmetry_and_scale(self):
        stencils = {"poisson7": 7 * 9**3 - 6 * 9**2, "hex27": 25**3, "block3": 9 * 25**3}
        for family in GRID_SIZES:
            with self.subTest(family):
                [plain], [skewed] = describe(family).records, describe(f"{family}-nonsym").records
                self.assertEqual((plain["symmetric"], skewed["symmetric"]), (1, 0))
                self.assertEqual(skewed["nonzeros"], plain["nonzeros"])
                self.assertAlmostEqual(plain["infinity_norm"], 1.5, places=5)
                if family in stencils:
                    self.assertEqual(plain["nonzeros"], stencils[family])

    def test_multigrid_problems_are_the_same_on_any_number_of_ranks(self):
        for family in ("layers", "jumps", "tets", "elasticity"):
            with self.subTest(family):
                [one], [three] = describe(family, 6).records, describe(family, 6, ranks=3).records
                self.assertEqual((one["rows"], one["nonzeros"]), (three["rows"], three["nonzeros"]))
                self.assertEqual(one["longest_row"], {"tets": 15, "elasticity": 45}.get(family, 7))

    def test_powerlaw_has_a_heavy_tail_on_any_number_of_ranks(self):
        [one], [three] = describe("powerlaw", 20).records, describe("powerlaw", 20, ranks=3).records
        self.assertGreater(one["longest_row"], 10 * one["nonzeros"] / one["rows"])
        self.assertEqual((one["nonzeros"], one["longest_row"]), (three["nonzeros"], three["longest_row"]))

    def test_graph_files(self):
        path = self.folder / "a.graph"
        path.write_bytes(b"% a path and a lone vertex\r\n4 2\r\n2\r\n3 1 \r\n2\r\n\r\n")
        [matrix] = describe(path).records
        self.assertEqual((matrix["rows"], matrix["nonzeros"], matrix["symmetric"]), (4, 8, 1))
        for text, cause in (("2 1\n2\n3\n", "line 3: no vertex 3"), ("2 1\n2\n", "line 3: the file ends early")):
            path.write_text(text)
            self.assertIn(cause, describe(path).output)


class Runs(InFolder):
    def bench(self, *words):
        with contextlib.redirect_stdout(io.StringIO()) as table, contextlib.redirect_stderr(io.StringIO()):
            status = run.main(["--build", str(BUILD), "--out", str(self.folder), "--size-scale", "0.01", *words])
        return status, table.getvalue(), json.loads((self.folder / "results.json").read_text())

    def test_each_kind_of_job_passes_and_reports_again(self):
        status, table, results = self.bench("--jobs", "2", "--only", "block3$|2-ranks|s-ilu$|sor-m|gamg|reassembly")
        self.assertEqual(status, 0, table)
        self.assertEqual(sum(ratio(results, case) is not None for case in results["cases"]), 7)
        self.assertEqual(self.bench("--report", str(self.folder / "results.json"))[1], table)

    def test_whole_programs_run_both_ways_and_print_the_same(self):
        options = ("-graft_backend", "checked", "-graft_amg_rows", "0")
        status, table, results = self.bench("--only", "^(program|other)-", "--repeats", "1", "--", *options)
        self.assertEqual((status, len(results["cases"])), (0, len(PROGRAMS)), table)
        labels = list(ElementTree.parse(self.folder / "programs.svg").getroot().itertext())
        for case in results["cases"]:
            self.assertEqual(case["title"] in labels, "skipped" not in case)
            if "skipped" not in case:
                self.assertGreater(case["types"]["graft-run"]["solver_seconds"], 0)
                self.assertGreater(case["types"]["graft-run"]["devices_started"], 0)

    def test_a_program_also_runs_with_an_estimate(self):
        status, table, results = self.bench("--only", "program-laplace-gamg", "--repeats", "2", "--estimate", "a100")
        self.assertEqual(status, 0, table)
        (case,) = results["cases"]
        if "skipped" in case:
            self.skipTest(case["skipped"])
        self.assertGreaterEqual(case["types"]["estimate"]["ratio"], 1)
        self.assertIn("Estimated ratio", table)

    def test_a_line_of_progress_has_a_unit_that_suits_its_time(self):
        for seconds, shown in ((5.5e-9, "5.50 ns"), (1.88e-4, "188.00 µs"), (0.056, "56.00 ms"), (28.25, "28.25 s")):
            self.assertEqual(run.summary({"name": "a", "types": {"b": {"seconds": seconds}}}), f"a (0 s): b {shown}")

    def test_only_a_short_program_is_repeated(self):
        for limit, expected in (("1000", 2), ("0.001", 1)):
            (case,) = self.bench("--only", "program-laplace-default", "--repeats", "2", "--once-over", limit)[2][
                "cases"
            ]
            if "skipped" in case:
                self.skipTest(case["skipped"])
            self.assertEqual([len(figures["runs"]) for figures in case["types"].values()], [expected, expected])

    def test_programs_that_print_other_results_fail(self):
        plain = "0 SNES Function norm 2.5\nLinear solve converged iterations 40\nResidual norm 1e-6\nerror 0.42\n"
        plain += "Linear eigensolve converged (4 eigenpairs); iterations 90\n0.12345, 0.23456\nmin -1e-13\n"
        plain += "Number of nonlinear iterations = 7\n"
        for old, new, same_method, differs in (
            ("40", "41", True, False),
            ("40", "50", True, True),
            ("40", "50", False, False),
            ("= 7", "= 6", True, True),
            ("= 7", "= 6", False, False),
            ("90", "92", True, False),
            ("90", "99", True, True),
            ("(4", "(3", True, True),
            ("0.12345", "0.12346", True, False),
            ("0.12345", "0.12445", True, True),
            ("-1e-13", "-6e-14", True, False),
            ("-1e-13", "1e-9", False, False),
            ("-1e-13", "1e-9", True, True),
            ("-1e-13", "1e-6", False, True),
            ("2.5", "2.6", True, True),
            ("1e-6", "1e-5", True, True),
            ("1e-6", "1e-2", False, True),
            ("0.42", "0.43", False, True),
            ("converged", "diverged", False, True),
            ("error 0.42\n", "", False, True),
        ):
            with self.subTest(new=new, same_method=same_method):
                self.assertEqual(bool(first_difference(plain, plain.replace(old, new), same_method)), differs)

    def test_rounding_may_change_a_total_of_linear_iterations(self):
        for line in ("total KSP iterations: {}", "Number of SNES iterations = 7, total linear iterations = {}"):
            with self.subTest(line):
                self.assertFalse(first_difference(line.format(13353), line.format(13342), True))
                self.assertTrue(first_difference(line.format(13353), line.format(14000), True))

    def test_a_loose_solve_determines_fewer_digits(self):
        tolerance = PROGRAMS["dolfin-stokes"].tolerance
        self.assertFalse(first_difference("Soln norm: 198.207", "Soln norm: 198.248", False, tolerance))
        self.assertTrue(first_difference("Soln norm: 198.207", "Soln norm: 198.407", False, tolerance))

    def test_time_to_solution_leads_the_tables(self):
        status, table, results = self.bench("--jobs", "2", "--only", "^amg-|4elt")
        self.assertEqual(status, 0, table)
        self.assertLess(table.index("Time to solution"), table.index("One product"))
        solutions = [case["types"] for case in results["cases"] if case["job"] == "solution"]
        self.assertEqual(len(solutions), 6)
        for types in solutions:
            self.assertLess(types["graftamg"]["iterations"], 40)
            self.assertTrue({"first_seconds", "skipped"} & types["hypre"].keys())

    def test_assembly_is_timed_beside_stock(self):
        status, table, results = self.bench("--jobs", "2", "--only", "^assembly-")
        self.assertEqual(status, 0, table)
        self.assertTrue(results["cases"])
        for case in results["cases"]:
            self.assertGreater(min(case["types"]["graft"][key] for key in ("seconds", "stock_seconds")), 0)

    def test_direct_solves_are_timed_beside_mumps(self):
        status, table, results = self.bench("--only", "^direct-", "--", "-graft_backend", "checked")
        self.assertEqual((status, len(results["cases"])), (0, 6), table)
        for case in results["cases"]:
            self.assertLess(case["types"]["graftlu"]["residual"], 1e-11)
            self.assertGreater(case["types"]["graftlu"]["columns_seconds"], 0)
            self.assertGreater(case["types"]["graftlu-alone"]["peak_device_bytes"], 0)
            self.assertTrue({"first_seconds", "skipped"} & case["types"]["mumps"].keys())

    def test_a_solution_that_misses_the_tolerance_fails(self):
        outcome = LAUNCHER.run(1, ["-bench_job", "solution", "-bench_n", "12", "-ksp_max_it", "1"])
        self.assertIn("missed the tolerance", outcome.records[-1]["failed"])

    @unittest.skipUnless((BUILD / "lib/libbench_kokkos.so").exists(), "this build has no Kokkos Kernels")
    def test_kokkos_kernels_is_timed_beside_the_kokkos_back_end(self):
        words = ("--types", "kokkoskernels,aijgraft", "--only", "powerlaw|gmres-ilu", "--", "-graft_backend", "kokkos")
        status, table, results = self.bench(*words)
        self.assertEqual(status, 0, table)
        product, solve = (case["types"] for case in results["cases"])
        self.assertLess(product["kokkoskernels"]["error"], 1e-4)
        self.assertEqual(product["aijgraft"]["format"], "kokkos")
        self.assertIn("skipped", solve["kokkoskernels"])

    def test_a_failed_type_stops_nothing_else(self):
        status, table, results = self.bench("--types", "nosuchtype,aijgraft", "--only", "hex27")
        self.assertEqual(status, 1)
        self.assertIn("FAILED: matmult-hex27-nonsym, nosuchtype", table)
        self.assertEqual([case["types"]["aijgraft"]["error"] < 1e-4 for case in results["cases"]], [True, True])

    def test_another_answer_fails(self):
        # Left to choose, PETSc gives AIJ and dense matrices different preconditioners.
        options = ["-bench_job", "solve", "-bench_n", "6", "-bench_iterations", "3", "-bench_types", "dense"]
        self.assertEqual(LAUNCHER.run(1, [*options, "-pc_type", "jacobi"]).failure, "")
        outcome = LAUNCHER.run(1, options)
        self.assertIn("the residual differs", outcome.records[-1]["failed"])
        self.assertEqual(outcome.failure, "ended with status 1")

    def test_time_limit(self):
        endless = "-bench_job solve -ksp_type richardson -pc_type jacobi -bench_n 64 -bench_iterations 1000000"
        self.assertIn("time limit", Launcher(LAUNCHER.program, [], [], 1, 60).run(1, endless.split()).failure)


class Reports(unittest.TestCase):
    def test_the_mean_counts_every_program_of_its_family_that_has_passed(self):
        def case(name, gain, **more):
            types = {
                label: {"seconds": time, "solver_seconds": time} for label, time in (("plain", gain), ("graft-run", 1))
            }
            return {"name": name, "ranks": 1, "types": types, **more}

        cases = [case("a-1", 0.5), case("a-2", 50, failed="it differs"), case("a-3", 32), case("b-1", 9)]
        table = program_table({"cases": cases}, "a", "Family a")
        self.assertRegex("\n".join(table), r"Geometric mean[ |]+4.00×[ |]+4.00×")

    def test_estimates_within_a_third_are_counted(self):
        times = {"plain": {"seconds": 6}, "graft-run": {"seconds": 2}}
        cases = [{"name": "a", "types": {**times, "estimate": {"ratio": ratio}}} for ratio in (1.8, 2.1, 3.9, 4.2)]
        table = "\n".join(estimate_table({"cases": [*cases, {"name": "b", "types": times}]}))
        self.assertRegex(table, r"(?s)2 of 4 are within.*-40%.*-30%.*\+30%.*\+40%")

    def test_predictions_within_a_factor_of_two_are_counted(self):
        solves = [
            {"ksp": "cg", "pc": "gamg", "where": where, "seconds": 2, "predicted_seconds": predicted}
            for where, predicted in (("device", 1.2), ("device", 4.2), ("mixed", 3), ("left alone", 2))
        ]
        table = "\n".join(prediction_table({"cases": [{"name": "a", "types": {"graft-run": {"solves": solves}}}]}))
        self.assertRegex(table, r"(?s)2 of 3 are within.*0.60.*2.10.*1.50")

    def test_ratio_is_against_the_best_peer_that_passed(self):
        types = {
            "aijgraft": {"seconds": 1e-4},
            "aijcusparse": {"seconds": 3e-4},
            "sellcuda": {"seconds": 2e-4},
            "aij": {"seconds": 1e-5},
        }
        case = {"name": "a-case", "job": "product", "n": 8, "types": types}
        machine = {"backend": "cuda", "device": "gpu", "gpu": "A <GPU> & more", "petsc": "PETSc"}
        machine |= {"scalar_bytes": 8, "index_bytes": 4, "copy_bytes_per_second": 1e12}
        settings = {"types": list(types)[:3], "size_scale": 1, "jobs": 1, "options": []}
        results = {"machine": machine, "settings": settings, "cases": [case]}
        self.assertIn("| 2.00× |", markdown(results))
        types["sellcuda"]["failed"] = "wrong"
        self.assertIn("| 3.00× |", markdown(results))
        self.assertIn("3.00×", "".join(ElementTree.fromstring(svg(results)).itertext()))


if __name__ == "__main__":
    unittest.main()
