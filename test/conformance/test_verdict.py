"""Whole runs of a packed folder, whose program and launcher are shell scripts."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from cases import Case
from suite import Suite

LAUNCHER = """echo '{"kernel_launches": 3, "solves": []}' >graft.json; GRAFTED=1 exec "$@" """


def write_script(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def run_packed(script: str, exceptions: str = "", case_filter: str = "") -> tuple[int, str, bool]:
    """Returns the exit status, the case's outcome, and whether it used the device."""
    case = Case("mat/tests/ex1_1", ["mat/tests/ex1.c"], 1, [], [], case_filter)
    with tempfile.TemporaryDirectory() as name:
        build, packed = Path(name, "build"), Path(name, "packed")
        write_script(build / "bin/graft-run", LAUNCHER)
        write_script(Suite(build).program(case), script)
        Suite(build).pack([case], packed)
        (packed / "exceptions.txt").write_text(exceptions)
        command = [sys.executable, str(packed / "conformance.py"), "--build", str(build), "--seconds", "0.2"]
        status = subprocess.run(command, capture_output=True, check=False).returncode
        verdict = json.loads((packed / "results-checked.json").read_text())[case.name]
    return status, verdict["outcome"], verdict["used_device"]


class Verdicts(unittest.TestCase):
    def test_same_output_agrees(self) -> None:
        self.assertEqual(run_packed("echo 1.5"), (0, "agrees", True))

    def test_wrong_result_fails_the_run(self) -> None:
        self.assertEqual(run_packed("echo 1.5$GRAFTED"), (1, "differs", True))

    def test_filter_sorts_but_hides_nothing(self) -> None:
        self.assertEqual(run_packed('[ "$GRAFTED" ] && echo "a\nb" || echo "b\na"', case_filter="sort")[1], "agrees")
        self.assertEqual(run_packed("echo 1.5$GRAFTED", case_filter="grep -v 1.5")[1], "differs")

    def test_exception_covers_output_and_only_the_failure_that_it_names(self) -> None:
        self.assertEqual(run_packed("echo 1.5$GRAFTED", "mat/* a reason"), (0, "excepted", True))
        self.assertEqual(run_packed("exit $GRAFTED", "mat/* a reason"), (1, "differs", True))
        self.assertEqual(run_packed("exit $GRAFTED", "mat/* status=1 a reason")[1], "excepted")
        self.assertEqual(run_packed("exit $GRAFTED", "mat/* status=12 a reason")[1], "differs")

    def test_hang_behind_the_launcher_differs(self) -> None:
        self.assertEqual(run_packed('while [ "$GRAFTED" ]; do :; done')[1], "differs")

    def test_bad_plain_runs_are_skipped_and_prove_nothing(self) -> None:
        for script in ("exit 1", "exec sleep 60", "echo $$"):
            with self.subTest(script):
                self.assertEqual(run_packed(script), (1, "skipped", False))
