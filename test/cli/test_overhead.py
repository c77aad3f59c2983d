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

    def test_linear_solver(self):
        self.check_walks("habits", "-side 60", "-ksp_max_it")

    @unittest.skipUnless((BIN / "eps-ex13").exists(), "SLEPc's tutorials were not built")
    def test_eigensolvers(self):
        for method in ("krylovschur", "subspace", "rqcg -eps_smallest_real -st_pc_type none"):
            with self.subTest(method):
                self.check_walks("eps-ex13", f"-n 60 -terse -eps_type {method}", "-eps_max_it")


if __name__ == "__main__":
    unittest.main()
