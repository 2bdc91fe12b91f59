# SPDX-License-Identifier: Apache-2.0
"""Programs under `copytune run`, and their traces."""

import csv
import os
import re
from collections import Counter

from support import BUILD, COPYTUNE, EMULATOR, SANITIZED, STANDIN, emulated, run

PROGRAM = BUILD / "tests/run/program"
PRELOAD = BUILD / "run/.libs/libcopytune-preload.so"
WRAPPERS = PRELOAD.with_name("libcopytune-wrappers.so")
INTERPOSER = BUILD / "tests/run/libinterposer.so"
PAGING = STANDIN / "libstandin-paging.so"
UPLOAD = PROGRAM, "linked", "legacy", "upload"
UPLOAD_BYTES = 6 << 20


def preloading(*libraries):
    """An environment with these added to LD_PRELOAD, after any sanitizer's runtime."""
    first = [os.environ.get("LD_PRELOAD")]
    if SANITIZED:
        first.insert(0, run(os.environ["CC"], "-print-file-name=libasan.so").stdout.strip())
    return {
        "LD_PRELOAD": ":".join(str(each) for each in (*first, *libraries) if each),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0",
    }


def is_built(word):
    return getattr(word, "parent", None) == PROGRAM.parent


def tuned(*arguments, env=None, command=COPYTUNE, **options):
    words = [word for it in arguments for word in (emulated(it) if is_built(it) else [it])]
    return run(command, "run", *words, env={**preloading(), **(env or {})}, **options)


def traced(folder, *arguments, env=None):
    """Returns what the program printed under `copytune run`, and the path of its trace."""
    trace = folder / "trace.csv"
    if not EMULATOR:
        return tuned("--trace", trace, *arguments, env=env).stdout, trace
    # qemu-user refuses the clone() that starts the reporter, so the library writes the trace.
    env = {**(env or {}), "COPYTUNE_SUMMARY": folder / "traces"}
    printed = tuned("--quiet", *arguments, env=env).stdout
    (written,) = (folder / "traces").iterdir()
    return printed, written.replace(trace)


def read_trace(path):
    rows = csv.DictReader(it for it in path.read_text().splitlines() if not it.startswith("#"))
    return [{k: int(v) if v.lstrip("-").isdigit() else v for k, v in it.items()} for it in rows]


def kinds(path):
    return {(row["route"], row["strategy"]) for row in read_trace(path)}


def calls_by_strategy(path, route):
    calls = Counter()
    for row in read_trace(path):
        if row["route"] == route:
            calls[row["strategy"]] += row["calls"]
    return calls


def table(summary: str) -> dict[tuple[str, str], int]:
    """The calls in each line of a summary's table, by its first two cells."""
    rows = re.findall(r"^  (\S.{24}) (.{9}) +(\d+) ", summary, re.MULTILINE)
    return {(what.strip(), maker.strip()): int(calls) for what, maker, calls in rows}
