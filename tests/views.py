# SPDX-License-Identifier: Apache-2.0
"""What the tests of query, show and report share."""

import json

import yaml
from support import RECORDINGS, standin_uuid

HOSTILE = 'H200 <b>"x\\'
HOSTILE_NAMES = [HOSTILE, "</title><script>a('&amp;')</script>", '%s%n ]]> --> {a="b"} 1', "Grüße"]
COARSE = RECORDINGS / "h100-coarse-cuda-13.2.csv"
COARSE_13_0 = RECORDINGS / "h100-coarse-cuda-13.0.csv"


def entry(index=0, **fields):
    """An entry for the stand-in's GPU with that index."""
    return {
        "uuid": standin_uuid(index),
        "name": "Stand-in H100",
        "cuda": "13.2",
        "time": "2026-01-02T03:04:05Z",
        "flag_works": True,
        "threshold": "184KiB",
        "engines": {"ce": {"latency_us": 7.1, "gb_s": 94}, "sm": {"latency_us": 9.6, "gb_s": 1490}},
        "peak_gb_s": {"d2d": 1490, "h2d": 52},
        "best": {
            "d2d": {"latency": {1: "flag", 4: "flag <= 8KiB < kernel <= 16MiB < flag"}},
            "pageable-d2h": {"latency": {1: "loop"}},
        },
        "flag": {
            "d2d": {
                "latency": {2: "overlap <= 300KiB < batch", 64: "overlap <= 300KiB < batch"},
                "busy": {1: "overlap"},
            }
        },
        **fields,
    }


def write_policy(path, *entries, **top):
    without_aliases = json.loads(json.dumps({"format": 1, **top, "gpus": entries}))
    path.write_text(yaml.safe_dump(without_aliases))
