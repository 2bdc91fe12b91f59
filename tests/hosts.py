# SPDX-License-Identifier: Apache-2.0
"""Recordings of other hosts, made from a real one."""

import re

from support import RECORDINGS, copytune

LINES = (RECORDINGS / "h100-coarse-cuda-13.2.csv").read_text().splitlines()


def uuid(number):
    return f"GPU-{number:08x}-0000-0000-0000-000000000000"


def samples(number=1, slower=None, **notes):
    """That GPU's samples, on which the routes in `slower` take so many times as long."""
    notes = {
        "gpu": "H100",
        "uuid": uuid(number),
        "cuda": "13.2",
        "host": f"node{number}",
        "link_ceiling_gb_s": 63,
        **notes,
    }
    lines = [f"# {key}: {value}" for key, value in notes.items()]
    for line in (line for line in LINES if not line.startswith("#")):
        factor = (slower or {}).get(line.split(",")[0], 1)
        lines.append(
            re.sub(r"\d+\.\d+", lambda time, by=factor: f"{float(time[0]) * by:.2f}", line)
        )
    return "\n".join(lines) + "\n"


def refit(policy, *arguments, **options):
    """Fits samples(...) into a policy."""
    path = policy.parent.parent / "refit.csv"
    path.write_text(samples(*arguments, **options))
    return copytune("fit", path, "--output", policy)
