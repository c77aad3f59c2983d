#!/usr/bin/env python3
"""Runs unmodified PETSc programs with stock AIJ and behind graft-run, and compares their Krylov solves.

Builds nothing: BIN holds graft-run, diffusion, solve and PETSc's tutorials, with lib/ beside it.
GRAFT_TEST_MPIRUN replaces mpirun. Exits with 77 if a program, the graph or the GPU is missing and nothing failed.
"""

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from harness import BIN, ROOT, SINGLE, SKIPPED, has_gpu, run, transcript

PROGRAMS = {
    "ex2": "ex2 -m 24 -n 20",
    "ex23": "ex23 -n 30",
    "ex45": "ex45 -da_grid_x 12 -da_grid_y 11 -da_grid_z 10",
    "ex46": "ex46 -da_grid_x 24 -da_grid_y 20",
    "diffusion": "diffusion -n 12",
    "solve": "solve",
    "mdual": "solve",
}
# Jacobi keeps a whole iteration on the device; this one tries PETSc's default, ILU or block Jacobi.
DEFAULT_PC = ("ex45",)
MONITORS = ("-ksp_monitor", "-ksp_converged_reason", "-ksp_view_final_residual", "-ksp_view")
# Rounding differences grow as a solve goes on, fastest in BiCGStab, so only the first norms must agree closely.
EARLY_ITERATIONS = 8
EARLY_TOLERANCE = 1e-3 if SINGLE else 1e-9
# A solve that ends exactly, as ex23 does, leaves only amplified rounding: this share of the first norm.
ROUNDING = 1e-5 if SINGLE else 1e-9


class Mismatch(Exception):
    pass


@dataclass
class Solve:
    iterations: int
    residual: float
    history: list
    text: str


def solve(command, ranks, timeout):
    # On one thread the host back end leaves solves alone.
    result = run(
        *command, *MONITORS, ranks=ranks, timeout=timeout, env={"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    )
    iterations = re.search(r"solve converged due to \w+ iterations (\d+)", result.stdout)
    residual = re.search(r"KSP final norm of residual (\S+)", result.stdout)
    history = [float(norm) for norm in re.findall(r"KSP Residual norm (\S+)", result.stdout)]
    if result.returncode or not (iterations and residual and history):
        raise Mismatch(f"did not converge: {transcript(result)}")
    return Solve(int(iterations[1]), float(residual[1]), history, result.stdout)


def compare(stock, graft):
    if re.findall(r"type: (\S+)", stock.text) != re.findall(r"type: (\S+)", graft.text):
        raise Mismatch("the types have other names")
    if abs(stock.iterations - graft.iterations) > 2:
        raise Mismatch("the iteration counts differ")
    noise = ROUNDING * stock.history[0]
    for step, (expected, found) in enumerate(zip(stock.history[:EARLY_ITERATIONS], graft.history)):
        if not math.isclose(expected, found, rel_tol=EARLY_TOLERANCE, abs_tol=noise):
            raise Mismatch(f"the norm at iteration {step} is {found}, not {expected}")
    slack = 2 if stock.iterations == graft.iterations else 10
    if not graft.residual <= slack * stock.residual + noise:
        raise Mismatch("the true residual is larger")


def run_case(arguments, case, command, scratch):
    """Returns, for each back end, whether it passed and a line to print."""
    program, ksp, ranks = case
    command = (*command, "-ksp_type", ksp, *(() if program in DEFAULT_PC else ("-pc_type", "jacobi")))
    stock, outcomes = None, []
    for backend in arguments.backend:
        line = f"{program:9} {ksp:5} {ranks} ranks {backend:7}"
        report = scratch / f"{program}-{ksp}-{ranks}-{backend}.json"
        options = ("-graft_backend", backend, "-graft_report", report, "-graft_adopt_rows", 0)
        try:
            stock = stock or solve(command, ranks, arguments.timeout)
            graft = solve((arguments.bin / "graft-run", *command, *options), ranks, arguments.timeout)
            line += f" iterations {graft.iterations:3} (stock {stock.iterations:3})"
            line += f" residual {graft.residual:.4e} (stock {stock.residual:.4e})"
            compare(stock, graft)
            counters = json.loads(report.read_text())
            if counters["backend"] != backend or counters["kernel_launches"] < graft.iterations:
                raise Mismatch(f"the solve did not run on {backend}: {counters}")
            outcomes.append((True, f"ok   {line}"))
        except (Mismatch, OSError, subprocess.TimeoutExpired) as error:
            outcomes.append((False, f"FAIL {line}: {error}"))
    return outcomes


def small_matrix(path):
    """A positive definite ring with chords, so that every rank has distant neighbours."""
    rows = 200
    lines = [f"{i} {i} {4.1 + i % 5}" for i in range(1, rows + 1)]
    lines += [f"{i + step} {i} -1" for step in (1, 77) for i in range(1, rows + 1 - step)]
    path.write_text(
        "\n".join(["%%MatrixMarket matrix coordinate real symmetric", f"{rows} {rows} {len(lines)}", *lines])
    )
    return path


def command_for(program, arguments, scratch):
    name, *options = PROGRAMS[program].split()
    for path in (arguments.bin / name, *((arguments.mdual,) if program == "mdual" else ())):
        if not path.exists():
            print(f"skip {program}: {path} is missing")
            return None
    if program == "solve":
        options = [small_matrix(scratch / "small.mtx")]
    elif program == "mdual" and arguments.mdual.suffix == ".graph":
        options = [scratch / "mdual.mtx"]
        subprocess.run([sys.executable, ROOT / "scripts/metis_to_mtx.py", arguments.mdual, *options], check=True)
    elif program == "mdual":
        options = [arguments.mdual]
    return (arguments.bin / name, *options)


def parse_arguments():
    def names(text):
        return text.split(",")

    def counts(text):
        return [int(word) for word in names(text)]

    def path(text):
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--bin", type=path, default=BIN, help="the folder of programs")
    parser.add_argument("--backend", type=names, default="checked,host", help="back ends")
    parser.add_argument("--ranks", type=counts, default="1,3", help="rank counts")
    parser.add_argument("--programs", type=names, default=",".join(PROGRAMS), help="programs")
    parser.add_argument("--ksp", type=names, default="cg,gmres,bcgs", help="Krylov methods")
    graph = "/usr/share/doc/libmetis-dev/examples/graphs/mdual.graph"
    parser.add_argument("--mdual", type=path, default=graph, help="the .graph file, or a matrix made from it")
    parser.add_argument("--jobs", type=int, default=1, help="cases to run at once")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for each run")
    arguments = parser.parse_args()
    if unknown := set(arguments.programs) - set(PROGRAMS):
        parser.error(f"unknown programs: {', '.join(unknown)}")
    if min(*arguments.ranks, arguments.jobs) < 1:
        parser.error("--ranks and --jobs must be positive")
    if not (arguments.bin / "graft-run").exists():
        parser.error(f"{arguments.bin} holds no graft-run")
    return arguments


def main():
    arguments = parse_arguments()
    if "cuda" in arguments.backend and not has_gpu(arguments.bin):
        probe = run(arguments.bin / "graft-run", arguments.bin / "diffusion", "-n", 2, "-graft_backend", "cuda")
        if probe.returncode:
            print("skip: there is no GPU, or no cuda back end", *probe.stderr.splitlines()[:3], sep="\n")
            return SKIPPED

    results = []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(arguments.jobs) as pool:
        scratch = Path(folder)
        commands = {program: command_for(program, arguments, scratch) for program in arguments.programs}
        cases = product([program for program in commands if commands[program]], arguments.ksp, arguments.ranks)
        for outcomes in pool.map(lambda case: run_case(arguments, case, commands[case[0]], scratch), cases):
            for passed, line in outcomes:
                print(line, flush=True)
                results.append(passed)
    print(f"{sum(results)} of {len(results)} agree with stock AIJ")
    if not all(results):
        return 1
    return 0 if all(commands.values()) else SKIPPED


if __name__ == "__main__":
    sys.exit(main())
