#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Times a program with and without `copytune run`, where copytune has little or nothing to gain.

Processes of each kind stay alive and take turns at each row. A * marks a missed target.
"""

import argparse
import itertools
import os
import shlex
import statistics
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import PIPE, Popen

COPIER = Path(__file__).with_name("copier")
KIB, MIB = 1 << 10, 1 << 20
FORMS = {"memcpy": -1, "sync": 0, "async": 1, "2D": 3, "batch": 4}
ROUTES = {"h2d": "1 0", "d2h": "0 1", "d2d": "0 0", "pageable_h2d": "2 0", "pageable_d2h": "0 2"}
PAGEABLE_TO_PINNED = "2 1"
SHAPES = [("async", size, 1) for size in (4 * KIB, 64 * KIB, MIB, 16 * MIB)] + [
    ("sync", 4 * MIB, 1),
    ("2D", 64, 4096),
    ("2D", 256, 16384),
    ("batch", 4 * KIB, 16),
    ("batch", 32 * KIB, 256),
]
LOOP_SIZES = [64, 512] + [KIB * n for n in (2, 4, 8, 12, 16, 24, 32, 48, 64, 128, 256, 1024)]

Sides = list[list[Popen]]  # the plain program's processes come first
Answer = list[float]  # see copier.cpp


@contextmanager
def start(prefixes: list[list[str]], count: int = 1, *arguments: str) -> Iterator[Sides]:
    with ExitStack() as stack:
        commands = [[*prefix, COPIER, *arguments] for prefix in prefixes]
        pipes = {"stdin": PIPE, "stdout": PIPE, "text": True, "bufsize": 1}
        yield [[stack.enter_context(Popen(c, **pipes)) for _ in range(count)] for c in commands]


def ask(processes: list[Popen], request: str) -> list[Answer]:
    for process in processes:
        print(request, file=process.stdin)
    answers = [[*map(float, process.stdout.readline().split())] for process in processes]
    if not all(answers):
        raise SystemExit(f"{COPIER} failed on: {request}")
    return answers


def race(sides: Sides, request: str, seconds: float, turns: int) -> list[list[Answer]]:
    """Each side's answers. A short first turn only warms up."""
    answers = [[] for _ in sides]
    for side in sides:
        ask(side, f"{request} {seconds / 4}")
    for turn in range(turns):
        for i in range(len(sides))[:: -1 if turn % 2 else 1]:
            answers[i] += ask(sides[i], f"{request} {seconds}")
    return answers


def rounds_us(answers: list[Answer]) -> list[float]:
    return sorted(time for answer in answers for time in answer[2:])


def cells(values: list[float], least: float = 0, most: float = 1e9, slack: float = 0) -> str:
    plain, *others = values
    marks = (" " if least * plain <= value <= most * plain + slack else "*" for value in others)
    ratios = (f" {value / plain:5.2f}x{mark}" for value, mark in zip(others, marks, strict=True))
    return f"{plain:9.1f}{''.join(ratios)}"


def print_ranks(prefixes: list[list[str]], copies: dict[str, str], turns: int) -> None:
    """`copies` gives the start of each copy's request, by its name."""
    with start(prefixes, 8) as sides:
        for count, name, mib in itertools.product((4, 8), copies, (1, 4, 16, 32)):
            request = f"{copies[name]} {mib * MIB} 1 1 1"
            results = race([side[:count] for side in sides], request, 0.15, turns)
            rates, computes, p99s = [], [], []
            for answers in results:
                elapsed_us, times = sum(each[0] for each in answers) / count, rounds_us(answers)
                rates.append(len(times) * mib * MIB / elapsed_us / 1e3)
                computes.append(sum(each[1] for each in answers) / elapsed_us * 1e3)
                p99s.append(times[(len(times) - 1) * 99 // 100])
            columns = cells(rates, least=0.95), cells(computes, least=0.93), cells(p99s, most=1.5)
            print(f"{count} ranks {name} {mib:2} MiB", *columns, sep=" |", flush=True)


def ranks(prefixes: list[list[str]], turns: int) -> None:
    print("\nRanks that compute and copy: GB/s in all | compute in all, per ms | p99 of a copy, us")
    copies = {route: f"{FORMS['sync']} {ROUTES[route]}" for route in [*ROUTES][3:]}
    print_ranks(prefixes, copies, turns)


def fills(prefixes: list[list[str]], turns: int) -> None:
    print("\nRanks that compute and fill pinned buffers: GB/s | compute per ms | p99 of a copy, us")
    print_ranks(prefixes, {"memcpy": f"{FORMS['memcpy']} {PAGEABLE_TO_PINNED}"}, turns)


def print_times(sides: Sides, shapes: list, routes: list[str], calls: int, turns: int) -> None:
    for route, (form, width, count) in itertools.product(routes, shapes):
        request = f"{FORMS[form]} {ROUTES[route]} {width} {count} {calls} 0"
        medians = [statistics.median(rounds_us(each)) for each in race(sides, request, 0.01, turns)]
        row = cells(medians, most=1.05, slack=1)
        print(f"{route:12} {form:5} {count:5} x {width:<8} {row}", flush=True)


def on_one_cpu(prefixes: list[list[str]]) -> list[list[str]]:
    return [["taskset", "--cpu-list", str(max(os.sched_getaffinity(0))), *p] for p in prefixes]


def one_cpu(prefixes: list[list[str]], turns: int) -> None:
    print("\nA copy on one CPU, us")
    with start(on_one_cpu(prefixes)) as sides:
        print_times(sides, SHAPES, [*ROUTES], 1, 2 * turns)


def neighbour(prefixes: list[list[str]], turns: int) -> None:
    print("\nA copy beside another process's kernels, us")
    with start(prefixes) as sides, start([[]], 1, "busy") as [[busy]]:
        if not busy.stdout.readline():
            raise SystemExit("the other process failed")
        print_times(sides, SHAPES, [*ROUTES], 1, 2 * turns)


def loops(prefixes: list[list[str]], turns: int) -> None:
    print("\nA loop of 4,096 copies, us")
    # The calls take most of the time, and CPUs differ in speed, so all sides get the same one.
    with start(on_one_cpu(prefixes)) as sides:
        shapes = [("async", size, 1) for size in LOOP_SIZES]
        print_times(sides, shapes, [*ROUTES][:3], 4096, 2 * turns)


def main() -> None:
    parts = {
        "ranks": ranks,
        "fills": fills,
        "one-cpu": one_cpu,
        "neighbour": neighbour,
        "loops": loops,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*parts], help=f"of {', '.join(parts)}")
    parser.add_argument("--under", action="append", help="replaces 'copytune run'; may be repeated")
    parser.add_argument("--turns", type=int, default=2, help="more for less noise (default: 2)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    commands = options.under or ["copytune run --quiet"]
    print("The plain program's figure, then the ratio to it under:", " | ".join(commands))
    for name in options.names:
        parts[name]([[], *map(shlex.split, commands)], options.turns)


if __name__ == "__main__":
    main()
