"""Ranks find their GPUs on the machines that users have, and an unusable GPU stops nothing."""

import json
import os
import re
import unittest

from harness import BIN, run
from pretence import LIBRARIES, NAMED, PretendedMachine

TWO = "-graft_checked_gpus 2"
FOUR = "-graft_checked_gpus 4"


def seeing(*lists):
    return [f"CUDA_VISIBLE_DEVICES={one}" for one in lists]


class Placement(PretendedMachine):
    def dev(self, name, *files):
        (self.folder / name).mkdir()
        for file in files:
            (self.folder / name / file).touch()
        return f"-graft_checked_dev {self.folder / name}"

    def test_ranks_divide_the_gpus_whoever_starts_them(self):
        self.check(TWO, [0, 0, 1, 1])
        self.check(f"{TWO} -graft_ranks_per_device 2", [0, 0, 1, 1])
        self.check(f"{TWO} {NAMED}", [0, 0, 1, 1], started=4)
        self.check(f"{TWO} -ask_device", [0, 0, 1, 1], started=4)
        self.check(f"{TWO} -graft_device 1", [1, 1, 1])
        self.check(f"{TWO} -graft_checked_nodes 2 -pc_type gamg -graft_amg_rows 0", [0, 1, 0, 1], started=4)
        self.check(f"{TWO} -graft_adopt 0", [-1, -1], "left alone", started=0)

    def test_what_a_launcher_shows_each_rank_is_followed(self):
        self.check(FOUR, [0, 1, 2, 3], each=seeing("0,1", "0,1", "2,3", "2,3"))
        self.check(FOUR, [0, 1, 2, 3], each=seeing("0,1,2,3", "1,2,3,0", "2,3,0,1", "3,0,1,2"))
        self.check(f"{FOUR} -pc_type gamg -graft_amg_rows 0", [3, 1, 3, 1], each=seeing(3, 1, 3, 1))
        self.check(FOUR, [0, 0, 1], each=seeing("GPU-12ab", "GPU-12ab", "MIG-34cd"))
        self.check(TWO, [1, 1, 1], each=seeing("1,7,0", "", "-1"))

    def test_each_part_of_a_split_world_takes_its_own_gpus(self):
        options = ("split", "-graft_backend", "checked", *TWO.split())
        # With more ranks than cores, Open MPI 5 would otherwise number a node's ranks core by core.
        env = {"PRTE_MCA_rmaps_default_mapping_policy": "slot:oversubscribe"}
        self.succeed(BIN / "graft-run", BIN / "machines", *options, ranks=4, cwd=self.folder, env=env)
        reports = [json.loads((self.folder / f"{part}.json").read_text()) for part in (0, 1)]
        self.assertEqual([report["rank_devices"] for report in reports], [[0, 0], [1, 1]])

    def test_a_solve_on_one_rank_moves_on_the_first_of_each_gpu(self):
        self.assertEqual(self.launch(f"{TWO} -alone")[0]["rank_devices"], [0, -1, 1, -1])

    def test_leaders_start_together(self):
        said = self.check(f"{TWO} -graft_checked_states slow,slow -info", [0, 0, 1, 1])
        self.assertEqual(re.findall("Graft (waits|has waited)", said), ["waits"] * 2 + ["has waited"] * 2)

    def test_under_wsl2_ranks_share_the_gpu(self):
        self.check(self.dev("wsl", "dxg"), [0, 0, 0])

    def test_gpu_aware_mpi_is_not_tried_between_control_groups(self):
        aware = f"LD_PRELOAD={LIBRARIES / 'libpretended_cuda.so'} -width 100 -planes 3 -pc_type jacobi"
        together = self.dev("all", "nvidia2", "nvidia5")
        apart = [self.dev(name, name) for name in ("nvidia2", "nvidia5")]
        for options, ranks_a_gpu in (("", 2), (NAMED, 1)):
            moved = []
            for each in ([together] * 2, apart):
                report, _ = self.launch(f"{aware} {options}", each=[one for one in each for _ in range(ranks_a_gpu)])
                self.assertEqual(report["rank_devices"], sorted([0, 1] * ranks_a_gpu))
                moved.append(report["bytes_to_host"] / report["solves"][0]["iterations"])
            # Two halos of 100 entries in each iteration.
            self.assertGreater(moved[1] - moved[0], 190 * 4)


class UnusableGpus(PretendedMachine):
    def check_named_once(self, said, words):
        self.assertEqual(len(re.findall("^Graft: ", said, re.MULTILINE)), 1, said)
        self.assertRegex(said, words)

    def test_its_ranks_join_another_leader(self):
        said = self.check(f"{TWO} -graft_checked_states free,busy", [0, 0, 0, 0])
        self.check_named_once(said, "GPU 1 on .* is left out, since it takes no further process")
        said = self.check(f"{TWO} -graft_checked_states old,free", [1, 1, 1, 1], started=2)
        self.check_named_once(said, "GPU 0 on .* too old")
        self.check(f"{TWO} -graft_checked_states free,busy -graft_ranks_per_device 1 -pc_type lu", [0, 0], started=2)
        self.check(f"{FOUR} -graft_checked_states free,busy,free,busy", [0, 0, 2, 2], each=seeing(0, 1, 2, 3))

    def test_a_gpu_that_no_rank_has_takes_its_place(self):
        self.check(f"{FOUR} -graft_checked_states busy", [2, 1])

    def test_an_exclusive_gpu_serves_all_of_its_ranks(self):
        self.assertNotIn("Graft", self.check(f"{TWO} -graft_checked_states exclusive,exclusive", [0, 0, 1, 1]))
        self.check(f"{TWO} -graft_checked_states exclusive,exclusive {NAMED}", [0, -1, 1, -1], started=4)

    def test_named_types_go_to_another_gpu(self):
        said = self.check(f"{TWO} -graft_checked_states busy,free {NAMED}", [1, 1, 1, 1], started=4)
        self.check_named_once(said, "GPU 0 on")

    def test_a_node_without_gpus_works_on_its_cores(self):
        nodes = ["-graft_checked_gpus 1"] * 2 + ["-graft_checked_gpus 0"] * 2
        for options in ("", "-pc_type gamg -graft_amg_rows 0", "-pc_type asm -sub_pc_type lu"):
            said = self.check(f"-graft_checked_nodes 2 {options}", [0, 0, -1, -1], started=3, each=nodes)
            self.check_named_once(said, "rank 2 on .* sees no GPU")

    def test_solves_that_would_wait_for_a_cpu_stay_on_the_host(self):
        weighed = "-graft_if_faster -graft_adopt_rows 0"
        for options, each in (
            ("-graft_checked_nodes 2", ["-graft_checked_gpus 1", "-graft_checked_gpus 0"]),
            (f"{TWO} -graft_checked_states busy,busy", ["", ""]),
        ):
            report, _ = self.launch(f"{weighed} {options}", each=each)
            self.assertEqual(
                [(s["where"], s["reason_code"]) for s in report["solves"]], [("left alone", "host_back_end")]
            )

    def test_a_state_that_is_not_known_is_refused(self):
        self.refuse("not 'idle'", BIN / "graft-run", BIN / "machines", "-graft_checked_states", "free,idle")


class Surroundings(PretendedMachine):
    def test_a_loaded_driver_starts_no_device(self):
        self.check(f"{TWO} LD_PRELOAD={LIBRARIES / 'libpretended_cuda.so'}", [0, 0, 1, 1])

    def test_a_child_that_is_forked_during_the_early_start_ends(self):
        options = "-graft_checked_gpus 1 -graft_checked_states slow -graft_if_faster -width 2 -planes 50000 -fork"
        self.assertEqual(self.launch(options, ranks=1)[0]["devices_started"], 1)

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two cores")
    def test_loading_openmp_binds_no_rank(self):
        env = {"OMP_PROC_BIND": "true"}
        before, after = self.succeed(BIN / "unbound", env=env).stdout.split()
        self.assertEqual(before, after)
        if self.succeed(BIN / "unbound", "plainly", env=env).stdout.split() != [before, "1"]:
            self.skipTest("this OpenMP runtime does not bind a process that loads it")

    @unittest.skipUnless((BIN.parent / "lib/libgraft_cuda.so").exists(), "this build has no CUDA")
    def test_the_cuda_back_end_loads_without_the_toolkit(self):
        needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", BIN.parent / "lib/libgraft_cuda.so").stdout)
        self.assertIn("libc.so.6", needed)
        self.assertEqual([name for name in needed if name.startswith(("libcu", "libnv"))], [])


if __name__ == "__main__":
    unittest.main()
