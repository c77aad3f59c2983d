"""Several ranks: the halo example, the table of devices, and ranks that are started differently."""

import unittest

from harness import BIN, COMPLEX, MPIRUN, SINGLE, CliTest, has_gpu, summary

HALO = (BIN / "halo", "-n", 30, "-steps", 5)
CHECKED = (*HALO, "-graft_backend", "checked")
SCALAR_BYTES = (4 if SINGLE else 8) * (2 if COMPLEX else 1)


def on_two_ranks(first, second):
    return (*MPIRUN, "-n", 1, *first, ":", "-n", 1, *second)


class Ranks(CliTest):
    def entries_moved(self, result):
        lines = summary(result)
        self.assertGreater(float(lines["amplitude"]), 0.5)
        self.assertLess(float(lines["error"]), 1e-5 if SINGLE else 1e-13)
        return int(lines["last step"].split()[0]) / SCALAR_BYTES

    def test_a_step_moves_the_halo_alone(self):
        self.assertEqual(self.entries_moved(self.succeed(*CHECKED)), 0)
        # Two rows go down and two come up.
        self.assertEqual(self.entries_moved(self.succeed(*CHECKED, ranks=3)), 4 * 30)
        self.assertEqual(self.entries_moved(self.succeed(*CHECKED, "-graft_gpu_aware_mpi", ranks=3)), 0)

    def test_staged_and_direct_ranks_understand_each_other(self):
        result = self.succeed(*on_two_ranks((*CHECKED, "-graft_gpu_aware_mpi", 0), (*CHECKED, "-graft_gpu_aware_mpi")))
        self.assertEqual(self.entries_moved(result), 4 * 30)

    def test_ranks_on_unlike_back_ends_are_refused(self):
        command = on_two_ranks(CHECKED, (*HALO, "-graft_backend", "host"))
        self.refuse("rank 1 uses the host back end.*rank 0 uses a device", *command)

    def test_a_back_end_that_fails_on_one_rank_ends_all(self):
        command = on_two_ranks(CHECKED, (*HALO, "-graft_backend", "cuda", "-graft_device", 9999))
        self.refuse("rank 1 could not start its back end|the cuda back end cannot run", *command)

    def test_ranks_with_different_options_follow_the_first(self):
        launched = (BIN / "graft-run", BIN / "restart", "-graft_backend", "checked", "-graft_ranks_per_device", 2)
        for option in ("-graft_adopt 0", "-graft_adopt_rows 1000000", "-graft_share 0", "-graft_if_faster 1"):
            odd = (*launched, *option.split())
            for pair in ((launched, odd), (odd, launched)):
                with self.subTest(pair):
                    self.assertEqual(self.succeed(*on_two_ranks(*pair), timeout=60).stdout, "mpiaij right\n" * 3)

    def test_bad_arguments(self):
        self.refuse("perhaps", *CHECKED, "-graft_gpu_aware_mpi", "perhaps")
        self.refuse("at least 1", BIN / "halo", "-steps", 0)

    def test_view_lists_the_ranks(self):
        text = self.succeed(*CHECKED, "-graft_view", ranks=2).stdout
        self.assertRegex(text, r"ranks +node +device\n +0-1 .*simulated")
        self.assertNotIn("warning", text)

    @unittest.skipUnless(has_gpu(BIN), "needs a GPU")
    def test_view_warns_of_a_shared_gpu(self):
        result = self.succeed(*HALO, "-graft_backend", "cuda", "-graft_device", 0, "-graft_view", ranks=2)
        self.entries_moved(result)
        self.assertRegex(result.stdout, "warning: ranks 0-1 share GPU [0-9a-f]{8}-")


if __name__ == "__main__":
    unittest.main()
