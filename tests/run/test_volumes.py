# SPDX-License-Identifier: Apache-2.0
"""2D and 3D copies of pitched memory and arrays are staged, unless the driver refuses them."""

from pathlib import Path
from typing import Any

import pytest
from copying import always, staged
from running import PROGRAM, read_trace, traced
from support import needs_kernels, run, write_policy

VOLUMES = PROGRAM.with_name("volumes")


@pytest.mark.parametrize("chunk", ["128KiB", "1MiB", "4MiB"])
def test_every_byte_and_every_refusal(
    standin: Any, policy_path: Path, tmp_path: Path, chunk: str
) -> None:
    write_policy(policy_path, staged(f"1KiB 2 x {chunk}"))
    standin.play()
    plain = run(VOLUMES, "0", "120").stdout
    printed, trace = traced(tmp_path, VOLUMES, "0", "120")
    assert printed == plain
    assert "result 1" in plain
    rows = read_trace(trace)
    assert sum(it["calls"] for it in rows) == plain.count("result 0")
    assert {(it["route"], it["asked"]) for it in rows if it["strategy"] == "staged"} == {
        (route, asked) for route in ("pageable-h2d", "pageable-d2h") for asked in ("loop", "batch")
    }


@needs_kernels
def test_operations_that_depend_on_each_other_stay_with_the_driver(
    standin: Any, policy_path: Path, tmp_path: Path
) -> None:
    write_policy(policy_path, always("kernel"))
    standin.play()
    printed, trace = traced(tmp_path, VOLUMES, "0", "0")
    assert printed == "a pair: result 0, right\n" * 2
    assert {it["strategy"]: it["calls"] for it in read_trace(trace)} == {"kernel": 1, "batch": 1}
