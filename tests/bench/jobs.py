#!/usr/bin/env python3
"""Times whole jobs in PyTorch and CuPy, with and without `copytune run`.

usage: jobs.py [PART-OF-A-NAME]...

Processes of the two kinds take turns, one at a time, and each times every job several times.
"""

import json
import statistics
import subprocess
import sys
import time
import zlib

TURNS = 2
LEAST_ROUNDS, SECONDS_A_JOB = 3, 0.7
MIB = 1 << 20


def weights(torch):
    """The matrices and biases of a transformer, 1.5 GB in all."""
    shapes = [(3840, 1280), (1280, 1280), (5120, 1280), (1280, 5120)] * 19
    values = torch.rand(5120 * 1280)
    matrices = [values[: rows * columns].view(rows, columns) for rows, columns in shapes]
    return [each + i for i, matrix in enumerate(matrices) for each in (matrix, matrix[:, 0])]


def weights_in(torch, _):
    tensors = weights(torch)
    return lambda: [tensor.to("cuda") for tensor in tensors]


def weights_out(torch, _):
    tensors = [tensor.cuda() for tensor in weights(torch)]
    return lambda: [tensor.cpu() for tensor in tensors]


def cupy_set(torch, cupy):
    host = torch.rand(128 * MIB).numpy()
    array = cupy.empty_like(host)
    return lambda: [array.set(host) or array]


def cupy_get(torch, cupy):
    array = cupy.asarray(torch.rand(128 * MIB).numpy())
    return lambda: [array.get()]


def resnet(torch, _, prepare=lambda batch: batch):
    import torchvision

    model = torchvision.models.resnet18().cuda().eval()
    batches = [prepare(torch.rand(64, 3, 224, 224)) for _ in range(12)]
    return lambda: [model(batch.to("cuda")).cpu() for batch in batches]


def resnet_pinned(torch, cupy):
    return resnet(torch, cupy, torch.Tensor.pin_memory)


def tiny_copies(torch, _):
    host = torch.rand(16)

    def job():
        for _ in range(3000):
            result = (host.to("cuda").clone() + 1).cpu()
        return [result]

    return job


JOBS = {
    'PyTorch: 1.5 GB of weights by .to("cuda")': weights_in,
    "PyTorch: the same back by .cpu()": weights_out,
    "CuPy: 512 MiB by set": cupy_set,
    "CuPy: 512 MiB by get": cupy_get,
    "ResNet-18 on 12 pageable batches of 64": resnet,
    "ResNet-18 on 12 pinned batches of 64": resnet_pinned,
    "PyTorch: 3,000 rounds of tiny copies": tiny_copies,
}


def time_job(torch, job):
    """The first round only warms up. Freeing a round's results is not timed."""
    checksum, times_ms = 0, []
    for result in job():
        checksum = zlib.crc32(torch.as_tensor(result).cpu().numpy(), checksum)
    end = time.perf_counter() + SECONDS_A_JOB
    while len(times_ms) < LEAST_ROUNDS or time.perf_counter() < end:
        start = time.perf_counter()
        results = job()
        torch.cuda.synchronize()
        times_ms.append(1e3 * (time.perf_counter() - start))
        del results
    return checksum, times_ms


def work(names):
    import cupy
    import torch

    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    print(json.dumps([time_job(torch, JOBS[name](torch, cupy)) for name in names]))


def take_turn(prefix, names):
    command = [*prefix, sys.executable, __file__, "--work", *names]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def compare(names):
    turns = [take_turn(prefix, names) for prefix in [[], ["copytune", "run"]] * TURNS]
    print(f"{'medians, ms':42} {'plain':>8} {'tuned':>8} {'speed':>7}   each turn")
    for name, *results in zip(names, *turns, strict=True):
        checksums, times_ms = zip(*results, strict=True)
        if len(set(checksums)) != 1:
            raise SystemExit(f"{name}: the results differ")
        plain, tuned = (statistics.median(sum(times_ms[side::2], [])) for side in (0, 1))
        each = " ".join(f"{statistics.median(times):.1f}" for times in times_ms)
        print(f"{name:42} {plain:8.1f} {tuned:8.1f} {plain / tuned:6.2f}x   {each}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--work"]:
        work(sys.argv[2:])
    else:
        compare([name for name in JOBS if any(part in name for part in sys.argv[1:] or [""])])
