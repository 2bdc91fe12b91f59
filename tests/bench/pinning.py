#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Times programs that pin memory themselves, with and without `copytune run`."""

import sys
from pathlib import Path

import pinning_jobs
from turns import Benchmark

PINNER = [str(Path(__file__).with_name("pinner"))]
PINNER_JOBS = "cudaMallocHost no-huge-pages cudaHostRegister memcpy pread cudaMemcpy".split()
PROGRAMS = dict.fromkeys(PINNER_JOBS, PINNER) | dict.fromkeys(
    pinning_jobs.JOBS, [sys.executable, pinning_jobs.__file__]
)

TARGETS = {
    "cudaMallocHost of 1 GiB, first": 7,
    "cudaMallocHost of 1 GiB": 7,
    "cudaMallocHost of 2 MiB": 1.5,
    "cupy.asarray of 1 GiB, first": 5,
    "cupy.asarray of 1 GiB, again": 3,
    "safetensors load_file of 2.5 GB, first": 2.5,
    "safetensors load_file of 2.5 GB, again": 3,
    "jax.device_put of 64 x 16 MiB, first": 2.5,
    "jax.device_put of 64 x 16 MiB, again": 2.5,
    "jax.device_put of 64 x 16 MiB in turn, first": 2.5,
    "jax.device_put of 64 x 16 MiB in turn, again": 2.5,
    "pin_memory() of 2 GiB and its upload, first": 4,
    "4.9 GB of optimizer state out and back, first": 3.7,
}

if __name__ == "__main__":
    Benchmark(__doc__, PROGRAMS, TARGETS).main()
