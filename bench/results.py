"""Questions about a run's results, which are kept as plain JSON.

A run has `machine`, `settings` and `cases`. A case has `types`, from a type's label to its figures; a case or
a type that has no valid figures says why under `skipped` or `failed`.
"""

from __future__ import annotations

from typing import Any

Json = dict[str, Any]

GRAFT = "aijgraft"
STOCK = "aij"
# What a time to solution compares, in the place of types.
MULTIGRID = "graftamg"
HYPRE = "hypre"
# What a direct solve compares: the first two on all ranks, and the others on one.
DIRECT, MUMPS, DIRECT_ALONE, CUDSS = "graftlu", "mumps", "graftlu-alone", "cudss"
# An assembly has one type, whose figures include stock PETSc's.
ASSEMBLY = "graft"
# And what a whole program does.
PLAIN = "plain"
LAUNCHED = "graft-run"
ESTIMATED = "estimate"


def is_graft(label: str) -> bool:
    return label.split(":")[0] == GRAFT


def labels(run: Json) -> list[str]:
    """The run's types: Graft's first, stock AIJ last."""
    return [*sorted(run["settings"]["types"], key=lambda label: not is_graft(label)), STOCK]


def peers(run: Json) -> list[str]:
    """What Graft is compared with; stock AIJ stands in where nothing else ran."""
    return [label for label in run["settings"]["types"] if not is_graft(label)] or [STOCK]


def rival_name(run: Json) -> str:
    return "stock AIJ" if peers(run) == [STOCK] else "best peer"


def figure(case: Json, label: str, key: str) -> float | None:
    """A figure of a type that passed its check."""
    entry = case["types"].get(label, {})
    value = None if "failed" in entry else entry.get(key)
    return None if value is None else float(value)


def ratio(run: Json, case: Json, key: str = "seconds") -> float | None:
    """The best peer's time over Graft's."""
    own = figure(case, GRAFT, key)
    rivals = [time for label in peers(run) if (time := figure(case, label, key))]
    return min(rivals) / own if own and rivals else None


def gain(case: Json, key: str = "seconds") -> float | None:
    """A whole program's plain time over its time behind the launcher, if it has passed its check."""
    plain, launched = (figure(case, label, key) for label in (PLAIN, LAUNCHED))
    return plain / launched if plain and launched and not remarks(case, "failed") else None


def remarks(case: Json, kind: str) -> list[str]:
    """The reasons under `kind`, which is "failed" or "skipped", of the case and of its types."""
    found = [f"{label}: {entry[kind]}" for label, entry in case["types"].items() if kind in entry]
    return [*found, case[kind]] if kind in case else found
