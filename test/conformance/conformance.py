#!/usr/bin/env python3
"""Runs PETSc's own Vec, Mat and KSP tests and SLEPc's tutorials plain and behind graft-run, and compares the output.

Each case of their /*TEST blocks is compiled against PETSc alone; loops over options are thinned, and named +1 to +3.
Solves are adopted however small they are, and GAMG and hypre run themselves. compare.py has the tolerances, and
exceptions.txt the cases that may differ. A case is skipped if it does not compile, or if its plain run fails, is too
slow or does not repeat. Plain outputs are kept in BUILD/conformance.

For a GPU host, run scripts/bundle.sh and then this with --last device --pack bundle/conformance. There, source
bundle/env.sh, and run bundle/conformance/conformance.py --build "$GRAFT_BUNDLE/build" --backend cuda.
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import shlex
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from cases import SLEPC, Case, list_cases
from execute import Runner
from suite import Suite, Toolchain
from verdict import AGREES, DIFFERS, EXCEPTED, SKIPPED, Verdict, judge, read_exceptions

HERE = Path(__file__).resolve().parent
NO_EXAMPLES = 77  # CTest counts this status as a skip


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="PATTERN", help="run only the cases with such a name, as 'mat/tests/ex5_*'")
    add("--build", type=Path, default=Path("build"), help="the folder with bin/graft-run (default: build)")
    add("--backend", default="checked", help="Graft's back end (default: checked)")
    add("--group-size", type=int, default=0, metavar="K", help="let K ranks share each device (default: by GPU)")
    add("--options", default="", help="more options for the runs behind graft-run, as '-graft_if_faster 1'")
    add("--decisions", type=Path, metavar="FILE", help="write where each solve ran and why, to compare with diff")
    add("--jobs", type=int, default=os.cpu_count() or 1, help="cases at a time (default: one a core)")
    add("--list", type=Path, metavar="FILE", help="take patterns from a file, one a line")
    add("--last", choices=("differs", "device"), help="only the cases that differed, or used the device, when last run")
    add("--sample", type=int, metavar="N", help="only N of the chosen cases, evenly spread")
    add("--combinations", type=int, default=3, metavar="N", help="of each test's option loops (default: 3)")
    add("--seconds", type=float, default=3, help="skip a case that takes more processor time plain (default: 3)")
    add("--mpirun", help="the command that starts ranks (default: the build's)")
    add(
        "--pack",
        type=Path,
        metavar="FOLDER",
        help="run nothing, and make a folder that runs the chosen cases elsewhere",
    )
    add("--verbose", action="store_true", help="print every case, and the differences that are excepted")
    arguments = parser.parse_args()
    for name in ("jobs", "sample", "combinations", "seconds"):
        if getattr(arguments, name) is not None and getattr(arguments, name) <= 0:
            parser.error(f"--{name} must be positive")
    return arguments


def read_results(path: Path) -> dict[str, Verdict]:
    stored = json.loads(path.read_text()) if path.exists() else {}
    return {name: Verdict(**fields) for name, fields in stored.items()}


def choose(cases: Sequence[Case], arguments: argparse.Namespace, last: dict[str, Verdict]) -> list[Case]:
    patterns = arguments.patterns + (arguments.list.read_text().split() if arguments.list else []) or ["*"]
    chosen = [case for case in cases if any(fnmatch.fnmatchcase(case.name, pattern) for pattern in patterns)]
    if arguments.last == "differs":
        chosen = [case for case in chosen if case.name in last and last[case.name].outcome == DIFFERS]
    elif arguments.last == "device":
        chosen = [case for case in chosen if case.name in last and last[case.name].used_device]
    count = min(arguments.sample or len(chosen), len(chosen))
    return [chosen[number * len(chosen) // count] for number in range(count)]


def prepare(cases: Sequence[Case], suite: Suite, toolchain: Toolchain, jobs: int) -> set[str]:
    """Returns the programs that do not compile."""
    suite.fetch_data(cases, toolchain)
    programs = {case.program: case for case in cases}
    with ThreadPoolExecutor(jobs) as pool:
        complaints = dict(zip(programs, pool.map(lambda case: suite.compile(case, toolchain), programs.values())))
    for program, complaint in complaints.items():
        if complaint:
            print(f"{program} does not compile:\n{complaint[:1000]}", file=sys.stderr)
    return {program for program, complaint in complaints.items() if complaint}


def describe(case: Case, verdict: Verdict) -> str:
    lines = [f"{case.name} {verdict.outcome}"]
    if verdict.outcome == DIFFERS:
        lines.append(f"{case.ranks} ranks: {case.program} {shlex.join(case.arguments)}")
    return "\n    ".join(lines + verdict.detail.splitlines())


def table(verdicts: dict[str, Verdict]) -> Iterator[str]:
    columns = ("cases", SKIPPED, "ran", "device", AGREES, EXCEPTED, DIFFERS)
    rows: dict[str, Counter[str]] = {}
    for name, verdict in verdicts.items():
        counted = ["cases", verdict.outcome] + ["ran"] * (verdict.outcome != SKIPPED) + ["device"] * verdict.used_device
        rows.setdefault(name.partition("/")[0], Counter()).update(counted)
    rows["all"] = sum(rows.values(), Counter())
    yield "     " + "".join(f"{column:>10}" for column in columns)
    for package, counts in rows.items():
        yield f"{package:5}" + "".join(f"{counts[column]:10}" for column in columns)
    for reason, count in Counter(v.detail for v in verdicts.values() if v.outcome == SKIPPED).most_common():
        yield f"skipped, {reason}: {count}"


def run_all(cases: Sequence[Case], runner: Runner, arguments: argparse.Namespace) -> Iterator[tuple[str, Verdict]]:
    exceptions = read_exceptions(HERE / "exceptions.txt")
    pool = ThreadPoolExecutor(arguments.jobs)
    try:
        for case, verdict in zip(cases, pool.map(lambda case: judge(case, runner, exceptions), cases)):
            if arguments.verbose or verdict.outcome == DIFFERS:
                print(describe(case, verdict), flush=True)
            yield case.name, verdict
    finally:
        pool.shutdown(cancel_futures=True)


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    launcher = build / "bin/graft-run"
    if not launcher.exists():
        sys.exit(f"{launcher} is missing: build Graft, or name its folder with --build")
    toolchain = None
    if (HERE / "cases.json").exists():
        suite = Suite(HERE)
        cases = suite.load()
    else:
        suite = Suite((build / "conformance").resolve())
        if not (suite.folder / "toolchain.json").exists():
            sys.exit(f"{build} is not a build folder: against an installed Graft, run a folder made by --pack")
        toolchain = Toolchain(**json.loads((suite.folder / "toolchain.json").read_text()))
        if not toolchain.examples:
            print("This PETSc's examples were not found: install them, and configure again.", file=sys.stderr)
            return NO_EXAMPLES
        cases = list_cases(
            Path(toolchain.examples), toolchain.slepc_sources, toolchain.macros(), arguments.combinations
        )

    results = suite.folder / f"results-{arguments.backend}.json"
    cases = choose(cases, arguments, read_results(results))
    if not cases:
        if toolchain and not toolchain.slepc_sources and any(word.startswith(SLEPC) for word in arguments.patterns):
            print("No SLEPc with its examples was found: install them, and configure again.", file=sys.stderr)
            return NO_EXAMPLES
        sys.exit("No case matches.")
    broken = prepare(cases, suite, toolchain, arguments.jobs) if toolchain else set()
    verdicts = {case.name: Verdict(SKIPPED, "does not compile") for case in cases if case.program in broken}
    cases = [case for case in cases if case.program not in broken]
    if arguments.pack:
        suite.pack(cases, arguments.pack)
        print(f"Packed {len(cases)} cases. Run them with: python3 {arguments.pack}/conformance.py --build BUILD")
        return 0

    mpirun = shlex.split(arguments.mpirun or (toolchain.mpirun if toolchain else "mpirun"))
    try:
        for name, verdict in run_all(
            cases,
            Runner(
                suite, mpirun, launcher, arguments.backend, arguments.group_size, arguments.seconds, arguments.options
            ),
            arguments,
        ):
            verdicts[name] = verdict
    finally:
        merged = {**read_results(results), **verdicts}
        results.write_text(json.dumps({name: asdict(verdict) for name, verdict in merged.items()}, indent=1))
    if arguments.decisions:
        lines = (f"{name}\t{line}\n" for name in sorted(verdicts) for line in verdicts[name].decisions)
        arguments.decisions.write_text("".join(lines))
    print(f"Plain against graft-run on {arguments.backend}:", *table(verdicts), sep="\n")
    outcomes = {verdict.outcome for verdict in verdicts.values()}
    return int(DIFFERS in outcomes or outcomes == {SKIPPED})


if __name__ == "__main__":
    sys.exit(main())
