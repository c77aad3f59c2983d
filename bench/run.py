#!/usr/bin/env python3
"""Times whole programs, and Graft beside PETSc's own GPU types and stock AIJ. Arguments after `--` go to PETSc.

It exits with 1 if a case or a check fails. The types kokkoskernels and cusparsebsr call those libraries directly.
bin/graft-bench runs one case, which suits a profiler; bin/graft-bench-products times multigrid's sparse products.
"""

import argparse
import json
import math
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from cases import Case, all_cases
from launch import Launcher
from plot import programs_svg, svg
from program_runs import Rounds, run_program
from programs import program_cases
from results import ASSEMBLY, CUDSS, DIRECT, DIRECT_ALONE, GRAFT, HYPRE, MULTIGRID, MUMPS, STOCK, Json, figure, remarks
from table import markdown

DEBIAN_GRAPHS = "/usr/share/doc/libmetis-dev/examples/graphs"
CPU_SIZE_SCALE = 0.25
DIRECT_SOLVERS = [DIRECT, DIRECT_ALONE, CUDSS, MUMPS]


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def count(text: str) -> int:
    return int(positive(str(int(text))))


def names(text: str) -> list[str]:
    words = [word.strip() for word in text.split(",") if word.strip()]
    for word in words:
        if not re.fullmatch(r"\w[\w+-]*", word):
            raise argparse.ArgumentTypeError(f"{word!r} is not a name")
    return words


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from error


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--build", type=Path, default=Path("build"), help="the folder that holds bin/graft-bench")
    add("--out", type=Path, help="the folder for the figures, tables, charts and log (default: BUILD/bench-results)")
    add("--only", type=pattern, default="", metavar="REGEX", help="run the cases whose names match")
    add("--list", action="store_true", help="print the cases' names")
    add("--types", type=names, metavar="A,B", help="matrix types to run beside stock AIJ (default: all there are)")
    add("--direct", type=names, metavar="A,B", help=f"direct solvers to run (default: {','.join(DIRECT_SOLVERS)})")
    add("--formats", type=names, default=[], metavar="A,B", help="values of -mat_graft_format to time as well")
    add("--size-scale", type=positive, help=f"factor on a grid's side (default: 1, or {CPU_SIZE_SCALE} with no GPU)")
    add("--jobs", type=count, default=1, help="cases to run at a time; they take turns on the GPU")
    add("--repeats", type=count, default=3, help="runs of a whole program, each way (default: %(default)s)")
    add("--once-over", type=positive, default=5, metavar="SECONDS", help="repeat no longer run (default: %(default)s)")
    add("--estimate", metavar="CARD", help="also run each whole program once with graft-run --estimate=CARD")
    add("--time-limit", type=count, default=180, metavar="SECONDS", help="for each case (default: %(default)s)")
    add("--graphs", type=Path, default=os.environ.get("GRAFT_GRAPHS", DEBIAN_GRAPHS), help="the real graphs' folder")
    add("--mpiexec", type=shlex.split, default="mpiexec", metavar="COMMAND", help="what starts several ranks")
    add("--report", type=Path, metavar="JSON", help="run nothing: make the table and plot from an earlier run")
    split = words.index("--") if "--" in words else len(words)
    args = parser.parse_args(words[:split])
    args.options = words[split + 1 :]
    return args


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def gpu_name() -> str:
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=20, check=True).stdout.splitlines()[0]
    except (OSError, subprocess.SubprocessError, IndexError):
        return "a device that nvidia-smi does not name"


def probe(launcher: Launcher) -> Json:
    outcome = launcher.run(1, ["-bench_job", "machine"])
    if outcome.failure or not outcome.records:
        sys.exit(f"{outcome.output}graft-bench could not examine this machine: {outcome.failure or 'no record'}")
    machine = outcome.records[0]
    machine["gpu"] = gpu_name() if machine["device"] == "gpu" else ""
    return machine


def choose_settings(args: argparse.Namespace, machine: Json) -> Json:
    on_gpu = machine["device"] == "gpu"
    scale = args.size_scale or (1 if on_gpu else CPU_SIZE_SCALE)
    types = args.types or [GRAFT, *(machine["peers"].split() if on_gpu else [])]
    if not on_gpu:
        say(f"No GPU in use: timing the {machine['backend']} back end, on grids {scale:g} times their full side.")
    elif not machine["peers"]:
        say("This PETSc has no CUDA types to compare with; scripts/build-peer-petsc.sh builds one that has.")
    chosen = dict.fromkeys([*types, *(f"{GRAFT}:{name}" for name in args.formats)])
    chosen.pop(STOCK, None)
    return {
        "types": list(chosen),
        "direct": args.direct or [label for label in DIRECT_SOLVERS if on_gpu or label != CUDSS],
        "size_scale": scale,
        "jobs": args.jobs,
        "repeats": args.repeats,
        "options": args.options,
    }


def run_case(launcher: Launcher, case: Case, settings: Json, lock: str) -> tuple[Json, str]:
    result: Json = {"name": case.name, "job": case.job, "n": case.n, "ranks": case.ranks, "types": {}}
    if not case.n and not Path(case.workload).is_file():
        return {**result, "skipped": f"no {case.workload}: install libmetis-doc, or give --graphs"}, ""
    cores = len(os.sched_getaffinity(0))
    own_types: dict[str, list[str]] = {
        "solution": [MULTIGRID, HYPRE],
        "assembly": [ASSEMBLY],
        "direct": settings["direct"],
    }
    launches = [(case.ranks, own_types.get(case.job, list[str](settings["types"])))]
    if case.job == "direct":
        result["ranks"] = min(case.ranks, cores)
        launches = [(1 if label in (DIRECT_ALONE, CUDSS) else result["ranks"], [label]) for label in settings["direct"]]
    start = time.monotonic()
    output = ""
    for ranks, types in launches:
        threads = max(1, cores // (settings["jobs"] * ranks))
        options = ["-bench_types", ",".join(types), "-bench_threads", str(threads), "-bench_lock", lock]
        outcome = launcher.run(ranks, [*case.options(), *options])
        output += outcome.output
        for record in outcome.records:
            if "type" in record:
                result["types"][record.pop("type")] = record
            else:
                result.update(record)
        expected = types if case.job in own_types else [STOCK, *types]
        missing = [label for label in expected if label not in result["types"]]
        if missing:
            result["failed"] = f"{outcome.failure or 'ended'} before {missing[0]} had a result"
        elif outcome.failure and not remarks(result, "failed"):
            result["failed"] = outcome.failure
    result["wall_seconds"] = round(time.monotonic() - start, 1)
    return result, output


def duration(seconds: float) -> str:
    unit, size = next((one for one in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= one[1]), ("ns", 1e-9))
    return f"{seconds / size:,.2f} {unit}"


def summary(result: Json) -> str:
    times = [f"{label} {duration(value)}" for label in result["types"] if (value := figure(result, label, "seconds"))]
    problems = [f"{kind} ({why})" for kind in ("failed", "skipped") for why in remarks(result, kind)]
    return f"{result['name']} ({result.get('wall_seconds', 0):g} s): " + "; ".join(times + problems)


def run_all(args: argparse.Namespace, cases: list[Case], out: Path) -> Json:
    program = (args.build / "bin" / "graft-bench").absolute()
    if not program.is_file():
        sys.exit(f"There is no {program}: build it with `make bench`, or give --build.")
    out.mkdir(parents=True, exist_ok=True)
    turns = len(cases) if args.jobs > 1 else 1
    launcher = Launcher(program, args.mpiexec, args.options, args.time_limit, args.time_limit * turns + 30)
    machine = probe(launcher)
    settings = choose_settings(args, machine)
    run: Json = {"machine": machine, "settings": settings, "cases": []}
    order = [case.name for case in cases]
    queue = sorted(cases, key=Case.cost, reverse=True) if args.jobs > 1 else cases

    with tempfile.NamedTemporaryFile() as lock, (out / "results.log").open("w", encoding="utf-8") as log:

        def record(result: Json, output: str) -> None:
            run["cases"] = sorted([*run["cases"], result], key=lambda case: order.index(case["name"]))
            # Saved after every case, so that an interrupted run keeps what it has measured.
            (out / "results.json").write_text(json.dumps(run, indent=1) + "\n", encoding="utf-8")
            say(f"[{len(run['cases'])}/{len(cases)}] {summary(result)}")
            if output:
                print(f"==== {result['name']}\n{output}", file=log, flush=True)
            if output and "failed" in result:
                say("\n".join(output.splitlines()[:8]))

        scaled = [case.scaled(settings["size_scale"]) for case in queue]
        # These take all cores, and so run by themselves.
        for case in scaled:
            if case.job == "program":
                record(*run_program(launcher, case, machine, Rounds(args.repeats, args.once_over, args.estimate)))
            elif case.job in ("direct", "assembly"):
                record(*run_case(launcher, case, {**settings, "jobs": 1}, lock.name))
        pool = ThreadPoolExecutor(args.jobs)
        try:
            others = [case for case in scaled if case.job not in ("program", "direct", "assembly")]
            for future in as_completed([pool.submit(run_case, launcher, case, settings, lock.name) for case in others]):
                record(*future.result())
        finally:
            pool.shutdown(cancel_futures=True)
    return run


def report(run: Json, out: Path) -> int:
    table = markdown(run)
    out.mkdir(parents=True, exist_ok=True)
    (out / "results.md").write_text(table, encoding="utf-8")
    (out / "results.svg").write_text(svg(run), encoding="utf-8")
    (out / "programs.svg").write_text(programs_svg(run), encoding="utf-8")
    print(table, end="", flush=True)
    say(f"The table, the charts and what the cases printed are in {out}.")
    return 1 if any(remarks(case, "failed") for case in run["cases"]) else 0


def main(words: list[str]) -> int:
    args = parse(words)
    everything = [*program_cases(), *all_cases(args.graphs)]
    cases = [case for case in everything if args.only.search(case.name)]
    if not cases:
        sys.exit(f"No case matches {args.only.pattern!r}. The cases: {', '.join(case.name for case in everything)}")
    if args.list:
        print("\n".join(case.name for case in cases))
        return 0
    out = args.out or (args.report.parent if args.report else args.build / "bench-results")
    if not args.report:
        return report(run_all(args, cases, out), out)
    try:
        return report(json.loads(args.report.read_text(encoding="utf-8-sig")), out)
    except (ValueError, KeyError, TypeError) as error:
        sys.exit(f"{args.report} is not the results.json of a run: {error!r}")


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except OSError as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(128 + 2)
