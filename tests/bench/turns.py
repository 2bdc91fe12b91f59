# SPDX-License-Identifier: Apache-2.0
"""Times ordinary programs, with and without `copytune run`.

A program prepares the job that its argument names, prints "ready", and waits for a line or the end
of its input. Then it prints each row's name, time in milliseconds and any checksum, with tabs
between them.
"""

import argparse
import math
import os
import shlex
import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from subprocess import PIPE, Popen

METHOD = """Each job gets new processes. All prepare at once and then sleep, and each is timed
alone, after the one before it has ended. A * marks a missed target."""

PREPARE_LIMIT_S, TURN_LIMIT_S = 60, 20
SETTLE_S = 0.3  # OpenMP's threads spin for a while after their last work
NO_LOSS = 0.95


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


def speed(base_ms: float, time_ms: float, least: float) -> str:
    return f"{base_ms / time_ms:5.2f}x{'*' if base_ms / time_ms < least else ' '}"


@dataclass
class Benchmark:
    description: str
    programs: dict[str, list[str]]  # for each job

    # For each row, the least speed over the plain program. Any other row must lose nothing.
    targets: dict[str, float]

    # The last command's least speed over the first command, and over pinned memory.
    over_first: dict[str, float] = field(default_factory=dict)
    over_pinned: dict[str, float] = field(default_factory=dict)

    has_pinned: bool = False  # whether the programs take "pinned" after the job
    environments: dict[str, dict[str, str]] = field(default_factory=dict)

    def print_row(self, name: str, sides: list[list[float]]) -> None:
        plain, *others = (statistics.median(side or [math.nan]) for side in sides)
        pinned = others.pop() if self.has_pinned else None
        cells = [f"{ms:8.3f} {speed(plain, ms, self.targets.get(name, NO_LOSS))}" for ms in others]
        if pinned is not None:
            cells.append(
                f"{pinned:8.3f} {speed(pinned, others[-1], self.over_pinned.get(name, 0))}"
            )
        if len(others) > 1:
            cells.append(speed(others[0], others[-1], self.over_first.get(name, 0)))
        bases = {"": self.targets, " first": self.over_first, " pinned": self.over_pinned}
        cells += [f"target {least[name]}x{base}" for base, least in bases.items() if name in least]
        if len(sides[0]) > 1:
            cells.append(" / ".join(" ".join(f"{ms:.4g}" for ms in side) for side in sides))
        print(f"{name:50} {plain:8.3f}", *cells, sep=" | ", flush=True)

    def compare(self, processes: list[Popen], side_count: int) -> bool:
        """Times one job, whose processes belong to each side in turn. True if all was right."""
        times_ms = defaultdict(lambda: [[] for _ in range(side_count)])
        checksums = defaultdict(set)
        for i, process in enumerate(processes):
            for name, time_ms, *checksum in take_turn(process):
                times_ms[name][i % side_count].append(float(time_ms))
                checksums[name].update(checksum)
        for name, sides in times_ms.items():
            self.print_row(name, sides)
        differing = [name for name, values in checksums.items() if len(values) > 1]
        for name in differing:
            print(f"FAIL: the results differ: {name}", flush=True)
        return not differing and not any(process.returncode for process in processes)

    def measure(self, names: list[str], commands: list[str], turn_count: int) -> bool:
        # What comes before the program, and what comes after the job's name.
        sides = [(shlex.split(command), []) for command in ["", *commands]]
        if self.has_pinned:
            sides.append(([], ["pinned"]))

        with ExitStack() as stack:

            def start(name: str, prefix: list[str], suffix: list[str]) -> Popen:
                command = [*prefix, *self.programs[name], name, *suffix]
                env = os.environ | self.environments.get(name, {})
                process = Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=env)
                stack.enter_context(process)
                stack.callback(process.kill)
                return process

            jobs = [[start(name, *side) for side in sides * turn_count] for name in names]
            wait_until_ready(sum(jobs, []))
            return all([self.compare(processes, len(sides)) for processes in jobs])

    def main(self) -> None:
        jobs = [*self.programs]
        parser = argparse.ArgumentParser(description=self.description, epilog=METHOD)
        parser.add_argument("names", nargs="*", default=jobs, help=f"of {', '.join(jobs)}")
        parser.add_argument("--under", action="append", help="replaces 'copytune run'; repeatable")
        parser.add_argument("--turns", type=int, default=1, help="processes a column (default: 1)")
        options = parser.parse_args()
        if unknown := set(options.names) - set(jobs):
            parser.error(f"no such job: {', '.join(unknown)}")
        commands = options.under or ["copytune run --quiet"]
        columns = [*commands]
        if self.has_pinned:
            columns.append("pinned, and the last command's speed over it")
        if len(commands) > 1:
            columns.append("the last command's speed over the first")
        print(
            "Medians in ms, and speed over plain. Columns: plain", *columns, sep=" | ", flush=True
        )
        if not self.measure(options.names, commands, options.turns):
            raise SystemExit(1)
