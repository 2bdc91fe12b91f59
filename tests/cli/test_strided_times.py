# SPDX-License-Identifier: Apache-2.0
"""What the commands make of the strided times in a recording of an H200."""

import json
import re
from xml.etree import ElementTree

import pytest
from support import KIB, RECORDINGS, copytune, query, read_entries, standin_entry, write_policy

RECORDING = RECORDINGS / "h200-cuda-13.2.csv"
ON_LINK = "h2d", "d2h", "pageable-h2d", "pageable-d2h"
TABLES = [("strided", it) for it in ("d2d", *ON_LINK)] + [("host_strided", it) for it in ON_LINK]
# The driver's 2D call keeps a copy unless another strategy is clearly faster.
CLEAR_GAIN = 1.15

each_table = pytest.mark.parametrize(("form", "route"), TABLES)


@pytest.fixture(autouse=True)
def fitted(policy_path):
    copytune("fit", RECORDING, "--output", policy_path)


def notes(form, route):
    """The recording's times for each strategy, as text."""
    found = dict(re.findall(rf"^# {form}: {route}: (\w+): (.*)$", RECORDING.read_text(), re.M))
    assert set(found) == {"loop", "staged" if route.startswith("pageable") else "kernel"}
    return found


def measured_shapes(form, route):
    """Yields a number of rows, their width, and each strategy's time for them in us."""
    starts_us, rows_us = {}, {}
    for strategy, text in notes(form, route).items():
        starts_us[strategy] = float(re.match(r"start ([\d.]+)", text)[1])
        for number, unit, time_us in re.findall(r"(\d+)(B|KiB) ([\d.]+)", text):
            width = int(number) * {"B": 1, "KiB": KIB}[unit]
            rows_us.setdefault(width, {})[strategy] = float(time_us)
    assert len(rows_us) == 8
    for width, row_us in rows_us.items():
        for rows in 2, 1000, 100_000:
            yield rows, width, {it: starts_us[it] + rows * row_us[it] for it in starts_us}


def ask(form, route, rows, width, *more):
    return query(route, rows, width, "--form", form.replace("_", "-"), *more)


@each_table
def test_the_policy_holds_the_recorded_times(policy_path, form, route):
    (entry,) = read_entries(policy_path).values()
    assert entry[form][route] == notes(form, route)


@each_table
def test_explain_gives_the_recorded_times(form, route):
    for rows, width, times_us in measured_shapes(form, route):
        line = re.search(r"^ +times +(.*)", ask(form, route, rows, width, "--explain"), re.M)[1]
        said_us = {name: float(time) for name, time in re.findall(r"(\w+) ([\d.]+) us", line)}
        assert said_us == pytest.approx(times_us, rel=0.01), (rows, width)


@each_table
def test_the_faster_strategy_is_picked(form, route):
    """Also staged are the rows whose bytes would be staged if they had no gaps."""
    for rows, width, times_us in measured_shapes(form, route):
        (rival,) = set(times_us) - {"loop"}
        gain = times_us["loop"] / times_us[rival]
        if gain > CLEAR_GAIN or query(route, 1, rows * width) == "staged":
            assert ask(form, route, rows, width) == rival, (rows, width, gain)
        elif gain < 1:
            assert ask(form, route, rows, width) == "loop", (rows, width, gain)


def test_the_kernel_gets_narrow_rows_unless_the_gaps_are_in_host_memory():
    assert ask("strided", "d2h", 100_000, 16) == "kernel"
    assert ask("host_strided", "d2h", 100_000, 16) == "loop"
    assert ask("strided", "d2h", 100_000, 4 * KIB) == "loop"


def row_rates_gb_s(form, route):
    """{strategy: {width: GB/s}}, from the recording."""
    rates = {}
    for strategy, text in notes(form, route).items():
        for number, unit, time_us in re.findall(r"(\d+)(B|KiB) ([\d.]+)", text):
            width = int(number) * {"B": 1, "KiB": KIB}[unit]
            rates.setdefault(strategy, {})[width] = width / float(time_us) / 1e3
    return rates


@each_table
def test_show_gives_the_recorded_times(standin, form, route):
    standin.play(init_error=100)
    gaps = "on the device" if form == "strided" else "in host memory"
    table = copytune("show").stdout.split(f"2D copies with gaps {gaps}")[1].split("\n\n")[0]
    line = re.search(rf"^ +{route} +(.*)", table, re.M)[1]
    shown = {name: rest for name, *rest in (it.replace(",", "").split() for it in line.split(";"))}
    (gpu,) = json.loads(copytune("show", "--format", "json").stdout)["gpus"]
    recorded = row_rates_gb_s(form, route)
    assert set(shown) == set(gpu["entry"][form][route]) == set(recorded)
    for strategy, rates in recorded.items():
        expected = [rates[width] for width in (16, 100, 4 * KIB)]
        assert list(map(float, shown[strategy])) == pytest.approx(expected, rel=0.01, abs=0.005)
        times = gpu["entry"][form][route][strategy]
        assert f"start {times['start_us']:.1f}" in notes(form, route)[strategy]
        listed = {it["bytes"]: it["bytes"] / it["time_ns"] for it in times["rows"]}
        assert listed == pytest.approx(rates, rel=0.01)


@each_table
def test_the_report_gives_the_recorded_times_and_marks_the_fastest(tmp_path, form, route):
    copytune("report", RECORDING, "--output", tmp_path / "report.html")
    page = ElementTree.parse(tmp_path / "report.html")
    table = page.findall(".//{*}table[@class='strided']")[form == "host_strided"]
    rows = {it[1].text: it[3:] for it in table[1] if it[0].text == route}
    recorded = row_rates_gb_s(form, route)
    assert set(rows) == set(recorded)
    for strategy, cells in rows.items():
        for width, cell in zip((4, 16, 100, 256, KIB, 4 * KIB, 64 * KIB), cells, strict=True):
            rate = recorded[strategy][width]
            assert float("".join(cell.itertext())) == pytest.approx(rate, rel=0.01, abs=0.005)
            assert bool(len(cell)) == (rate == max(it[width] for it in recorded.values()))


def test_show_gives_no_rate_for_rows_that_take_no_time(standin, policy_path):
    standin.play(init_error=100)
    write_policy(policy_path, standin_entry(strided={"d2d": {"loop": "100B 0, 4KiB 1"}}))
    assert "loop -, -, 4.10\n" in copytune("show").stdout
