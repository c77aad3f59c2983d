"""Calls the functions of graft.h."""

from __future__ import annotations

import ctypes
import functools
import os

from ._installation import prefix


def _loaded(name: str) -> ctypes.PyDLL | None:
    try:
        return ctypes.PyDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return None


@functools.cache
def _library() -> ctypes.PyDLL:
    """A PyDLL keeps the interpreter's lock, which petsc4py's error handler needs."""
    return _loaded("libgraft.so") or ctypes.PyDLL(str(prefix() / "lib/libgraft.so"))


@functools.cache
def _petsc() -> ctypes.PyDLL:
    from petsc4py import PETSc

    return ctypes.PyDLL(PETSc.__file__)


def address_of(function: str) -> ctypes.c_void_p:
    """For a function of libgraft.so, which is never unloaded."""
    return ctypes.cast(getattr(_library(), function), ctypes.c_void_p)


def call(function: str, *arguments: object) -> None:
    """Raises RuntimeError with PETSc's message if it fails."""
    from petsc4py import PETSc

    if PETSc.Sys.isFinalized():
        raise RuntimeError("PETSc has been finalized")
    # Python loads PETSc privately, so Graft must be shown which one to check.
    explain = _petsc().PetscErrorMessage
    if code := _library().GraftLoadBeside_Private(explain) or getattr(_library(), function)(*arguments):
        message = ctypes.c_char_p()
        explain(code, None, ctypes.byref(message))
        raise RuntimeError(os.fsdecode(message.value or b"").strip()) from PETSc.Error(code)


def require_enabled() -> None:
    """Starts PETSc if nothing has, since that may be what loads Graft."""
    from petsc4py import PETSc  # noqa: F401

    if _loaded("libgraft.so") is None:
        raise RuntimeError("Graft is not enabled: call petsc_graft.enable() first, or start Python with graft-run")
