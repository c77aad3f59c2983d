"""A whole program's life: restarts of PETSc, memory left at the end, and a failure on one rank."""

import unittest

from harness import BIN, MPIRUN, CliTest

RESTART = (BIN / "graft-run", BIN / "restart", "-graft_backend", "checked")


class Lifetime(CliTest):
    def test_petsc_can_start_again_and_nothing_is_left(self):
        for ranks, kind in ((1, "seq"), (2, "mpi")):
            for preconditioner in ("bjacobi", "gamg", "asm"):
                for matrix in ("aij", "aijgraft"):
                    result = self.succeed(
                        *RESTART, "-mat_type", matrix, "-pc_type", preconditioner, "-malloc_dump", ranks=ranks
                    )
                    self.assertEqual(result.stdout + result.stderr, f"{kind}{matrix} right\n" * 3)

    def test_petsc_can_end_in_an_exit_handler(self):
        # glibc then overwrites what is freed.
        environment = {"AT_EXIT": "1", "MALLOC_PERTURB_": "165"}
        for ranks in (1, 3):
            report, result = self.reported(*RESTART, env=environment, ranks=ranks)
            self.assertEqual(result.stdout.count("right"), 3)
            self.assertEqual(report["solves"][0]["rows"], 600)

    def test_the_parts_of_a_split_world_know_their_places_on_the_node(self):
        # The first rank on a node picks the first GPU, and is the one to say that there is none.
        result = self.succeed(
            BIN / "graft-run", BIN / "restart", env={"APART": "1", "CUDA_VISIBLE_DEVICES": ""}, ranks=3
        )
        self.assertEqual(result.stdout.count("right"), 9)
        self.assertEqual(result.stderr.count("using the host back end"), 3)

    def test_adoption_can_start_again(self):
        result = self.succeed(*RESTART, "-mat_type", "aij", "-malloc_dump", "-graft_report", self.folder / "report")
        self.assertEqual(result.stdout + result.stderr, "seqaij right\n" * 3)
        self.assertRegex((self.folder / "report").read_text(), r'"kernel_launches": [1-9]')

    def test_a_fault_on_one_rank_ends_a_job_with_named_types_and_no_other(self):
        def job(first, *options):
            return (*MPIRUN, "-n", 1, *RESTART, *options, ":", "-n", 1, *RESTART, *options, "-graft_fault", first)

        for first in (1, 20, 60, 100):
            # The first rank must not end the job before the other has told the cause.
            cause = "-graft_fault|bytes were asked for"
            self.refuse(cause, *job(first, "-mat_type", "aijgraft"), env={"LATE": "1"}, timeout=60)
            self.assertEqual(self.succeed(*job(first, "-mat_type", "aij"), timeout=60).stdout, "mpiaij right\n" * 3)

    def test_faults_need_the_checked_back_end(self):
        self.refuse("-graft_fault needs", *RESTART, "-graft_backend", "host", "-graft_fault", 3)


if __name__ == "__main__":
    unittest.main()
