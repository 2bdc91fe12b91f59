#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Times whole jobs in PyTorch and CuPy, with and without `copytune run`.

Processes of each kind take turns, one at a time, and each times every job several times.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from types import ModuleType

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


def weights_converted(torch: ModuleType, _: ModuleType) -> Callable[[], list]:
    """OpenMP's threads spin for some milliseconds after each conversion."""
    tensors = weights(torch)
    return lambda: [tensor.half().to("cuda") for tensor in tensors]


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


def save_llama(torch: ModuleType, folder: str) -> None:
    """A Llama of 1.24 billion parameters."""
    import transformers

    transformers.logging.disable_progress_bar()
    shape = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16}
    config = transformers.LlamaConfig(
        **shape, vocab_size=128256, num_key_value_heads=8, tie_word_embeddings=True
    )
    with torch.device("cuda"):
        transformers.AutoModelForCausalLM.from_config(config).bfloat16().save_pretrained(folder)


def load_llama(torch: ModuleType, folder: str) -> list:
    import transformers

    transformers.logging.disable_progress_bar()
    models = transformers.AutoModelForCausalLM
    model = models.from_pretrained(folder, device_map="cuda", dtype=torch.bfloat16)
    return [parameter.data.view(torch.int16) for parameter in model.parameters()]


def from_pretrained(torch: ModuleType, _: ModuleType) -> Callable[[], list]:
    folder = tempfile.TemporaryDirectory(dir="/dev/shm")
    save_llama(torch, folder.name)
    return lambda: load_llama(torch, folder.name)


def training(torch: ModuleType, _: ModuleType) -> Callable[[], list]:
    """An epoch of ResNet-50. Its gradients vary between runs, so the inputs are checked."""
    import torchvision

    model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    images = torch.rand(256, 3, 224, 224)
    samples = [(images[i % 256], i % 1000) for i in range(16 * 128)]
    loader = torch.utils.data.DataLoader(samples, 128, num_workers=4, persistent_workers=True)

    @torch.enable_grad()
    def job() -> list:
        sums = []
        for batch in loader:
            inputs, labels = (each.to("cuda") for each in batch)
            with torch.autocast("cuda", torch.bfloat16):
                loss = torch.nn.functional.cross_entropy(model(inputs), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            sums.append(inputs.view(torch.int32).sum())
        return sums

    return job


def tiny_copies(torch, _):
    host = torch.rand(16)

    def job():
        for _ in range(3000):
            result = (host.to("cuda").clone() + 1).cpu()
        return [result]

    return job


JOBS = {
    'PyTorch: 1.5 GB of weights by .to("cuda")': weights_in,
    "PyTorch: the same, each after .half()": weights_converted,
    "PyTorch: the same back by .cpu()": weights_out,
    "CuPy: 512 MiB by set": cupy_set,
    "CuPy: 512 MiB by get": cupy_get,
    "ResNet-18 on 12 pageable batches of 64": resnet,
    "ResNet-18 on 12 pinned batches of 64": resnet_pinned,
    "PyTorch: 3,000 rounds of tiny copies": tiny_copies,
    "transformers: from_pretrained, 2.5 GB": from_pretrained,
    "ResNet-50 training, unpinned DataLoader": training,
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


def compare(names: list[str], commands: list[str], turn_count: int) -> None:
    prefixes = [[], *map(shlex.split, commands)]
    turns = [take_turn(prefix, names) for prefix in prefixes * turn_count]
    print("Medians in ms, and speed over plain. Columns: plain", *commands, "each turn", sep=" | ")
    for name, *results in zip(names, *turns, strict=True):
        checksums, times_ms = zip(*results, strict=True)
        if len(set(checksums)) != 1:
            raise SystemExit(f"{name}: the results differ")
        sides = (times_ms[side :: len(prefixes)] for side in range(len(prefixes)))
        plain, *others = (statistics.median(sum(side, [])) for side in sides)
        columns = (f"{tuned:8.1f} {plain / tuned:5.2f}x" for tuned in others)
        each = " ".join(f"{statistics.median(times):.1f}" for times in times_ms)
        print(f"{name:42} {plain:8.1f}", *columns, each, sep=" | ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[""], help="parts of the names of jobs")
    parser.add_argument("--under", action="append", help="replaces 'copytune run'; may be repeated")
    parser.add_argument("--turns", type=int, default=2, help="processes of each kind (default: 2)")
    options = parser.parse_args()
    names = [name for name in JOBS if any(part in name for part in options.parts)]
    if not names:
        parser.error(f"no such job; there are {list(JOBS)}")
    compare(names, options.under or ["copytune run"], options.turns)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--work"]:
        work(sys.argv[2:])
    else:
        main()
