"""Shares a vector's device memory with CuPy, PyTorch, JAX and whatever else speaks DLPack."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from . import _dlpack
from ._library import call, require_enabled

if TYPE_CHECKING:
    from petsc4py import PETSc


def _device() -> tuple[int, int]:
    backend, number = ctypes.c_char_p(), ctypes.c_int()
    call("GraftGetBackend", ctypes.byref(backend))
    call("GraftGetDevice", ctypes.byref(number))
    if backend.value not in (b"cuda", b"host"):
        raise BufferError(
            f"only the cuda and host back ends share memory, and this is {(backend.value or b'').decode()}"
        )
    return (_dlpack.CUDA, number.value) if backend.value == b"cuda" else (_dlpack.CPU, 0)


def _scalar() -> tuple[str, int, int]:
    """Its name, DLPack's code for it, and its bits."""
    import numpy
    from petsc4py import PETSc

    scalar = numpy.dtype(PETSc.ScalarType)
    return scalar.name, _dlpack.TYPE_CODES[scalar.kind], 8 * scalar.itemsize


def _handle(vec: PETSc.Vec) -> ctypes.c_void_p:
    require_enabled()
    _dlpack.reap()
    if vec.getType() not in ("seqgraft", "mpigraft"):
        raise TypeError(
            f'a {vec.getType()} vector lives on the host: call vec.setType("graft"), which keeps its values'
        )
    return ctypes.c_void_p(vec.handle)


class DeviceArray:
    """This rank's entries of a vector, for any ``from_dlpack``. :func:`device_array` makes it."""

    def __init__(self, vec: PETSc.Vec, address: int | None, readonly: bool) -> None:
        self._vec, self._address, self._readonly = vec, address, readonly
        self._exports: list[_dlpack.Export] | None = []

    def __dlpack_device__(self) -> tuple[int, int]:
        """DLPack's kind of device, and its number."""
        return _device()

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """A capsule over the vector's memory. Graft's work on it has finished, so it is ready for any stream."""
        if self._exports is None:
            raise BufferError("the with block of this device_array has ended")
        if copy or (dl_device is not None and tuple(dl_device) != _device()):
            raise BufferError("a device_array is shared where it is: copy the tensor that you get")
        shape = (ctypes.c_int64 * 1)(self._vec.getLocalSize())
        tensor = _dlpack.Tensor(self._address, *_device(), 1, *_scalar()[1:], 1, shape, (ctypes.c_int64 * 1)(1))
        # A second handle, which the program's vec.destroy() leaves alive.
        owner = self._vec.__copy__()
        self._exports.append(
            _dlpack.Export(tensor, owner, max_version is not None and max_version[0] >= 1, self._readonly)
        )
        return self._exports[-1].capsule

    def _close(self) -> None:
        for export in self._exports or ():
            export.withdraw()
        self._exports = None


@contextmanager
def device_array(vec: PETSc.Vec, readonly: bool = False) -> Iterator[DeviceArray]:
    """Lends a vector's device memory to another library, with no copy.

    ::

        with petsc_graft.device_array(x) as array:
            torch.from_dlpack(array).mul_(2)

    On entry Graft's work has finished, and on exit the GPU's other streams are waited for, so any stream will do. Use
    the tensor only in the block, and the vector only outside it.

    Args:
        vec: Of the type ``graft``.
        readonly: Says that the entries will not be written, which keeps the host's copy and the norms current.

    Raises:
        TypeError: If the vector has another type.
        BufferError: If the back end is neither ``cuda`` nor ``host``.
    """
    handle, address, access = _handle(vec), ctypes.c_void_p(), "Read" if readonly else ""
    _device()
    call(f"GraftVecGetDeviceArray{access}", handle, ctypes.byref(address))
    array = DeviceArray(vec, address.value, readonly)
    try:
        call("GraftSynchronize")
        yield array
    finally:
        array._close()
        call("GraftSynchronizeAllStreams")
        call(f"GraftVecRestoreDeviceArray{access}", handle, ctypes.byref(address))


def _place(kind: int, number: int) -> str:
    places = {
        _dlpack.CPU: "on the CPU",
        _dlpack.CUDA: f"on GPU {number}",
        _dlpack.CUDA_PINNED: "in the host's pinned memory",
        _dlpack.CUDA_MANAGED: "in CUDA's managed memory",
    }
    return places.get(kind, f"on a device of DLPack's kind {kind}")


def _require_fit(tensor: _dlpack.Tensor, entries: int) -> None:
    name, code, bits = _scalar()
    shape = tensor.shape[: tensor.dimensions]
    if (tensor.type_code, tensor.bits, tensor.lanes) != (code, bits, 1):
        raise TypeError(f"the array's entries must be {name}, as this PETSc's are")
    if math.prod(shape) != entries:
        raise ValueError(f"the array has {math.prod(shape)} entries, but this rank's part of the vector has {entries}")
    steps = tensor.strides[: tensor.dimensions] if tensor.strides and entries > 0 else []
    if any(step != math.prod(shape[axis + 1 :]) for axis, step in enumerate(steps) if shape[axis] > 1):
        raise ValueError("the array must be contiguous, with its last index running fastest")


@contextmanager
def placed_array(vec: PETSc.Vec, array: Any) -> Iterator[PETSc.Vec]:
    """Makes a vector use another library's device memory for this rank's entries, with no copy.

    ::

        with petsc_graft.placed_array(b, load), petsc_graft.placed_array(x, solution):
            ksp.solve(b, x)

    On entry the GPU's streams are waited for. On exit the array holds the vector's last values, ready for any stream,
    and the vector has its own earlier ones again. Do not use the array in between.

    Args:
        vec: Of the type ``graft``, with no ghosts.
        array: Anything with ``__dlpack__`` that is contiguous, on Graft's device or in CUDA's managed memory, and of
            the vector's scalar type and local size. Only read one of JAX's, which counts on its arrays never changing.

    Raises:
        TypeError: If the vector or the entries have another type.
        ValueError: If the array has another size, order or device.
        BufferError: If the back end is neither ``cuda`` nor ``host``.
    """
    handle, stream = _handle(vec), ctypes.c_void_p()
    kind, number = array.__dlpack_device__()
    own, other = _device(), (int(kind), int(number or 0))
    if other != own and (own[0], other[0]) != (_dlpack.CUDA, _dlpack.CUDA_MANAGED):
        raise ValueError(f"the array is {_place(*other)}, but Graft works {_place(*own)}")
    call("GraftGetStream", ctypes.byref(stream))
    with _dlpack.borrowed(array, stream.value) as tensor:
        _require_fit(tensor, vec.getLocalSize())
        call("GraftVecPlaceDeviceArray", handle, ctypes.c_void_p((tensor.data or 0) + tensor.byte_offset))
        try:
            yield vec
        finally:
            call("GraftVecResetDeviceArray", handle)
