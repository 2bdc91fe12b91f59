# SPDX-License-Identifier: Apache-2.0
"""The threads for pinning and memcpy, from the probe to show, diff and verify."""

import json
import re

import pytest
from support import (
    BRIEF,
    MIB,
    RECORDINGS,
    copytune,
    needs_kernels,
    read_entries,
    standin_entry,
    write_policy,
)

ROWS = {"pin": "2MiB 1, 16MiB 8", "memcpy": "512KiB 0, 2MiB 4", "mapped": "512KiB 1, 4MiB 6"}
NOTES = "".join(f"# host_threads: {task}: {row}\n" for task, row in ROWS.items())

# The stand-in registers faster than it allocates, and gives the CPU's own work no time.
FOUND = {"pin": "2MiB 1", "memcpy": "512KiB 0"}


def host_threads(policy_path):
    (entry,) = read_entries(policy_path).values()
    return entry.get("host_threads")


@pytest.fixture
def samples(tmp_path):
    def samples(notes):
        path = tmp_path / f"samples-{len(notes)}.csv"
        text = (RECORDINGS / "h100-staged-cuda-13.2.csv").read_text()
        path.write_text(text.replace("# uuid:", notes + "# uuid:", 1))
        return path

    return samples


@pytest.mark.parametrize("notes", [NOTES, NOTES.replace(",", ";").replace("\n", ";;;\n")])
def test_the_notes_reach_the_policy_from_any_of_the_repeats(samples, policy_path, notes):
    copytune("fit", samples(""), samples(notes), "--output", policy_path)
    assert host_threads(policy_path) == ROWS


@pytest.mark.parametrize(
    ("note", "complaint"),
    [("pin: 4 threads", "is not a row of threads"), ("memcopy: 1MiB 2", "did you mean 'memcpy'")],
)
def test_a_bad_note_is_named(samples, note, complaint):
    assert complaint in copytune("fit", samples(f"# host_threads: {note}\n"), status=65).stderr


def test_show_gives_the_steps(policy_path):
    write_policy(policy_path, standin_entry(host_threads=ROWS))
    assert re.search("".join(f" +{it} +{ROWS[it]}\n" for it in ROWS), copytune("show").stdout)
    (gpu,) = json.loads(copytune("show", "--format", "json").stdout)["gpus"]
    assert gpu["entry"]["host_threads"]["pin"] == [
        {"from_bytes": 2 * MIB, "threads": 1},
        {"from_bytes": 16 * MIB, "threads": 8},
    ]


def test_diff_names_the_task_that_changed(tmp_path):
    paths = tmp_path / "old.yaml", tmp_path / "new.yaml"
    write_policy(paths[0], standin_entry(host_threads=ROWS))
    write_policy(paths[1], standin_entry(host_threads={**ROWS, "pin": "2MiB 0"}))
    printed = copytune("diff", *paths, status=1).stdout
    assert f"the threads for 'pin': 2MiB 0, was {ROWS['pin']}" in printed
    assert "memcpy" not in printed


@needs_kernels
def test_a_probe_of_one_route_finds_both_and_equals_its_replay(standin, policy_path, tmp_path):
    standin.configure(**BRIEF)
    standin.probe("--samples", tmp_path / "samples.csv")
    copytune("fit", tmp_path / "samples.csv", "--output", tmp_path / "replay.yaml")
    assert host_threads(policy_path) == host_threads(tmp_path / "replay.yaml") == FOUND


@needs_kernels
@pytest.mark.parametrize(
    ("settings", "largest_bytes"),
    [
        ({"pinned_memory": "160MiB"}, 8 * MIB),
        ({"time_budget": "2s", "pinned_memory": "160MiB"}, 128 * MIB),
        ({"time_budget": "2s", "pinned_memory": "40MiB"}, 32 * MIB),
    ],
    ids=["brief", "whole", "little memory"],
)
def test_the_budgets_limit_the_size_and_all_is_unpinned_again(standin, settings, largest_bytes):
    standin.configure(**{**BRIEF, **settings})
    standin.play(log=True)
    standin.probe(env={"COPYTUNE_THREADS": "1"})  # a helper that spins uses up virtual time
    registered = [call["bytes"] for call in standin.calls("register")]
    assert max(registered) == largest_bytes
    assert len(standin.calls("unregister")) == len(registered)


@needs_kernels
def test_the_driver_keeps_pinning_where_registering_fails(standin, policy_path):
    standin.configure(**BRIEF)
    standin.play(register_error=801)
    standin.probe()
    assert host_threads(policy_path)["pin"] == "2MiB 0"


@needs_kernels
def test_an_entry_without_the_figures_is_measured_afresh(standin, policy_path):
    standin.configure(**BRIEF)
    standin.probe()
    policy_path.write_text(re.sub(r"  host_threads:\n(    .*\n)+", "", policy_path.read_text()))
    shown = standin.copytune("show", "--config", standin.config).stdout
    assert "pinning and memcpy were not measured" in shown
    assert standin.outcomes("--if-stale") == ["measured"]
    assert host_threads(policy_path) == FOUND
    assert standin.outcomes("--if-stale") == ["current"]


@needs_kernels
def test_a_check_keeps_the_figures(standin, policy_path):
    standin.configure(**BRIEF)
    standin.probe()
    policy_path.write_text(policy_path.read_text().replace("pin: 2MiB 1", "pin: 8MiB 1"))
    standin.probe()
    assert host_threads(policy_path) == {**FOUND, "pin": "8MiB 1"}


@needs_kernels
def test_verify_times_what_the_policy_gives_threads(standin):
    standin.configure(**BRIEF)
    standin.probe()
    verify = "verify", "--config", standin.config
    (gpu,) = json.loads(standin.copytune(*verify, "--format", "json").stdout)["gpus"]
    assert gpu["pin_gain"] > 2 and gpu["memcpy_gain"] is None
    assert re.search(r"pinning +[\d.]+x the driver on 1 size\n", standin.copytune(*verify).stdout)
