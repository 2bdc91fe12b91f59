# SPDX-License-Identifier: Apache-2.0
"""copytune diff"""

import json
import random
import re

import pytest
from hosts import refit
from support import KIB, copytune, query, standin_entry, standin_uuid, write_policy


@pytest.fixture
def diff(tmp_path):
    """Compares two lists of entries, and returns the lines."""

    def compare(old, new, *arguments, status=1, **top):
        write_policy(tmp_path / "old", *old)
        write_policy(tmp_path / "new", *new, **top)
        result = copytune("diff", tmp_path / "old", tmp_path / "new", *arguments, status=status)
        return [" ".join(line.split()) for line in result.stdout.splitlines()]

    return compare


def test_noise_and_spelling_are_no_difference(diff):
    old = standin_entry(peak_gb_s={"h2d": 52}, time="2026-01-01T00:00:00Z")
    new = standin_entry(
        peak_gb_s={"h2d": 50}, threshold=196608, host="a", best={"h2d": {"busy": {1: "flag"}}}
    )
    assert diff([old], [new], status=0) == []


def test_each_change_has_a_line(diff):
    old = standin_entry(peak_gb_s={"h2d": 52}, driver="580.1", link_generation=5, link_width=16)
    new = {
        **old,
        "threshold": "1MiB",
        "peak_gb_s": {"h2d": 13},
        "driver": "590.1",
        "link_width": 4,
        "staging": {"pageable-h2d": "1MiB 4 x 1MiB"},
        "best": {
            "d2d": {"busy": {4: "kernel <= 8KiB < flag", 8: "kernel <= 8KiB < flag", 64: "flag"}}
        },
    }
    assert diff([old], [new])[1:] == [
        "changed the threshold, from 192KiB, the ranges of 1 route and goal pair, the peaks, "
        "the staging, and the platform",
        "the threshold: 1MiB, was 192KiB",
        "the peak of h2d: 13.0 GB/s, was 52.0 GB/s",
        "the kernel driver: 590.1, was 580.1",
        "the link: generation 5, x4, was generation 5, x16",
        "the staging of pageable-h2d: 1MiB 4 x 1MiB, was none",
        "d2d for busy, 4 to 63 copies up to 8 KiB: kernel, was overlap",
    ]


def test_an_upgrade_of_eight_gpus_opens_with_a_summary(diff):
    old = [standin_entry(n, driver="580.1", peak_gb_s={"h2d": 52, "d2h": 52}) for n in range(8)]
    best = {"h2d": {"latency": {1: "kernel"}}}
    new = [
        {**it, "driver": "590.1", "best": best, "peak_gb_s": {"h2d": 30 + n, "d2h": 52}}
        for n, it in enumerate(old[:7])
    ]
    new[5]["dropped"] = ["staged"]
    lines = diff(old, new)
    tuning = sum(line.startswith("h2d for ") for line in lines)
    assert tuning >= 7 and lines[:7] == [
        "Summary",
        "entries: 7 compared, 0 added, 1 removed",
        "the peak of h2d: 30.0 GB/s, was 52.0 GB/s (changed in 7 entries, not all alike)",
        "the kernel driver: 590.1, was 580.1 (changed in 7 entries)",
        "dropped for copying wrongly: staged, was none",
        f"changes to ranges, times and threads: {tuning}",
        "",
    ]


def test_what_people_set_is_compared(diff):
    configured = {"goal": "busy", "gpu_thresholds": {standin_uuid(0): "never"}}
    assert diff([], [], threshold="1MiB", configured=configured) == [
        "Host",
        "changed the settings",
        "the goal: busy, was none",
        "the typed threshold: 1MiB, was none",
        f"the threshold configured for {standin_uuid(0)}: never, was none",
    ]


def test_entries_pair_up_by_gpu_then_by_model(diff):
    old = [standin_entry(0), standin_entry(1), standin_entry(2, name="Other")]
    new = [standin_entry(5), standin_entry(0, cuda="13.3"), standin_entry(6, name='A "new" one')]
    gpus = json.loads("".join(diff(old, new, "--format=json")))["gpus"]
    assert [(it["state"], [(c["old"], c["new"]) for c in it["changes"]]) for it in gpus] == [
        ("changed", [(standin_uuid(1), standin_uuid(5))]),
        ("changed", [("13.2", "13.3")]),
        ("added", []),
        ("removed", []),
    ]
    assert gpus[2]["name"] == 'A "new" one'


@pytest.mark.parametrize("seed", range(5))
def test_the_regions_are_just_where_query_answers_differently(diff, tmp_path, seed):
    rng = random.Random(seed)

    def random_entry():
        rows = {}
        for count in rng.sample([1, 2, 8, 30], 2):
            below, above = rng.choices(["kernel", "loop", "flag"], k=2)
            rows[count] = f"{below} <= {rng.choice([4, 64, 512])}KiB < {above}"
        return standin_entry(best={"h2d": {"latency": rows}})

    lines = diff([random_entry()], [random_entry()], status=None)
    pattern = (
        r"h2d for latency, (\d+)( or more| to \d+)? cop\w+(?: above (\d+) KiB)?"
        r"(?: up to (\d+) KiB)?(?: of any size)?: (\w+), was (\w+)"
    )
    regions = [re.fullmatch(pattern, line).groups() for line in lines if " for latency" in line]
    for count in 1, 2, 7, 8, 29, 30:
        for kib in 4, 5, 128, 129, 513:
            old, new = (
                query("h2d", count, kib * KIB, "--policy", tmp_path / it) for it in ("old", "new")
            )
            said = [
                (was, now)
                for first, last, above, up_to, now, was in regions
                if int(first) <= count
                and (last == " or more" or count <= int(last[4:] if last else first))
                and int(above or 0) < kib <= int(up_to or kib)
            ]
            assert said == ([] if old == new else [(old, new)])


def test_fit_uses_the_same_words(policy_path):
    refit(policy_path)
    said = refit(policy_path, slower={"d2h": 1.2}).stdout
    compared = copytune("diff", f"{policy_path}.previous", policy_path, status=1).stdout
    assert "the peak of d2h" in said
    assert said[said.index("  changed") :] == compared[compared.index("  changed") :]


def test_trouble_has_its_own_status(policy_path, tmp_path):
    policy_path.write_text("threshold: 1MiB\n")
    (tmp_path / "bad").write_text("threshold: lots\n")
    copytune("diff", policy_path, status=64)
    copytune("diff", policy_path, policy_path, policy_path, status=64)
    assert "line 1" in copytune("diff", policy_path, tmp_path / "bad", status=65).stderr
    copytune("diff", tmp_path / "missing", policy_path, status=66)
