# SPDX-License-Identifier: Apache-2.0
"""Reads the arrays that the extension cannot, and refuses any whose bytes are not its values."""

from __future__ import annotations

import re
import sys
from array import array as Array
from collections.abc import Callable
from contextlib import suppress
from ctypes import PYFUNCTYPE, c_int, c_void_p, py_object, pythonapi
from functools import cache, lru_cache
from io import BytesIO
from mmap import mmap
from typing import Any, NamedTuple, cast

from ._library import DRIVER, check, need
from ._streams import NO_DEVICE, Owner, resolve

# The address, the shape, the strides in bytes or None for C order, an element's size and kind, and
# whether it is on a device.
Geometry = tuple[int, tuple[int, ...], tuple[int, ...] | None, int, int, bool]

# DLPack's numbers for kinds of element, by their names. Nothing warns of an opaque one.
_KINDS = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}
_OPAQUE, _BIG_ENDIAN = 3, 0x80
_BY_LETTER = {"i": "int", "u": "uint", "f": "float", "c": "complex", "b": "bool"}
_BY_FORMAT = {"int": "bhilqn", "uint": "BHILQNc", "float": "efd", "bool": "?"}

_DLPACK_DEVICES = 2, 13  # CUDA's own memory, and managed

_READ_ONLY = "is read-only"
_OBJECTS = "holds Python objects"

_get_buffer = PYFUNCTYPE(c_int, py_object, c_void_p, c_int)(("PyObject_GetBuffer", pythonapi))
_release_buffer = PYFUNCTYPE(None, c_void_p)(("PyBuffer_Release", pythonapi))
_WITH_STRIDES = 0x18

# Their memory can move or go while they live, unless it is exported.
_RESIZABLE: tuple[type, ...] = bytearray, mmap, Array, type(BytesIO().getbuffer().obj)


@lru_cache
def _kind_of(dtype: Any) -> int:
    name = re.fullmatch(r"(?:torch\.)?([a-z]+)\d*", getattr(dtype, "name", None) or str(dtype))
    kind = _KINDS.get(name[1], _OPAQUE) if name else _OPAQUE
    return kind | _BIG_ENDIAN if getattr(dtype, "byteorder", "") == ">" else kind


class Indices(Array):  # type: ignore[type-arg]
    """Made from a list for one call. Nothing else can resize it, so it needs no export."""


class Notes:
    """What one call learns from such arrays. The extension makes one when it meets the first."""

    def __init__(self, held: list[object], exports: list[object]) -> None:
        self.held = held  # until the copies are seen to be done
        self.exports = exports  # only until they are done, at the cost of a host function
        self.owners: set[Owner] = set()
        self.producers: set[int] = set()  # streams whose work the copies must follow
        self.stream: int | None = None  # once it is known; a default one is 1 or 2, as in DLPack
        self.device = NO_DEVICE

    def add_owner(self, stream: int, device: int) -> None:
        self.owners.add((stream, device))

    def find_owner(self, array: Any) -> None:
        """What read() adds to `owners`, with no export. It is for read() to word what is wrong."""
        reader = _reader(array.__class__)
        if reader is _read_other and hasattr(array, "__dlpack__"):
            _is_on_device(self, array)
            return
        if reader is _read_other and hasattr(array, "__cuda_array_interface__"):
            reader = _read_interface
        if reader in (_read_torch, _read_cupy, _read_interface):
            with suppress(TypeError, ValueError):
                reader(self, array, False)

    def hold_host_array(self, array: Any) -> None:
        """Exports what owns its memory too, since numpy.memmap and ndarray(buffer=) do not."""
        owner = base = array
        while base is not None:
            owner = base
            base = owner.obj if type(owner) is memoryview else getattr(owner, "base", None)
        if isinstance(owner, _RESIZABLE):
            self.held.append(owner)
            self.exports += array, memoryview(cast(Any, owner))
        else:
            self.held.append(array)

    def read(self, array: Any, name: str, written: bool) -> object:
        """A Geometry, a DLPack capsule, or None if locate() must be called first."""
        try:
            return _reader(array.__class__)(self, array, written)
        except (TypeError, ValueError) as error:
            error.args = (f"{name} {error}",)
            raise

    def locate(self, stream: object) -> tuple[int, int]:
        """The default stream is resolved once, since find_owner() has then seen every array."""
        if self.stream is None or stream is not None:
            self.stream, self.device = resolve(stream, self.owners)
        while self.producers:
            if (producer := self.producers.pop()) != self.stream:
                check(need(DRIVER).cuStreamSynchronize(c_void_p(producer)))
        return self.stream, self.device


def _read_torch(notes: Notes, tensor: Any, written: bool) -> Geometry:
    torch = sys.modules["torch"]
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise ValueError("is not C-contiguous, nor strided")
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError("is a lazy view: call resolve_conj() or resolve_neg() first")
    if written and tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError(f"{_READ_ONLY} while it requires grad: use torch.no_grad()")
    if not (tensor.is_cuda or tensor.is_cpu):
        raise ValueError(f"is on the {tensor.device.type} device")
    if tensor.numel() and not tensor.data_ptr():
        raise ValueError("has no memory of its own")
    if tensor.is_cuda:
        notes.owners.add(("torch", tensor.get_device()))
    notes.held.append(tensor)
    size = tensor.element_size()
    strides = tuple(size * stride for stride in tensor.stride())
    kind = _kind_of(tensor.dtype)
    return tensor.data_ptr(), tuple(tensor.shape), strides, size, kind, tensor.is_cuda


def _read_cupy(notes: Notes, values: Any, _written: bool) -> Geometry:
    if values.size:  # else it has no memory, and so no device
        notes.owners.add(("cupy", values.data.device_id))
    notes.held.append(values)
    kind = _kind_of(values.dtype)
    return values.data.ptr, values.shape, values.strides, values.itemsize, kind, True


def _read_numpy(notes: Notes, values: Any, written: bool) -> Geometry:
    """Neither DLPack nor the buffer protocol has a word for all of its types."""
    if written and not values.flags.writeable:
        raise ValueError(_READ_ONLY)
    if values.dtype.hasobject:
        raise ValueError(_OBJECTS)
    notes.hold_host_array(values)
    kind = _kind_of(values.dtype)
    return values.ctypes.data, values.shape, values.strides, values.itemsize, kind, False


def _read_indices(notes: Notes, values: Indices, _written: bool) -> Geometry:
    notes.held.append(values)
    return values.buffer_info()[0], (len(values),), None, values.itemsize, _KINDS["int"], False


def _read_scalar(_notes: Notes, _value: Any, _written: bool) -> Geometry:
    """What iterating over a flat NumPy array yields: a copy of the element, and not its place."""
    raise TypeError("is a NumPy scalar, not an array")


def _read_buffer(notes: Notes, view: memoryview, written: bool) -> Geometry:
    if written and view.readonly:
        raise ValueError(_READ_ONLY)
    if view.format.endswith("O"):
        raise ValueError(_OBJECTS)
    if view.suboffsets:
        raise ValueError("is not C-contiguous, nor strided")
    # ctypes gives the address of a writable buffer only. It is the first of Py_buffer's ten words.
    py_buffer = (c_void_p * 10)()
    _get_buffer(view, py_buffer, _WITH_STRIDES)
    address = py_buffer[0] or 0
    _release_buffer(py_buffer)
    notes.hold_host_array(memoryview(view))
    letter = view.format.lstrip("@=<")
    kinds = (_KINDS[name] for name, letters in _BY_FORMAT.items() if letter in tuple(letters))
    return address, view.shape or (), view.strides, view.itemsize, next(kinds, _OPAQUE), False


def _is_on_device(notes: Notes, values: Any) -> bool:
    device_type, device = values.__dlpack_device__()
    if device_type in _DLPACK_DEVICES:
        notes.owners.add((None, device))
    return device_type in _DLPACK_DEVICES


def _is_immutable(values: Any) -> bool:
    """Before version 1 a capsule cannot say so. JAX's interface leaves out some of its types."""
    if isinstance(values, getattr(sys.modules.get("jax"), "Array", ())):
        return True
    return bool(getattr(values, "__cuda_array_interface__", {"data": (0, False)})["data"][1])


def _read_dlpack(notes: Notes, values: Any, written: bool) -> object:
    """The export has the call's stream wait for the producer's work."""
    ordered = {"stream": notes.stream} if _is_on_device(notes, values) else {}
    if ordered and notes.stream is None:
        return None
    if written and _is_immutable(values):
        raise ValueError(_READ_ONLY)
    try:
        capsule = values.__dlpack__(max_version=(1, 0), **ordered)
    except TypeError:
        capsule = values.__dlpack__(**ordered)
    if capsule is None:
        raise TypeError("gave no DLPack capsule")
    notes.held += values, capsule
    return capsule


def _read_interface(notes: Notes, values: Any, written: bool) -> Geometry:
    interface = values.__cuda_array_interface__
    (address, read_only), stream = interface["data"], interface.get("stream")
    order, letter, size = interface["typestr"][0], interface["typestr"][1], interface["typestr"][2:]
    if written and read_only:
        raise ValueError(_READ_ONLY)
    if interface.get("mask") is not None:
        raise ValueError("has a mask")
    if stream:
        notes.owners.add((stream, NO_DEVICE))
        notes.producers.add(stream)
    notes.held.append(values)
    kind = _KINDS.get(_BY_LETTER.get(letter, ""), _OPAQUE) | (_BIG_ENDIAN if order == ">" else 0)
    strides = interface.get("strides") and tuple(interface["strides"])
    item_bytes = int(size.partition("[")[0]) * (4 if letter == "U" else 1)
    return address, tuple(interface["shape"]), strides or None, item_bytes, kind, True


def _read_other(notes: Notes, values: Any, written: bool) -> object:
    try:
        view = memoryview(values)
    except (TypeError, BufferError):
        pass
    else:
        with view:  # or an exception's traceback would keep the export
            return _read_buffer(notes, view, written)
    if hasattr(values, "__dlpack__"):
        return _read_dlpack(notes, values, written)
    if hasattr(values, "__cuda_array_interface__"):
        return _read_interface(notes, values, written)
    raise TypeError(f"is of type {type(values).__name__}, not an array or a buffer")


_READERS = (
    ("torch", "Tensor", _read_torch),
    ("cupy", "ndarray", _read_cupy),
    ("numpy", "ndarray", _read_numpy),
    ("numpy", "generic", _read_scalar),
    (__name__, "Indices", _read_indices),
)


@lru_cache
def _reader(kind: type) -> Callable[[Notes, Any, bool], object]:
    for module, name, reader in _READERS:
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return reader
    return _read_other


class TorchCalls(NamedTuple):
    is_neg: object
    is_conj: object
    storage_of: object
    is_grad_enabled: object
    mark_written: object


@cache
def _torch_calls() -> TorchCalls:
    torch = sys.modules["torch"]
    mark = torch.autograd.graph.increment_version
    return TorchCalls(
        torch.Tensor.is_neg,
        torch.Tensor.is_conj,
        torch.Tensor.untyped_storage,
        torch.is_grad_enabled,
        mark
        if torch.__version__ >= "2.6"
        else lambda tensors: [mark(it) for it in tensors if not it.is_inference()],
    )


def classify(kind: type) -> tuple[object, TorchCalls | None]:
    """A type's exchange interface or None, and what the extension calls on PyTorch's tensors."""
    exchange = getattr(kind, "__dlpack_c_exchange_api__", None)
    return exchange, _torch_calls() if _reader(kind) is _read_torch else None
