# SPDX-License-Identifier: Apache-2.0
"""The rates without copytune, from the probe to the policy."""

from pathlib import Path
from typing import Any

import pytest
from support import copytune, needs_two_cpus, read_entries


def rates_of(entry: dict) -> dict[str, float]:
    return {name: float(gb_s) for name, gb_s in map(str.split, entry["plain_gb_s"].split(", "))}


def test_the_probe_and_its_replay_store_the_drivers_rates(
    standin: Any, policy_path: Path, tmp_path: Path
) -> None:
    standin.configure(routes="all", time_budget="200ms")
    standin.probe("--samples", tmp_path / "samples.csv")
    copytune("fit", tmp_path / "samples.csv", "--output", tmp_path / "fitted.yaml")
    (probed,) = read_entries(policy_path).values()
    (fitted,) = read_entries(tmp_path / "fitted.yaml").values()
    assert fitted["plain_gb_s"] == probed["plain_gb_s"]
    rates = rates_of(probed)
    # The stand-in moves pageable memory at 12 GB/s.
    assert rates["upload"] == pytest.approx(12, rel=0.1)
    assert len(rates) == 10


@needs_two_cpus
def test_the_drivers_rates_average_a_busy_cpu_and_an_idle_one(
    standin: Any, policy_path: Path
) -> None:
    standin.play(pageable_gb_s=12, moved_gb_s=6)
    standin.configure(routes="all", time_budget="200ms")
    standin.probe()
    (rates,) = map(rates_of, read_entries(policy_path).values())
    assert [rates["upload"], rates["download"]] == pytest.approx([8, 8], rel=0.1)
