# SPDX-License-Identifier: Apache-2.0
"""copytune fleet, and the report on many hosts."""

import json
import random
from xml.etree import ElementTree

import pytest
from hosts import refit, samples, uuid
from support import copytune, write_policy
from views import HOSTILE_NAMES


@pytest.fixture
def fleet(tmp_path):
    """Writes a policy for each host, with one GPU that differs from the usual by the given keys."""

    def write(*hosts):
        rng = random.Random(1)
        for number, fields in enumerate(hosts):
            entry = {
                "uuid": uuid(number),
                "name": "H100",
                "cuda": "13.2",
                "host": f"node{number}",
                "threshold": rng.choice(["152KiB", "184KiB", "216KiB"]),
                "link_width": 16,
                "engines": {"ce": {"latency_us": round(rng.gauss(7.3, 0.3), 1)}},
                "peak_gb_s": {"h2d": round(rng.gauss(52, 0.7), 1)},
            }
            write_policy(tmp_path / f"{number}.yaml", {**entry, **fields})
        return [tmp_path / f"{number}.yaml" for number in range(len(hosts))]

    return write


def outliers(paths, status=1):
    """{host or file: its reasons}, the gravest first. The text must name the same."""
    answer = json.loads(copytune("fleet", "--format=json", *paths, status=status).stdout)
    text = copytune("fleet", *paths, status=status).stdout
    found = {}
    for it in answer["outliers"]:
        found[it["host"] or it["path"]] = [reason["message"] for reason in it["reasons"]]
        assert it["path"] in text and all(each["message"] in text for each in it["reasons"])
    return found


def test_ordinary_scatter_is_no_outlier(fleet):
    assert outliers(fleet(*[{}] * 200), status=0) == {}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"peak_gb_s": {"h2d": 44}}, "h2d peak 44.0 GB/s, where the median of 21 is 5"),
        ({"link_width": 8}, "link width x8, where the median of 21 is x16"),
        ({"engines": {"ce": {"latency_us": 12}}}, "copy engine latency 12.0 us"),
        ({"threshold": "always"}, "threshold always"),
        ({"threshold": "never"}, "threshold never"),
        ({"flag_works": False}, "the flag has no effect"),
        ({"dropped": ["kernel"]}, "copied wrong bytes"),
        ({"best_gb_s": {"h2d": 99}}, "down from its best of 99"),
        ({"retired": "2026-01-01T00:00:00Z"}, "no entry in use"),
    ],
)
def test_the_odd_one_is_named_with_its_reason(fleet, tmp_path, fields, reason):
    paths = fleet(*[{}] * 20, fields)
    ((name, (message,)),) = outliers(paths).items()
    assert name == (str(paths[20]) if "retired" in fields else "node20")
    assert reason in message
    copytune("report", *paths, "--output", tmp_path / "page.html")
    assert reason in (tmp_path / "page.html").read_text()


def test_only_like_gpus_are_compared_and_faster_is_no_fault(fleet):
    slow = {"peak_gb_s": {"h2d": 25}}
    paths = fleet(
        {}, {}, {"peak_gb_s": {"h2d": 70}}, {**slow, "name": "A100"}, {**slow, "cuda": "13.0"}
    )
    groups = json.loads(copytune("fleet", "--format=json", *paths).stdout)["groups"]
    assert [(it["name"], it["cuda"], it["count"]) for it in groups] == [
        ("A100", "13.2", 1),
        ("H100", "13.0", 1),
        ("H100", "13.2", 3),
    ]


def test_one_of_two_can_stand_out_until_it_is_accepted(fleet):
    slow = {"peak_gb_s": {"h2d": 32}}
    assert list(outliers(fleet({}, slow))) == ["node1"]
    assert outliers(fleet({}, {**slow, "accepted_gb_s": {"h2d": 32}}), status=0) == {}


@pytest.mark.parametrize(("ceiling", "reason"), [(63, "generation 5, x4"), (0, "link width x4")])
def test_one_slow_link_is_one_reason(fleet, ceiling, reason):
    def link(width):
        routes = "h2d", "d2h", "pageable-h2d", "pageable-d2h"
        figures = {"link_generation": 5, "link_width": width, "link_ceiling_gb_s": ceiling}
        return {**figures, "peak_gb_s": dict.fromkeys(routes, 3 * width)}

    (message,) = outliers(fleet(link(16), link(16), link(4)))["node2"]
    assert reason in message


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"dropped": ["kernel"]}, "copied wrong bytes"),
        ({"missing": "2026-01-01T00:00:00Z", "retired": "2026-01-01T00:00:00Z"}, "vanished"),
        ({"link_width": 4, "expected_link_width": 16, "best_gb_s": {"h2d": 200}}, "4 of its 16"),
        ({"best_gb_s": {"h2d": 99}}, "down from its best"),
    ],
)
def test_fleet_and_report_give_each_fault_of_health_once(tmp_path, fields, fault):
    common = {"cuda": "13.2", "host": "a", "peak_gb_s": {"h2d": 50}}
    sick = {**common, "uuid": uuid(2), "pci": "0000:41:00.0", **fields}
    path = tmp_path / "policy.yaml"
    write_policy(path, {**common, "uuid": uuid(1)}, sick)
    (message,) = outliers([path])["a"]
    assert fault in message
    assert f"{uuid(2)} (0000:41:00.0)" in copytune("fleet", path, status=1).stdout
    page = ElementTree.fromstring(copytune("report", path, "--output", "-").stdout)
    (item,) = page.find("body")[1].iter("li")
    assert "".join(item.itertext()).endswith(f"0000:41:00.0: {message}")


def test_a_pageable_peak_that_dips_once_is_no_outlier(fleet):
    usual, low = ({"peak_gb_s": {"pageable-h2d": gb_s}} for gb_s in (46, 20))
    dip = {**low, "best_gb_s": {"pageable-h2d": 45}}
    lasting = {**dip, "previous_gb_s": {"pageable-h2d": 21}}
    assert set(outliers(fleet(*[usual] * 4, dip, lasting, low))) == {"node5", "node6"}


def test_a_host_with_fewer_gpus_than_its_like_is_named(tmp_path):
    def host(name, gpus, model="H100", versions=("13.2",)):
        common = {"name": model, "host": name, "threshold": "128KiB"}
        entries = [{**common, "uuid": uuid(n), "cuda": it} for n in range(gpus) for it in versions]
        write_policy(tmp_path / name, *entries)
        return tmp_path / name

    paths = [host("a", 8), host("b", 8, versions=("13.0", "13.2")), host("small", 2, "L4")]
    assert outliers(paths, status=0) == {}
    found = outliers([*paths, host("c", 7, versions=("12.8", "13.3"))])
    assert found == {"c": ["it has 7 of the 8 GPUs that similar hosts have"]}


def test_a_host_that_is_no_longer_measured_is_named(fleet):
    days = "2020-10-01", "2020-10-01", "2020-10-01", "2020-09-01", "2020-01-01"
    assert outliers(fleet({}, *({"time": f"{day}T00:00:00Z"} for day in days))) == {
        "node5": ["it has an entry from 2020-01-01, 274 days older than the median host's"]
    }


def test_the_gravest_come_first(fleet):
    hosts = {"threshold": "1MiB"}, {"peak_gb_s": {"h2d": 40}}, {"peak_gb_s": {"h2d": 13}}
    assert list(outliers(fleet(*hosts, *[{}] * 9))) == ["node2", "node1", "node0"]


def test_unreadable_files_are_named_and_stop_nothing(fleet, tmp_path):
    paths = fleet({}, {}, {"link_width": 4})
    (tmp_path / "cut").write_text('written_by: "copytune 1.0.0"\ngpus: []\n')
    bad = [tmp_path / "cut", tmp_path / "missing", tmp_path]
    found = outliers([*bad, *paths])
    assert set(found) == {*map(str, bad), "node2"} and "cut short" in found[str(bad[0])][0]
    copytune("fleet", bad[0], status=65)


def test_samples_and_policies_mix_whatever_their_names(tmp_path, policy_path):
    refit(policy_path, 1)
    (tmp_path / "a").write_bytes(policy_path.read_bytes())
    (tmp_path / "b").write_text(samples(2), encoding="utf-16")
    (tmp_path / "c").write_text(samples(3) + samples(4, slower={"d2d": 1.2}))
    result = copytune("fleet", *(tmp_path / name for name in "abc"), status=1)
    assert "H100, CUDA 13.2: 4 GPUs" in result.stdout
    assert (
        f"1 of 3 files stands out\n{tmp_path}/c (node3)\n  {uuid(4)}\n    d2d peak" in result.stdout
    )


def test_the_report_on_many_hosts_is_small_and_starts_with_the_outliers(tmp_path):
    paths = [tmp_path / f"{number}.csv" for number in range(200)]
    for number, path in enumerate(paths):
        path.write_text(samples(number, slower={"h2d": 1.6} if number == 77 else None))
    paths[5].write_text("lost\n")
    output = tmp_path / "page.html"
    assert "5.csv" in copytune("report", *paths, "--output", output, status=65).stderr
    text = output.read_text()
    assert len(text) < 2e6 and str(tmp_path) not in text
    assert text.index("node77") < text.index("<svg")
    page = ElementTree.fromstring(text)
    assert [row[0].text for row in page.findall(".//table[@id='outliers']/tbody/tr")] == [
        "5.csv",
        "77.csv",
    ]
    bars = page.find(".//svg[@aria-label='h2d peak']").findall("rect")
    assert [(bar.get("class"), bar[0].text) for bar in bars] == [
        ("dots c2", "1"),
        ("dots c1", "198"),
    ]


@pytest.mark.parametrize("name", HOSTILE_NAMES)
def test_names_stay_text(fleet, tmp_path, name):
    paths = fleet({"name": name}, {"name": name, "host": name, "link_width": 1})
    assert list(outliers(paths)) == [name]
    copytune("report", *paths, "--output", tmp_path / "page.html")
    page = ElementTree.parse(tmp_path / "page.html")
    assert page.find(".//tbody/tr/td").text == name and page.find(".//h2").text.startswith(name)
