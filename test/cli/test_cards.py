"""The cost model asks the driver about the card, and only once a solve would move."""

import unittest

from harness import BIN, SINGLE
from pretence import LIBRARIES, PretendedMachine

DRIVER = f"-graft_checked_gpus 1 LD_PRELOAD={LIBRARIES / 'libpretended_nvidia-ml.so'}"
ASKED = "the driver is asked"


@unittest.skipIf(SINGLE, "the sizes are for double precision")
class Cards(PretendedMachine):
    def solve(self, card, options, ranks=2):
        report, said = self.launch(f"{DRIVER} PRETENDED_CARD={card} {options}", ranks=ranks)
        return report["solves"][0], said

    def test_a_solve_that_would_lose_on_this_card_stays_on_the_host(self):
        options = "-graft_if_faster -width 380 -planes 380 -pc_type gamg"
        for card, served_by in (("h100", "graftamg"), ("display", "")):
            with self.subTest(card):
                solve, said = self.solve(card, options)
                self.assertEqual((solve["served_by"], said.count(ASKED)), (served_by, 1))
                self.assertEqual(solve["where"], "device" if served_by else "left alone")

    def test_a_small_solve_asks_nothing(self):
        solve, said = self.solve("h100", "-graft_if_faster -width 50 -planes 50")
        self.assertEqual((solve["reason_code"], said.count(ASKED)), ("no_gain", 0))
        self.assertGreater(solve["predicted_seconds"], 0)

    @unittest.skipUnless((BIN / "eps-ex19").exists(), "SLEPc's tutorials were not built")
    def test_an_eigensolve_moves_only_if_its_limit_leaves_room_to_gain(self):
        options = "-da_grid_x 10000 -da_grid_y 2 -da_grid_z 2 -terse -graft_backend checked -graft_if_faster"
        for limit, where in ((40, "left alone"), (70, "device")):
            command = (BIN / "graft-run", BIN / "eps-ex19", *options.split(), "-eps_max_it", limit)
            report, _ = self.reported(*command)
            self.assertEqual(report["solves"][0]["where"], where)

    def test_the_prediction_follows_the_card(self):
        options = "-width 100 -planes 100 -ksp_type preonly -pc_type lu"
        times = [self.solve(card, options, 1)[0]["predicted_seconds"] for card in ("h100", "slice", "display")]
        self.assertEqual(times, sorted(set(times)))

    def test_a_large_factor_has_single_precision_on_a_card_that_is_slow_in_double(self):
        options = "-width 23 -depth 23 -planes 23 -ksp_type preonly -pc_type lu -ksp_view"
        for card, more, is_single in (
            ("few-cores", "", True),
            ("few-cores", "-graft_precision full", False),
            ("h100", "", False),
        ):
            with self.subTest(card=card, more=more):
                self.assertEqual("in single precision" in self.solve(card, f"{options} {more}", 1)[1], is_single)


if __name__ == "__main__":
    unittest.main()
