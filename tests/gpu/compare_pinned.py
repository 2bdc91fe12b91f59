#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Compares copytune's pinned memory with the driver's own, which no program may tell apart.

observe-pinned prints what it sees, in three processes at once: with the driver's memory, with
libcopytune-cuda only linked, and under `copytune run`. Their lines must be equal.

cgroup_limit makes children of this process's cgroup v2, or of $COPYTUNE_TEST_CGROUP. It is skipped
unless the memory controller is already enabled for those.
"""

import argparse
import ctypes
import difflib
import os
import re
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

PROGRAM = Path(__file__).with_name("observe-pinned")
SIDES = "reference", "linked", "preloaded"
TIME_LIMIT_S, MOST_LINES = 60, 16
CGROUP_CASE, CGROUP_BYTES = "cgroup_limit", 1 << 30

# The rows of the trace which show that a case did not go to the driver or the C library.
TUNED_ROWS = {"flags": "host-alloc,driver,threads,", "host_to_host_copies": "h2h,driver,threads,"}

Observations = dict[str, list[str]]  # the lines of each case


class Made(NamedTuple):
    """A case's allocations: those that copytune should make, did make, and gave huge pages."""

    side: str
    way: str
    count: int
    own: int
    huge: int


def forced_policy() -> str:
    """Every size goes to threads, whatever a probe would find."""
    cuda, version = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    identity = ctypes.create_string_buffer(16)
    if cuda.cuInit(0) or cuda.cuDeviceGetUuid_v2(identity, 0):
        raise SystemExit("there is no usable GPU")
    cuda.cuDriverGetVersion(ctypes.byref(version))
    return f"""gpus:
  - uuid: GPU-{uuid.UUID(bytes=identity.raw)}
    cuda: "{version.value // 1000}.{version.value % 1000 // 10}"
    threshold: never
    host_threads: {{pin: 2MiB 4, memcpy: 512KiB 4}}
"""


def observe(side: str, cases: list[str], work: Path, prefix: tuple[str, ...] = ()) -> Observations:
    """If the program dies in a case, another process goes on with the next."""
    observations = {}
    while cases:
        tuner = ["copytune", "run", "--quiet", "--trace", work / f"{cases[0]}.csv"]
        command = [*prefix, *(tuner if side == "preloaded" else []), PROGRAM, side, *cases]
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=TIME_LIMIT_S)
        sections = re.split(r"^== ", result.stdout, flags=re.MULTILINE)[1:] or cases
        for name, *lines in map(str.splitlines, sections):
            observations[name] = lines
        if result.returncode or not result.stdout:
            observations[name].append(f"the process ended with status {result.returncode}")
        cases = cases[len(sections) :]
    return observations


def delegated_cgroup() -> Path | None:
    own = re.search(r"^0::(.*)", Path("/proc/self/cgroup").read_text(), re.MULTILINE)
    folder = Path(os.environ.get("COPYTUNE_TEST_CGROUP", f"/sys/fs/cgroup{own[1] if own else ''}"))
    controllers = folder / "cgroup.subtree_control"
    has_memory = controllers.exists() and "memory" in controllers.read_text().split()
    return folder if has_memory and os.access(folder, os.W_OK) else None


def observe_in_cgroup(side: str, parent: Path, work: Path) -> Observations:
    child = Path(tempfile.mkdtemp(prefix="copytune-test-", dir=parent))
    try:
        (child / "memory.max").write_text(str(CGROUP_BYTES))
        prefix = "sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(child)
        return observe(side, [CGROUP_CASE], work, prefix)
    finally:
        child.rmdir()


def on_each_side(function: Callable[[str], Observations]) -> dict[str, Observations]:
    with ThreadPoolExecutor(len(SIDES)) as pool:
        return dict(zip(SIDES, pool.map(function, SIDES), strict=True))


def find_faults(case: str, lines: dict[str, list[str]]) -> list[str]:
    compared = {side: [line for line in lines[side] if line[:1] != "#"] for side in SIDES}
    # The kernel may kill a process that meets its cgroup's limit, whoever allocates.
    failures = ("error:",) if case == CGROUP_CASE else ("error:", "the process ended")
    faults = [f"reference: {line}" for line in compared["reference"] if line.startswith(failures)]
    if not lines["reference"] or lines["reference"][0].startswith("the process ended"):
        faults.append("reference: it observed nothing")
    for side in SIDES[1:]:
        expected = compared["reference"]
        if side == "linked":
            expected = [line for line in expected if not line.startswith("if preloaded")]
        changes = [*difflib.unified_diff(expected, compared[side], n=0, lineterm="")][2:]
        changes = [f"{side}: {line}" for line in changes if not line.startswith("@@")]
        faults += changes[:MOST_LINES]
        if len(changes) > MOST_LINES:
            faults.append(f"{side}: and {len(changes) - MOST_LINES} more")
    return faults


def notes(lines: list[str], kind: str) -> list[str]:
    return [line.removeprefix(f"# {kind}: ") for line in lines if line.startswith(f"# {kind}: ")]


def allocations(lines: dict[str, list[str]]) -> list[Made]:
    rows = [(side, note.split(maxsplit=3)) for side in SIDES for note in notes(lines[side], "made")]
    return [Made(side, way, *map(int, counts)) for side, (*counts, way) in rows]


def find_untuned(case: str, made: list[Made], work: Path) -> list[str]:
    """Equal lines prove nothing if the driver did the work on both sides."""
    faults = [f"{each.side}: {each.way} left all to the driver" for each in made if not each.own]
    if row := TUNED_ROWS.get(case):
        if not any(f"\n{row}" in trace.read_text() for trace in work.glob("*.csv")):
            faults.append(f"preloaded: the trace has no row {row}")
    return faults


def summary(line_count: int, made: list[Made]) -> str:
    if not made:
        return f"{line_count} lines"
    count, own, huge = map(sum, zip(*(each[2:] for each in made), strict=True))
    return f"{line_count} lines; copytune made {own} of {count} allocations, {huge} of huge pages"


def report(results: dict[str, Observations], work: Path, is_verbose: bool) -> list[str]:
    verdicts = []
    for case, expected in results["reference"].items():
        lines = {side: results[side][case] for side in SIDES}
        made, skips = allocations(lines), notes(expected, "skip")
        faults = find_faults(case, lines) + find_untuned(case, made, work)
        verdicts.append("FAIL" if faults else "skip" if skips else "ok")
        print(f"{verdicts[-1]:4} {case}: {skips[0] if skips else summary(len(expected), made)}")
        for line in (expected if is_verbose else []) + faults:
            print(f"     {line}")
    return verdicts


def compare(cases: list[str], work: Path, is_verbose: bool) -> list[str]:
    (work / "policy.yaml").write_text(forced_policy())
    sys.stdout.reconfigure(line_buffering=True)
    os.environ["COPYTUNE_POLICY"] = str(work / "policy.yaml")
    others = [case for case in cases if case != CGROUP_CASE]
    verdicts = report(on_each_side(partial(observe, cases=others, work=work)), work, is_verbose)
    if CGROUP_CASE not in cases:
        return verdicts
    if parent := delegated_cgroup():
        results = on_each_side(partial(observe_in_cgroup, parent=parent, work=work))
        return verdicts + report(results, work, is_verbose)
    print(f"skip {CGROUP_CASE}: no cgroup v2 with the memory controller is delegated to this test")
    return [*verdicts, "skip"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[""], help="parts of the names of cases")
    parser.add_argument("--verbose", action="store_true", help="print the driver's lines too")
    options = parser.parse_args()
    known = subprocess.check_output([PROGRAM], text=True).split()
    cases = [case for case in known if any(part in case for part in options.parts)]
    if not cases:
        parser.error(f"no such case; there are {', '.join(known)}")
    with tempfile.TemporaryDirectory() as work:
        verdicts = compare(cases, Path(work), options.verbose)
    print("{} passed, {} failed, {} skipped".format(*map(verdicts.count, ("ok", "FAIL", "skip"))))
    raise SystemExit("FAIL" in verdicts)


if __name__ == "__main__":
    main()
