# SPDX-License-Identifier: Apache-2.0
"""copytune check"""

import json
import re

import pytest
from support import HAVE_KERNELS, RECORDINGS


@pytest.fixture
def check(standin):
    def run_check(*arguments, **options):
        return standin.copytune("check", "--config", standin.config, *arguments, **options)

    return run_check


@pytest.fixture
def probed(standin):
    if not HAVE_KERNELS:
        pytest.skip("a build without nvcc cannot probe")
    standin.probe()


def test_a_fresh_policy_is_current(check, probed):
    assert re.search(r"^  0  ffff:41:00.0  Stand-in H100 .* current$", check().stdout, re.M)
    answer = json.loads(check("--format", "json").stdout)
    assert answer["status"] == 0 and answer["policy"]["state"] == "valid"
    assert [(gpu["present"], gpu["stale"]) for gpu in answer["gpus"]] == [(True, False)]


def test_each_kind_of_staleness_is_named(check, probed, standin):
    for scenario, named in (
        ({"driver": "595.45.04"}, "kernel driver"),
        ({"cuda": 13010}, "CUDA version"),
        ({"name": "Other"}, "GPU name"),
        ({"gpus": 2}, "no entry"),
    ):
        standin.play(**scenario)
        assert re.search(f"(stale|no entry): .*{named}", check(status=1).stdout)
    standin.configure(gpus=0)
    check()
    standin.configure(gpus=0, busy_block="60us")
    answer = json.loads(check("--format", "json", status=1).stdout)
    assert "probe settings" in answer["gpus"][0]["reason"]


def test_without_a_gpu_entries_are_judged_by_age(check, probed, standin, policy_path):
    standin.play(gpus=0)
    assert "no GPU" in check().stdout
    policy_path.write_text(re.sub(r"\d{4}(-\d\d-\d\dT)", r"2001\1", policy_path.read_text()))
    assert "older than max_age" in check(status=1).stdout
    check("--files-only")


def test_a_fitted_policy_passes_without_a_gpu(check, standin, policy_path):
    standin.play(gpus=0)
    standin.copytune("fit", RECORDINGS / "h100-coarse-cuda-13.2.csv", "--output", policy_path)
    assert "  current" in check().stdout


def test_no_policy_is_stale_only_where_there_is_a_gpu(check, standin):
    assert "no entry" in check(status=1).stdout
    standin.play(gpus=0)
    assert "absent" in check().stdout
    standin.play(init_error=802)
    assert "802" in check(status=75).stderr


def test_a_threshold_that_has_not_reached_the_policy_is_pointed_out(check, probed, standin):
    standin.play(gpus=0)
    standin.configure(threshold="1MiB")
    assert "reload" in check().stdout
    standin.probe("--if-stale", status=69)
    assert json.loads(check("--format", "json").stdout)["configuration_applied"]


def test_both_bad_files_are_reported_with_their_lines(check, standin, policy_path, tmp_path):
    standin.config.write_text("\nroutes: [d2d, sideways]\n")
    policy_path.write_text("\n\nthreshold: -1\n")
    result = check("--format", "json", status=65)
    answer = json.loads(result.stdout)
    assert "line 2" in answer["configuration"]["error"] and "line 2" in result.stderr
    assert "line 3" in answer["policy"]["error"] and "line 3" in result.stderr
    standin.configure()
    assert "cannot read" in check("--policy", tmp_path / "missing.yaml", status=66).stderr
    assert "unknown format" in check("--format", "xml", status=64).stderr


@pytest.mark.parametrize(
    ("typed", "word"),
    [
        ("goal: throughput.", "throughput."),
        ("configured: {goal: throughput.}", "did you mean 'throughput'"),
        ("treshold: 1MiB", "did you mean 'threshold'"),
    ],
)
def test_a_slip_in_a_written_policy_is_named(check, standin, policy_path, typed, word):
    standin.copytune("fit", RECORDINGS / "h100-coarse-cuda-13.2.csv", "--output", policy_path)
    lines = policy_path.read_text().splitlines()
    lines.insert(-1, typed)
    policy_path.write_text("\n".join(lines))
    said = check("--files-only", status=65).stderr
    assert f"line {len(lines) - 1}: " in said and word in said
    assert int(standin.copytune("threshold").stdout) > 128 * 1024

    policy_path.write_text(re.sub(r"copytune [\d.]+", "copytune 1.10.0", "\n".join(lines)))
    assert check("--files-only").stderr == said


def test_files_only_leaves_the_driver_alone(check, standin):
    standin.play(log=True)
    check("--files-only")
    assert standin.calls() == []
