#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Times pageable copies in ordinary conditions: plain, under `copytune run`, and pinned instead.

The cold file is written to $TMPDIR, or else to /var/tmp.
"""

import sys
import tempfile
from pathlib import Path

import staging_jobs
from turns import Benchmark

STAGER = [str(Path(__file__).with_name("stager"))]
PROGRAMS = dict.fromkeys(["new", "runs", "mapped", "shapes", "bound"], STAGER) | dict.fromkeys(
    staging_jobs.JOBS, [sys.executable, staging_jobs.__file__]
)

TARGETS = {
    "2 MiB down into new memory": 2,
    "32 MiB down into new memory": 14,
    "resident MiB (not ms) that whole downloads add": 1,
    "resident MiB (not ms) that partial downloads add": 1,
    "a 1080p frame up and back, ten times": 2.6,
    "256 MiB volume up to pitched memory": 4,
    "256 MiB volume up to an array": 4,
    "512 MiB up from a bound thread": 4,
    "PyTorch: 512 MiB up from a bound thread, again": 4,
    "2.5 GB state dict by .cpu(), first": 11,
    "from_pretrained of 2.5 GB in tmpfs, again": 4.2,
}

# For a run whose first command is release 1.1.0.
OVER_FIRST = {
    f"256 MiB {way} in copies of {size} MiB": 1.2 for way in ("up", "down") for size in (1, 4, 16)
}
OVER_PINNED = {"256 MiB up": 0.8}


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        bound = {"OMP_PROC_BIND": "true"}
        environments = {"bound": bound, "torch-bound": bound, "from_pretrained": {"MODEL": folder}}
        Benchmark(
            __doc__,
            PROGRAMS,
            TARGETS,
            OVER_FIRST,
            OVER_PINNED,
            has_pinned=True,
            environments=environments,
        ).main()


if __name__ == "__main__":
    main()
