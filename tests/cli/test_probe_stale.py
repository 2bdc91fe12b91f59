# SPDX-License-Identifier: Apache-2.0
"""copytune probe --if-stale, and the configuration's way into the policy."""

import re

import pytest
from support import BRIEF, KIB, needs_kernels, needs_two_cpus, read_entries, standin_uuid, threshold

pytestmark = needs_kernels


@pytest.fixture(autouse=True)
def probed(standin):
    standin.configure(**BRIEF)
    assert standin.outcomes("--if-stale") == ["measured"]


def test_a_current_policy_costs_no_context_and_no_write(standin, policy_path):
    before = policy_path.stat()
    standin.play(log=True, processes=1)
    assert standin.outcomes("--if-stale") == ["current"]
    assert not standin.calls("context")
    assert (policy_path.stat().st_ino, policy_path.stat().st_mtime) == (
        before.st_ino,
        before.st_mtime,
    )


@pytest.mark.parametrize(
    "change",
    [{"driver": "590.10"}, {"cuda": 13010}, {"uuid": standin_uuid(7)}, {"name": "Renamed"}],
    ids=lambda change: next(iter(change)),
)
def test_another_gpu_or_driver_is_measured(standin, change):
    standin.play(**change)
    assert standin.outcomes("--if-stale") == ["measured"]
    assert standin.outcomes("--if-stale") == ["current"]


@pytest.mark.parametrize(("key", "value"), [("cpu", "Another"), ("time", "2020-01-01T00:00:00Z")])
def test_another_cpu_or_old_age_is_measured(standin, policy_path, key, value):
    policy_path.write_text(re.sub(f'{key}: ".*"', f'{key}: "{value}"', policy_path.read_text()))
    assert standin.outcomes("--if-stale") == ["measured"]


def test_other_probe_settings_are_measured(standin):
    standin.configure(**BRIEF, busy_block="100us")
    assert standin.outcomes("--if-stale") == ["measured"]


@needs_two_cpus
def test_more_cpus_are_measured_and_fewer_are_not(standin):
    two = {"COPYTUNE_THREADS": 2}
    printed = standin.probe("--if-stale", env=two).stdout
    assert "there are more CPUs: measured with 1, now 2" in printed
    assert standin.outcomes("--if-stale", env=two) == ["current"]
    assert standin.outcomes("--if-stale") == ["current"]


def test_one_jobs_cuda_variables_do_not_reach_the_probe(standin):
    standin.play(log=True)
    standin.probe(env={"CUDA_LAUNCH_BLOCKING": 1, "CUDA_DEVICE_MAX_CONNECTIONS": 1})
    assert [(it["blocking"], it["connections"]) for it in standin.calls("init")] == [(0, 0)]


def test_only_the_stale_gpu_is_measured(standin):
    standin.play(gpus=2)
    assert standin.outcomes("--if-stale") == ["current", "measured"]


def test_a_set_threshold_comes_and_goes_without_a_measurement(standin, policy_path):
    measured, entries = threshold(), read_entries(policy_path)
    for settings, expected in (
        ({"threshold": "1MiB"}, 1024 * KIB),
        ({"gpu_thresholds": {standin_uuid(0): "64KiB"}}, 64 * KIB),
        ({}, measured),
    ):
        standin.configure(**BRIEF, **settings)
        assert standin.outcomes("--if-stale") == ["current"]
        assert threshold() == expected
    assert read_entries(policy_path) == entries


def test_a_set_threshold_arrives_with_no_gpu(standin):
    standin.configure(threshold="1MiB")
    standin.play(gpus=0)
    assert "no GPU" in standin.probe("--if-stale", status=69).stderr
    assert threshold() == 1024 * KIB
