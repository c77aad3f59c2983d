"""A run's results as Markdown."""

from __future__ import annotations

import re
import statistics
from collections.abc import Callable

from results import (
    ASSEMBLY,
    ESTIMATED,
    GRAFT,
    HYPRE,
    LAUNCHED,
    MULTIGRID,
    PLAIN,
    STOCK,
    Json,
    figure,
    gain,
    labels,
    ratio,
    remarks,
    rival_name,
)

NOISY_SPREAD = 0.05
UNITS = {"µs": 1e6, "ms": 1e3}

Columns = dict[str, Callable[[Json], str]]


def plain(text: str) -> str:
    return re.sub(r"([\\`*_|<\[])", r"\\\1", " ".join(text.split()))


def number(value: float | None, style: str, suffix: str = "") -> str:
    return "" if value is None else format(value, style) + suffix


def time_cell(case: Json, label: str, key: str, unit: str) -> str:
    entry = case["types"].get(label, {})
    if "failed" in entry:
        return "FAILED"
    seconds = figure(case, label, key)
    if seconds is None:
        return "skipped" if "skipped" in entry else ""
    value = seconds * UNITS[unit]
    cell = format(value, ",.0f" if value >= 100 else ".1f")
    if key == "seconds":
        if (entry.get("spread") or 0) > NOISY_SPREAD:
            cell = "~" + cell
        if ":" in label:
            cell += f" ({plain(entry['format'])}, {entry['bytes_per_nonzero']:.1f} B)"
    return cell


def verdict(case: Json) -> str:
    return "FAILED" if remarks(case, "failed") else "skipped" if "skipped" in case else "ok"


def titled(title: str, header: list[str], rows: list[list[str]]) -> list[str]:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return [f"### {title}", "", *("| " + " | ".join(line) + " |" for line in lines), ""]


def csr_bytes(machine: Json, case: Json) -> float:
    scalar, index = machine["scalar_bytes"], machine["index_bytes"]
    return float(case["nonzeros"] * (scalar + index) + (case["rows"] + 1) * index)


def timed_table(run: Json, title: str, unit: str, rows: list[tuple[str, Json, str]], extra: Columns) -> list[str]:
    """A row is its name, its case, and the key of the time that it shows."""
    if not rows:
        return []
    types = labels(run)
    names = ["stock AIJ" if label == STOCK else plain(label) for label in types]
    header = ["Case", "n", *names, f"vs {rival_name(run)}", *extra, "Check"]
    lines = []
    for name, case, key in rows:
        times = [time_cell(case, label, key, unit) for label in types]
        extras = [*(cell(case) for cell in extra.values()), verdict(case)]
        lines.append([name, str(case["n"] or ""), *times, number(ratio(run, case, key), ".2f", "×"), *extras])
    return titled(f"{title} ({unit})", header, lines)


def program_table(run: Json, family: str, title: str) -> list[str]:
    keys = ("seconds", "solver_seconds")
    gains: dict[str, list[float]] = {key: [] for key in keys}
    lines: list[list[str]] = []
    for case in run["cases"]:
        if not case["name"].startswith(f"{family}-"):
            continue
        cells = []
        for key in keys:
            before, after = (figure(case, label, key) for label in (PLAIN, LAUNCHED))
            measured = gain(case, key)
            gains[key] += [measured] if measured else []
            cells += [number(before, ".2f"), number(after, ".2f"), number(measured, ".2f", "×")]
        places = sorted({solve["where"] for solve in case["types"].get(LAUNCHED, {}).get("solves", [])})
        lines.append([case["name"], str(case["ranks"]), *cells, ", ".join(places), verdict(case)])
    if len(gains["seconds"]) > 1:
        wall, solver = (number(statistics.geometric_mean(gains[key]), ".2f", "×") for key in keys)
        lines.append(["Geometric mean", "", "", "", wall, "", "", solver, "", ""])
    header = ["Case", "Ranks", PLAIN, LAUNCHED, "Ratio", f"Solver, {PLAIN}", LAUNCHED, "Ratio", "Solves", "Check"]
    return titled(f"{title} (s)", header, lines) if lines else []


def estimate_table(run: Json) -> list[str]:
    """Holds each whole program's estimate against the gain that it has had."""
    lines, close = [], 0
    for case in run["cases"]:
        estimated, measured = figure(case, ESTIMATED, "ratio"), gain(case)
        if estimated and measured:
            error = estimated / measured - 1
            close += abs(error) <= 1 / 3
            ratios = (number(value, ".2f", "×") for value in (estimated, measured))
            lines.append([case["name"], *ratios, number(error, "+.0%")])
    title = f"Estimates: {close} of {len(lines)} are within a third"
    return titled(title, ["Case", "Estimated ratio", "Measured ratio", "Error"], lines) if lines else []


def prediction_table(run: Json) -> list[str]:
    """Holds the cost model against the clock, for each solve that a program has run on the device."""
    lines, close = [], 0
    for case in run["cases"]:
        for solve in case["types"].get(LAUNCHED, {}).get("solves", []):
            if solve["where"] == "left alone" or solve["seconds"] <= 0:
                continue
            ratio = solve["predicted_seconds"] / solve["seconds"]
            close += 0.5 <= ratio <= 2
            times = (number(solve[key], ".3f") for key in ("seconds", "predicted_seconds"))
            lines.append([case["name"], plain(f"{solve['ksp']} with {solve['pc']}"), *times, number(ratio, ".2f")])
    title = f"Predicted times (s): {close} of {len(lines)} are within a factor of 2"
    return titled(title, ["Case", "Solve", "Measured", "Predicted", "Ratio"], lines) if lines else []


def solution_table(run: Json) -> list[str]:
    def timed(case: Json, label: str, key: str) -> str:
        iterations = figure(case, label, key + "iterations")
        return time_cell(case, label, key + "seconds", "ms") + ("" if iterations is None else f" ({iterations:.0f})")

    def line(case: Json) -> list[str]:
        own, rival = (figure(case, label, "first_seconds") for label in (MULTIGRID, HYPRE))
        peak = figure(case, MULTIGRID, "peak_device_bytes")
        return [
            case["name"],
            number(case.get("rows"), ",.0f"),
            timed(case, MULTIGRID, "first_"),
            time_cell(case, MULTIGRID, "first_set_up_seconds", "ms"),
            timed(case, MULTIGRID, ""),
            timed(case, HYPRE, "first_"),
            number(rival / own if own and rival else None, ".1f", "×"),
            number(peak and peak / csr_bytes(run["machine"], case), ".2f"),
            verdict(case),
        ]

    header = ["Case", "Rows", MULTIGRID, "Its set-up", "New values", HYPRE, "vs hypre", "Peak / CSR bytes", "Check"]
    lines = [line(case) for case in run["cases"] if case["job"] == "solution"]
    return titled("Time to solution (ms, and iterations)", header, lines) if lines else []


def direct_table(run: Json) -> list[str]:
    times = {
        "First solve": "first_seconds",
        "New values": "seconds",
        "Solve alone": "solve_seconds",
        "32 columns": "columns_seconds",
    }
    lines = [
        [
            case["name"],
            number(case.get("rows"), ",.0f"),
            plain(label),
            *(time_cell(case, label, key, "ms") for key in times.values()),
            number(figure(case, label, "residual"), ".0e"),
            verdict(case),
        ]
        for case in run["cases"]
        if case["job"] == "direct"
        for label in case["types"]
    ]
    header = ["Case", "Rows", "Solver", *times, "Residual", "Check"]
    return titled("Direct solves (ms)", header, lines) if lines else []


def assembly_table(run: Json) -> list[str]:
    def line(case: Json) -> list[str]:
        stock, own = (figure(case, ASSEMBLY, key) for key in ("stock_seconds", "seconds"))
        times = [number(seconds and seconds * 1e9, ".2f") for seconds in (stock, own)]
        return [case["name"], *times, number(stock and own and stock / own, ".1f", "×"), verdict(case)]

    lines = [line(case) for case in run["cases"] if case["job"] == "assembly"]
    return titled("Assembly (ns an entry)", ["Case", "Stock", "Graft", "Ratio", "Check"], lines) if lines else []


def graft_column(key: str, style: str) -> Callable[[Json], str]:
    return lambda case: number(figure(case, GRAFT, key), style)


def product_columns(machine: Json) -> Columns:
    def memory(case: Json) -> str:
        held = figure(case, GRAFT, "device_bytes")
        if held is None:
            return ""
        return number(held / csr_bytes(machine, case), ".2f")

    def share(case: Json) -> str:
        seconds, stored = figure(case, GRAFT, "seconds"), figure(case, GRAFT, "bytes_per_nonzero")
        if not seconds or stored is None:
            return ""
        moved = stored * case["nonzeros"] + 2 * machine["scalar_bytes"] * case["rows"]
        return number(moved / seconds / machine["copy_bytes_per_second"], ".0%")

    return {
        "Format": lambda case: plain(case["types"].get(GRAFT, {}).get("format", "")),
        "Bytes a nonzero": graft_column("bytes_per_nonzero", ".2f"),
        "Device / CSR bytes": memory,
        "Share of copy": share,
    }


def preamble(run: Json) -> list[str]:
    machine, settings = run["machine"], run["settings"]
    place = machine["gpu"] if machine["device"] == "gpu" else "the CPU (no GPU in use)"
    jobs = settings["jobs"]
    lines = [
        f"Back end `{machine['backend']}` on {plain(place)}; {plain(machine['petsc'])}.",
        f"Copy bandwidth {machine['copy_bytes_per_second'] / 1e9:,.0f} GB/s. Grids at {settings['size_scale']:g}× "
        "their full side.",
        "One case at a time (`--jobs 1`)."
        if jobs == 1
        else f"{jobs} cases at a time (`--jobs {jobs}`): they shared the host, which slows set-up and stock AIJ.",
        f"`~` marks a time whose middle batches differ by more than {NOISY_SPREAD:.0%}.",
    ]
    if settings["options"]:
        lines.append(f"Extra options: {plain(' '.join(settings['options']))}")
    return [*lines, ""]


def markdown(run: Json) -> str:
    def rows(job: str, key: str, suffix: str = "") -> list[tuple[str, Json, str]]:
        return [(case["name"] + suffix, case, key) for case in run["cases"] if case["job"] == job]

    steps = (
        rows("reassembly", "seconds")
        + rows("reassembly", "renew_seconds", ": values and set-up")
        + rows("reassembly", "solve_seconds", ": solve")
    )
    counts = {
        "Iterations": graft_column("iterations", ".0f"),
        "Launches": graft_column("launches", ".1f"),
        "Waits": graft_column("waits", ".1f"),
        "Host fallbacks": graft_column("fallbacks", ".1f"),
    }
    tabled = ("solution", "direct", "program", "assembly")
    firsts = [(case["name"], case, "first_seconds") for case in run["cases"] if case["job"] not in tabled]
    lines = [
        *preamble(run),
        *program_table(run, "program", "Whole programs"),
        *program_table(run, "other", "Other whole programs"),
        *estimate_table(run),
        *prediction_table(run),
        *solution_table(run),
        *direct_table(run),
        *assembly_table(run),
        *timed_table(run, "One product", "µs", rows("product", "seconds"), product_columns(run["machine"])),
        *timed_table(run, "One iteration", "µs", rows("solve", "seconds"), counts),
        *timed_table(run, "One step of new values and a solve", "ms", steps, {}),
        *timed_table(run, "First product or solve, with set-up", "ms", firsts, {}),
    ]
    for kind, word in (("failed", "FAILED"), ("skipped", "Skipped")):
        lines += [f"- {word}: {case['name']}, {plain(why)}" for case in run["cases"] for why in remarks(case, kind)]
    return "\n".join(lines).rstrip() + "\n"
