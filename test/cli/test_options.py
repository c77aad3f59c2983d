"""Graft's runtime options, given to a program that knows nothing of it."""

import unittest

from harness import BIN, CliTest, has_gpu, summary

PROGRAM = (BIN / "graft-run", BIN / "diffusion", "-n", 8)
CHECKED = (*PROGRAM, "-graft_backend", "checked")
COUNTERS = ("bytes_to_device", "bytes_to_host", "kernel_launches", "host_waits")


class Options(CliTest):
    def test_report_is_summed_over_ranks(self):
        one, _ = self.reported(*CHECKED)
        three, _ = self.reported(*CHECKED, ranks=3)
        for report in (one, three):
            self.assertEqual(report["backend"], "checked")
            for counter in COUNTERS:
                self.assertIsInstance(report[counter], int)
            for counter in ("bytes_to_device", "kernel_launches", "host_waits"):
                self.assertGreater(report[counter], 0, counter)
        self.assertGreater(three["kernel_launches"], 2 * one["kernel_launches"])

    def test_view_is_printed_once_and_only_on_request(self):
        self.assertNotIn("checked", self.succeed(*CHECKED).stdout)
        one = self.succeed(*CHECKED, "-graft_view").stdout
        three = self.succeed(*CHECKED, "-graft_view", ranks=3).stdout
        self.assertIn("checked", one)
        self.assertEqual(three.count("checked"), one.count("checked"))

    def test_help_lists_every_option(self):
        text = self.succeed(*CHECKED, "-help").stdout
        for option in ("-graft_backend", "-graft_device", "-graft_view", "-graft_report", "-mat_graft_format"):
            self.assertTrue(f" {option}" in text, option)

    def test_launcher_leaves_no_unused_option(self):
        self.assertIn("There are no unused options", self.succeed(*CHECKED, "-options_left").stdout)

    def test_loading_without_the_launcher(self):
        library = BIN.parent / "lib/libgraft.so"
        result = self.succeed(BIN / "diffusion", "-n", 4, "-dll_append", library, "-mat_type", "aijgraft")
        self.assertEqual(summary(result)["vectors"], "seqgraft")

    def test_unknown_names_are_refused(self):
        for ranks in (1, 3):
            self.refuse("abacus", *PROGRAM, "-graft_backend", "abacus", ranks=ranks)
        self.refuse("origami", *CHECKED, "-mat_graft_format", "origami")

    def test_unwritable_report_is_refused(self):
        self.refuse("absent/report", *CHECKED, "-graft_report", self.folder / "absent/report")

    def test_without_a_gpu(self):
        hidden = {"CUDA_VISIBLE_DEVICES": ""} if has_gpu(BIN) else {}
        self.refuse("cuda|CUDA|GPU", *PROGRAM, "-graft_backend", "cuda", env=hidden)
        report, result = self.reported(*PROGRAM, ranks=3, env=hidden)
        self.assertEqual(report["backend"], "host")
        notices = [line for line in result.stderr.splitlines() if "graft" in line.lower() and "host" in line]
        self.assertEqual(len(notices), 1, result.stderr)


if __name__ == "__main__":
    unittest.main()
