#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Times programs that pin memory themselves, with and without `copytune run`.

Each job gets new processes. All prepare at once and then sleep, and each is timed alone, after the
one before it has ended. A * marks a missed target.
"""

import argparse
import shlex
import statistics
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import PIPE, Popen

import pinning_jobs

PREPARE_LIMIT_S, TURN_LIMIT_S = 60, 20
SETTLE_S = 0.3  # OpenMP's threads spin for a while after their last work

PINNER = [str(Path(__file__).with_name("pinner"))]
PINNER_JOBS = "cudaMallocHost no-huge-pages cudaHostRegister memcpy pread cudaMemcpy".split()
PROGRAMS = dict.fromkeys(PINNER_JOBS, PINNER) | dict.fromkeys(
    pinning_jobs.JOBS, [sys.executable, pinning_jobs.__file__]
)

# The least speed over the plain program. Any other row must lose nothing.
NO_LOSS = 0.95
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


@contextmanager
def time_limit(process: Popen, seconds: float) -> Iterator[None]:
    timer = threading.Timer(seconds, process.kill)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def wait_until_ready(processes: list[Popen]) -> None:
    end = time.monotonic() + PREPARE_LIMIT_S
    for process in processes:
        with time_limit(process, max(end - time.monotonic(), 0.1)):
            if "ready\n" not in iter(process.stdout.readline, ""):
                process.wait()
    time.sleep(SETTLE_S)


def take_turn(process: Popen) -> list[list[str]]:
    """The fields of the rows that it printed, even if it then failed."""
    process.stdin.close()
    with time_limit(process, TURN_LIMIT_S):
        rows = [line.rstrip().split("\t") for line in process.stdout if "\t" in line]
        if status := process.wait():
            print(f"FAIL: status {status} from {shlex.join(process.args)}", flush=True)
    return rows


def print_row(name: str, sides: list[list[float]]) -> None:
    plain, *others = (statistics.median(side or [float("nan")]) for side in sides)
    least = TARGETS.get(name, NO_LOSS)
    cells = [f"{ms:8.3f} {plain / ms:5.2f}x{' ' if plain / ms >= least else '*'}" for ms in others]
    if name in TARGETS:
        cells.append(f"target {least}x")
    if len(sides[0]) > 1:
        cells.append(" / ".join(" ".join(f"{ms:.4g}" for ms in side) for side in sides))
    print(f"{name:50} {plain:8.3f}", *cells, sep=" | ", flush=True)


def compare(processes: list[Popen], side_count: int) -> bool:
    """Times one job, whose processes belong to each side in turn. Returns whether all was right."""
    times_ms = defaultdict(lambda: [[] for _ in range(side_count)])
    checksums = defaultdict(set)
    for i, process in enumerate(processes):
        for name, time_ms, *checksum in take_turn(process):
            times_ms[name][i % side_count].append(float(time_ms))
            checksums[name].update(checksum)
    for name, sides in times_ms.items():
        print_row(name, sides)
    differing = [name for name, values in checksums.items() if len(values) > 1]
    for name in differing:
        print(f"FAIL: the results differ: {name}", flush=True)
    return not differing and not any(process.returncode for process in processes)


def measure(names: list[str], prefixes: list[list[str]], turn_count: int) -> bool:
    with ExitStack() as stack:

        def start(command: list[str]) -> Popen:
            process = stack.enter_context(Popen(command, stdin=PIPE, stdout=PIPE, text=True))
            stack.callback(process.kill)
            return process

        jobs = [
            [start([*prefix, *PROGRAMS[name], name]) for prefix in prefixes * turn_count]
            for name in names
        ]
        wait_until_ready(sum(jobs, []))
        return all([compare(processes, len(prefixes)) for processes in jobs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*PROGRAMS], help=f"of {', '.join(PROGRAMS)}")
    parser.add_argument("--under", action="append", help="replaces 'copytune run'; may be repeated")
    parser.add_argument("--turns", type=int, default=1, help="processes of each kind (default: 1)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PROGRAMS):
        parser.error(f"no such job: {', '.join(unknown)}")
    commands = options.under or ["copytune run --quiet"]
    print("Medians in ms, and speed over plain. Columns: plain", *commands, sep=" | ", flush=True)
    if not measure(options.names, [[], *map(shlex.split, commands)], options.turns):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
