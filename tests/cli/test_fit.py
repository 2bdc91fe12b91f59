# SPDX-License-Identifier: Apache-2.0
"""copytune fit, on recordings of real GPUs and on samples with a known answer."""

import random
import re

import pytest
from support import (
    KIB,
    RECORDINGS,
    copytune,
    decisions,
    query,
    read_entries,
    standin_uuid,
    threshold,
)

ALL = sorted(RECORDINGS.glob("*.csv"))
FLAG_INERT = [path for path in ALL if path.stem.endswith("13.0")]
FLAG_WORKS = [path for path in ALL if path not in FLAG_INERT]
QUARTER_OCTAVE = 2**0.25


def each(paths):
    return pytest.mark.parametrize("recording", paths, ids=lambda path: path.stem)


@pytest.fixture
def fit(policy_path):
    """Fits into the policy in force, and returns what its entries decide."""

    def fit(*samples):
        copytune("fit", *samples, "--output", policy_path)
        return {key: decisions(entry) for key, entry in read_entries(policy_path).items()}

    return fit


@pytest.fixture
def samples(tmp_path):
    """Writes samples of single d2d copies on two engines that cross at the given size."""

    def samples(crossover, gpu=0, spoil=lambda size, strategy: 1):
        lines = ["# gpu: Model", f"# uuid: {standin_uuid(gpu)}", "# cuda: 13.2", "# driver: 580.10"]
        lines.append("route,count,bytes,strategy,engine,latency_us")
        for size in (round(KIB * QUARTER_OCTAVE**step) for step in range(60)):
            for strategy, engine, latency_us in (
                ("overlap", "ce", 7 + size / 94e3),
                ("batch", "sm", 7 + crossover / 94e3 + (size - crossover) / 1490e3),
            ):
                latency_us *= spoil(size, strategy)
                lines.append(f"d2d,1,{size},{strategy},{engine},{latency_us:.3f}")
        path = tmp_path / f"gpu-{gpu}.csv"
        path.write_text("\n".join(lines) + "\n")
        return path

    return samples


@each(FLAG_WORKS)
def test_an_h100_or_h200_crosses_near_200_kib(fit, recording):
    (entry,) = fit(recording).values()
    assert entry["flag_works"]
    assert 128 * KIB <= threshold() <= 320 * KIB
    assert query("d2d", 1, "4KiB") == "overlap"
    assert query("d2d", 1, "32MiB") != "overlap"
    assert query("d2d", 1024, "256KiB", "--flags-only") == "overlap"


@each(FLAG_INERT)
def test_an_inert_flag_keeps_the_default(fit, recording):
    (entry,) = fit(recording).values()
    assert not entry["flag_works"]
    assert threshold() == 128 * KIB
    assert "changes nothing" in copytune("fit", recording).stdout


@each(ALL)
def test_the_kernel_wins_many_small_copies(fit, recording):
    fit(recording)
    assert {query(route, 256, "1KiB") for route in ("d2d", "h2d", "d2h")} == {"kernel"}


@pytest.mark.parametrize("route", ["pageable-h2d", "pageable-d2h"])
def test_the_kernel_never_gets_pageable_memory_however_fast(fit, tmp_path, route):
    def kernel_rows(route):
        text = re.sub(r"^(?!d2d,)[\w-]+,\d.*\n", "", FLAG_WORKS[0].read_text(), flags=re.MULTILINE)
        (tmp_path / "renamed.csv").write_text(text.replace("d2d,", f"{route},"))
        (entry,) = fit(tmp_path / "renamed.csv").values()
        return "kernel" in str(entry["best"].get(route))

    assert kernel_rows("h2d")
    assert not kernel_rows(route)


@each(ALL)
def test_the_order_of_rows_and_a_second_fit_change_nothing(fit, recording, policy_path, tmp_path):
    first = fit(recording)
    assert fit(recording) == first
    lines = recording.read_text().splitlines()
    columns, *rows = (line for line in lines if not line.startswith("#"))
    random.Random(1).shuffle(rows)
    shuffled = tmp_path / "shuffled.csv"
    shuffled.write_text("\n".join([*(it for it in lines if it.startswith("#")), columns, *rows]))
    policy_path.unlink()
    assert fit(shuffled) == first


@pytest.mark.parametrize("crossover", [48 * KIB, 300 * KIB, 2048 * KIB])
def test_the_threshold_is_within_a_quarter_octave(fit, samples, crossover):
    fit(samples(crossover))
    assert crossover / QUARTER_OCTAVE <= threshold() <= crossover * QUARTER_OCTAVE


def test_an_early_false_crossing_is_not_the_threshold(fit, samples):
    fit(samples(512 * KIB, spoil=lambda *cell: 2 if cell == (8 * KIB, "overlap") else 1))
    assert 400 * KIB <= threshold() <= 640 * KIB


def test_a_value_is_displaced_only_by_a_margin(fit, samples):
    fit(samples(133 * KIB))
    assert threshold() == 128 * KIB
    fit(samples(500 * KIB))
    stored = threshold()
    fit(samples(520 * KIB))
    assert threshold() == stored > 128 * KIB
    fit(samples(1500 * KIB))
    assert threshold() > 2 * stored


def test_entries_merge_by_gpu_and_cuda_version(fit, samples):
    before = fit(samples(300 * KIB, gpu=0), samples(600 * KIB, gpu=1))
    after = fit(FLAG_INERT[0], FLAG_WORKS[0])
    assert len(after) == 4
    assert {key: after[key] for key in before} == before


def test_files_of_one_gpu_are_repeats(fit, samples, policy_path, tmp_path):
    texts = [samples(size * KIB).read_text() for size in (300, 600, 2000)]
    paths = [tmp_path / name for name in ("a", "b", "c", "joined")]
    for path, text in zip(paths, [*texts, "".join(texts)], strict=True):
        path.write_text(text)
    apart = fit(*paths[:3])
    assert 500 * KIB <= threshold() <= 600 * KIB
    policy_path.unlink()
    assert fit(paths[3]) == apart


def test_the_output_may_not_be_an_input(samples, tmp_path):
    path = samples(300 * KIB)
    text = path.read_text()
    (tmp_path / "link").symlink_to(path)
    before = set(tmp_path.iterdir())
    for output in path, tmp_path / "state/.." / path.name, tmp_path / "link":
        assert "overwrite" in copytune("fit", ALL[0], path, "--output", output, status=64).stderr
    assert (path.read_text(), set(tmp_path.iterdir())) == (text, before)


def test_nothing_is_written_unasked(policy_path):
    assert "recording" in copytune("fit", ALL[0]).stdout
    assert not list(policy_path.parent.iterdir())


def test_a_failure_leaves_the_policy_untouched(fit, policy_path, tmp_path):
    fit(FLAG_WORKS[0])
    stored = policy_path.read_bytes()
    broken = tmp_path / "broken.csv"
    broken.write_text(ALL[0].read_text() + "d2d,one\n")
    for bad, status in (broken, 65), (tmp_path / "missing.csv", 66):
        result = copytune("fit", FLAG_INERT[0], bad, "--output", policy_path, status=status)
        assert str(bad) in result.stderr
    assert "cannot write" in copytune("fit", ALL[0], "--output", broken / "a", status=73).stderr
    assert "is missing" in copytune("fit", "--output", policy_path, status=64).stderr
    assert policy_path.read_bytes() == stored
