# SPDX-License-Identifier: Apache-2.0
"""A GPU that has slowed shows until it recovers or is accepted."""

import json
import re

import pytest
from hosts import refit, uuid
from support import BRIEF, copytune, needs_kernels, read_entries, standin_entry, write_policy


def unwell():
    """The unwell routes, on which `check`, `show` and the metrics must agree."""
    result = copytune("check", "--health", "--format=json", status=None)
    routes = {it["route"] for gpu in json.loads(result.stdout)["gpus"] for it in gpu["unwell"]}
    assert result.returncode == bool(routes), result.stderr
    copytune("check")
    assert set(re.findall(r"^  unwell +(\S+)", copytune("show").stdout, re.M)) == routes
    metrics = copytune("show", "--format=prometheus").stdout
    assert set(re.findall(r'^copytune_unwell.*route="(.*)"} 1', metrics, re.M)) == routes
    return routes


@pytest.mark.parametrize(("factor", "is_implausible"), [(4, True), (1.6, False)])
def test_a_fall_shows_until_it_recovers(policy_path, factor, is_implausible):
    refit(policy_path)
    assert unwell() == set()
    for is_news in True, False:
        result = refit(policy_path, slower={"h2d": factor})
        assert re.search(r"unwell +h2d peaks at .* down from its best of 5\d", result.stdout)
        assert ("implausibly low" in result.stderr) == is_implausible
        assert ("the peak of h2d" in result.stdout) == is_news
        assert unwell() == {"h2d"}
    refit(policy_path)
    assert unwell() == set()


def test_a_slow_decline_is_measured_from_the_best(policy_path):
    for factor in 1, 1.15, 1.3:
        refit(policy_path, slower={"d2d": factor})
        assert unwell() == set()
    refit(policy_path, slower={"d2d": 1.4})
    assert unwell() == {"d2d"}


def test_a_gpu_that_was_never_well_is_judged_by_its_ceiling(policy_path):
    refit(policy_path, slower={"d2h": 2})
    assert unwell() == {"d2h"}


def test_the_best_follows_the_gpu_to_a_new_driver_and_no_other_gpu(policy_path):
    refit(policy_path)
    assert "unwell" not in refit(policy_path, 2, slower={"h2d": 1.5}).stdout
    assert "unwell" in refit(policy_path, slower={"h2d": 1.5}, cuda="13.3").stdout


def test_the_peak_in_an_entry_of_the_first_release_counts_as_a_best(policy_path):
    write_policy(policy_path, {"uuid": uuid(1), "cuda": "13.2", "peak_gb_s": {"h2d": 80}})
    assert "down from its best of 80" in refit(policy_path).stdout


def test_an_accepted_peak_passes_until_it_falls_further_or_anew(policy_path):
    refit(policy_path)
    refit(policy_path, slower={"h2d": 3})
    assert "accepted h2d at 1" in copytune("accept").stdout
    assert unwell() == set() and "accepted" in copytune("show").stdout
    refit(policy_path, slower={"h2d": 3.2})
    assert unwell() == set()
    refit(policy_path, slower={"h2d": 5})
    assert unwell() == {"h2d"}
    refit(policy_path)
    refit(policy_path, slower={"h2d": 3})
    assert unwell() == {"h2d"}


def test_accept_takes_one_gpu_and_writes_nothing_in_vain(policy_path):
    copytune("accept", status=66)
    assert not policy_path.exists()
    for number in 1, 2:
        refit(policy_path, number, slower={"h2d": 3})
    copytune("accept", "--gpu", uuid(3), status=64)
    copytune("accept", "--gpu", uuid(2))
    entries = read_entries(policy_path)
    assert ["accepted_gb_s" in entries[uuid(number), "13.2"] for number in (1, 2)] == [False, True]
    inode = policy_path.stat().st_ino
    assert "nothing is unwell" in copytune("accept", "--gpu", uuid(2)).stderr
    assert policy_path.stat().st_ino == inode


def test_a_gpu_that_no_entry_serves_fails_the_check(standin, policy_path):
    """As in an image that brings another driver."""
    write_policy(policy_path, standin_entry(cuda="13.0"))
    result = copytune("check", "--health", status=1)
    assert "measured under 13.0, now 13.2" in result.stdout and "no entry applies" in result.stderr
    assert "covers      CUDA 13.0;" in copytune("show").stdout
    assert re.search(
        r"^copytune_entry_applies.* 0$", copytune("show", "--format=prometheus").stdout, re.M
    )


def test_with_no_gpu_an_empty_policy_fails_and_so_does_the_hosts_own(policy_path, tmp_path):
    policy_path.write_text("threshold: 1MiB\n")
    copytune("check", "--health", status=1)
    copytune("check", "--health", "--files-only", status=64)
    own = tmp_path / "home/copytune/policy.yaml"
    own.parent.mkdir(parents=True)
    refit(own)
    env = {"COPYTUNE_POLICY": "", "XDG_STATE_HOME": tmp_path / "home"}
    assert "no entry applies" in copytune("check", "--health", env=env, status=1).stderr
    copytune("check", "--health", "--policy", own, env=env)


@needs_kernels
def test_a_probe_keeps_the_link_and_notices_a_repair(standin, policy_path):
    settings = {**BRIEF, "routes": "h2d"}
    standin.configure(**settings)
    standin.play(link_gb_s=13, link_width=4)
    result = standin.probe(env={"COPYTUNE_HOST": "node <7>"})
    assert "generation 5, x4" in result.stdout
    (entry,) = read_entries(policy_path).values()
    assert (entry["host"], entry["link_width"], entry["link_ceiling_gb_s"]) == ("node <7>", 4, 63)

    standin.play(link_width=4)
    assert standin.probe("--if-stale").stdout.endswith("  slow\n")
    policy_path.write_text(
        re.sub('time: ".*"', 'time: "2020-01-01T00:00:00Z"', policy_path.read_text())
    )
    standin.configure(**settings, max_age="never")
    assert standin.outcomes("--if-stale") == ["measured"]
    copytune("check", "--health", "--config", standin.config)
