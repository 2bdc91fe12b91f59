#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Jobs in frameworks that copy pageable memory, for staging.py."""

import fcntl
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from jobs import LEAST_ROUNDS, load_llama, save_llama
from pinning_jobs import WORDS_A_MIB, Job, llama_tensors, start_torch, synchronized, work


def uploads(torch: Any, tensors: list[Any], is_pinned: bool) -> Job:
    if is_pinned:
        tensors = [each.pin_memory() for each in tensors]
    return lambda: synchronized(torch, [each.to("cuda") for each in tensors])


def state_dict(is_pinned: bool) -> Job:
    torch = start_torch()
    state = synchronized(torch, llama_tensors(torch, "cuda"))
    pinned = [each.cpu().pin_memory().zero_() for each in state if is_pinned]

    def job() -> Iterable[Any]:
        if is_pinned:
            on_host = [dst.copy_(src) for dst, src in zip(pinned, state, strict=True)]
        else:
            on_host = [each.cpu() for each in state]
        return (each.cuda() for each in on_host)  # run by the checksum, after the clock stops

    return job


def from_pretrained(is_pinned: bool) -> Job:
    """The pinned job only uploads the tensors. The first process saves the model for all."""
    import transformers.models.llama.modeling_llama  # noqa: F401 (slow, so not while timed)

    torch = start_torch()
    folder = os.environ["MODEL"]
    with Path(folder, "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not Path(folder, "config.json").exists():
            save_llama(torch, folder)
    if is_pinned:
        return uploads(torch, [each.cpu() for each in load_llama(torch, folder)], is_pinned)
    return lambda: synchronized(torch, load_llama(torch, folder))


def bound_upload(is_pinned: bool) -> Job:
    torch = start_torch()
    host = torch.arange(512 * WORDS_A_MIB, dtype=torch.int32)
    if len(os.sched_getaffinity(0)) != 1:
        raise SystemExit("OpenMP has not bound the main thread to one CPU")
    return uploads(torch, [host], is_pinned)


# The title, what prepares the job, and the rounds after the first.
JOBS: dict[str, tuple[str, Callable[[bool], Job], int]] = {
    "torch-bound": ("PyTorch: 512 MiB up from a bound thread", bound_upload, LEAST_ROUNDS),
    "state_dict": ("2.5 GB state dict by .cpu()", state_dict, 0),
    "from_pretrained": ("from_pretrained of 2.5 GB in tmpfs", from_pretrained, LEAST_ROUNDS),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS or sys.argv[2:] not in ([], ["pinned"]):
        raise SystemExit(f"usage: staging_jobs.py {'|'.join(JOBS)} [pinned]")
    title, prepare, later_rounds = JOBS[sys.argv[1]]
    work(title, prepare(len(sys.argv) > 2), later_rounds)
