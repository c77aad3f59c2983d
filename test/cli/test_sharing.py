"""PETSc's tutorials behind the launcher, on ranks that share a device; and which solves are worth one."""

import re
import subprocess
import sys
import time
import unittest
from pathlib import Path

from harness import BACKENDS, BIN, MPIRUN, SKIPPED, CliTest

BRATU = "-par 6 -mms 0 -ksp_type cg -pc_type gamg"


def cube(side):
    return [word for axis in "xyz" for word in (f"-da_grid_{axis}", side)]


@unittest.skipUnless((BIN / "ex45").exists(), "PETSc's tutorials were not found")
class Sharing(CliTest):
    def launch(self, *options, size=4, ranks=4):
        own = ("-graft_backend", BACKENDS[-1], "-graft_ranks_per_device", size)
        report, result = self.reported(BIN / "graft-run", BIN / "ex45", *options, *own, ranks=ranks)
        return result.stdout, report

    def test_each_group_starts_one_device_and_takes_the_iterations_of_stock(self):
        options = (*cube(12), "-ksp_converged_reason")
        stock = self.succeed(BIN / "ex45", *options, ranks=4).stdout
        for size, groups in ((4, 1), (2, 2), (3, 2), (1, 4)):
            with self.subTest(size=size):
                text, report = self.launch(*options, "-graft_require_device", "-graft_adopt_rows", 0, size=size)
                self.assertEqual(text.splitlines()[0], stock.splitlines()[0])
                self.assertEqual((report["devices_started"], report["solves"][0]["where"]), (groups, "device"))

    def test_sharing_can_be_turned_off_and_named_types_do_without(self):
        for options in (("-graft_share", 0), ("-dm_mat_type", "aijgraft", "-dm_vec_type", "graft")):
            with self.subTest(options):
                self.assertEqual(self.launch(*options, "-graft_adopt_rows", 0)[1]["devices_started"], 4)

    def test_the_summary_says_why_a_solve_stays_on_all_cores(self):
        for options, reason in (
            ("-ksp_type fgmres -sub_ksp_type cg", "each block iterates by itself"),
            ("-sub_pc_type gamg -graft_amg_rows 0", "blocks with gamg"),
            ("-graft_memory_limit 1000", "out of device memory"),
        ):
            with self.subTest(options):
                _, report = self.launch(*options.split(), "-graft_adopt_rows", 0)
                [solve] = report["solves"]
                self.assertEqual(solve["where"], "left alone")
                self.assertIn(reason, solve["reason"])
                self.assertEqual(solve["reason_code"], "out_of_memory" if "memory" in options else "unsupported_blocks")
                self.assertEqual(report["devices_started"], 0)
        launched = (BIN / "graft-run", BIN / "ex45", "-graft_backend", "checked", "-graft_ranks_per_device", 2)
        self.refuse("iterates by itself", *launched, "-sub_ksp_type", "cg", "-graft_require_device", ranks=2)
        self.refuse("-graft_ranks_per_device takes", *launched[:-1], -1)

    def test_no_device_starts_without_adoption(self):
        for ranks in (1, 2):
            for pc in ("bjacobi", "gamg"):
                _, report = self.launch(*cube(30), "-pc_type", pc, "-graft_adopt", 0, "-graft_amg_rows", 0, ranks=ranks)
                self.assertEqual((report["devices_started"], report["solves"][0]["reason_code"]), (0, "adopt_off"))

    def test_a_program_with_little_work_starts_no_device(self):
        for ranks in (1, 2):
            for options in (cube(8), cube(30), [*cube(30), "-pc_type", "gamg"]):
                with self.subTest(ranks=ranks, options=options):
                    _, report = self.launch(*options, "-graft_if_faster", ranks=ranks)
                    self.assertEqual((report["devices_started"], report["solves"][0]["where"]), (0, "left alone"))
                    self.assertIn("to gain", report["solves"][0]["reason"])

    def test_a_long_solve_moves_to_the_device_on_its_way(self):
        options = (*cube(56), "-pc_type", "jacobi", "-ksp_gmres_restart", 8, "-ksp_rtol", 1e-12, "-ksp_monitor_short")
        for most, where in ((5, "left alone"), (120, "device")):
            with self.subTest(most):
                stock = self.succeed(BIN / "ex45", *options, "-ksp_max_it", most, ranks=2).stdout
                text, report = self.launch(*options, "-ksp_max_it", most, "-graft_if_faster", ranks=2)
                self.assertEqual(report["solves"][0]["where"], where)
                # A matrix of this size starts it in the background.
                self.assertEqual(report["devices_started"], 1)
                own, other = (list(map(float, re.findall(r"norm (\S+)", one))) for one in (stock, text))
                self.assertEqual(len(own), len(other))
                self.assertLess(max(abs(a - b) / a for a, b in zip(own, other)), 1e-2)

    def weighed_solves(self, name, options):
        if not (BIN / name).exists():
            self.skipTest("the benchmark's programs were not built")
        own = ("-graft_backend", "checked", "-graft_ranks_per_device", 2, "-graft_if_faster")
        report, _ = self.reported(BIN / "graft-run", BIN / name, *options.split(), *own, ranks=2)
        return report["solves"]

    def test_direct_blocks_that_the_host_has_factored_move_once_the_solve_proves_long(self):
        solver = "-da_grid_x 300 -da_grid_y 300 -snes_type ksponly -ksp_type richardson -pc_type asm -sub_pc_type lu"
        for most, served_by in ((30, ""), (300, "graftlu")):
            with self.subTest(most):
                [solve] = self.weighed_solves("snes-ex5", f"{solver} -ksp_richardson_scale 0.01 -ksp_max_it {most}")
                self.assertEqual((solve["served_by"], solve["iterations"]), (served_by, most))

    def test_multigrid_stands_in_once_enough_solves_have_gone_by(self):
        damped = "-snes_linesearch_type basic -snes_linesearch_damping 0.5 -snes_error_if_not_converged"
        solves = self.weighed_solves("snes-ex5", f"{BRATU} -da_grid_x 200 -da_grid_y 200 -snes_rtol 1e-7 {damped}")
        served = {solve["served_by"]: solve["reason"] for solve in solves}
        self.assertIn("too little work", served[""])
        self.assertEqual(served["graftamg"], "")

    def test_newton_steps_to_come_count_towards_the_start(self):
        for method, served in (("ksponly", ""), ("newtonls", "graftamg")):
            solves = self.weighed_solves("snes-ex5", f"{BRATU} -da_refine 7 -snes_type {method} -snes_rtol 1e-3")
            self.assertEqual({solve["served_by"] for solve in solves}, {served})

    def test_time_steps_to_come_count_towards_the_start(self):
        work = "-ksp_norm_type none -ksp_convergence_test skip -ksp_type cg -ksp_max_it 60 -pc_type jacobi"
        options = f"-da_grid_x 200 -da_grid_y 200 -ts_type beuler -ts_dt 1 -snes_type ksponly {work} -ts_max_steps"
        for steps, where in ((1, "left alone"), (10, "device")):
            self.assertEqual({solve["where"] for solve in self.weighed_solves("ts-ex5", f"{options} {steps}")}, {where})

    def test_shared_memory_is_the_users_alone_and_goes_with_a_kill(self):
        def segments(pid):
            lines = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
            # Open MPI tries such memory out when it starts, with a segment of one page.
            return [line[2][-3:] for line in lines if line[4] == pid and int(line[3]) > 1 << 20]

        endless = "-ksp_type richardson -ksp_richardson_scale 1e-9 -ksp_max_it 100000000 -graft_ranks_per_device 2"
        wrapper = ("sh", "-c", 'echo $$; exec "$@"', "sh")
        command = (*MPIRUN, "-n", "2", *wrapper, BIN / "graft-run", BIN / "ex45", "-graft_backend", "checked")
        with subprocess.Popen(
            (*command, *endless.split()), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            try:
                pids = [process.stdout.readline().strip() for _ in range(2)]
                deadline = time.monotonic() + 60
                while not (found := sum(map(segments, pids), [])) and time.monotonic() < deadline:
                    time.sleep(0.05)
                self.assertEqual(found, ["600"])
                self.succeed("sh", "-c", 'kill -KILL "$@"', "sh", *pids)
                process.wait(60)
            finally:
                process.terminate()
        self.assertEqual(sum(map(segments, pids), []), [])


if __name__ == "__main__":
    outcome = unittest.main(exit=False).result
    sys.exit(1 if not outcome.wasSuccessful() else SKIPPED if outcome.skipped else 0)
