#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Jobs in frameworks that pin memory themselves, for pinning.py."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from jobs import LEAST_ROUNDS, MIB

# Copying does not depend on the type, so the data is int32, whose sums are exact.
WORDS_A_MIB = MIB // 4

Job = Callable[[], Iterable[Any]]  # it returns when its arrays are on the GPU


def checksum(arrays: Iterable[Any]) -> int:
    """Computed on the GPU. Products of neighbours also show data that is in the wrong place."""
    return hash(tuple(int((words[1:] * words[:-1]).sum()) for words in arrays))


def start_torch() -> Any:
    import torch

    checksum([torch.arange(16, dtype=torch.int32, device="cuda")])
    return torch


def llama_tensors(torch: Any, device: str) -> list[Any]:
    """As large as those of a Llama of 1.24 billion parameters in bfloat16: 2.5 GB."""
    rows = [128256, *[2048, 512, 512, 2048, 8192, 8192, 8192, 1, 1] * 16, 1]
    count_from = partial(torch.arange, dtype=torch.int32, device=device)
    return [count_from(i, i + 1024 * count) for i, count in enumerate(rows)]


def synchronized(torch: Any, results: Iterable[Any]) -> Iterable[Any]:
    torch.cuda.synchronize()
    return results


def cupy_asarray() -> Job:
    import cupy
    import numpy

    host = numpy.arange(1024 * WORDS_A_MIB, dtype=numpy.int32)
    checksum([cupy.zeros(16, numpy.int32)])

    def job() -> list[Any]:
        array = cupy.asarray(host)
        cupy.cuda.runtime.deviceSynchronize()
        return [array]

    return job


def load_file(backend: str) -> Job:
    import safetensors.torch

    torch = start_torch()
    tensors = {f"{i:03}": tensor for i, tensor in enumerate(llama_tensors(torch, "cpu"))}
    path = f"/proc/self/fd/{os.memfd_create('weights')}"
    with open(path, "wb") as file:
        file.write(safetensors.torch.save(tensors))

    def job() -> Iterable[Any]:
        loaded = safetensors.torch.load_file(path, device="cuda", backend=backend)
        return synchronized(torch, [loaded[name] for name in sorted(loaded)])

    return job


def device_put(waits_for_each: bool) -> Job:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import numpy

    gpu, words = jax.devices("gpu")[0], 16 * WORDS_A_MIB
    arrays = [numpy.arange(i, i + words, dtype=numpy.int32) for i in range(64)]
    checksum([jax.numpy.zeros(words, numpy.int32)])
    if waits_for_each:
        return lambda: [jax.device_put(array, gpu).block_until_ready() for array in arrays]
    return lambda: jax.block_until_ready([jax.device_put(array, gpu) for array in arrays])


def pin_memory() -> Job:
    torch = start_torch()
    host = torch.arange(2048 * WORDS_A_MIB, dtype=torch.int32)
    return lambda: synchronized(torch, [host.pin_memory().to("cuda", non_blocking=True)])


def optimizer_state() -> Job:
    torch = start_torch()
    state = synchronized(torch, llama_tensors(torch, "cuda") + llama_tensors(torch, "cuda"))

    def job() -> Iterable[Any]:
        on_host = synchronized(torch, [each.to("cpu", non_blocking=True) for each in state])
        return synchronized(torch, [each.to("cuda", non_blocking=True) for each in on_host])

    return job


def save_on_cpu() -> Job:
    """A training step that saves 2 GiB of activations."""
    torch = start_torch()
    torch.manual_seed(1)
    on_gpu = {"device": "cuda", "dtype": torch.bfloat16}
    linears = [torch.nn.Linear(2048, 2048, bias=False, **on_gpu) for _ in range(8)]
    model = torch.nn.Sequential(*(each for layer in linears for each in (layer, torch.nn.GELU())))
    inputs = torch.randn(32768, 2048, **on_gpu)

    def step() -> Iterable[Any]:
        gradients = torch.autograd.grad(model(inputs).sum(), [*model.parameters()])
        return synchronized(torch, [each.flatten().view(torch.int32) for each in gradients])

    def job() -> Iterable[Any]:
        with torch.autograd.graph.save_on_cpu(pin_memory=True):
            return step()

    step()  # loads the kernels
    return job


JOBS: dict[str, tuple[str, Callable[[], Job]]] = {
    "cupy": ("cupy.asarray of 1 GiB", cupy_asarray),
    "safetensors": ("safetensors load_file of 2.5 GB", partial(load_file, "mmap")),
    "safetensors-pread": ("safetensors load_file of 2.5 GB by pread", partial(load_file, "pread")),
    "jax": ("jax.device_put of 64 x 16 MiB", partial(device_put, False)),
    "jax-waiting": ("jax.device_put of 64 x 16 MiB in turn", partial(device_put, True)),
    "pin_memory": ("pin_memory() of 2 GiB and its upload", pin_memory),
    "optimizer": ("4.9 GB of optimizer state out and back", optimizer_state),
    "save_on_cpu": ("a step under save_on_cpu(pin_memory=True)", save_on_cpu),
}


def time_rounds(row: str, job: Job, count: int) -> None:
    """Freeing a round's results is not timed."""
    times_ms = []
    for _ in range(count):
        results = None
        start = time.perf_counter()
        results = job()
        times_ms.append(1e3 * (time.perf_counter() - start))
    print(row, statistics.median(times_ms), checksum(results), sep="\t", flush=True)


def work(title: str, job: Job, later_rounds: int = LEAST_ROUNDS) -> None:
    print("ready", flush=True)
    sys.stdin.readline()
    time_rounds(f"{title}, first", job, 1)
    if later_rounds:
        time_rounds(f"{title}, again", job, later_rounds)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in JOBS:
        raise SystemExit(f"usage: pinning_jobs.py {'|'.join(JOBS)}")
    title, prepare = JOBS[sys.argv[1]]
    work(title, prepare())
