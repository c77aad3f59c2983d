#!/usr/bin/env python3
"""Plays random programs plain and behind graft-run, and compares what they see.

Options after `--` go to Graft's side:  compare.py --bin build/bin --seeds 1000 -- -graft_redirects 0
To test the test, compare plain with plain:  compare.py --bin build/bin --plain -- -jitter
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import transcripts

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))
import harness

SEEDS_A_PROCESS = 50
# The share of programs that may meet a fault of stock PETSc's, which says nothing of Graft. Each version has others.
MOST_VOID = 0.05


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--bin", type=Path, default=harness.BIN, help="the folder of graft-run")
    add("--program", type=Path, help="random_program, if it is not in that folder")
    add("--backend", default="checked")
    add("--seeds", type=int, default=100)
    add("--first-seed", type=int, default=1)
    add("--ranks", type=lambda text: [int(n) for n in text.split(",")], default=[1, 3], help="default: 1,3")
    add("--jobs", type=int, default=1)
    add("--timeout", type=int, default=30, help="seconds after which a seed counts as hung")
    add("--ignore-names", action="store_true", help="do not compare type names")
    add("--device-share", type=float, default=0.25, help="the least share of solves on the device; 0 checks nothing")
    add("--served-share", type=float, default=0, help="the least share of solves that graftamg serves")
    add("--show", type=int, default=5, help="how many differences to print with their steps")
    add("--plain", action="store_true", help="run the other side without the launcher too")
    add("--env", action="append", default=[], metavar="NAME=VALUE", help="for the other side")
    add("options", nargs="*", help="PETSc options for the other side")
    arguments = parser.parse_args()
    arguments.bin = arguments.bin.resolve()
    arguments.program = (arguments.program or arguments.bin / "random_program").resolve()
    for path in (arguments.program, *([] if arguments.plain else [arguments.bin / "graft-run"])):
        if not path.is_file():
            parser.error(f"{path} does not exist")
    if min(arguments.seeds, arguments.jobs, arguments.timeout, *arguments.ranks) < 1:
        parser.error("--seeds, --jobs, --timeout and --ranks must be positive")
    return arguments


def other_command(arguments):
    launched = [arguments.bin / "graft-run", arguments.program, "-graft_backend", arguments.backend]
    launched += ["-graft_adopt_rows", 0]  # or a GPU would leave these small problems alone
    environment = ["env", *arguments.env] if arguments.env else []
    return [*environment, *([arguments.program] if arguments.plain else launched), *arguments.options]


def run_process(command, ranks, seeds, timeout, folder):
    """Returns why the process failed, if it did, and what it printed."""
    options = ("-first_seed", seeds[0], "-seeds", len(seeds), "-seed_timeout", timeout, "-options_left", 0)
    try:
        result = harness.run(*command, *options, ranks=ranks, cwd=folder, timeout=timeout * (len(seeds) + 2))
    except subprocess.TimeoutExpired:
        return "hang", ""
    if result.returncode == 0:
        return "", ""
    output = "\n".join(line for line in result.stderr.splitlines()[:24] if not re.search("petsc.org|Configure", line))
    if result.returncode in (-14, 128 + 14):  # the program's alarm
        return "hang", output
    is_error = "PETSC ERROR" in output and "Caught signal" not in output
    return "PETSc error" if is_error else "crash", f"exit status {result.returncode}\n{output}"


def play(command, ranks, seeds, timeout, reports=None):
    """Plays all seeds, in a new process after each that fails. Adds the solves and the report of those that end."""
    plays = {}
    while seeds:
        with tempfile.TemporaryDirectory() as scratch:
            report = Path(scratch, "report.json")
            asked = () if reports is None else ("-graft_report", report)
            failure, output = run_process([*command, *asked], ranks, seeds, timeout, scratch)
            by_rank = [transcripts.read(Path(scratch, f"transcript.{rank}")) for rank in range(ranks)]
            for seed in seeds:
                last = plays[seed] = transcripts.Play([lines.get(seed, []) for lines in by_rank], seeds[0])
                if not all(lines[-1:] == [["end"]] for lines in last.ranks):
                    last.failure, last.output = failure or "early exit", output
                    break
            if failure and not last.failure:
                last.failure, last.output = f"{failure} at exit", output
            if reports is not None and not last.failure:
                steps = [step for lines in by_rank[0].values() for step in transcripts.steps_in(lines)]
                solves = sum(step.startswith("KSPSolve") for step in steps)
                reports.append((solves, json.loads(report.read_text()) if report.exists() else {}))
            seeds = range(seed + 1, seeds.stop)
    return plays


def compare(arguments, ranks, seeds, reports):
    plain = play([arguments.program], ranks, seeds, arguments.timeout)
    other = play(other_command(arguments), ranks, seeds, arguments.timeout, None if arguments.plain else reports)
    found = ((seed, transcripts.first_difference(plain[seed], other[seed], arguments.ignore_names)) for seed in seeds)
    return [(seed, other[seed].process_began_at, difference) for seed, difference in found if difference]


def repeating_command(arguments, ranks, first_seed, seeds):
    words = [sys.executable, Path(__file__).resolve(), "--bin", arguments.bin, "--program", arguments.program]
    words += ["--backend", arguments.backend, "--ranks", ranks, "--first-seed", first_seed, "--seeds", seeds]
    words += ["--device-share", 0, *(f"--env={setting}" for setting in arguments.env)]
    words += ["--ignore-names"] * arguments.ignore_names + ["--plain"] * arguments.plain
    return shlex.join(map(str, words + (["--", *arguments.options] if arguments.options else [])))


def print_difference(arguments, ranks, seed, began_at, difference):
    print(f"\nSeed {seed} on {ranks} rank(s): {difference.kind}")
    print(*(f"  {n:3} {step}" for n, step in enumerate(difference.steps, 1)), difference.detail, sep="\n")
    print(f"Repeat: {repeating_command(arguments, ranks, seed, 1)}")
    if began_at != seed:
        print(f"If an earlier seed did the harm: --first-seed {began_at} --seeds {seed - began_at + 1}")


def used_device(reports, least_share, least_served):
    """Equal answers prove nothing if stock PETSc gave both."""
    launches = sum(report.get("kernel_launches", 0) for _, report in reports)
    places, served = Counter(), 0
    for _, report in reports:
        for kind in report.get("solves", ()):
            places[kind["where"]] += kind["solves"]
            served += kind["solves"] if kind["served_by"] else 0
    # The report also counts inner solves that were considered on their own, and lacks solves that Graft never saw.
    solves = max(sum(places.values()), sum(played for played, _ in reports))
    on_device = places["device"]
    print(f"  {on_device} of {solves} solves on the device, {launches} kernel launches, in processes that ended")
    enough = least_share == 0 or (launches > 0 and on_device >= least_share * solves)
    if not enough:
        print(f"  Too little ran on the device: kernels and {least_share:.0%} of the solves are required")
    if least_served > 0:
        print(f"  graftamg served {served} of them, and {least_served:.0%} are required")
    return enough and served >= least_served * solves


def check(arguments, ranks):
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    batches = [seeds[start : start + SEEDS_A_PROCESS] for start in range(0, len(seeds), SEEDS_A_PROCESS)]
    reports, kinds, count, void = [], {}, 0, 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for differences in pool.map(lambda batch: compare(arguments, ranks, batch, reports), batches):
            for seed, began_at, difference in differences:
                kinds.setdefault(difference.kind, []).append(seed)
                if difference.kind.startswith("illegal program"):
                    void += 1
                    continue
                count += 1
                if count <= arguments.show:
                    print_difference(arguments, ranks, seed, began_at, difference)
    print(f"\n{ranks} rank(s): {count} of {len(seeds)} seeds differ, and {void} fail plain")
    for kind, found in sorted(kinds.items(), key=lambda item: -len(item[1])):
        print(f"  {len(found):4} {kind} (seeds {' '.join(map(str, found[:12]))}{' ...' * (len(found) > 12)})")
    sound = count == 0 and void <= MOST_VOID * len(seeds)
    return (arguments.plain or used_device(reports, arguments.device_share, arguments.served_share)) and sound


def main():
    arguments = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    passed = [check(arguments, ranks) for ranks in arguments.ranks]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
