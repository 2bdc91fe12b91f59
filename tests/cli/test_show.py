# SPDX-License-Identifier: Apache-2.0
"""copytune show"""

import json
import os
import pty
import random
import re
import shutil
import subprocess
import time

import pytest
from support import COPYTUNE, KIB, copytune, needs_kernels, run, standin_uuid
from views import HOSTILE_NAMES, entry, write_policy


@pytest.fixture
def show(standin):
    """Runs the command with a known configuration, and no GPU until the test plays one."""
    standin.play(init_error=100)

    def call(*arguments, **options):
        result = copytune("show", "--config", standin.config, *arguments, **options)
        assert result.stderr == ""
        return result.stdout

    return call


def as_json(show, **options):
    return json.loads(show("--format", "json", **options))


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def as_metrics(show):
    """{(name, labels): value}, once promtool (where there is one) has passed the text."""
    text = show("--format", "prometheus")
    if shutil.which("promtool"):
        run("promtool", "check", "metrics", input=text)
    metrics = {}
    for line in text.splitlines():
        if line.startswith("#"):
            continue
        name, labels, value = re.fullmatch(r"copytune_(\w+)(?:\{(.*)\})? (\S+)", line).groups()
        values = re.findall(r'\w+="((?:[^"\\]|\\.)*)"', labels or "")
        key = (name, *(re.sub(r"\\(.)", r"\1", text) for text in values))
        assert key not in metrics
        metrics[key] = float(value)
    return metrics


def test_with_no_gpu_and_no_policy(show, policy_path):
    assert "threshold 128 KiB, the built-in default" in lines(show())
    assert f"{policy_path} does not exist" in show()
    shown = as_json(show)
    assert (shown["exists"], shown["source"], shown["gpus"]) == (False, "default", [])
    assert "no GPU" in shown["why_no_gpu"]
    assert as_metrics(show) == {
        ("policy_present",): 0,
        ("host_threshold_bytes",): 131072,
        ("enabled",): 1,
        ("held",): 0,
        ("gpus",): 0,
    }


def test_ranges_are_resolved_and_merged(show, policy_path):
    write_policy(policy_path, entry())
    tables = [lines(block)[1:] for block in show().split("\n\n")[3:]]
    assert tables == [
        [
            "d2d 1 overlap <= 184 KiB < batch",
            "2-3 overlap <= 300 KiB < batch",
            "4+ overlap <= 8 KiB < kernel <= 16 MiB < batch",
            "pageable-d2h any loop",
            "other routes any overlap <= 128 KiB < batch",
        ],
        [
            "d2d 1 overlap <= 184 KiB < batch",
            "2+ overlap <= 300 KiB < batch",
            "other routes any overlap <= 128 KiB < batch",
        ],
    ]
    assert "d2d any overlap" in lines(show("--goal", "busy"))
    assert "no ranges for throughput" in show("--all")


def test_a_long_table_is_cut_to_three_rows_unless_all_is_asked(show, policy_path):
    rows = {count: f"kernel <= {count}KiB < flag" for count in (1, 2, 4, 12, 20, 50, 100)}
    write_policy(policy_path, entry(best={"d2d": {"latency": rows}}, flag={}))

    def counts(text):
        return re.findall(r"(\S+)  kernel", text)

    assert counts(show()) == ["1", "12-19", "100+"]
    assert "left out" in show() and "left out" not in show("--all")
    assert counts(show("--all")) == ["1", "2-3", "4-11", "12-19", "20-49", "50-99", "100+"]


def test_a_set_threshold_shows_in_the_ranges(show, policy_path):
    write_policy(policy_path, entry(), threshold="4KiB")
    assert "threshold 4 KiB, set in the policy (measured: 184 KiB)" in lines(show())
    assert "4+ overlap <= 4 KiB < batch <= 8 KiB < kernel <= 16 MiB < batch" in lines(show())
    always = lines(show(env={"COPYTUNE_THRESHOLD": "always"}))
    assert "threshold always, set by COPYTUNE_THRESHOLD (measured: 184 KiB)" in always
    assert "all routes any overlap" in always


def random_rows(rng, strategies):
    rows = {}
    for count in rng.sample(range(1, 9), 3):
        edges = sorted(rng.sample([1, 64, 128, 184, 300, 4096], rng.randrange(3)))
        names = rng.sample(strategies, 2) * 2
        rows[count] = "".join(f"{n} <= {e}KiB < " for n, e in zip(names, edges, strict=False))
        rows[count] += names[len(edges)]
    return {"d2d": {"latency": rows}}


@pytest.mark.parametrize("seed", range(4))
def test_the_ranges_are_what_query_answers(show, policy_path, seed):
    rng = random.Random(seed)
    stored = entry(
        best=random_rows(rng, ["flag", "kernel", "loop"]),
        flag=random_rows(rng, ["batch", "overlap"]),
    )
    write_policy(policy_path, stored, **({"threshold": "100KiB"} if seed == 0 else {}))
    gpu = as_json(show)["gpus"][0]
    for _ in range(25):
        key, more = rng.choice([("best", []), ("flag", ["--flags-only"])])
        count = rng.randrange(1, 10)
        size = rng.choice([1, 64, 100, 128, 184, 300, 4096]) * KIB + rng.randrange(2)
        row = [row for row in gpu[key]["d2d"]["latency"] if row["from_count"] <= count][-1]
        shown = next(span for span in row["sizes"] if size <= (span["up_to_bytes"] or size))
        asked = copytune("query", "--route=d2d", "--count", count, "--bytes", size, *more)
        assert asked.stdout.strip() == shown["strategy"], (key, count, size)


@pytest.mark.parametrize(
    ("hours", "phrase"), [(0, "just now"), (1.5, "1 hour ago"), (80, "3 days ago"), (-5, "future")]
)
def test_age(show, policy_path, hours, phrase):
    then = time.gmtime(time.time() - hours * 3600)
    write_policy(policy_path, entry(time=time.strftime("%Y-%m-%dT%H:%M:%SZ", then)))
    assert phrase in show()
    assert as_json(show)["gpus"][0]["entry"]["age_s"] == pytest.approx(hours * 3600, abs=60)


def test_which_gpu_uses_which_entry(show, policy_path, standin):
    standin.play(gpus=4, name_2="Other", name_3="Third")
    stored = [entry(0), entry(3, name="Third", cuda="13.0"), entry(8), entry(9, name="Gone")]
    write_policy(policy_path, *stored)
    gpus = as_json(show)["gpus"]
    assert [(gpu["ordinal"], gpu["source"]) for gpu in gpus[:4]] == list(
        enumerate(["measured", "same-model", "default", "default"])
    )
    assert gpus[1]["entry"]["uuid"] == standin_uuid(0)
    cuda = "the CUDA version differs: measured under 13.0, now 13.2"
    assert [gpu["mismatch"] for gpu in gpus] == [
        None,
        None,
        "the UUID and the GPU name differ: measured on 'Stand-in H100', here 'Other'",
        cuda,
        cuda,
        "the UUID differs, and another entry serves the GPUs of this model",
        "the UUID and the GPU name differ: measured on 'Gone', here 'Stand-in H100'",
    ]
    assert {f"no entry {cuda}", f"not in use {cuda}"} < set(lines(show("--all")))
    present = [value for key, value in as_metrics(show).items() if key[0] == "gpu_present"]
    assert present == [1, 1, 1, 1, 0, 0, 0]


def test_like_gpus_print_their_ranges_once(show, policy_path, standin):
    standin.play(gpus=8)
    write_policy(policy_path, *map(entry, range(8)))
    assert show("--goal", "latency").count("The best strategy") == 1
    assert show("--all", "--goal", "latency").count("The best strategy") == 8


@needs_kernels
def test_staleness_names_the_field_and_agrees_with_check(show, standin):
    standin.play()
    standin.probe()
    for settings, reason in [({}, None), ({"driver": "590.1"}, "kernel driver differs")]:
        standin.play(**settings)
        gpu = as_json(show)["gpus"][0]
        assert gpu["stale"] == bool(reason)
        assert as_metrics(show)["stale", gpu["uuid"], gpu["name"], "13.2"] == bool(reason)
        assert reason in show() if reason else "  stale " not in show()
        copytune("check", "--config", standin.config, status=int(bool(reason)))


def test_a_gpu_that_the_configuration_leaves_out_is_not_stale(show, standin):
    standin.play(gpus=2)
    standin.configure(gpus="[1]")
    assert [gpu["stale"] for gpu in as_json(show)["gpus"]] == [False, True]


def test_a_configuration_that_is_not_in_force_yet(show, policy_path, standin):
    standin.configure(threshold="1MiB")
    assert "copytune probe --if-stale" in show()
    write_policy(policy_path, configured={"threshold": "1MiB"})
    assert as_json(show)["config_pending"] is False


def test_metrics(show, policy_path):
    older = entry(cuda="13.0", flag_works=False, threshold="always", engines={}, peak_gb_s={})
    write_policy(policy_path, entry(), older)
    metrics = as_metrics(show)
    new, old = ((standin_uuid(0), "Stand-in H100", cuda) for cuda in ("13.2", "13.0"))
    expected = {
        ("host_threshold_bytes",): 184 * KIB,
        ("threshold_bytes", *new): 184 * KIB,
        ("threshold_bytes", *old): float("inf"),
        ("threshold_source", *new, "measured"): 1,
        ("threshold_source", *new, "set"): 0,
        ("flag_works", *new): 1,
        ("flag_works", *old): 0,
        ("entry_timestamp_seconds", *new): 1767323045,
        ("peak_bytes_per_second", *new, "d2d"): 1.49e12,
        ("peak_bytes_per_second", *old, "d2d"): None,
        ("engine_bytes_per_second", *new, "ce"): 94e9,
        ("engine_latency_seconds", *new, "ce"): 7.1e-6,
    }
    assert {key: metrics.get(key) for key in expected} == expected


@pytest.mark.parametrize("name", HOSTILE_NAMES)
def test_a_name_stays_text(show, policy_path, standin, name):
    standin.play(name=name + "\x1b[2J")
    write_policy(policy_path, entry(1, name=name + "\nx"))
    assert f"GPU 0 (ffff:41:00.0): {name}?[2J, CUDA" in show()
    assert [gpu["name"] for gpu in as_json(show)["gpus"]] == [name + "?[2J", name + "?x"]
    assert {key[2] for key in as_metrics(show) if key[1:]} == {name + "?[2J", name + "?x"}


def on_a_terminal(config, **env):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    subprocess.run(
        [COPYTUNE, "show", "--config", config], stdout=theirs, env=environment, check=True
    )
    text = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return text


def test_colour_is_for_a_terminal_that_wants_it(show, standin):
    assert "\x1b" not in show(env={"TERM": "xterm"})
    assert b"\x1b[" in on_a_terminal(standin.config)
    assert b"\x1b" not in on_a_terminal(standin.config, NO_COLOR="1")
    assert b"\x1b" not in on_a_terminal(standin.config, TERM="dumb")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--format", "xml"], 64),
        (["--format", "json", "--all"], 64),
        (["--goal", "speed"], 64),
        (["--policy", "/nonexistent.yaml"], 66),
        (["--config", "/nonexistent.yaml"], 66),
        (["--policy", __file__], 65),
    ],
)
def test_bad_input(arguments, status):
    result = copytune("show", *arguments, status=status)
    assert result.stdout == ""
    assert result.stderr.startswith("copytune: ")
