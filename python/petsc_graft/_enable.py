"""Does what graft-run does, in a running interpreter."""

from __future__ import annotations

import os
import re
import subprocess
import sys

from ._installation import launcher
from ._library import call


def _options_behind_launcher(options: str, arguments: list[str]) -> str:
    """The PETSC_OPTIONS that it would give a program with these."""
    command = [str(launcher()), "/bin/sh", "-c", 'printf %s "$PETSC_OPTIONS"', "sh", *arguments]
    result = subprocess.run(command, env={**os.environ, "PETSC_OPTIONS": options}, capture_output=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(os.fsdecode(result.stderr).strip())
    return os.fsdecode(result.stdout)


def enable(options: str = "") -> None:
    """Moves the solves of all solvers that are created from now on to the GPU, where they gain.

    Call it on every rank, before or after petsc4py has started. It does not start petsc4py, so a later
    ``petsc4py.init(sys.argv)`` keeps its effect. Matrices and vectors may exist already; a KSP, SNES or EPS that does
    stays on the host. Calling it again, or behind graft-run, only applies the options.

    Args:
        options: PETSc options, such as ``"-graft_amg 0"``. These, and any that PETSc has been given already, win over
            Graft's defaults.

    Raises:
        RuntimeError: If petsc4py has started, and an option is wrong or Graft was built for another PETSc.
            Before it has started, its start fails in that way.
    """
    petsc = sys.modules.get("petsc4py.PETSc")
    if petsc is None or not petsc.Sys.isInitialized():
        given = f"{os.environ.get('PETSC_OPTIONS', '')} {options}".strip()
        os.environ["PETSC_OPTIONS"] = given if "libgraft.so" in given else _options_behind_launcher(given, sys.argv)
        return
    database = petsc.Options()
    database.insertString(options)
    for name, value in re.findall(r"(-graft_\w+) (\S+)", _options_behind_launcher("", []).rpartition("libgraft.so")[2]):
        if not database.hasName(name):
            database.setValue(name, value)
    call("GraftRegister")
