# SPDX-License-Identifier: Apache-2.0
"""What the commands make of the strided times in a recording of an H200."""

import re

import pytest
from support import KIB, RECORDINGS, copytune, query, read_entries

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
