# SPDX-License-Identifier: Apache-2.0
"""The rates without copytune, from the probe to the policy."""

from pathlib import Path
from typing import Any

import pytest
from support import copytune, read_entries


def test_the_probe_and_its_replay_store_the_drivers_rates(
    standin: Any, policy_path: Path, tmp_path: Path
) -> None:
    standin.configure(routes="all", time_budget="200ms")
    standin.probe("--samples", tmp_path / "samples.csv")
    copytune("fit", tmp_path / "samples.csv", "--output", tmp_path / "fitted.yaml")
    (probed,) = read_entries(policy_path).values()
    (fitted,) = read_entries(tmp_path / "fitted.yaml").values()
    assert fitted["plain_gb_s"] == probed["plain_gb_s"]
    rates = dict(item.split() for item in probed["plain_gb_s"].split(", "))
    # The stand-in moves pageable memory at 12 GB/s.
    assert float(rates["upload"]) == pytest.approx(12, rel=0.1)
    assert len(rates) == 10
