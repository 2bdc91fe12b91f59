# SPDX-License-Identifier: Apache-2.0
"""Programs under `copytune run`, and their traces."""

import csv
import os

from support import BUILD, COPYTUNE, SANITIZED, emulated, run

PROGRAM = BUILD / "tests/run/program"
PRELOAD = BUILD / "run/.libs/libcopytune-preload.so"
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


def tuned(*arguments, env=None, command=COPYTUNE, **options):
    words = [word for it in arguments for word in (emulated(it) if it == PROGRAM else [it])]
    return run(command, "run", *words, env={**preloading(), **(env or {})}, **options)


def read_trace(path):
    rows = csv.DictReader(it for it in path.read_text().splitlines() if not it.startswith("#"))
    return [{k: int(v) if v.lstrip("-").isdigit() else v for k, v in it.items()} for it in rows]


def kinds(path):
    return {(row["route"], row["strategy"]) for row in read_trace(path)}
