"""The DLPack protocol's structures and capsules."""

from __future__ import annotations

import atexit
import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

CPU, CUDA = 1, 2
TYPE_CODES = {"f": 2, "c": 5}  # by NumPy's kinds
_READ_ONLY = 1

_Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_number", ctypes.c_int32),
        ("dimensions", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Managed(ctypes.Structure):
    _fields_ = (("tensor", Tensor), ("context", ctypes.c_void_p), ("deleter", _Deleter))


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", _Deleter),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


def _python_function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


_new_capsule = _python_function("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
_open_capsule = _python_function("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
_has_name = _python_function("PyCapsule_IsValid", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
_keep_for_ever = _python_function("Py_IncRef", None, ctypes.py_object)

_NAMES = {_Managed: b"dltensor", _Versioned: b"dltensor_versioned"}
# What consumers hold, by its address, with the owner of its memory. A consumer may let go in any thread, where no Vec
# may be destroyed, so the deleter only takes note.
_exported: dict[int, tuple[_Managed | _Versioned, object]] = {}
_released: list[int] = []
_deleter = _Deleter(_released.append)


@atexit.register
def _disarm() -> None:
    """A consumer may let go after the interpreter has ended."""
    _keep_for_ever(_NAMES)
    for managed, _ in _exported.values():
        managed.deleter = _Deleter()
        _keep_for_ever(managed)


def reap() -> None:
    while _released:
        del _exported[_released.pop()]


class Export:
    """A capsule for a consumer. `owner` lives for as long as that has the tensor."""

    def __init__(self, tensor: Tensor, owner: object, versioned: bool, readonly: bool) -> None:
        managed: _Managed | _Versioned = _Managed(tensor=tensor, deleter=_deleter)
        if versioned:
            managed = _Versioned(major=1, tensor=tensor, deleter=_deleter, flags=_READ_ONLY if readonly else 0)
        self._address, self._name = ctypes.addressof(managed), _NAMES[type(managed)]
        _exported[self._address] = (managed, owner)
        self.capsule: object = _new_capsule(self._address, self._name, None)

    def withdraw(self) -> None:
        """Makes the capsule useless if no consumer has taken it, which would have renamed it."""
        if _has_name(self.capsule, self._name):
            _python_function("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(self.capsule, None)
            _released.append(self._address)


@contextmanager
def borrowed(array: Any, stream: int | None) -> Iterator[Tensor]:
    """The capsule is not taken over, so its own destructor gives the tensor back to the producer."""
    capsule = array.__dlpack__() if stream is None else array.__dlpack__(stream=stream)
    yield _Managed.from_address(_open_capsule(capsule, _NAMES[_Managed])).tensor
