"""The DLPack protocol's structures and capsules."""

from __future__ import annotations

import atexit
import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ._library import address_of

CPU, CUDA, CUDA_PINNED, CUDA_MANAGED = 1, 2, 3, 13
TYPE_CODES = {"f": 2, "c": 5}  # by NumPy's kinds
_READ_ONLY = 1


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
    _fields_ = (("tensor", Tensor), ("context", ctypes.c_void_p), ("deleter", ctypes.c_void_p))


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


class _Loan(ctypes.Structure):
    """The deleter sets the flag, which it finds just before the tensor."""

    class _Either(ctypes.Union):
        _fields_ = (("plain", _Managed), ("versioned", _Versioned))

    _fields_ = (("is_released", ctypes.c_int64), ("managed", _Either))


def _python_function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


_new_capsule = _python_function("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
_open_capsule = _python_function("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
_has_name = _python_function("PyCapsule_IsValid", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
_keep_for_ever = _python_function("Py_IncRef", None, ctypes.py_object)

_NAMES = {_Managed: b"dltensor", _Versioned: b"dltensor_versioned"}
# What consumers hold, with the owners of its memory. A consumer may let go in any thread, where no Vec may be
# destroyed, so the deleter only takes note.
_exported: list[tuple[_Loan, object]] = []


@atexit.register
def _outlast() -> None:
    """A consumer may let go after the interpreter has ended."""
    _keep_for_ever(_NAMES)
    for loan, _ in _exported:
        _keep_for_ever(loan)


def reap() -> None:
    _exported[:] = [(loan, owner) for loan, owner in _exported if not loan.is_released]


class Export:
    """A capsule for a consumer. `owner` lives for as long as that has the tensor."""

    def __init__(self, tensor: Tensor, owner: object, versioned: bool, readonly: bool) -> None:
        self._loan, deleter = _Loan(), address_of("GraftReleaseTensor_Private")
        if versioned:
            flags = _READ_ONLY if readonly else 0
            self._loan.managed.versioned = _Versioned(major=1, tensor=tensor, deleter=deleter, flags=flags)
        else:
            self._loan.managed.plain = _Managed(tensor=tensor, deleter=deleter)
        self._name = _NAMES[_Versioned if versioned else _Managed]
        _exported.append((self._loan, owner))
        self.capsule: object = _new_capsule(ctypes.addressof(self._loan.managed), self._name, None)

    def withdraw(self) -> None:
        """Makes the capsule useless if no consumer has taken it, which would have renamed it."""
        if _has_name(self.capsule, self._name):
            _python_function("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(self.capsule, None)
            self._loan.is_released = 1


@contextmanager
def borrowed(array: Any, stream: int | None) -> Iterator[Tensor]:
    """The capsule is not taken over, so its own destructor gives the tensor back to the producer."""
    capsule = array.__dlpack__() if stream is None else array.__dlpack__(stream=stream)
    yield _Managed.from_address(_open_capsule(capsule, _NAMES[_Managed])).tensor
