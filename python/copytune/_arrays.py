"""Turns arrays into addresses and sizes, and refuses those whose bytes are not their values."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Callable, Iterable
from ctypes import PYFUNCTYPE, c_int, c_void_p, py_object, pythonapi
from functools import lru_cache
from typing import Any

Integers = Iterable[int]
Owner = tuple[str, int]  # of device memory: the framework, and the device's ordinal
Extent = tuple[int, int, Owner | None]  # address, size in bytes, owner

_NOT_CONTIGUOUS = "is not C-contiguous"
_READ_ONLY = "is read-only"
_OBJECTS = "holds Python objects"

_get_buffer = PYFUNCTYPE(c_int, py_object, c_void_p, c_int)(("PyObject_GetBuffer", pythonapi))
_release_buffer = PYFUNCTYPE(None, c_void_p)(("PyBuffer_Release", pythonapi))


def _torch_extent(tensor: Any, written: bool) -> Extent:
    torch = sys.modules["torch"]
    if tensor.layout is not torch.strided or not tensor.is_contiguous():
        raise ValueError(_NOT_CONTIGUOUS)
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError("is a lazy view: call resolve_conj() or resolve_neg() first")
    if written and tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError(f"{_READ_ONLY} while it requires grad: use torch.no_grad()")
    if not (tensor.is_cuda or tensor.is_cpu):
        raise ValueError(f"is on the {tensor.device.type} device")
    owner = ("torch", tensor.get_device()) if tensor.is_cuda else None
    return tensor.data_ptr(), tensor.numel() * tensor.element_size(), owner


def _cupy_extent(values: Any, _written: bool) -> Extent:
    if not values.flags.c_contiguous:
        raise ValueError(_NOT_CONTIGUOUS)
    # An empty array has no memory, and so no device.
    return values.data.ptr, values.nbytes, ("cupy", values.data.device_id) if values.size else None


def _numpy_extent(values: Any, written: bool) -> Extent:
    """Not by the buffer protocol, which has no format for bfloat16 or datetime64."""
    if not values.flags.c_contiguous:
        raise ValueError(_NOT_CONTIGUOUS)
    if written and not values.flags.writeable:
        raise ValueError(_READ_ONLY)
    if values.dtype.hasobject:
        raise ValueError(_OBJECTS)
    return values.ctypes.data, values.nbytes, None


def _buffer_extent(values: Any, written: bool) -> Extent:
    try:
        view = memoryview(values)
    except TypeError:
        raise TypeError(f"is of type {type(values).__name__}, not an array or a buffer") from None
    if not view.c_contiguous:
        raise ValueError(_NOT_CONTIGUOUS)
    if written and view.readonly:
        raise ValueError(_READ_ONLY)
    if view.format.endswith("O"):
        raise ValueError(_OBJECTS)
    # ctypes gives the address of a writable buffer only. It is the first of Py_buffer's ten words.
    py_buffer = (c_void_p * 10)()
    _get_buffer(view, py_buffer, 0)
    address = py_buffer[0] or 0
    _release_buffer(py_buffer)
    return address, view.nbytes, None


def _scalar_extent(_value: Any, _written: bool) -> Extent:
    """What iterating over a flat NumPy array yields: a temporary, gone before the copy runs."""
    raise TypeError("is a NumPy scalar, not an array")


_READERS = (
    ("torch", "Tensor", _torch_extent),
    ("cupy", "ndarray", _cupy_extent),
    ("numpy", "ndarray", _numpy_extent),
    ("numpy", "generic", _scalar_extent),
)


@lru_cache
def _reader(kind: type) -> Callable[[Any, bool], Extent]:
    for module, name, reader in _READERS:
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return reader
    return _buffer_extent


def describe(
    arrays: Iterable[Any], name: str, owners: set[Owner], *, written: bool
) -> tuple[array[int], array[int]]:
    """The arrays' addresses and sizes. Adds their owners to `owners`."""
    addresses, sizes = array("Q"), array("Q")
    for index, values in enumerate(arrays):
        try:
            address, size_bytes, owner = _reader(values.__class__)(values, written)
        except (TypeError, ValueError) as error:
            error.args = (f"{name}[{index}] {error}",)
            raise
        addresses.append(address)
        sizes.append(size_bytes)
        if owner:
            owners.add(owner)
    return addresses, sizes


def pack(values: Any, name: str) -> array[int]:
    """A copy of `values` as size_t. A buffer or a CPU tensor costs no Python for each entry."""
    if _reader(values.__class__) is _cupy_extent or getattr(values, "is_cuda", False):
        raise TypeError(f"{name} must be in host memory")
    if _reader(values.__class__) is _torch_extent:
        values = values.numpy()
    try:
        view = memoryview(values)
    except TypeError:
        try:
            return array("Q", values)
        except OverflowError:
            raise ValueError(f"{name} must not be negative, or too large for 64 bits") from None
    if view.ndim == 0 or view.itemsize != 8 or view.format.lstrip("@=<") not in set("lLqQnNP"):
        raise TypeError(f"{name} must be an array of 64-bit integers in native byte order")
    if not view.c_contiguous:
        raise ValueError(f"{name} {_NOT_CONTIGUOUS}")
    raw = view.tobytes()
    # CUDA hosts are little-endian, so every eighth byte holds a sign bit.
    if not raw[7::8].isascii():
        raise ValueError(f"{name} must not be negative")
    return array("Q", raw)
