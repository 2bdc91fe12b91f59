"""The copies of libcopytune-cuda(3)."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from ctypes import sizeof
from numbers import Integral

from ._arrays import Integers, Owner, describe, pack
from ._library import COPY, Options, check, find, need
from ._streams import resolve
from ._words import GOALS, ROUTES, Goal, Route, flag_bits, value_of


def available() -> bool:
    """Whether libcopytune-cuda is installed, so that this package can copy."""
    return not isinstance(find(COPY), str)


def _options(
    goal: Goal | None, route: Route | None, kernel: bool, may_block: bool, may_load: bool
) -> Options:
    flags = flag_bits(kernel=kernel, loop=True, may_block=may_block, may_load=may_load)
    return Options(sizeof(Options), value_of(goal, GOALS), value_of(route, ROUTES), flags)


def _submit(
    columns: tuple[array[int], ...], stream: object, owners: set[Owner], options: Options
) -> None:
    call = need(COPY).copytune_memcpy_batch_async_ex
    addresses = [column.buffer_info()[0] for column in columns]
    handle, device = resolve(stream, owners)
    with device:
        check(call(*addresses, len(columns[0]), handle, options))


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
    """Enqueues a copy of the bytes of each of `srcs` into the matching one of `dsts`.

    Each is a PyTorch tensor, a CuPy or NumPy array, or a buffer. Types are not converted. Keep all
    of them alive until the stream has made the copies: the frameworks' allocators do not know of
    them. No destination may overlap any other array of the batch.

    `stream` is a PyTorch or CuPy stream, an object with __cuda_stream__, or a handle. By default it
    is the current stream of the device arrays' framework, on their device. With no `goal` the
    choice follows what the GPU is doing. kernel=False rules the copy kernel out, and
    may_load=False only its loading, which waits for running kernels. may_block=True lets the call
    wait for pageable memory.

    Raises ValueError, with nothing enqueued, for sizes that differ, an array that is not
    C-contiguous, or a read-only destination; UnavailableError; or CudaError.
    """
    owners: set[Owner] = set()
    dsts, srcs = tuple(dsts), tuple(srcs)  # a generator's arrays must outlive the call
    if len(dsts) != len(srcs):
        raise ValueError(f"there are {len(dsts)} dsts and {len(srcs)} srcs")
    dst_addresses, dst_sizes = describe(dsts, "dsts", owners, written=True)
    src_addresses, sizes = describe(srcs, "srcs", owners, written=False)
    if dst_sizes != sizes:
        i = next(i for i, size in enumerate(sizes) if size != dst_sizes[i])
        raise ValueError(f"dsts[{i}] has {dst_sizes[i]} bytes and srcs[{i}] has {sizes[i]}")
    options = _options(goal, None, kernel, may_block, may_load)
    _submit((dst_addresses, src_addresses, sizes), stream, owners, options)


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
    copy_batch(
        (dst,),
        (src,),
        stream=stream,
        goal=goal,
        kernel=kernel,
        may_block=may_block,
        may_load=may_load,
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
    bounds. `route` is a promise that every entry takes it. The default stream is the current one of
    PyTorch or CuPy, whichever is in use, else the legacy stream.
    """
    packed = pack(dsts, "dsts"), pack(srcs, "srcs")
    if isinstance(sizes, Integral):
        columns = *packed, pack((sizes,), "sizes") * len(packed[0])
    else:
        columns = *packed, pack(sizes, "sizes")
    if len(set(map(len, columns))) != 1:
        raise ValueError("there are {} dsts, {} srcs and {} sizes".format(*map(len, columns)))
    _submit(columns, stream, set(), _options(goal, route, kernel, may_block, may_load))


def load_kernel(stream: object = None) -> None:
    """Loads the copy kernel for the stream's device now, which waits for every running kernel."""
    call = need(COPY).copytune_load_kernel
    handle, device = resolve(stream, set())
    with device:
        check(call(handle))
