# SPDX-License-Identifier: Apache-2.0
"""The extension of python/native. `options` is a struct copytune_options."""

from collections.abc import Callable

def bind(
    copy_batch: int,
    copy_blocks: int,
    load_kernel: int,
    classify: Callable[[type], object],
    notes: type,
    error: type[Exception],
    wake: Callable[[], None],
    /,
) -> None: ...
def copy_batch(
    dsts: tuple[object, ...], srcs: tuple[object, ...], stream: object, options: bytes, /
) -> None: ...
def copy_blocks(
    dsts: tuple[object, ...],
    srcs: tuple[object, ...],
    dst_indices: object,
    src_indices: object,
    dim: int,
    out_of_range: object,
    stream: object,
    options: bytes,
    /,
) -> None: ...
def copy_addresses(
    dsts: int, srcs: int, sizes: int, count: int, stream: object, options: bytes, /
) -> None: ...
def load_kernel(stream: object, /) -> None: ...
def release_ended() -> bool: ...
def stop() -> None: ...
def forget_held() -> None: ...
