#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Compares the savings that `copytune run` estimates with those that are measured.

Each job runs in three processes: plain, under --observe, and tuned. They take turns at each round.
An estimate must be within a quarter of the measured saving, or within 2% of the plain job's time.
A * marks an estimate that is not. A job's time can differ by a quarter between processes, so use
--turns for figures. It repeats each job in new processes, and prints medians and then every time.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jobs
import pinning_jobs
import staging_jobs
from turns import PREPARE_LIMIT_S, SETTLE_S, TURN_LIMIT_S, time_limit

SAVING_SHARE, JOB_SHARE = 0.25, 0.02

# With a trace, a quiet run still counts.
COUNTING = ["copytune", "run", "--quiet", "--trace", "{folder}/%p.csv"]
SIDES = [], [*COUNTING, "--observe"], COUNTING

# So many groups of jobs are prepared at once.
GROUPS_AT_ONCE = 4


class Job(NamedTuple):
    title: str
    prepare: Callable[[], Callable[[], Any]]
    times_first_round: bool  # or else that round only warms up
    later_rounds: int


def prepare_whole_job(title: str) -> Callable[[], Any]:
    import cupy
    import torch

    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    job = jobs.JOBS[title](torch, cupy)
    return lambda: pinning_jobs.synchronized(torch, job())


WHOLE_JOBS = {
    prepare.__name__: Job(title, partial(prepare_whole_job, title), False, jobs.LEAST_ROUNDS)
    for title, prepare in jobs.JOBS.items()
    if prepare is not jobs.from_pretrained  # staging_jobs has it too, with its first round
}
JOBS = {
    **WHOLE_JOBS,
    **{
        f"pinning-{name}": Job(title, prepare, True, jobs.LEAST_ROUNDS)
        for name, (title, prepare) in pinning_jobs.JOBS.items()
    },
    **{
        f"staging-{name}": Job(title, partial(prepare, False), True, later_rounds)
        for name, (title, prepare, later_rounds) in staging_jobs.JOBS.items()
    },
}


class Round(NamedTuple):
    time_ms: float
    saved_ms: float


Row = tuple[str, list[Round]]  # a title, and a result for each side


def median(rounds: Iterable[Round]) -> Round:
    return Round(*map(statistics.median, zip(*rounds, strict=True)))


def saved_so_far_ms() -> float:
    trace = subprocess.check_output([Path(__file__).with_name("totals")], text=True)
    rows = csv.DictReader(line for line in trace.splitlines() if not line.startswith("#"))
    return sum(float(row["saved_ns"]) for row in rows) / 1e6


def time_round(job: Callable[[], Any]) -> Round:
    """Freeing the results is not timed."""
    before_ms = saved_so_far_ms()
    start = time.perf_counter()
    results = job()
    time_ms = 1e3 * (time.perf_counter() - start)
    saved_ms = saved_so_far_ms() - before_ms
    del results
    return Round(time_ms, saved_ms)


def work() -> None:
    """Prepares the job that a line of input names, and times a round of it for an empty line."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        if line.strip():
            job = JOBS[line.strip()].prepare()
        print(json.dumps(None if line.strip() else time_round(job)), file=answers, flush=True)
    os._exit(0)  # Python takes seconds to shut these frameworks down


def send(process: subprocess.Popen, line: str) -> None:
    print(line, file=process.stdin, flush=True)


def receive(process: subprocess.Popen, limit_s: float) -> Any:
    with time_limit(process, limit_s):
        answer = process.stdout.readline()
    if not answer:
        raise SystemExit(f"FAIL: no answer from {' '.join(process.args)}")
    return json.loads(answer)


def take_turns(processes: list[subprocess.Popen], count: int, least_s: float = 0) -> list[Round]:
    """Each side's medians, over at least so many rounds and so much of the plain job's time."""
    sides: list[list[Round]] = [[] for _ in processes]
    while len(sides[0]) < count or sum(each.time_ms for each in sides[0]) < 1e3 * least_s:
        for rounds, process in zip(sides, processes, strict=True):
            time.sleep(SETTLE_S / 10)
            send(process, "")
            rounds.append(Round(*receive(process, TURN_LIMIT_S)))
    return [median(rounds) for rounds in sides]


def print_row(title: str, turns: list[list[Round]]) -> None:
    plain, observed, tuned = map(median, zip(*turns, strict=True))
    measured_ms = plain.time_ms - tuned.time_ms
    allowed_ms = max(SAVING_SHARE * abs(measured_ms), JOB_SHARE * plain.time_ms)
    cells = [f"{ms:7.1f}" for ms in (plain.time_ms, observed.time_ms, tuned.time_ms, measured_ms)]
    cells += [
        f"{ms:7.1f}{'*' if abs(ms - measured_ms) > allowed_ms else ' '}"
        for ms in (observed.saved_ms, tuned.saved_ms)
    ]
    if len(turns) > 1:
        sides = zip(*turns, strict=True)
        cells.append(" / ".join(" ".join(f"{each.time_ms:.4g}" for each in side) for side in sides))
    print(f"{title:50}", *cells, sep=" | ", flush=True)


def compare(job: Job, processes: list[subprocess.Popen]) -> Iterator[Row]:
    time.sleep(SETTLE_S)
    first = take_turns(processes, 1)
    if job.times_first_round:
        yield f"{job.title}, first", first
    if job.later_rounds:
        title = f"{job.title}, again" if job.times_first_round else job.title
        yield title, take_turns(processes, job.later_rounds, jobs.SECONDS_A_JOB)


def start(name: str, side: list[str], folder: str) -> subprocess.Popen:
    env = os.environ | {"MODEL": folder}
    if name == "staging-torch-bound":
        env["OMP_PROC_BIND"] = "true"
    command = [*(word.format(folder=folder) for word in side), sys.executable, __file__, "--work"]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env
    )


def prepare(names_and_processes: list[tuple[str, subprocess.Popen]]) -> None:
    for name, process in names_and_processes:
        send(process, name)
    for _, process in names_and_processes:
        receive(process, PREPARE_LIMIT_S)


def measure(groups: list[list[str]], folder: str) -> Iterator[Row]:
    """The jobs of a group share their processes."""
    with ExitStack() as stack:
        started = [(names, [start(names[0], side, folder) for side in SIDES]) for names in groups]
        everyone = [process for _, processes in started for process in processes]
        for process in everyone:
            stack.enter_context(process)
            stack.callback(process.kill)
        prepare([(names[0], process) for names, processes in started for process in processes])
        for names, processes in started:
            for i, name in enumerate(names):
                prepare([(name, process) for process in processes if i > 0])
                yield from compare(JOBS[name], processes)
        for process in everyone:
            process.stdin.close()
        for process in everyone:
            process.wait(TURN_LIMIT_S)


def group(names: list[str]) -> Iterator[list[str]]:
    """A job whose first round is timed needs new processes."""
    yield from ([name] for name in names if name not in WHOLE_JOBS)
    if whole := [name for name in names if name in WHOLE_JOBS]:
        yield whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*JOBS], help=f"of {', '.join(JOBS)}")
    parser.add_argument("--turns", type=int, default=1, help="processes a column (default: 1)")
    options = parser.parse_args()
    names = options.names
    if unknown := set(names) - set(JOBS):
        parser.error(f"no such job: {', '.join(unknown)}")
    columns = "plain", "observed", "tuned", "saving", "estimate by --observe", "estimate when tuned"
    print("Times in ms. Columns: job", *columns, sep=" | ", flush=True)
    groups = [*group(names)]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        for i in range(0, len(groups), GROUPS_AT_ONCE):
            rows = defaultdict(list)
            for _ in range(options.turns):
                for title, sides in measure(groups[i : i + GROUPS_AT_ONCE], folder):
                    rows[title].append(sides)
            for title, turns in rows.items():
                print_row(title, turns)


if __name__ == "__main__":
    if sys.argv[1:] == ["--work"]:
        work()
    else:
        main()
