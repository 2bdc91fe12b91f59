# SPDX-License-Identifier: Apache-2.0
"""copytune report"""

import json
import math
import random
import re
from xml.etree import ElementTree

import pytest
from hosts import samples, uuid
from support import KIB, RECORDINGS, SOURCE, copytune, standin_uuid, write_policy
from views import COARSE, COARSE_13_0, HOSTILE_NAMES

COLUMNS = "route,count,bytes,strategy,engine,latency_us,submit_us,pipelined_us,device_us,busy_us"
SIZES = [1 << power for power in range(8, 27)]
MODEL = {"overlap": ("ce", 7, 94), "batch": ("sm", 9.6, 1490), "loop": ("sm", 11, 1400)}


def recording(name="Model", ceiling=1676, kernel_us=12):
    """Engines that cross at 255 KiB, with three repeats 2% apart; a kernel that wins at 64."""
    lines = [f"# gpu: {name}", f"# uuid: {standin_uuid(0)}", "# cuda: 13.2"]
    lines += [f"# memory_ceiling_gb_s: {ceiling}", COLUMNS]
    for count in (1, 64):
        model = {**MODEL, "kernel": ("sm", kernel_us / count, 1400)}
        for strategy, (engine, start_us, gb_s) in model.items():
            for size in SIZES:
                host, device = count * start_us, count * size / gb_s / 1e3
                for time in ((host + device) * factor for factor in (0.98, 1, 1.02)):
                    busy = time + (2000 if engine == "sm" else 0)
                    times = ",".join(f"{t:.4f}" for t in (time, host, time, device + 1, busy))
                    lines.append(f"d2d,{count},{size},{strategy},{engine},{times}")
    return "\n".join(lines) + "\n"


@pytest.fixture
def report(tmp_path):
    """Takes paths or the text of samples files, and gives the page, which is also valid XML."""

    def call(*sources, output="report.html"):
        paths = list(sources)
        for index, source in enumerate(sources):
            if isinstance(source, str):
                paths[index] = tmp_path / f"{index}.csv"
                paths[index].write_text(source)
        result = copytune("report", *paths, "--output", tmp_path / output)
        assert result.stdout + result.stderr == ""
        text = (tmp_path / output).read_text()
        assert not re.search(r"\b(nan|inf|null)\b", text)
        return ElementTree.fromstring(text.replace(" xmlns=", " data-xmlns="))

    return call


def text_of(element):
    return "".join(element.itertext())


def conclusion(page):
    return text_of(page.find(".//p[@id='conclusion']"))


def rows(page, table):
    found = page.findall(f".//table[@id='{table}']/tbody/tr")
    return [[text_of(cell).strip() for cell in row] for row in found]


def picture(page, title):
    return page.find(f".//svg[@aria-label='{title}']")


def points(element):
    return [tuple(map(float, pair.split(","))) for pair in element.get("points").split()]


def series(plot):
    return {text_of(group).strip(): group.find("polyline") for group in plot.findall("g")}


def scales(plot):
    """Functions from a size and from a value to a place, by the labels on the axes alone."""
    sizes, values = [], []
    for label in plot.findall("text"):
        if size := re.fullmatch(r"(\d+) (B|KiB|MiB)", label.text):
            factor = KIB ** ["B", "KiB", "MiB"].index(size[2])
            sizes.append((int(size[1]) * factor, float(label.get("x"))))
        elif re.fullmatch(r"[\d.]+", label.text):
            values.append((float(label.text), float(label.get("y")) - 4))

    def through(first, last):
        slope = (last[1] - first[1]) / math.log(last[0] / first[0])
        return lambda value: pytest.approx(first[1] + slope * math.log(value / first[0]), abs=0.4)

    return through(sizes[0], sizes[-1]), through(values[0], values[-1])


def test_a_healthy_hosts_page_opens_with_a_conclusion_that_agrees_with_the_fit(report, tmp_path):
    page = report(COARSE)
    copytune("fit", COARSE, "--output", tmp_path / "fitted.yaml")
    threshold = json.loads(copytune("threshold", "--policy", tmp_path / "fitted.yaml").stdout)
    assert page.find("body")[1].get("id") == "conclusion"
    assert f"overlap flag is {threshold / KIB:.0f} KiB" in conclusion(page)
    assert "changes nothing" in conclusion(report(COARSE_13_0))


def test_it_says_what_pageable_copies_and_pinning_gain(report):
    lines = ["# host_threads: pin: 1MiB 1, 2MiB 0, 8MiB 4", recording()]
    for strategy, gb_s in ("loop", 10), ("batch", 10), ("overlap", 10), ("staged", 40):
        lines += [f"pageable-h2d,1,{n},{strategy},,{n / gb_s / 1e3},,,,\n" for n in SIZES[10:]]
    page = report(lines[1].replace(COLUMNS, f"{lines[0]}\n{COLUMNS}") + "".join(lines[2:]))
    assert conclusion(page).startswith(
        "Large uploads from pageable memory are 4.0× as fast with copytune. "
        "Pinning 8 MiB or more is faster with copytune. The threshold"
    )
    assert rows(page, "gains")[0][1:4] == [
        "40.0 GB/s 4.0× the driver's 10.0",
        "not measured",
        "faster from 8 MiB",
    ]


def test_a_policy_shows_only_the_gains_that_were_measured(report, tmp_path):
    staged = {
        "cuda": "13.2",
        "peak_gb_s": {"pageable-d2h": 40},
        "preferred": {"pageable-d2h": {"latency": {1: "best <= 1MiB < staged"}}},
    }
    names = "upload alloc register memcpy long_memcpy pread file_pages new_pages huge_pages"
    rates = {"plain_gb_s": "download 16, " + ", ".join(f"{name} 5" for name in names.split())}
    entries = [{**staged, **rates}, staged, {**staged, **rates, "preferred": {}}]
    entries = [{**entry, "uuid": uuid(number)} for number, entry in enumerate(entries)]
    write_policy(tmp_path / "policy.yaml", *entries)
    said = conclusion(report(tmp_path / "policy.yaml"))
    assert "are 2.5× as fast with copytune, on 1 of these 3 GPUs." in said
    assert "upload" not in said and "Pinning" not in said and "switches off" not in said
    write_policy(tmp_path / "policy.yaml", *entries, configured={"enabled": False})
    assert conclusion(report(tmp_path / "policy.yaml")).startswith("This policy switches off")


@pytest.mark.parametrize("name", ["host.csv", "host.yaml"])
def test_of_eight_gpus_the_degraded_one_comes_first_and_each_has_a_row(report, tmp_path, name):
    slow = {"h2d": 4, "d2h": 4}
    (tmp_path / "host.csv").write_text(
        "".join(samples(n, slow if n == 5 else None, host="a") for n in range(8))
    )
    copytune("fit", tmp_path / "host.csv", "--output", tmp_path / "host.yaml", status=None)
    page = report(tmp_path / name)
    faults = page.find("body")[1]
    (fault,) = faults.iter("li")
    assert faults.get("id") == "faults" and text_of(fault).startswith("#6 GPU-00000005: h2d peaks")
    assert [len(row) for row in rows(page, "gains")] == [5] * 8


def test_the_gain_is_the_geometric_mean_over_the_shapes(report):
    ratios = []
    for count in (1, 64):
        for size in SIZES:
            times = {s: count * (us + size / gb_s / 1e3) for s, (_, us, gb_s) in MODEL.items()}
            best = min(*times.values(), 12 + count * size / 1400e3)
            ratios.append(times["overlap" if size <= 128 * KIB else "batch"] / best)
    stated = re.search(r"([\d.]+)×, at most ([\d.]+)×", rows(report(recording()), "peaks")[0][-1])
    assert float(stated[1]) == pytest.approx(math.prod(ratios) ** (1 / len(ratios)), rel=0.02)
    assert float(stated[2]) == pytest.approx(max(ratios), rel=0.01)


def test_lines_spread_marks_and_ceiling_lie_where_the_axes_say(report):
    page = report(recording())
    plot = picture(page, "Time: 1 copy, device to device")
    x, y = scales(plot)
    lines = series(plot)
    assert list(lines) == ["loop (sm)", "batch (sm)", "overlap (ce)", "kernel (sm)"]
    times = [7 + size / 94e3 for size in SIZES]
    assert points(lines["overlap (ce)"]) == list(zip(map(x, SIZES), map(y, times), strict=True))
    band = points(plot.findall("polygon")[2])
    assert (band[0], band[-1]) == ((x(256), y(7 * 1.02)), (x(256), y(7 * 0.98)))

    def mark(name):
        return float(plot.find(f"path[@class='{name}']").get("d")[1:].split()[0])

    crossover_kib = int(re.search(r"crossover (\d+) KiB", text_of(plot))[1])
    assert 200 < crossover_kib <= 256
    assert (mark("default"), mark("crossover")) == (x(128 * KIB), x(crossover_kib * KIB))
    assert "ceiling 1676 GB/s" in text_of(plot)

    close_up = series(picture(page, "Time, close up: 1 copy, device to device"))
    assert len(points(close_up["overlap (ce)"])) == 7

    plot = picture(page, "Bandwidth: 1 copy, device to device")
    x, y = scales(plot)
    assert points(series(plot)["overlap (ce)"])[-1] == (x(SIZES[-1]), y(94))
    assert [level for _, level in points(plot.find("polyline[@class='ceiling']"))] == [y(1676)] * 2


def test_strategies_differ_by_more_than_colour(report):
    page = report(recording())
    lines = series(picture(page, "Time: 1 copy, device to device")).values()
    assert len({line.get("stroke-dasharray") for line in lines}) == 4
    labels = picture(page, "Winner for latency: device to device").findall("g/text")
    assert [label.text.split()[0] for label in labels] == ["overlap", "batch", "kernel"]
    assert page.find(".//pattern") is None  # labels on hatching are hard to read


def test_the_map_names_the_winners(report):
    def runs(page, goal):
        titles = picture(page, f"Winner for {goal}: device to device").findall("g/title")
        return [title.text for title in titles]

    page = report(recording())
    assert runs(page, "latency") == [
        "1 copy of 256 B to 128 KiB: overlap",
        "1 copy of 256 KiB to 64 MiB: batch",
        "64 copies of 256 B to 64 MiB: kernel",
    ]
    assert runs(page, "busy")[0] == "1 copy of 256 B to 64 MiB: overlap"
    near_tie = runs(report(recording(kernel_us=6.9)), "latency")
    assert near_tie[0].startswith("1 copy of 256 B to ") and near_tie[0].endswith("overlap")


def test_contrasts_share_a_scale(report):
    page = report(recording())
    for left, right in [("Host time", "Device time"), ("Time", "Time beside compute")]:
        titles = [f"{name}: 64 copies, device to device" for name in (left, right)]
        pair = next(
            block
            for block in page.iter("div")
            if [plot.get("aria-label") for plot in block] == titles
        )
        assert scales(pair[0])[1](100).expected == scales(pair[1])[1](100).expected


def test_what_the_samples_lack_is_said(report):
    text = text_of(report(COARSE))
    assert "no device_us" in text and "no busy_us" in text and "do not state the hard" in text
    assert "These samples have no" not in text_of(report(recording()))


def test_a_dropped_strategy_is_named(report):
    kept = [line for line in recording().splitlines(keepends=True) if ",overlap," not in line]
    page = report("".join([*kept[:3], "# dropped: overlap\n", *kept[3:]]))
    assert re.search("overlap.*wrong|wrong.*overlap", text_of(page.find(".//*[@id='faults']")))
    assert "overlap flag is never" in conclusion(page)


def test_the_tables_hold_every_cell(report):
    cells = report(recording()).findall(".//details/details//tbody/tr")
    assert len(cells) == 2 * 4 * len(SIZES)
    assert [cell.text for cell in cells[2]][:8] == [
        *("1", "256 B", "overlap", "ce", "3"),
        *("6.86", "7.14", "7.00"),
    ]


def test_several_recordings_are_compared(report):
    page = report(COARSE, COARSE_13_0.read_text() + recording())
    assert re.search(r"is \d+ KiB to \d+ KiB, on 2 of these 3 GPUs", conclusion(page))
    lines = series(picture(page, "Time of overlap: 1 copy, device to device"))
    assert list(lines) == ["#1 CUDA 13.2", "#2 CUDA 13.0", "#3 CUDA 13.2"]
    assert [row[2][:4] for row in rows(page, "origins")] == ["13.2", "13.0", "13.2"]


def test_twelve_recordings_get_a_line_each(report):
    page = report(*[recording()] * 12)
    assert len(series(picture(page, "Time of batch: 1 copy, device to device"))) == 12


def test_the_page_needs_nothing_else_and_has_both_schemes(report):
    page = report(*sorted(RECORDINGS.glob("*.csv")))
    markup = ElementTree.tostring(page, encoding="unicode")
    assert not re.search(r"<(script|link|img|iframe)|https?:|@import| src=", markup)
    ids = [element.get("id") for element in page.iter() if element.get("id")]
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:url\(|href=")#?([^)"]*)', markup)) <= set(ids)
    assert "prefers-color-scheme:dark" in markup


@pytest.mark.parametrize("name", HOSTILE_NAMES)
@pytest.mark.parametrize("output", ["report.html", "plot.svg"])
def test_a_name_stays_text(report, tmp_path, name, output):
    path = tmp_path / "<i>&'\".csv"
    path.write_text(recording(name))
    page, plain = report(path, output=output), report(recording(), output=output)
    assert f"{name} under CUDA 13.2" in text_of(page)
    assert [element.tag for element in page.iter()] == [element.tag for element in plain.iter()]


@pytest.mark.parametrize("seed", range(12))
def test_any_grid_stays_inside_its_pictures(report, seed):
    rng = random.Random(seed)
    sizes = [rng.randrange(1, 1 << rng.randrange(1, 29)) for _ in range(rng.choice([2, 3, 12]))]
    lines = recording().splitlines()[:5]
    for route in rng.sample(["d2d", "h2d", "pageable-d2h"], rng.randrange(1, 3)):
        for count in rng.sample([1, 2, 100, 2000], 2):
            for strategy in ["batch", "overlap", *rng.sample(["loop", "kernel"], rng.randrange(3))]:
                for size in sizes:
                    times = [f"{10 ** rng.uniform(-2, seed % 7):.4f}" for _ in range(5)]
                    times[1:] = [rng.choice([time, ""]) for time in times[1:]]
                    lines.append(f"{route},{count},{size},{strategy},,{','.join(times)}")
    for plot in report("\n".join(lines) + "\n").findall(".//svg[@viewBox]"):
        width, height = map(float, plot.get("viewBox").split()[2:])
        for shape in plot.findall(".//*[@points]"):
            assert all(0 <= x <= width and 0 <= y <= height for x, y in points(shape))
        assert all(float(box.get("width")) >= 0 for box in plot.iter("rect"))


def test_a_traces_columns_are_found_by_name(report, tmp_path):
    trace = (SOURCE / "tests/formats/1.1.0/trace.csv").read_text()
    lines = [
        line if line.startswith("#") else ";".join(f'"{cell}"' for cell in line.split(",")[::-1])
        for line in trace.splitlines()
    ]
    saved = "\ufeff" + "\r\n".join(lines).replace("saved_ns", "Saved ns")
    assert ElementTree.tostring(report(saved)) == ElementTree.tostring(report(trace))

    path = tmp_path / "twice.csv"
    path.write_text(trace.replace("saved_ns", "calls"))
    result = copytune("report", path, "--output", tmp_path / "twice.html", status=65)
    assert "line 4: the column 'calls' is there twice" in result.stderr


@pytest.mark.parametrize(
    "sources", [[COARSE], [SOURCE / "tests/formats/1.1.0/trace.csv"], [COARSE] * 13]
)
def test_a_dash_is_standard_output_and_other_formats_are_refused(tmp_path, monkeypatch, sources):
    folder = tmp_path / "empty.d"
    folder.mkdir()
    monkeypatch.chdir(folder)
    printed = copytune("report", *sources, "--output", "-").stdout
    assert ".html or .svg" in copytune("report", *sources, "--output", "x.pdf", status=64).stderr
    assert not list(folder.iterdir())
    for name in "page.HTM", "page":
        copytune("report", *sources, "--output", folder / name)
        assert (folder / name).read_text() == printed


def test_bad_input_leaves_the_output_alone(tmp_path):
    output, copy = tmp_path / "report.html", tmp_path / "samples.csv"
    output.write_text("old")
    copy.write_text(COARSE.read_text())
    for arguments, status in [
        ([COARSE], 64),
        (["--output", output], 64),
        ([COARSE, tmp_path / "absent.csv", "--output", output], 66),
        ([COARSE, __file__, "--output", output], 65),
        ([COARSE, "--output", tmp_path / "absent" / "report.html"], 73),
        ([COARSE, COARSE, "--output", tmp_path / "plot.svg"], 64),
        ([copy, "--output", copy], 64),
    ]:
        assert copytune("report", *arguments, status=status).stderr.startswith("copytune: ")
    assert (output.read_text(), copy.read_text()) == ("old", COARSE.read_text())
