"""Runs a whole program on all cores, plain and behind the launcher, and compares what the two have printed."""

from __future__ import annotations

import json
import math
import os
import re
import shlex
import statistics
import tempfile
import time
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from cases import Case
from demos import UnavailableError
from launch import MPI_DEFAULTS, Launcher
from programs import PROGRAMS, TOLERANCE
from results import ESTIMATED, LAUNCHED, PLAIN, Json

NUMBER = re.compile(r"(?<![\w.])[-+]?\d+\.?\d*(?:e[-+]?\d+)?")


@dataclass(frozen=True)
class Rounds:
    repeats: int
    once_over: float  # A way of running whose first run takes more seconds than this is not repeated.
    card: str | None  # With a card, the program also runs once with an estimate for it.


def first_difference(plain: str, launched: str, same_method: bool, tolerance: float = TOLERANCE) -> str:
    """Empty if the two runs printed the same results. Another multigrid may take another way to them."""
    if not same_method:
        steps = r".*SNES Function norm.*\n| iterations (= )?\d+"
        plain, launched = (re.sub(steps, "", text) for text in (plain, launched))
    previous = 0.0
    for own, other in zip_longest(plain.splitlines(), launched.splitlines(), fillvalue=""):
        same = NUMBER.sub("#", own).split() == NUMBER.sub("#", other).split()
        pairs = [(float(a), float(b)) for a, b in zip(NUMBER.findall(own), NUMBER.findall(other))]
        if same and pairs:
            a, b = pairs.pop()
            if "SNES Function norm" in own:
                # What a Newton step leaves is known only to the tolerance of its linear solve.
                same = abs(a - b) <= 1e-3 * (a + (previous if pairs[0][0] > 0 else 0))
                previous = a
            elif re.search(r"Linear .*solve|total (KSP|linear) iterations", own):
                same = abs(a - b) <= 2 + a / 50
            elif "residual" in own.lower():
                # hypre's last iteration can take it three digits past the tolerance.
                same = b <= (2 if same_method else 1000) * a
            else:
                # Where the exact figure is zero, a run prints its rounding, or what its solves have left.
                noise = 1e-12 if same_method else 1e-8
                same = all(math.isclose(*pair, rel_tol=tolerance, abs_tol=noise) for pair in [*pairs, (a, b)])
                pairs = []
        if not same or any(a != b for a, b in pairs):
            return f"it printed {other.strip()!r} for {own.strip()!r}"
    return "" if plain.strip() else "it printed nothing"


def solver_seconds(log: str, events: str) -> float:
    """The slowest rank's, over all stages of -log_view."""
    return sum(float(found) for found in re.findall(rf"^(?:{events}) +\d+ +\S+ +(\S+)", log, re.MULTILINE))


def run_once(launcher: Launcher, command: list[str], launched: bool, events: str) -> tuple[Json, str]:
    # Ranks are bound as mpiexec would bind a user's.
    defaults = {name: value for name, value in MPI_DEFAULTS.items() if "binding" not in name}
    with tempfile.TemporaryDirectory(prefix="graft-") as scratch:
        log, report = Path(scratch, "log"), Path(scratch, "report")
        extra = ["-graft_report", str(report), *launcher.options] if launched else []
        # The demos give PETSc no arguments, and their partitioner would start a thread for each core on each rank.
        options = shlex.join(["-log_view", f":{log}", "-options_left", "0", *extra])
        environment = {**defaults, "SCOTCH_PTHREAD_NUMBER": "1", **os.environ}
        environment["PETSC_OPTIONS"] = f"{os.environ.get('PETSC_OPTIONS', '')} {options}"
        start = time.monotonic()
        output, failure = launcher.execute(command, environment, scratch)
        figures: Json = {"seconds": time.monotonic() - start}
        if failure:
            return {"failed": failure}, output
        figures["solver_seconds"] = solver_seconds(log.read_text(encoding="utf-8", errors="replace"), events)
        if launched:
            summary = json.loads(report.read_text(encoding="utf-8"))
            figures.update(devices_started=summary["devices_started"], solves=summary["solves"])
            if "estimate" in summary:
                figures["ratio"] = summary["estimate"]["ratio"]
    # Graft's notices and its estimate are no results of the program.
    return figures, re.sub(r"^Graft(: .*\n| estimate.*\n( .*\n|\n)*)", "", output, flags=re.MULTILINE)


def run_program(launcher: Launcher, case: Case, machine: Json, rounds: Rounds) -> tuple[Json, str]:
    program = PROGRAMS[case.workload]
    ranks = min(case.ranks, len(os.sched_getaffinity(0)))
    if "{cells}" in program.options and ranks < 8:
        ranks = 1  # it wants a cube
    result: Json = {"name": case.name, "job": case.job, "n": case.n, "ranks": ranks, "types": {}}
    result["title"] = program.title
    path = launcher.program.with_name(program.file)
    try:
        path = program.demo.build(path, case.n) if program.demo else path
    except UnavailableError as cause:
        return {**result, "skipped": str(cause)}, ""
    if not path.is_file():
        library = "SLEPc" if program.file.startswith("eps-") else "PETSc"
        return {**result, "skipped": f"{library}'s tutorials were not found: install it with its examples"}, ""
    for package in ("hypre", "mumps"):
        if package in program.options and not machine[package]:
            return {**result, "skipped": f"this PETSc has no {package}"}, ""
    sizes = {"n": case.n, "cells": case.n // 2 * 2 - 1, "halvings": round(math.log2(case.n / 3))}
    sizes.update(longer=case.n * 9 // 8, shorter=case.n * 7 // 8, narrower=case.n * 9 // 10)
    words = [str(path), *program.options.format(**sizes).split()]
    starts = {PLAIN: [], LAUNCHED: [str(path.with_name("graft-run"))]}
    if rounds.card:
        starts[ESTIMATED] = [*starts[LAUNCHED], f"--estimate={rounds.card}"]
    launcher = replace(launcher, backstop=launcher.time_limit)
    runs: dict[str, list[Json]] = {label: [] for label in starts}
    printed = {}
    for _ in range(rounds.repeats):
        for label, start in starts.items():
            if runs[label] and (label == ESTIMATED or runs[label][0]["seconds"] > rounds.once_over):
                continue
            figures, printed[label] = run_once(
                launcher, [*launcher.mpiexec, "-n", str(ranks), *start, *words], bool(start), program.events
            )
            if "failed" in figures:
                return {**result, "failed": f"{label}: {figures['failed']}"}, printed[label]
            runs[label].append(figures)
            if program.demo:
                printed[label] = program.demo.results_in(printed[label])
        stands_in = any("graftamg" in solve["served_by"] for solve in runs[LAUNCHED][-1]["solves"])
        same_method = not (stands_in or program.wanders)
        if difference := first_difference(printed[PLAIN], printed[LAUNCHED], same_method, program.tolerance):
            result["failed"] = difference
    if rounds.card and (difference := first_difference(printed[PLAIN], printed[ESTIMATED], True)):
        result["failed"] = f"{ESTIMATED}: {difference}"
    for label, all_figures in runs.items():
        medians = {key: statistics.median(one[key] for one in all_figures) for key in ("seconds", "solver_seconds")}
        result["types"][label] = {**all_figures[-1], **medians, "runs": [one["seconds"] for one in all_figures]}
    result["wall_seconds"] = round(sum(one["seconds"] for all_figures in runs.values() for one in all_figures), 1)
    return result, "".join(f"{label}:\n{text}" for label, text in printed.items())
