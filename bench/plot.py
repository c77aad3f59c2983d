"""A run's ratios as SVG bar charts."""

import math
from html import escape

from results import Json, gain, ratio, rival_name

WIDTH, LEFT, RIGHT, TOP, ROW = 780, 230, 60, 64, 20
COLOURS = {"product": "#2a6fb0", "solve": "#2e8b57", "reassembly": "#8a5bb0", "program": "#2e8b57"}


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def svg(run: Json) -> str:
    bars = [(case, value) for case in run["cases"] if (value := ratio(run, case))]
    return chart(run, f"Graft's speed over the {rival_name(run)}'s", bars)


def programs_svg(run: Json) -> str:
    """All whole programs that gave stock's results, from the one that gains most to the one that gains least."""
    bars = [(case, value) for case in run["cases"] if (value := gain(case))]
    return chart(
        run, "Whole programs: the speed behind graft-run, by the wall clock", sorted(bars, key=lambda bar: -bar[1])
    )


def chart(run: Json, title: str, bars: list[tuple[Json, float]]) -> str:
    longest = max([1.0, *(value for _, value in bars)])
    magnitude = 10 ** math.floor(math.log10(longest))
    tick = next(step * magnitude for step in (0.25, 0.5, 1, 2) if longest <= 6 * step * magnitude)
    ticks = math.ceil(longest / tick)
    unit = (WIDTH - LEFT - RIGHT) / (ticks * tick)
    bottom = TOP + ROW * len(bars)
    height = bottom + 32
    machine = run["machine"]
    place = machine["gpu"] if machine["device"] == "gpu" else "CPU"
    petsc = machine["petsc"].partition(",")[0]

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(16, 26, title, 'font-size="16" font-weight="bold"'),
        text(16, 45, f"{place}; {petsc}. The dashed line is equal speed.", 'fill="#666"'),
    ]
    for index in range(ticks + 1):
        x = LEFT + index * tick * unit
        parts.append(f'<path d="M{x:.1f} {TOP}V{bottom}" stroke="#e2e2e2"/>')
        parts.append(text(x, bottom + 18, f"{index * tick:g}×", 'text-anchor="middle" fill="#666"'))
    for index, (case, value) in enumerate(bars):
        y = TOP + ROW * index
        colour = COLOURS[case["job"]]
        parts.append(text(LEFT - 8, y + 14, case.get("title") or case["name"], 'text-anchor="end"'))
        parts.append(f'<rect x="{LEFT}" y="{y + 3}" width="{value * unit:.1f}" height="{ROW - 6}" fill="{colour}"/>')
        # A label beside a bar just short of equal speed would cross the dashed line.
        parts.append(text(LEFT + max(value, 1) * unit + 5, y + 14, f"{value:.2f}×"))
    parts.append(f'<path d="M{LEFT + unit:.1f} {TOP}V{bottom}" stroke="#222" stroke-dasharray="4 3"/>')
    return "\n".join([*parts, "</svg>\n"])
