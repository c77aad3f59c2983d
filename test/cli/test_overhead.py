"""A solver that stays on the host does not pay for Graft in each step."""

import re
import unittest

from harness import BIN, CliTest
from pretence import LIBRARIES

ON_HOST = ("-graft_backend", "checked", "-graft_if_faster", 1)


class Overhead(CliTest):
    def check_walks(self, program, options, limit):
        """More steps must not make Graft read the stack more often."""

        def walks(steps):
            preload = {"LD_PRELOAD": str(LIBRARIES / "libcount_walks.so")}
            command = (BIN / "graft-run", BIN / program, *options.split(), limit, steps, *ON_HOST, "-graft_view")
            output = self.succeed(*command, env=preload).stdout
            self.assertIn(f"{steps} iterations, left alone", output)
            return sum(int(count) for count in re.findall(r"walks of the stack: (\d+)", output))

        self.assertEqual(walks(4), walks(8))

    def test_a_large_matrix_starts_the_device_only_if_the_program_has_a_solver(self):
        options = ("-side", 400, "-habit", "own", "-pc_type", "jacobi", "-steps", 2)
        for program, started in (("habits_without_ksp", 0), ("habits", 1)):
            with self.subTest(program):
                report, _ = self.reported(BIN / "graft-run", BIN / program, *options, *ON_HOST)
                self.assertEqual(report["devices_started"], started)

    def test_linear_solver(self):
        self.check_walks("habits", "-side 60", "-ksp_max_it")

    @unittest.skipUnless((BIN / "eps-ex13").exists(), "SLEPc's tutorials were not built")
    def test_eigensolvers(self):
        for method in ("krylovschur", "subspace", "rqcg -eps_smallest_real -st_pc_type none"):
            with self.subTest(method):
                self.check_walks("eps-ex13", f"-n 60 -terse -eps_type {method}", "-eps_max_it")


if __name__ == "__main__":
    unittest.main()
