"""A whole program's life: restarts of PETSc, memory left at the end, and a failure on one rank."""

import unittest

from harness import BIN, MPIRUN, CliTest

RESTART = (BIN / "graft-run", BIN / "restart", "-graft_backend", "checked")


class Lifetime(CliTest):
    def test_petsc_can_start_again_and_nothing_is_left(self):
        for ranks, kind in ((1, "seq"), (2, "mpi")):
            for preconditioner in ("bjacobi", "gamg", "asm"):
                result = self.succeed(*RESTART, "-pc_type", preconditioner, "-malloc_dump", ranks=ranks)
                self.assertEqual(result.stdout + result.stderr, f"{kind}aijgraft right\n" * 3)

    def test_adoption_can_start_again(self):
        result = self.succeed(*RESTART, "-mat_type", "aij", "-malloc_dump", "-graft_report", self.folder / "report")
        self.assertEqual(result.stdout + result.stderr, "seqaij right\n" * 3)
        self.assertRegex((self.folder / "report").read_text(), r'"kernel_launches": [1-9]')

    def test_a_fault_on_one_rank_ends_the_job(self):
        for first in (1, 20, 60, 100):
            job = (*MPIRUN, "-n", 1, *RESTART, ":", "-n", 1, *RESTART, "-graft_fault", first)
            self.refuse("-graft_fault|bytes were asked for", *job, timeout=60)

    def test_faults_need_the_checked_back_end(self):
        self.refuse("-graft_fault needs", *RESTART, "-graft_backend", "host", "-graft_fault", 3)


if __name__ == "__main__":
    unittest.main()
