"""Decides what became of one case."""

from __future__ import annotations

import fnmatch
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cases import Case
from compare import difference
from execute import Run, Runner

AGREES, EXCEPTED, DIFFERS, SKIPPED = "agrees", "excepted", "differs", "skipped"
# What these print describes the process, in which Graft is rightly seen.
DIAGNOSTICS = {"-help", "-info", "-log_view", "-malloc_view"}


@dataclass(frozen=True)
class Verdict:
    outcome: str
    detail: str = ""
    used_device: bool = False
    decisions: Sequence[str] = ()


def read_exceptions(path: Path) -> dict[str, str]:
    """Each line is a pattern of case names, then a reason."""
    exceptions = {}
    for line in path.read_text().splitlines():
        if line.strip() and not line.startswith("#"):
            pattern, *reason = line.split(maxsplit=1)
            if not reason:
                raise ValueError(f"{path}: {pattern} has no reason")
            exceptions[pattern] = reason[0]
    return exceptions


def comparable(case: Case, run: Run) -> str:
    """A case's own filter hides much that is worth comparing, so it only sorts, or picks from diagnostics."""
    if not (re.search(r"\bsort\b", case.filter) or (case.filter and DIAGNOSTICS & set(case.arguments))):
        return run.output
    return subprocess.run(case.filter, shell=True, input=run.output, capture_output=True, text=True, check=False).stdout


def failure(run: Run) -> str:
    if run.too_slow:
        return "ran out of time"
    errors = [line for line in run.errors.splitlines() if re.search(r"[a-zA-Z]", line)]
    frames = [line for line in errors if re.search(r"ERROR: #[1-5] ", line)]
    return "\n".join([f"exit status {run.status}", *errors[:3], *frames[:5]])


def judge(case: Case, runner: Runner, exceptions: dict[str, str]) -> Verdict:
    plain = runner.cached_plain(case)
    if plain.too_slow or plain.status != 0:
        return Verdict(SKIPPED, "too slow plain" if plain.too_slow else "fails plain")
    graft = runner.grafted(case)
    return replace(compare_runs(case, runner, exceptions, plain, graft), decisions=graft.decisions)


def compare_runs(case: Case, runner: Runner, exceptions: dict[str, str], plain: Run, graft: Run) -> Verdict:
    used_device = graft.kernel_launches > 0
    reason = next((text for pattern, text in exceptions.items() if fnmatch.fnmatchcase(case.name, pattern)), "")
    if graft.too_slow or graft.status != 0:
        foreseen = not graft.too_slow and reason.startswith(f"status={graft.status} ")
        return Verdict(EXCEPTED if foreseen else DIFFERS, failure(graft), used_device)
    expected = comparable(case, plain)
    found = difference(expected, comparable(case, graft))
    if not found:
        return Verdict(AGREES, "", used_device)
    if reason:
        return Verdict(EXCEPTED, found, used_device)
    if difference(expected, comparable(case, runner.plain(case))):
        return Verdict(SKIPPED, "two plain runs differ")
    return Verdict(DIFFERS, found, used_device)
