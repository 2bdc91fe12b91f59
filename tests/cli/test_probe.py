# SPDX-License-Identifier: Apache-2.0
"""copytune probe over the stand-in driver: what it finds, and what it keeps."""

import csv
import json
import os
import pty
import subprocess
from itertools import accumulate

import pytest
from copying import Batch, copy
from support import (
    COPYTUNE,
    KIB,
    MIB,
    copytune,
    decisions,
    needs_kernels,
    query,
    read_entries,
    standin_entry,
    standin_uuid,
    threshold,
    write_policy,
)

pytestmark = needs_kernels

FIRST, SECOND = ((standin_uuid(index), "13.2") for index in range(2))


def read_rows(path):
    lines = path.read_text().splitlines()
    return list(csv.DictReader(line for line in lines if not line.startswith("#")))


def test_from_a_probe_to_a_clients_copy(standin, start_client, policy_path):
    result = standin.probe()
    assert "threshold" in result.stdout
    assert "\r" not in result.stderr and "\x1b" not in result.stderr
    assert "warning" not in result.stderr
    assert policy_path.stat().st_mode & 0o777 == 0o644
    entry = read_entries(policy_path)[FIRST]
    assert (entry["name"], entry["driver"]) == ("Stand-in H100", "580.178.04")
    assert entry["flag_works"] and entry["time"] and entry["method"]
    assert entry["engines"]["ce"]["gb_s"] == pytest.approx(94, rel=0.1)
    assert query("d2d", 1, "4KiB", "--goal", "busy") == "overlap"
    assert query("pageable-d2h", 1, "1MiB") == "staged"

    standin.play(log=True)
    client = start_client()
    client.start_cuda()
    client.enter(0)
    stream = client.stream()
    assert client.word("copytune_threshold", 0) == threshold() > 128 * KIB
    assert copy(standin, stream, Batch(client, [4 * KIB])) == {"overlap"}
    assert client.call("copytune_load_kernel", stream) == 0
    for route in "d2d", "h2d", "d2h":
        assert copy(standin, stream, Batch(client, [KIB] * 256, route)) == {"kernel"}


def test_what_choices_beside_compute_need_is_measured(standin, policy_path, tmp_path):
    standin.probe("--samples", tmp_path / "samples.csv")
    entry = read_entries(policy_path)[FIRST]
    assert entry["kernel_load_us"] > 0 and 1 < entry["link_blocks"] < 32
    assert list(entry["times"]) == ["d2d", "h2d", "d2h"]
    assert "loss" in entry["times"]["d2d"]["kernel"]
    assert "loss" not in entry["times"]["d2d"]["overlap"]
    rows = read_rows(tmp_path / "samples.csv")
    assert any(float(row["lost_us"] or 0) > 0 for row in rows if row["strategy"] == "kernel")


def test_strided_copies_are_measured_and_replay(standin, policy_path, tmp_path):
    samples, replayed = tmp_path / "samples.csv", tmp_path / "replayed.yaml"
    standin.probe("--samples", samples)
    entry = read_entries(policy_path)[FIRST]
    assert list(entry["strided"]) == ["d2d", *entry["host_strided"]]
    assert list(entry["strided"]["h2d"]) == ["loop", "kernel"]
    assert list(entry["host_strided"]["pageable-d2h"]) == ["loop", "staged"]
    assert query("h2d", 4, 12, "--form", "strided") == "loop"
    assert query("h2d", 10**6, 12, "--form", "strided") == "kernel"
    # As a spreadsheet that separates by semicolons saves it.
    samples.write_text(samples.read_text().replace(",", ";"))
    copytune("fit", samples, "--output", replayed)
    assert read_entries(replayed)[FIRST]["strided"] == entry["strided"]


@pytest.mark.parametrize("crossover", [40 * KIB, 300 * KIB, 1100 * KIB])
def test_the_threshold_follows_the_crossover(standin, crossover):
    standin.configure(routes="d2d")
    standin.play(crossover=crossover)
    standin.probe()
    assert crossover / 2**0.25 <= threshold() <= crossover * 2**0.25


@pytest.mark.parametrize(("cuda", "text"), [(12080, "12.8"), (13000, "13.0")])
def test_an_inert_flag_keeps_the_default(standin, policy_path, cuda, text):
    standin.configure(routes="d2d")
    standin.play(cuda=cuda, noise_percent=10)
    assert "changes nothing" in standin.probe().stdout
    assert not read_entries(policy_path)[standin_uuid(0), text]["flag_works"]
    assert threshold() == 128 * KIB


def test_seven_noisy_probes_keep_one_threshold(standin):
    standin.configure(routes="d2d")
    thresholds = set()
    for seed in range(1, 8):
        standin.play(seed=seed, noise_percent=8)
        standin.probe()
        thresholds.add(threshold())
    assert len(thresholds) == 1


def test_the_default_sweep_and_its_memory(standin, tmp_path):
    standin.config.write_text("")
    standin.play(log=True)
    standin.probe("--samples", tmp_path / "samples.csv")
    rows = read_rows(tmp_path / "samples.csv")
    for route in "d2d", "h2d", "d2h", "pageable-h2d", "pageable-d2h":
        for strategy in "loop", "batch", "overlap":
            cells = [row for row in rows if (row["route"], row["strategy"]) == (route, strategy)]
            sizes, counts = ([int(row[key]) for row in cells] for key in ("bytes", "count"))
            assert min(sizes) <= 64 and max(sizes) >= 64 * MIB, (route, strategy)
            # The driver's time for a pageable batch is in proportion to its count from far fewer.
            most = 128 if route.startswith("pageable") else 1025
            assert min(counts) == 1 and max(counts) >= most, (route, strategy)
    for column in "submit_us", "pipelined_us", "device_us", "busy_us", "cached_us":
        assert any(row[column] for row in rows), column
    engines = {(row["strategy"], row["engine"]) for row in rows if row["route"] == "d2d"}
    assert {("overlap", "ce"), ("batch", "sm")} <= engines
    assert not {("overlap", "sm"), ("batch", "ce")} & engines
    calls = standin.calls("allocate", "free_host")
    assert sum(call["bytes"] for call in calls if call.get("kind") == "device") <= 1024 * MIB
    pinned_changes = [
        -call["bytes"] if call["call"] == "free_host" else call["bytes"]
        for call in calls
        if call.get("kind") != "device"
    ]
    assert 0 < max(accumulate(pinned_changes)) <= 256 * MIB


def test_fitting_the_samples_gives_the_same_policy(standin, policy_path, tmp_path):
    standin.play(gpus=2, crossover_1=500 * KIB, noise_percent=5)
    standin.probe("--samples", tmp_path / "samples.csv")
    kept = sorted((policy_path.parent / "samples").iterdir())
    assert [path.name for path in kept] == [f"{it[0]}-cuda-13.2.csv" for it in (FIRST, SECOND)]
    probed = {key: decisions(entry) for key, entry in read_entries(policy_path).items()}
    for name, samples in ("named", [tmp_path / "samples.csv"]), ("kept", kept):
        copytune("fit", *samples, "--output", tmp_path / name)
        assert {key: decisions(it) for key, it in read_entries(tmp_path / name).items()} == probed


@pytest.mark.parametrize("strategy", ["kernel", "overlap"])
def test_a_strategy_that_copies_wrongly_is_dropped(standin, strategy):
    standin.configure(routes="d2d")
    standin.play(wrong=strategy)
    assert f"'{strategy}' copied wrong bytes" in standin.probe().stderr
    for goal in "latency", "throughput", "busy":
        assert strategy not in {query("d2d", count, "4KiB", "--goal", goal) for count in (1, 256)}


def test_the_kernels_way_with_long_tables_is_checked(standin):
    standin.configure(routes="d2d")
    standin.play(wrong="fetched")
    assert "'kernel' copied wrong bytes" in standin.probe().stderr


def test_an_implausible_rate_is_warned_of(standin):
    standin.configure(routes="h2d")
    standin.play(link_gb_s=6)
    assert "PCIe" in standin.probe().stderr


def test_pcie_figures_are_left_out_where_the_link_is_c2c(standin):
    standin.configure(routes="h2d", time_budget="100ms")
    standin.play(gpus=2, c2c_1=1)
    gpus = json.loads(standin.probe("--format=json").stdout)["gpus"]
    for key in "link_ceiling_gb_s", "link_generation", "link_width":
        assert gpus[0][key] and gpus[1][key] is None


def test_little_free_memory_shrinks_the_sweep(standin, tmp_path):
    standin.configure(routes="d2d", device_memory="1GiB")
    standin.play(free_memory=200 * MIB)
    standin.probe("--samples", tmp_path / "samples.csv")
    assert max(int(row["bytes"]) for row in read_rows(tmp_path / "samples.csv")) <= 100 * MIB
    assert threshold() > 128 * KIB


def test_entries_follow_the_uuid_and_the_others_are_kept(standin, policy_path):
    older = standin_entry(1, cuda="13.0")
    write_policy(policy_path, older)
    standin.configure(routes="d2d")
    standin.play(gpus=2, crossover_1=800 * KIB, mig_1=1)
    standin.probe("--device", "0", env={"CUDA_VISIBLE_DEVICES": "1,0"})
    before = read_entries(policy_path)
    assert set(before) == {SECOND, (older["uuid"], "13.0")}
    assert query("d2d", 1, "512KiB", "--flags-only", "--gpu", SECOND[0]) == "overlap"
    standin.probe("--device", FIRST[0])
    after = read_entries(policy_path)
    del after[FIRST]
    assert after == before


def test_a_dry_run_and_another_output_leave_the_policy_alone(standin, policy_path, tmp_path):
    standin.configure(routes="d2d")
    assert "threshold" in standin.probe("--dry-run").stdout
    standin.probe("--output", tmp_path / "other.yaml")
    assert list(read_entries(tmp_path / "other.yaml")) == [FIRST]
    assert not policy_path.exists()
    assert not (policy_path.parent / "samples").exists()


def test_a_hostile_name_stays_text(standin, policy_path, tmp_path):
    name = 'a "GPU": [é] #, \\n \x1b[2J\n# gpu: x\udcff'
    standin.configure(routes="d2d")
    options = "--format", "json", "--samples", tmp_path / "samples.csv"
    (gpu,) = json.loads(standin.probe(*options, env={"STANDIN_NAME": name}).stdout)["gpus"]
    assert gpu["name"].startswith('a "GPU": [é] #, \\n ') and gpu["name"].isprintable()
    assert gpu["threshold_bytes"] == threshold()
    copytune("fit", tmp_path / "samples.csv", "--output", tmp_path / "fitted.yaml")
    for path in policy_path, tmp_path / "fitted.yaml":
        assert [entry["name"] for entry in read_entries(path).values()] == [gpu["name"]]
    assert "\x1b" not in standin.probe(env={"STANDIN_NAME": name}).stdout


def test_eight_gpus_get_a_line_each_and_detail_on_request(standin):
    standin.configure(routes="h2d", time_budget="100ms")
    standin.play(gpus=8, link_gb_s_5=6, processes_6=1)
    result = standin.probe(status=75)
    rows = [line.split() for line in result.stdout.splitlines()[2:]]
    assert [row[0] for row in rows] == list("01234567") and len({row[1] for row in rows}) == 8
    assert [row[-1] for row in rows] == ["measured"] * 5 + ["slow", "skipped", "measured"]
    assert f"GPU 5 ({rows[5][1]}): h2d peaks at 6" in result.stderr
    assert f"GPU 6 ({rows[6][1]}) is not measured" in result.stderr
    assert standin.probe("--verbose", status=75).stdout.count("  changed ") == 7
    assert standin.probe("--device", 7).stdout.count("  changed ") == 1

    standin.play(gpus=7)
    result = standin.probe("--if-stale")
    last = result.stdout.splitlines()[-1].split()
    assert (last[0], last[1], last[-1]) == ("-", rows[7][1], "missing")
    assert f"GPU {rows[7][1]}: it has vanished" in result.stderr


def test_a_terminal_shows_progress(standin):
    standin.configure(routes="d2d")
    screen, terminal = pty.openpty()
    command = [COPYTUNE, "probe", "--config", standin.config]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stderr=terminal, stdout=subprocess.DEVNULL, env=environment):
        os.close(terminal)
        shown = b""
        try:
            while chunk := os.read(screen, 4096):
                shown += chunk
        except OSError:
            os.close(screen)
    assert b"\r" in shown.replace(b"\r\n", b"")


def test_a_staged_batch_is_timed_the_same_way_when_it_is_repeated(standin, tmp_path):
    """Either direction must go on by its link's best strategy, whichever was measured last."""
    standin.configure(time_budget="3s")
    standin.play(noise_percent=0)
    standin.probe("--samples", tmp_path / "samples.csv")
    times = {}
    for row in read_rows(tmp_path / "samples.csv"):
        if row["strategy"] == "staged" and row["count"] == "16":
            times.setdefault((row["route"], row["bytes"]), []).append(float(row["latency_us"]))
    repeated = {shape: each for shape, each in times.items() if len(each) > 1}
    assert "pageable-h2d" in {route for route, _ in repeated}
    assert not {shape for shape, each in repeated.items() if max(each) > 1.1 * min(each)}
