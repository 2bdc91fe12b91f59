#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Swaps scattered KV-cache blocks between pinned host memory and the GPU, as an LLM server does.

Each way of doing it is checked, then timed from the first call to the end of the copies.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import copytune
import torch


def blocks(cache: torch.Tensor, ids: torch.Tensor) -> list[torch.Tensor]:
    return [layer[block] for layer in cache for block in ids.tolist()]


def ways(
    dst: torch.Tensor, dst_ids: torch.Tensor, src: torch.Tensor, src_ids: torch.Tensor
) -> dict[str, Callable[[], None]]:
    """Ways to copy some blocks of every layer. The views are made here, outside the timing."""
    dsts, srcs = blocks(dst, dst_ids), blocks(src, src_ids)

    def one_by_one() -> None:
        for to, source in zip(dsts, srcs, strict=True):
            to.copy_(source, non_blocking=True)

    return {
        "copy_(non_blocking=True)": one_by_one,
        "copytune.copy_batch": lambda: copytune.copy_batch(dsts, srcs),
        "copytune.copy_blocks": lambda: copytune.copy_blocks(dst, src, dst_ids, src_ids, dim=1),
    }


def time_us(swap: Callable[[], None]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    swap()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e6


def compare(title: str, dst: torch.Tensor, src: torch.Tensor, count: int, repeats: int) -> None:
    dst_ids, src_ids = (torch.randperm(cache.shape[1])[:count] for cache in (dst, src))
    src.view(torch.int16).random_()
    # Compared as integers, since random bits include NaNs.
    expected = torch.zeros_like(dst, device="cpu").view(torch.int16)
    expected[:, dst_ids] = src.cpu().view(torch.int16)[:, src_ids]

    swaps = ways(dst, dst_ids, src, src_ids)
    for name, swap in swaps.items():
        dst.zero_()
        time_us(swap)
        if not torch.equal(dst.cpu().view(torch.int16), expected):
            sys.exit(f"{title}: {name} copied wrongly")

    # The ways take turns, so that a drift in the machine's speed falls on all alike.
    rounds = [[time_us(swap) for swap in swaps.values()] for _ in range(repeats)]
    medians_us = [statistics.median(times) for times in zip(*rounds, strict=True)]
    total_bytes = len(src) * count * src[0, 0].nbytes
    print(f"{title}: {len(src) * count} copies of {src[0, 0].nbytes} bytes, checked")
    for name, us in zip(swaps, medians_us, strict=True):
        rate = total_bytes / us / 1e3
        print(f"  {name:26}{us:9.0f} us{rate:7.1f} GB/s{medians_us[0] / us:7.1f}x")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=positive, default=32)
    parser.add_argument("--blocks", type=positive, default=32, help="to swap in each layer")
    parser.add_argument("--block-kib", type=positive, default=32)
    parser.add_argument("--repeats", type=positive, default=21)
    options = parser.parse_args()
    if not torch.cuda.is_available() or not copytune.available():
        sys.exit("this example needs a GPU, and libcopytune-cuda where the loader finds it")

    # The driver refuses its batch call on the default stream, which would leave fewer strategies.
    torch.cuda.set_stream(torch.cuda.Stream())
    # Or the first batches would go without the kernel, until its load had paid.
    copytune.load_kernel(torch.cuda.current_stream())
    torch.manual_seed(0)
    shape = options.layers, 4 * options.blocks, options.block_kib * 512
    host = torch.empty(shape, dtype=torch.bfloat16, pin_memory=True)
    device = torch.empty(shape, dtype=torch.bfloat16, device="cuda")
    ordinal = device.get_device()
    print(f"{torch.cuda.get_device_name()}: {copytune.reason(ordinal) or 'a policy is in force'}")
    compare("swap in", device, host, options.blocks, options.repeats)
    compare("swap out", host, device, options.blocks, options.repeats)


if __name__ == "__main__":
    main()
