"""The report, as a dict that a notebook shows as tables."""

from __future__ import annotations

import ctypes
import html
import json
from collections.abc import Iterable
from typing import Any

from ._library import call, require_enabled

_SOLVE_COLUMNS = ("prefix", "ksp", "pc", "rows", "solves", "iterations", "seconds", "where", "served_by", "reason")
_FALLBACK_COLUMNS = ("operation", "count", "bytes", "hint")
_COUNTERS = ("ranks", "devices_started", "bytes_to_device", "bytes_to_host", "kernel_launches", "peak_device_bytes")


def _row(cells: Iterable[object], tag: str = "td") -> str:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{html.escape(text)}</{tag}>' for text in texts) + "</tr>"


def _listing(entries: list[dict[str, Any]], columns: tuple[str, ...]) -> str:
    rows = "".join(_row(entry[column] for column in columns) for entry in entries)
    return f"<table>{_row(columns, 'th')}{rows}</table>" if entries else ""


def _chart(solver_share: float, device_share: float) -> str:
    """Draws the run as one bar, with a legend."""
    on_device = solver_share * device_share
    parts = (
        ("solvers on the device", on_device, "#2e8b57"),
        ("solvers on the host", solver_share - on_device, "#d98e04"),
        ("the rest of the program", 1 - solver_share, "#9aa5b1"),
    )
    bar = "".join(
        f'<div title="{name}" style="width: {share:.1%}; background: {colour}"></div>' for name, share, colour in parts
    )
    legend = " ".join(
        f'<span style="color: {colour}">&#9632;</span> {name} {share:.0%}' for name, share, colour in parts
    )
    return f'<div style="display: flex; height: 1.5em; max-width: 40em">{bar}</div><p>{legend}</p>'


class Report(dict[str, Any]):
    """The keys of ``-graft_report``, as they stood when :func:`report` was called."""

    def _repr_html_(self) -> str:
        answer = [
            (
                "in solvers",
                f"{self['solver_share']:.0%} of the run, {self['solver_seconds']:.2f} s of {self['seconds']:.2f} s",
            ),
            ("on the device", f"{self['device_share']:.0%} of that"),
            ("start-up", f"{self['startup_seconds']:.2f} s"),
            ("set-up", f"{self['setup_seconds']:.2f} s"),
            ("transfers", f"{self['transfer_seconds']:.2f} s"),
            ("to gain most", self["advice"]),
            *(("note", note) for note in self["notes"]),
            ("back end", f"{self['backend']} {self['device']}"),
        ]
        return (
            _chart(self["solver_share"], self["device_share"])
            + f"<table>{''.join(map(_row, answer))}</table>"
            + _listing(self["solves"], _SOLVE_COLUMNS)
            + _listing(self["fallbacks"], _FALLBACK_COLUMNS)
            + _listing([self], _COUNTERS)
        )


def report() -> Report:
    """Says what has run where since Graft was enabled, and whether it helped.

    Call it on every rank; each gets the same. The run's time is the clock's, so in a notebook it includes the time
    between cells.

    Raises:
        RuntimeError: If Graft is not enabled.
    """
    require_enabled()
    text = ctypes.c_char_p()
    call("GraftGetReport", ctypes.byref(text))
    return Report(json.loads(text.value or b""))
