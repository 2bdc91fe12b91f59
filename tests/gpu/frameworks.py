#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Uses one framework, and prints digests of the results. `copytune run` must change none of them.

usage: frameworks.py torch|pin_memory|safetensors|cupy|jax|rmm|numba
"""

import hashlib
import importlib.util
import os
import sys
import tempfile
import threading
import unittest
from types import ModuleType

import numpy as np

MIB = 1 << 20
RANDOM = np.random.default_rng(1)

# Those of numba-cuda's driver tests that copy, or manage what copies depend on.
NUMBA_TESTS = """array_attr context_stack cuda_array_slicing cuda_auto_context cuda_devicerecord
    cuda_driver cuda_memory cuda_ndarray deallocations emm_plugins events host_alloc pinned profiler
    reset_device select_device streams""".split()


def show(name, *arrays):
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    print(name, digest.hexdigest()[:16], flush=True)


def floats(*shape):
    return RANDOM.random(shape, np.float32)


def capture_beside_an_upload(torch):
    """It comes first, so that the upload is the one for which memory is pinned."""
    source, pinned = torch.from_numpy(floats(8 * MIB)), torch.zeros(MIB).pin_memory()
    uploaded, small = torch.empty_like(source, device="cuda"), torch.ones(MIB, device="cuda") * 2
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def upload():
        with torch.cuda.stream(stream):
            uploaded.copy_(source, non_blocking=True)

    with torch.cuda.graph(graph, capture_error_mode="global"):
        small.copy_(pinned, non_blocking=True)
        thread = threading.Thread(target=upload)
        thread.start()
        thread.join()
        result = small * 2
    stream.synchronize()
    show("upload beside a capture", uploaded.cpu())
    for _ in range(3):
        pinned.copy_(torch.from_numpy(floats(MIB)))
        graph.replay()
        show("graph", result.cpu())


def train(torch, pin_memory):
    data = torch.utils.data.TensorDataset(torch.from_numpy(floats(4096, 4096)))
    loader = torch.utils.data.DataLoader(data, 512, True, num_workers=2, pin_memory=pin_memory)
    layers = torch.nn.Linear(4096, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 4096)
    model = torch.nn.Sequential(*layers).cuda()
    optimiser, losses = torch.optim.SGD(model.parameters(), 0.1), []
    # The second epoch forks its workers from a process that has staged copies.
    for _ in range(2):
        for (batch,) in loader:
            batch = batch.to("cuda", non_blocking=True)
            loss = torch.nn.functional.mse_loss(model(batch), batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
    show(f"training, pin_memory={pin_memory}", losses, *model.cpu().state_dict().values())


def fork_after_pinning(torch: ModuleType) -> None:
    """Each epoch's workers are forked beside pinned memory, and read what the last epoch wrote."""
    samples = torch.from_numpy(floats(32, MIB // 4)).pin_memory()
    data = torch.utils.data.TensorDataset(samples)
    loader = torch.utils.data.DataLoader(
        data, 8, num_workers=2, pin_memory=True, timeout=30, multiprocessing_context="fork"
    )
    for epoch in range(3):
        batches = [batch.to("cuda", non_blocking=True) for (batch,) in loader]
        samples.copy_(torch.cat(batches[::-1]) + 1, non_blocking=True)
        torch.cuda.synchronize()
        show(f"forked beside pinned memory, epoch {epoch}", samples)


def pin_tensors(torch: ModuleType) -> None:
    for count in 1000, MIB // 2, 9 * MIB + 1:
        pinned = torch.from_numpy(floats(count)).pin_memory()
        back = pinned.to("cuda", non_blocking=True).add(1).to("cpu", non_blocking=True)
        torch.cuda.synchronize()
        show(f"{count} floats, pinned {pinned.is_pinned()} {back.is_pinned()}", back.numpy().copy())


def reduce_on_one_rank(torch):
    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.distributed.init_process_group("nccl", f"file://{folder}/store", world_size=1, rank=0)
        tensor = torch.from_numpy(floats(4 * MIB)).cuda()
        gathered = torch.empty_like(tensor)
        torch.distributed.all_reduce(tensor)
        torch.distributed.all_gather_into_tensor(gathered, tensor)
        show("NCCL", gathered.cpu())
        torch.distributed.destroy_process_group()


def use_torch():
    import torch

    torch.manual_seed(1)
    capture_beside_an_upload(torch)
    train(torch, pin_memory=False)
    train(torch, pin_memory=True)
    compiled = torch.compile(lambda x: (x * 2 + 1).relu(), mode="reduce-overhead")
    for _ in range(3):
        show("compiled", compiled(torch.from_numpy(floats(2 * MIB)).cuda()).cpu())
    reduce_on_one_rank(torch)
    with torch.profiler.profile() as profile:
        show("profiled", torch.from_numpy(floats(4 * MIB)).cuda().add(1).cpu())
    copies = {event.name[:11] for event in profile.events() if event.name.startswith("Memcpy")}
    print("the profiler saw", sorted(copies))


def use_pin_memory() -> None:
    import torch

    pin_tensors(torch)
    fork_after_pinning(torch)


def use_safetensors() -> None:
    import safetensors.torch
    import torch

    counts = 1, 1000, MIB // 2 + 1, 16 * MIB + 3
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/weights.safetensors"
        safetensors.torch.save_file({str(n): torch.from_numpy(floats(n)) for n in counts}, path)
        for backend in "mmap", "pread":
            loaded = safetensors.torch.load_file(path, device="cuda", backend=backend)
            show(f"loaded by {backend}", *(loaded[str(count)].cpu() for count in counts))


def use_cupy():
    import cupy

    for stream in cupy.cuda.Stream.null, cupy.cuda.Stream.ptds, cupy.cuda.Stream(non_blocking=True):
        with stream:
            for count in 1, 1000, 3 * MIB + 1:
                host, array = floats(count), cupy.empty(count, np.float32)
                array.set(host)
                host[:] = 0
                array += 1
                show(f"{count} floats", array.get(), array.copy()[::-1].get())
            show("asarray", cupy.asarray(floats(8 * MIB + 1)).get())
            show("rows", cupy.asarray(floats(2048, 2048))[:, 3:1000].get())


def use_jax():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    for count in 1, 1000, 16 * MIB + 1:
        result = jax.jit(lambda x: x * 2 + 1)(jax.device_put(floats(count), jax.devices("gpu")[0]))
        show(f"{count} floats", jax.device_get(result))


def use_rmm():
    import rmm

    for has_pool in False, True:
        rmm.reinitialize(pool_allocator=has_pool, initial_pool_size=256 * MIB)
        for stream in rmm.pylibrmm.stream.DEFAULT_STREAM, rmm.pylibrmm.stream.Stream():
            for size in 1, 160_000, 20 * MIB + 1:
                buffer = rmm.DeviceBuffer.to_device(RANDOM.bytes(size), stream)
                buffer.resize(2 * size, stream)
                show(f"{size} bytes", buffer.copy_to_host(stream=stream)[:size])


def use_numba():
    names = [f"numba.cuda.tests.cudadrv.test_{name}" for name in NUMBA_TESTS]
    loader, result = unittest.TestLoader(), unittest.TestResult()
    tests = loader.loadTestsFromNames(names)
    if loader.errors:
        raise SystemExit(f"{loader.errors[0]}numba-cuda's tests need pytest, filecheck and cffi")
    tests.run(result)
    print(f"{result.testsRun} tests, {len(result.skipped)} skipped")
    for test, _ in result.errors + result.failures:
        print("failed:", test.id())


if __name__ == "__main__":
    if len(sys.argv) != 2 or f"use_{sys.argv[1]}" not in globals():
        raise SystemExit(__doc__)
    if importlib.util.find_spec("torch" if sys.argv[1] == "pin_memory" else sys.argv[1]):
        globals()[f"use_{sys.argv[1]}"]()
    else:
        print("skipped: it is not installed")
