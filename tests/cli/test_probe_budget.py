# SPDX-License-Identifier: Apache-2.0
"""What a short probe does not reach stays as it was."""

import csv
import json
import re

import pytest
from support import copytune, needs_kernels, query, read_entries

pytestmark = needs_kernels


def only_entry(path):
    (entry,) = read_entries(path).values()
    return entry


@pytest.fixture
def good(standin, policy_path):
    standin.configure(time_budget="3s")
    standin.probe()
    return only_entry(policy_path)


def test_unmeasured_routes_and_counts_are_kept(standin, policy_path, good, tmp_path):
    replayed, samples = tmp_path / "replayed.yaml", tmp_path / "samples.csv"
    replayed.write_bytes(policy_path.read_bytes())
    standin.play(crossover=1 << 20)
    standin.probe("--budget", "0.1", "--samples", samples)
    rows = list(
        csv.DictReader(x for x in samples.read_text().splitlines() if not x.startswith("#"))
    )
    assert {row["count"] for row in rows} == {"1"}
    assert "pageable-d2h" not in {row["route"] for row in rows}

    short = only_entry(policy_path)
    assert short["threshold"] != good["threshold"]
    for key in "peak_gb_s", "staging", "preferred":
        assert short[key]["pageable-d2h"] == good[key]["pageable-d2h"]
    assert short["times"] == good["times"]
    assert query("pageable-d2h", 1, "32MiB") == "staged"
    assert query("h2d", 256, "4KiB") == query("h2d", 256, "4KiB", "--policy", replayed)
    copytune("fit", samples, "--output", replayed)
    assert only_entry(replayed) == short


def test_a_route_that_the_configuration_leaves_out_is_not_kept(standin, policy_path, good):
    standin.configure(routes="[d2d, pageable-d2h]", time_budget="100ms")
    standin.probe()
    assert set(only_entry(policy_path)["peak_gb_s"]) == {"d2d", "pageable-d2h"}


def test_threads_for_sizes_that_were_not_reached_are_kept(standin, policy_path, good):
    head, _, tail = policy_path.read_text().partition("  host_threads:")
    policy_path.write_text(
        head + "  host_threads:" + tail.replace(good["host_threads"]["pin"], "2MiB 0, 64MiB 11", 1)
    )
    standin.probe("--budget", "0.1")
    assert only_entry(policy_path)["host_threads"]["pin"].endswith(", 64MiB 11")


def test_no_kept_choice_uses_a_strategy_that_now_copies_wrongly(standin, good):
    assert query("d2d", 256, "4KiB") == "kernel"
    standin.play(wrong="kernel")
    standin.probe("--budget", "0.1")
    assert query("d2d", 256, "4KiB") != "kernel"
    assert query("pageable-d2h", 1, "32MiB") == "staged"


def test_a_kept_dip_is_not_confirmed(standin, policy_path, good):
    head, _, tail = policy_path.read_text().partition("  peak_gb_s:")
    tail = re.sub(r"pageable-d2h: [\d.]+", "pageable-d2h: 1", tail, count=1)
    policy_path.write_text(f"{head}  peak_gb_s:{tail}")
    (gpu,) = json.loads(standin.probe("--budget", "0.1", "--format=json").stdout)["gpus"]
    assert gpu["peak_gb_s"]["pageable-d2h"] == 1 and gpu["faults"] == []
