"""The examples' arguments, results and exit status, on stock PETSc."""

import math
import unittest

from harness import BIN, SINGLE, CliTest, run, summary

MATRIX = "%%MatrixMarket matrix coordinate real general\n3 3 5\n1 1 4\n2 2 5\n3 3 6\n1 3 -1\n2 1 2\n"


def number(result, name):
    return float(summary(result)[name].split()[0])


class Examples(CliTest):
    def test_solve_finds_the_manufactured_solution(self):
        path = self.write(MATRIX, "my matrix.dat")
        for arguments in ((path,), ("-f", path), ("-ksp_type", "bcgs", path, "-pc_type", "lu")):
            result = self.succeed(BIN / "solve", *arguments)
            self.assertAlmostEqual(number(result, "solution norm"), math.hypot(1, 17 / 16, 18 / 16), places=4)
            self.assertLess(number(result, "true residual"), 1e-5)
            self.assertGreaterEqual(number(result, "iterations"), 1)
            self.assertGreaterEqual(number(result, "time"), 0)

    def test_true_residual_is_not_the_solvers(self):
        # With no preconditioner, preonly returns x = b = 3, which leaves b - 3 x = -2 b.
        path = self.write("%%MatrixMarket matrix array real general\n1 1\n3\n")
        result = self.succeed(BIN / "solve", path, "-ksp_type", "preonly", "-pc_type", "none")
        self.assertEqual(number(result, "true residual"), 2)

    def test_diffusion_converges_at_second_order(self):
        options = ("-ksp_rtol", 1e-6 if SINGLE else 1e-10)
        norms = [
            number(self.succeed(BIN / "diffusion", "-n", n, *options), "solution norm") / n**1.5 for n in (12, 24, 48)
        ]
        self.assertAlmostEqual((norms[0] - norms[1]) / (norms[1] - norms[2]), 4, delta=0.7)

    def test_diffusion_is_the_same_on_three_ranks(self):
        one, three = (self.succeed(BIN / "diffusion", "-n", 9, ranks=ranks) for ranks in (1, 3))
        self.assertAlmostEqual(number(one, "solution norm"), number(three, "solution norm"), places=4)

    def test_divergence_fails(self):
        options = ("-ksp_max_it", 1, "-pc_type", "none")
        for command, ranks in (((BIN / "solve", self.write(MATRIX)), 3), ((BIN / "diffusion", "-n", 6), 1)):
            result = run(*command, *options, ranks=ranks)
            self.assertEqual(result.returncode, 1)
            self.assertIn("DIVERGED", summary(result)["result"])

    def test_help_needs_no_file(self):
        self.assertIn("solve -f FILE", self.succeed(BIN / "solve", "-help").stdout)

    def test_bad_arguments(self):
        self.refuse("No matrix file given", BIN / "solve", "-ksp_type", "cg")
        self.refuse("absent: cannot open it: No such file", BIN / "solve", "absent", ranks=3)
        self.refuse("Is a directory", BIN / "solve", self.folder)
        self.refuse("-n is 0", BIN / "diffusion", "-n", 0)


if __name__ == "__main__":
    unittest.main()
