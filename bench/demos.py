"""The C++ demos of DOLFINx and of legacy DOLFIN, as Debian installs them. Only the size of their meshes is changed."""

from __future__ import annotations

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path


class UnavailableError(Exception):
    """Says why a demo cannot be run."""


@dataclass(frozen=True)
class Demo:
    sources: str
    packages: str
    results: str  # This pattern finds them in what the demo prints.

    def build(self, program: Path, n: int) -> Path:
        """Gives the program for a mesh of n cells a side. It is kept beside the given path, which names it."""
        built = program.with_name(f"{program.name}-{n}")
        if built.is_file():
            return built
        if not Path(self.sources).is_dir():
            raise UnavailableError(f"install {self.packages}")
        folder = program.parents[1] / "demos" / built.name
        shutil.copytree(self.sources, folder, dirs_exist_ok=True)
        main = folder / "main.cpp"
        text, meshes = re.subn(r"\{(\d\d), \1, \1\}", f"{{{n}, {n}, {n}}}", main.read_text(encoding="utf-8"))
        if meshes != 1:
            raise UnavailableError(f"the size of the mesh was not found in {main}")
        main.write_text(text, encoding="utf-8")
        script = "cmake -DCMAKE_BUILD_TYPE=Release . && cmake --build ."
        with (folder / "build.log").open("wb") as log:
            if subprocess.run(["sh", "-c", script], cwd=folder, stdout=log, stderr=log, check=False).returncode:
                raise UnavailableError(f"it needs {self.packages}, and did not build: see {log.name}")
        return (folder / program.name).replace(built)

    def results_in(self, output: str) -> str:
        return "".join(f"{line}\n" for line in sorted(set(re.findall(self.results, output))))


# What the later Newton steps leave is rounding.
HYPERELASTICITY = Demo(
    "/usr/share/dolfinx/demo-real/hyperelasticity",
    "libdolfinx-dev and dolfinx-doc",
    r"Newton iteration [0-2]: r \(abs\) = \S+|Newton solver finished in \d+ iterations",
)
STOKES = Demo(
    "/usr/share/dolfin/demo/documented/stokes-iterative/cpp", "libdolfin-dev and dolfin-doc", r"Soln norm: \S+"
)
