# SPDX-License-Identifier: Apache-2.0
"""Entries of a GPU that was replaced, or of a driver that was upgraded."""

import re

import pytest
from hosts import refit, uuid
from support import BRIEF, KIB, copytune, needs_kernels, read_entries, standin_uuid, threshold

LONG_AGO = '"2020-01-01T00:00:00Z"'


def retired(path):
    return {key for key, entry in read_entries(path).items() if "retired" in entry}


def backdate(path, key):
    path.write_text(re.sub(f'{key}: ".*"', f"{key}: {LONG_AGO}", path.read_text()))


def test_a_refit_under_a_new_driver_supersedes_in_either_order(tmp_path, policy_path):
    old = {"cuda": "13.1", "driver": "580.1", "time": "2026-01-01T00:00:00Z"}
    new = {"cuda": "13.2", "driver": "590.1", "time": "2026-02-01T00:00:00Z"}
    for order in (old, new), (new, old):
        policy_path.unlink(missing_ok=True)
        for notes in order:
            refit(policy_path, **notes)
        assert retired(policy_path) == {(uuid(1), "13.1")}


@needs_kernels
class TestProbe:
    @pytest.fixture(autouse=True)
    def probed(self, standin):
        standin.configure(**BRIEF)
        standin.play(crossover=40000)
        standin.probe()
        assert threshold() < 64 * KIB

    @pytest.mark.parametrize(
        "change", [{"uuid": standin_uuid(7)}, {"cuda": 13010, "driver": "590.1"}]
    )
    def test_the_old_entry_stops_counting_and_ages_out(self, standin, policy_path, change):
        standin.play(**change)
        standin.probe("--if-stale")
        assert threshold() > 128 * KIB and retired(policy_path) == {(standin_uuid(0), "13.2")}
        assert "retired" not in next(iter(read_entries(policy_path).values()))
        assert "retired on" in copytune("show").stdout

        backdate(policy_path, "retired")
        assert standin.outcomes("--if-stale") == ["current"]
        assert (
            len(read_entries(policy_path)) == len(list(policy_path.parent.glob("samples/*"))) == 1
        )

    def test_a_gpu_that_returns_has_its_entry_back(self, standin, policy_path):
        standin.play(uuid=standin_uuid(7))
        standin.probe("--if-stale")
        standin.play()
        assert standin.outcomes("--if-stale") == ["current"]
        assert retired(policy_path) == {(standin_uuid(7), "13.2")}

    def test_an_images_entry_stays_while_it_is_renewed(self, standin, policy_path):
        standin.play(cuda=13010)
        standin.probe("--if-stale")
        assert not retired(policy_path)
        backdate(policy_path, "time")
        standin.probe("--if-stale")
        assert retired(policy_path) == {(standin_uuid(0), "13.2")}

    @pytest.mark.parametrize("env", [{"CUDA_VISIBLE_DEVICES": "0"}, {"COPYTUNE_HOST": "another"}])
    def test_what_a_probe_cannot_see_is_left_alone(self, standin, policy_path, env):
        standin.play(uuid=standin_uuid(7))
        standin.probe(env=env)
        assert not retired(policy_path)

    def test_a_gpu_in_use_keeps_its_entry_however_old(self, standin, policy_path):
        backdate(policy_path, "time")
        standin.play(processes=1)
        standin.probe("--if-stale", status=75)
        assert not retired(policy_path)
