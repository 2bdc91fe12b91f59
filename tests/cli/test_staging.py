# SPDX-License-Identifier: Apache-2.0
"""What the commands make of samples of the staged strategy."""

import json
import re
from xml.etree import ElementTree

import pytest
from support import KIB, MIB, RECORDINGS, copytune, query, read_entries, standin_uuid

RECORDING = RECORDINGS / "h100-staged-cuda-13.2.csv"
PAGEABLE = "pageable-h2d", "pageable-d2h"
STAGING = "128KiB 2 x 128KiB, 8MiB 6 x 1MiB"


@pytest.fixture
def samples(tmp_path):
    """Single uploads. Cold, staged takes half the driver's time; cached, `cached_ratio` of it."""

    def samples(cached_ratio=0.5, note=f"# staging: pageable-h2d: {STAGING}"):
        lines = ["# gpu: Model", f"# uuid: {standin_uuid(0)}", "# cuda: 13.2", note]
        lines.append("route,count,bytes,strategy,latency_us,pipelined_us,cached_us")
        for size in (64 * KIB << step for step in range(10)):
            cold_us = size / 5e3
            cached_us = cold_us / 4 if size <= MIB else 0
            for strategy in "batch", "overlap":
                lines.append(f"pageable-h2d,1,{size},{strategy},{cold_us},{cold_us},{cached_us}")
            times = f"{cold_us / 2},{cold_us / 2},{cached_us * cached_ratio}"
            lines.append(f"pageable-h2d,1,{size},staged,{times}")
        path = tmp_path / "samples.csv"
        path.write_text("\n".join(lines) + "\n")
        return path

    return samples


@pytest.fixture
def fit(policy_path):
    def fit(samples):
        copytune("fit", samples, "--output", policy_path)
        (entry,) = read_entries(policy_path).values()
        return entry

    return fit


@pytest.mark.parametrize("route", PAGEABLE)
def test_an_h100_stages_large_copies_and_long_batches(fit, route):
    fit(RECORDING)
    assert query(route, 1, "64MiB") == query(route, 4096, "256") == "staged"
    assert query(route, 1, "8") != "staged"


def test_only_a_key_that_old_clients_skip_names_it(fit):
    entry = fit(RECORDING)
    assert set(entry["preferred"]) == set(PAGEABLE)
    assert "staged" not in str([entry["best"], entry["flag"]])
    assert entry["best"]["pageable-d2h"]["latency"][1].startswith("loop")


@pytest.mark.parametrize(("cached_ratio", "is_staged"), [(0.9, True), (1.2, False)])
def test_it_must_not_lose_on_cached_memory(fit, samples, cached_ratio, is_staged):
    fit(samples(cached_ratio))
    assert (query("pageable-h2d", 1, "512KiB") == "staged") == is_staged
    assert query("pageable-h2d", 1, "16MiB") == "staged"


@pytest.mark.parametrize("threads", [1, 2])
def test_a_run_with_helpers_may_be_staged_even_so(fit, samples, threads):
    fit(samples(1.2, f"# staging: pageable-h2d: 128KiB {threads} x 128KiB"))
    answers = [query("pageable-h2d", 1, size, "--goal=throughput") for size in ("256KiB", "512KiB")]
    assert [it == "staged" for it in answers] == [False, threads > 1]


@pytest.mark.parametrize(
    "note",
    [
        f"# staging: pageable-h2d: {STAGING}",
        f'"# staging: pageable-h2d: {STAGING}",,,,,',
        f"# staging: pageable-h2d: {STAGING},,,,",
        "# Staging: Pageable_H2D: 128 KiB 2x128k; 8 MB 6 X 1 MiB;;;;",
    ],
)
def test_the_note_reaches_the_policy_as_a_spreadsheet_saves_it(fit, samples, note):
    assert fit(samples(note=note))["staging"] == {"pageable-h2d": STAGING}


def test_a_bad_note_is_named(samples):
    result = copytune("fit", samples(note="# staging: pageable-h2d: 6 threads"), status=65)
    assert "line 4" in result.stderr and "is not a row of staging" in result.stderr


def test_show_and_explain_give_the_threads_and_the_chunk(fit, samples):
    fit(samples())
    assert re.search(f"pageable-h2d +{STAGING}", copytune("show").stdout)
    (gpu,) = json.loads(copytune("show", "--format", "json").stdout)["gpus"]
    assert gpu["entry"]["staging"]["pageable-h2d"][1] == {
        "from_bytes": 8 * MIB,
        "threads": 6,
        "chunk_bytes": MIB,
    }
    assert "6 threads, in chunks of 1 MiB" in query("pageable-h2d", 1, "8MiB", "--explain")
    assert "2 threads, in chunks of 128 KiB" in query("pageable-h2d", 1, "7MiB", "--explain")


def picture(folder, samples, title):
    copytune("report", samples, "--output", folder / "page.html")
    page = ElementTree.fromstring((folder / "page.html").read_text().replace(" xmlns=", " ns="))
    return page.find(f".//svg[@aria-label='{title} pageable host to device']")


def test_the_report_maps_the_sizes_that_it_wins(samples, tmp_path):
    winners = picture(tmp_path, samples(cached_ratio=1.2), "Winner for latency:")
    assert [run.find("title").text for run in winners.findall("g")] == [
        "1 copy of 64 KiB to 128 KiB: overlap",
        "1 copy of 256 KiB to 1 MiB: batch",
        "1 copy of 2 MiB to 32 MiB: staged",
    ]
    assert winners.findall("g/rect")[-1].get("class") == "run c4"


def test_the_report_draws_its_curve_at_half_the_drivers_time(samples, tmp_path):
    plot = picture(tmp_path, samples(), "Time: 1 copy,")
    y_px = {
        "".join(curve.itertext()).strip(): [
            float(point.split(",")[1]) for point in curve.find("polyline").get("points").split()
        ]
        for curve in plot.findall("g")
    }
    # The driver's time doubles with each size, so staged takes as long as it does one size earlier.
    assert len(y_px["staged"]) == 10
    assert y_px["staged"][1:] == pytest.approx(y_px["batch"][:-1], abs=0.2)
