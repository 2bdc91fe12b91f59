# SPDX-License-Identifier: Apache-2.0
"""The copies of libcopytune-cuda(3)."""

from __future__ import annotations

import struct
import sys
from collections.abc import Iterable
from ctypes import c_void_p, cast
from functools import cache
from numbers import Integral
from typing import Any

from . import _keeper, _native
from ._arrays import Indices, Notes, classify
from ._integers import Integers, pack
from ._library import COPY, CudaError, find, need
from ._words import GOALS, ROUTES, Goal, Route, flag_bits, value_of

_OPTIONS = struct.Struct("NiiII")


def available() -> bool:
    """Whether libcopytune-cuda is installed, so that this package can copy."""
    return not isinstance(find(COPY), str)


@cache
def _bind() -> None:
    library = need(COPY)
    batch, blocks, load = (
        cast(getattr(library, f"copytune_{name}"), c_void_p).value or 0
        for name in ("memcpy_batch_async_ex", "copy_blocks_async", "load_kernel")
    )
    _native.bind(batch, blocks, load, classify, Notes, CudaError, _keeper.wake)


@cache
def options_for(
    goal: Goal | None, kernel: bool, may_block: bool, may_load: bool, route: Route | None = None
) -> bytes:
    """A struct copytune_options. Every copy asks for one, so the first loads the library."""
    words = value_of(goal, GOALS), value_of(route, ROUTES)
    flags = flag_bits(kernel=kernel, loop=True, may_block=may_block, may_load=may_load)
    _bind()
    return _OPTIONS.pack(_OPTIONS.size, *words, flags, 0)


def is_compiling() -> bool:
    """Whether torch.compile is tracing the caller."""
    compiler = sys.modules.get("torch.compiler")
    return compiler is not None and hasattr(compiler, "is_compiling") and compiler.is_compiling()


def copy_batch(
    dsts: Iterable[object],
    srcs: Iterable[object],
    *,
    stream: object = None,
    goal: Goal | None = None,
    kernel: bool = True,
    may_block: bool = False,
    may_load: bool = True,
) -> None:
    """Enqueues a copy of each of `srcs` into the matching one of `dsts`.

    Each is an array of PyTorch, CuPy or NumPy, any other with DLPack or __cuda_array_interface__,
    or a buffer. Bytes are copied, in C order, and types are not converted. A pair that differs in
    type or shape gets a warning, unless a side is plain bytes or, for the shape, flat. Either side
    may be a strided view. No destination may overlap any other array of the batch.

    The arrays are kept alive until the stream has made the copies, and a source must stay
    unchanged until then. Resizing a bytearray or closing an mmap under them raises BufferError
    until then, and works once this thread has waited for the stream. Under capture nothing is
    kept: they must outlive the graph.

    `stream` is a PyTorch, CuPy or Warp stream, an object with __cuda_stream__, or a handle. By
    default it is the current stream of the device arrays' framework, on their device. With no
    `goal` the choice follows what the GPU is doing. kernel=False rules the copy kernel out, and
    may_load=False only its loading, which waits for running kernels. may_block=True lets the call
    wait for pageable memory.

    Raises ValueError, with nothing enqueued, for sizes that differ, two strided views of different
    shapes, or a read-only destination; UnavailableError; or CudaError.
    """
    if stream is None and is_compiling():
        from . import _operators

        return _operators.copy_batch([*dsts], [*srcs], goal, kernel, may_block, may_load)
    options = options_for(goal, kernel, may_block, may_load)
    _native.copy_batch(tuple(dsts), tuple(srcs), stream, options)


def copy(
    dst: object,
    src: object,
    *,
    stream: object = None,
    goal: Goal | None = None,
    kernel: bool = True,
    may_block: bool = False,
    may_load: bool = True,
) -> None:
    """copy_batch() for one pair of arrays."""
    if stream is None and is_compiling():
        from . import _operators

        return _operators.copy_batch([dst], [src], goal, kernel, may_block, may_load)
    _native.copy_batch((dst,), (src,), stream, options_for(goal, kernel, may_block, may_load))


def _layers(arrays: Any) -> tuple[object, ...]:
    return tuple(arrays) if isinstance(arrays, list | tuple) else (arrays,)


def _indices(given: Any, other: Any, stream: object) -> object:
    """A list takes the width of the other side. A tensor's copy is made on the current stream."""
    if isinstance(given, list | tuple | range):
        try:
            return Indices("i" if getattr(other, "itemsize", 8) == 4 else "q", given)
        except OverflowError:
            raise IndexError("an index is out of range") from None
    return given.contiguous() if stream is None and hasattr(given, "contiguous") else given


def copy_blocks(
    dst: object,
    src: object,
    dst_indices: object,
    src_indices: object,
    *,
    dim: int = 0,
    out_of_range: object = None,
    stream: object = None,
    goal: Goal | None = None,
    kernel: bool = True,
    may_block: bool = False,
    may_load: bool = True,
) -> None:
    """Enqueues dst[dst_indices] = src[src_indices] along dimension `dim`, as a KV cache needs.

    `dst` and `src` are each an array, or a list of like arrays, one for each layer. A block is all
    that follows `dim`, and must be contiguous. The indices are lists, or flat arrays of 32- or
    64-bit integers on the host or the device. No two may name the same destination.

    One that is negative or too large raises IndexError. On the host nothing is then enqueued. On
    the device its block is skipped, and the call waits for the stream to find that out. To spare
    the wait, pass `out_of_range`, an array of one int32 on the device or in pinned memory, which is
    set to 1 instead. Under capture only that tells.

    The rest is as for copy_batch().
    """
    if stream is None and is_compiling():
        from . import _operators

        arrays = [*_layers(dst)], [*_layers(src)], dst_indices, src_indices, dim, out_of_range
        return _operators.copy_blocks(*arrays, goal, kernel, may_block, may_load)
    _native.copy_blocks(
        _layers(dst),
        _layers(src),
        _indices(dst_indices, src_indices, stream),
        _indices(src_indices, dst_indices, stream),
        dim,
        out_of_range,
        stream,
        options_for(goal, kernel, may_block, may_load),
    )


def copy_addresses(
    dsts: Integers,
    srcs: Integers,
    sizes: Integers | int,
    *,
    stream: object = None,
    goal: Goal | None = None,
    route: Route | None = None,
    kernel: bool = True,
    may_block: bool = False,
    may_load: bool = True,
) -> None:
    """copy_batch() for addresses and sizes in bytes; one size may stand for all.

    Host arrays of 64-bit integers (NumPy, array("Q"), a CPU tensor) cost no Python for each entry,
    and may be reused at once. Lists work too. The addresses are not checked against any array's
    bounds, and it is for the caller to keep their memory alive. `route` is a promise that every
    entry takes it. The default stream is the current one of PyTorch or CuPy, whichever is in use,
    else the legacy stream.
    """
    packed = pack(dsts, "dsts"), pack(srcs, "srcs")
    if isinstance(sizes, Integral):
        columns = *packed, pack((sizes,), "sizes") * len(packed[0])
    else:
        columns = *packed, pack(sizes, "sizes")
    if len(set(map(len, columns))) != 1:
        raise ValueError("there are {} dsts, {} srcs and {} sizes".format(*map(len, columns)))
    to, of, lengths = (column.buffer_info()[0] for column in columns)
    options = options_for(goal, kernel, may_block, may_load, route)
    _native.copy_addresses(to, of, lengths, len(packed[0]), stream, options)


def load_kernel(stream: object = None) -> None:
    """Loads the copy kernel for the stream's device now, which waits for every running kernel."""
    _bind()
    _native.load_kernel(stream)
