"""Finds Graft's launcher and libraries."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path


def prefix() -> Path:
    """pip puts them in this package, and conda in the environment. Otherwise they are those of graft-run on PATH."""
    places = [Path(__file__).resolve().parent, Path(sys.prefix)]
    if on_path := shutil.which("graft-run"):
        places.append(Path(on_path).resolve().parent.parent)
    for place in places:
        if (place / "lib/libgraft.so").exists():
            return place
    raise RuntimeError("Graft's libraries were not found: install petsc-graft again, or put graft-run on PATH")


def launcher() -> Path:
    return prefix() / "bin/graft-run"
