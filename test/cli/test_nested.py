"""Solves that SNES, TS and Tao start from inside PETSc's library, where no redirect need reach."""

import unittest
from itertools import product

from harness import BACKENDS, BIN, COMPLEX, SINGLE, CliTest, summary

SOLVERS = {
    "snes": (),
    "snes, by colouring": ("-snes_fd_color", "-snes_fd_color_use_mat", "-mat_coloring_type", "jp"),
    "snes, with overlap": ("-pc_type", "asm"),
    "ts": ("-solver", "ts"),
    **({} if COMPLEX else {"tao": ("-solver", "tao", "-tao_nls_pc_type", "jacobi")}),
}


class Nested(CliTest):
    def test_solves_run_on_the_device(self):
        for (name, options), ranks in product(SOLVERS.items(), (1, 3)):
            stock = float(summary(self.succeed(BIN / "nested", *options, ranks=ranks))["norm"])
            for backend, redirects in product(BACKENDS, (1, 0)):
                with self.subTest(name, ranks=ranks, backend=backend, redirects=redirects):
                    graft = ("-graft_backend", backend, "-graft_redirects", redirects)
                    demands = ("-graft_adopt_rows", 0, "-graft_strict", "-graft_require_device")
                    command = (BIN / "graft-run", BIN / "nested", *options, *graft, *demands)
                    report, result = self.reported(*command, ranks=ranks)
                    self.assertAlmostEqual(float(summary(result)["norm"]) / stock, 1, delta=1e-3 if SINGLE else 1e-7)
                    (solve,) = report["solves"]
                    self.assertEqual(solve["where"], "device")
                    self.assertGreater(report["kernel_launches"], solve["iterations"])
                    self.assertEqual(report["redirects"] == "none", redirects == 0)


if __name__ == "__main__":
    unittest.main()
