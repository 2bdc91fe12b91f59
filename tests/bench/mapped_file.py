#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Reads a mapped file that is in the page cache into the GPU: the driver, copytune and KvikIO.

It needs CuPy and the copytune package, and leaves KvikIO out if that is not installed.
"""

import importlib.util
import mmap
import statistics
import tempfile
import time

import copytune
import cupy
import numpy as np

ROUNDS = 9
SIZES_MIB = 16, 256


def ways(file, target, stream):
    """Each maps the file once, and so has its pages mapped after the first round."""
    mapped = np.frombuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), np.uint8)
    found = {
        "driver": lambda: target.set(mapped, stream),
        "copytune": lambda: copytune.copy(target, mapped, stream=stream),
    }
    if importlib.util.find_spec("kvikio"):
        kvikio = importlib.import_module("kvikio")
        defaults = importlib.import_module("kvikio.defaults")
        handle = kvikio.Mmap(file.name)

        def read_with(threads):
            if defaults.get("num_threads") != threads:
                defaults.set("num_threads", threads)
            handle.pread(target).get()

        found["KvikIO, 1 thread"] = lambda: read_with(1)
        found["KvikIO, 8 threads"] = lambda: read_with(8)
    return found


def seconds(way, stream):
    start = time.perf_counter()
    way()
    stream.synchronize()
    return time.perf_counter() - start


def main():
    stream = cupy.cuda.Stream(non_blocking=True)
    for size_mib in SIZES_MIB:
        data = np.random.default_rng(1).bytes(size_mib << 20)
        target = cupy.empty(len(data), np.uint8)
        with tempfile.NamedTemporaryFile() as file:
            file.write(data)
            file.flush()
            for name, way in ways(file, target, stream).items():
                target.data.memset(0, len(data))
                cupy.cuda.Device().synchronize()
                median = statistics.median(seconds(way, stream) for _ in range(ROUNDS))
                if target.get().tobytes() != data:
                    raise SystemExit(f"{name} copied wrongly")
                print(f"{size_mib:4} MiB  {name:18} {len(data) / median / 1e9:5.1f} GB/s")


if __name__ == "__main__":
    main()
