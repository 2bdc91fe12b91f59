# SPDX-License-Identifier: Apache-2.0
"""The quick probe, which checks an entry in place of measuring everything."""

import json

import pytest
from support import decisions, needs_kernels, read_entries, standin_uuid

pytestmark = needs_kernels


def probe(standin, *arguments):
    return json.loads(standin.probe("--format=json", *arguments).stdout)["gpus"]


def count_calls(standin):
    """standin.calls() would take seconds to parse so many."""
    return standin.log.read_bytes().count(b"\n")


def test_a_stored_entry_is_checked_and_keeps_its_choices(standin, policy_path):
    standin.configure(time_budget="3s")
    standin.play(log=True)
    assert probe(standin)[0]["basis"] is None
    calls, (before,) = count_calls(standin), read_entries(policy_path).values()
    (kept,) = policy_path.parent.glob("samples/*")
    samples = kept.read_bytes()
    for seed in 2, 3:
        standin.play(seed=seed, noise_percent=4, log=True)
        (gpu,) = probe(standin)
        assert (gpu["outcome"], gpu["basis"], gpu["changes"]) == ("measured", standin_uuid(0), [])
        assert count_calls(standin) < calls / 4
    (after,) = read_entries(policy_path).values()
    assert decisions(after) == decisions(before) and after["times"] == before["times"]
    assert after["peak_gb_s"] != before["peak_gb_s"] and kept.read_bytes() == samples


def test_a_like_gpu_lends_its_choices_but_never_its_peaks(standin):
    standin.play(gpus=4, link_gb_s_1=49, link_gb_s_2=13, name_3="Other")
    gpus = probe(standin)
    assert [gpu["basis"] for gpu in gpus] == [None, standin_uuid(0), None, None]
    first, second, third, _ = (gpu["peak_gb_s"]["h2d"] for gpu in gpus)
    assert third < 14 and 0.9 < second / first < 0.96
    assert [bool(gpu["unwell"]) for gpu in gpus] == [False, False, True, False]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"crossover": 40000}, "the threshold has moved"),
        ({"link_gb_s": 40}, "peaks at"),
        ({"sm_gb_s": 1000}, "d2d peaks at"),
        ({"wrong": "kernel"}, "copies wrongly"),
    ],
)
def test_what_fails_the_check_is_measured_afresh(standin, change, said):
    standin.configure(device_memory="384MiB")  # or the cost of starting would show in the peak
    standin.probe()
    standin.play(**change)
    (gpu,) = probe(standin)
    assert gpu["basis"] is None and said in gpu["message"]


def test_latencies_that_drift_do_not_fail_it(standin):
    standin.configure(time_budget="3s", device_memory="384MiB")
    standin.probe()
    standin.play(crossover=300 * 1024)
    (gpu,) = probe(standin)
    assert (gpu["message"], gpu["basis"], gpu["ranges_changed"]) == (None, standin_uuid(0), False)


def test_bad_ranges_fail_it_too(standin, policy_path):
    standin.probe()
    text = policy_path.read_text()
    start = text.index("  best:")
    policy_path.write_text(text[:start] + text[start:].replace("kernel", "loop"))
    (gpu,) = probe(standin)
    assert gpu["basis"] is None and gpu["ranges_changed"]


def test_everything_is_measured_on_request_or_for_another_release(standin, policy_path, tmp_path):
    standin.probe()
    for arguments in ["--full"], ["--samples", tmp_path / "samples.csv"], ["--budget", "400ms"]:
        assert probe(standin, "--dry-run", *arguments)[0]["basis"] is None
    policy_path.write_text(
        policy_path.read_text().replace('method: "copytune 1.', 'method: "copytune 0.')
    )
    assert probe(standin)[0]["basis"] is None
