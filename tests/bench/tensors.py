#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""The Python package against PyTorch's own copies. Arguments pick the rows whose names hold one."""

import random
import statistics
import sys
import time

import copytune
import torch

PLACES = {"device": {"device": "cuda"}, "pinned": {"pin_memory": True}, "pageable": {}}
SECONDS = 0.4

SMALL = [(64, 64)] * 12
LORA = [(16, 4096), (4096, 16)] * 5 * 32 + [(16, 4096), (11008, 16)] * 2 * 32
GPT2_LAYER = [(768,)] * 6 + [(768, 2304), (2304,), (768, 768), (768, 3072), (3072,), (3072, 768)]
GPT2 = [(50257, 768), (1024, 768), *GPT2_LAYER * 12, (768,), (768,)]


def race(ways):
    """The median time in us of each, to the end of its copies; and of its call alone."""
    whole, alone = ({name: [] for name in ways} for _ in range(2))
    for way in ways.values():
        way()
    end = time.perf_counter() + SECONDS
    while len(whole["copytune"]) < 5 or time.perf_counter() < end:
        for name in random.sample(list(ways), len(ways)):
            torch.cuda.synchronize()
            start = time.perf_counter()
            result = ways[name]()
            called = time.perf_counter()
            torch.cuda.synchronize()
            whole[name].append(time.perf_counter() - start)
            alone[name].append(called - start)
            del result
    return (
        {name: statistics.median(it) * 1e6 for name, it in times.items()}
        for times in (whole, alone)
    )


def report(title, ways):
    whole, alone = race(ways)
    ours = whole.pop("copytune")
    rivals = ", ".join(f"{name} {us:.0f} ({alone[name]:.0f})" for name, us in whole.items())
    speed = min(whole.values()) / ours
    print(f"{title:48}{ours:9.1f} ({alone['copytune']:5.0f}) {speed:6.2f}x   {rivals}")


def tensors(shapes, dtype, place):
    return [
        torch.empty(shape, dtype=dtype, **PLACES[place]).fill_(i % 99 + 1)
        for i, shape in enumerate(shapes)
    ]


def into_tensors(title, shapes, dtype, source, to):
    srcs, dsts = tensors(shapes, dtype, source), [it.zero_() for it in tensors(shapes, dtype, to)]

    def loop():
        for dst, src in zip(dsts, srcs, strict=True):
            dst.copy_(src, non_blocking=True)

    copytune.copy_batch(dsts, srcs)
    torch.cuda.synchronize()
    assert all(torch.equal(dst.cpu(), src.cpu()) for dst, src in zip(dsts, srcs, strict=True))
    ways = {
        "copytune": lambda: copytune.copy_batch(dsts, srcs),
        "copy_": loop,
        "_foreach_copy_": lambda: torch._foreach_copy_(dsts, srcs, non_blocking=True),
    }
    report(f"{title}, {source} to {to}", ways)


def state_dict(title, host):
    on_host, pinned = dict(enumerate(tensors(GPT2, torch.float32, host))), host == "pinned"
    on_device = copytune.to_device(on_host)

    def by_to(state, device):
        return lambda: {key: it.to(device, non_blocking=pinned) for key, it in state.items()}

    ways = {"copytune": lambda: copytune.to_device(on_host), ".to": by_to(on_host, "cuda")}
    report(f"{title}, to_device from {host}", ways)
    ways = {
        "copytune": lambda: copytune.to_host(on_device, pin_memory=pinned),
        ".to": by_to(on_device, "cpu"),
    }
    report(f"{title}, to_host into {host}", ways)


def blocks(title, kib):
    src, dst = torch.randn(2, 32, 512, kib * 256, device="cuda")
    of, to = (torch.randperm(512, device="cuda")[:256] for _ in range(2))
    flag = torch.zeros(1, dtype=torch.int32, device="cuda")
    srcs, dsts = list(src), list(dst)

    def by_layer():
        for layer, source in zip(dsts, srcs, strict=True):
            layer.index_copy_(0, to, source.index_select(0, of))

    copytune.copy_blocks(dsts, srcs, to, of)
    assert torch.equal(dst[:, to], src[:, of])
    ways = {
        "copytune": lambda: copytune.copy_blocks(dsts, srcs, to, of, out_of_range=flag),
        "index_select and index_copy_": by_layer,
    }
    report(f"{title}, 32 x 256 of {kib} KiB, a tensor a layer", ways)
    ways = {
        "copytune": lambda: copytune.copy_blocks(dst, src, to, of, dim=1, out_of_range=flag),
        "index_select and index_copy_": lambda: dst.index_copy_(1, to, src.index_select(1, of)),
    }
    report(f"{title}, 32 x 256 of {kib} KiB, one tensor", ways)


def each_pair(title, dtype):
    """What 1,000 further pairs add to the call, beyond what they add to the library's."""
    costs = []
    for count in 24, 1024:
        srcs, dsts = (
            [*torch.zeros(count, 2, 16, 16, dtype=dtype, device="cuda")[:, 0]] for _ in range(2)
        )
        columns = [torch.tensor([it.data_ptr() for it in side]).numpy() for side in (dsts, srcs)]
        _, alone = race(
            {
                "copytune": lambda dsts=dsts, srcs=srcs: copytune.copy_batch(dsts, srcs),
                "addresses": lambda columns=columns: copytune.copy_addresses(
                    *columns, 256 * dtype.itemsize
                ),
            }
        )
        costs.append(alone["copytune"] - alone["addresses"])
    print(f"{f'{title}, {dtype}':44}{(costs[1] - costs[0]) / 1000:9.2f} us")


ROWS = [
    ("12 small in float32", into_tensors, SMALL, torch.float32, "device", "device"),
    ("12 small in bfloat16", into_tensors, SMALL, torch.bfloat16, "device", "device"),
    ("448 LoRA in bfloat16", into_tensors, LORA, torch.bfloat16, "device", "device"),
    ("448 LoRA in float16", into_tensors, LORA, torch.float16, "device", "device"),
    ("448 LoRA in float16", into_tensors, LORA, torch.float16, "pinned", "device"),
    *(
        ("GPT-2", into_tensors, GPT2, torch.float32, *route)
        for host in ("pinned", "pageable")
        for route in ((host, "device"), ("device", host))
    ),
    *(("GPT-2", state_dict, host) for host in ("pinned", "pageable")),
    *(("blocks", blocks, kib) for kib in (4, 16, 64)),
    *(("each pair", each_pair, dtype) for dtype in (torch.bfloat16, torch.float32)),
]


def main():
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(copytune.reason(0) or "us (the call alone), speed against the best rival, and theirs")
    torch.cuda.set_stream(torch.cuda.Stream())
    copytune.load_kernel(torch.cuda.current_stream())
    for title, measure, *arguments in ROWS:
        if not sys.argv[1:] or any(part in title for part in sys.argv[1:]):
            measure(title, *arguments)


if __name__ == "__main__":
    main()
