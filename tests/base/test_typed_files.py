# SPDX-License-Identifier: Apache-2.0
"""Policies, configurations and samples as people, YAML tools and spreadsheets save them."""

import csv
import io
import json
import re

import pytest
import yaml
from files import FORMAT_1, RECORDING, ask_library, fitted, threshold
from support import SOURCE, copytune

INPUTS = SOURCE / "tests/inputs"
EXPECTED = dict(line.split("\t") for line in (INPUTS / "expected.tsv").read_text().splitlines()[1:])
CAUSES = {
    "negative.yaml": "line 1: .*a size cannot be negative",
    "overflow.yaml": "line 1: .*too large",
    "comma.yaml": "line 1: .*the comma is ambiguous",
    "misspelt-key.yaml": "line 1: unknown key .*did you mean 'threshold'",
    "equals-sign.yaml": "line 1: .*write a colon",
    "twice.yaml": "line 2: the key .* is set twice",
    "newer-format.yaml": "line 1: .*written by a newer copytune",
}


@pytest.mark.parametrize("name", EXPECTED)
def test_typed_policy(name):
    path = INPUTS / name
    _, size, reason = ask_library(COPYTUNE_POLICY=path)
    if EXPECTED[name].isdigit():
        assert threshold(path) == size == int(EXPECTED[name])
        assert reason == ""
    else:
        result = copytune("threshold", "--policy", path, status=65)
        assert re.match(f"{re.escape(str(path))}: {CAUSES[name]}", reason)
        assert (size, result.stdout, result.stderr) == (131072, "", f"copytune: {reason}\n")


@pytest.mark.parametrize("size", ["262144", "256 KiB", "256k", "0.25MB", " 0262144 "])
def test_options_and_the_environment_take_the_same_sizes(size):
    assert ask_library(COPYTUNE_THRESHOLD=size)[1] == 262144
    for limit, strategy in ((262144, "overlap\n"), (262143, "batch\n")):
        query = ("query", "--route", "D2D", "--count", 1, "--bytes", size)
        assert copytune(*query, env={"COPYTUNE_THRESHOLD": limit}).stdout == strategy


@pytest.mark.parametrize("size", ["-1", "256,000", "99999999999999999999"])
def test_a_bad_size_in_the_environment_is_named(size, policy_path):
    policy_path.write_text("threshold: 1MiB\n")
    _, answer, reason = ask_library(COPYTUNE_THRESHOLD=size)
    assert answer == 1 << 20
    assert reason.startswith(f"COPYTUNE_THRESHOLD: '{size}'")
    assert reason in copytune("threshold", env={"COPYTUNE_THRESHOLD": size}, status=64).stderr


def reverse_keys(value):
    if isinstance(value, dict):
        return {key: reverse_keys(value[key]) for key in reversed(value)}
    return [reverse_keys(item) for item in value] if isinstance(value, list) else value


YAML_TOOLS = {
    "sorted": yaml.safe_dump,
    "reversed": lambda data: yaml.safe_dump(reverse_keys(data), sort_keys=False),
    "flow": lambda data: yaml.safe_dump(data, default_flow_style=True, width=20),
    "canonical": lambda data: yaml.safe_dump(data, canonical=True),
    "no quotes": lambda data: yaml.safe_dump(data).replace("'", ""),
    "json": lambda data: json.dumps(json.loads(json.dumps(data)), sort_keys=True),
    "json with tabs": lambda data: json.dumps(data, indent="\t"),
}


@pytest.mark.parametrize("tool", YAML_TOOLS)
def test_a_policy_survives_other_tools(tool, policy_path):
    """Adding a GPU makes copytune write out again all that it has read."""

    def after_adding_a_gpu(text):
        policy_path.write_text(text)
        copytune("fit", RECORDING.with_name("h100-coarse-cuda-13.0.csv"), "--output", policy_path)
        return policy_path.read_text()

    original = after_adding_a_gpu((FORMAT_1 / "policy.yaml").read_text())
    data = yaml.safe_load(original)
    assert data["gpus"][0]["driver"] == "580.10"
    assert after_adding_a_gpu(YAML_TOOLS[tool](data)) == original


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_written_policy_in_each_encoding(encoding, policy_path):
    def save(text):
        policy_path.write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode(encoding))

    text = (FORMAT_1 / "policy.yaml").read_text()
    save(text)
    assert threshold(policy_path) == threshold(FORMAT_1 / "policy.yaml")
    save(text.removesuffix("complete: true\n"))
    assert "cut short" in copytune("threshold", status=65).stderr
    save("format: 2\na: &a 1\n")
    assert "line 1: format 2" in copytune("threshold", status=65).stderr


def resave(*, delimiter=",", mark=".", quoting=csv.QUOTE_MINIMAL, change=lambda table: table):
    """The recording after a spreadsheet has opened it, and padded every line to one width."""
    lines = list(csv.reader(RECORDING.read_text().splitlines()))
    notes = [line for line in lines if line[0].startswith("#")]
    table = change([[cell.replace(".", mark) for cell in line] for line in lines[len(notes) :]])
    width = max(map(len, table))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerows(line + [""] * (width - len(line)) for line in notes + table)
    return text.getvalue()


def with_remarks(table):
    return [[*table[0], "remark"]] + [[*row, 'said "ok",\n# twice'] for row in table[1:]]


SPREADSHEETS = {
    "crlf": lambda: resave().encode(),
    "cr": lambda: resave().replace("\n", "").encode(),
    "byte-order mark": lambda: resave().encode("utf-8-sig"),
    "unicode text": lambda: resave(delimiter="\t").encode("utf-16"),
    "big-endian": lambda: ("\ufeff" + resave()).encode("utf-16-be"),
    "semicolons": lambda: resave(delimiter=";", mark=",").encode(),
    "sep": lambda: ("sep=;\r\n" + resave(delimiter=";", mark=",")).encode(),
    "quoted commas": lambda: resave(mark=",").encode(),
    "all quoted": lambda: resave(quoting=csv.QUOTE_ALL).encode(),
    "columns": lambda: resave(change=lambda t: [row[::-1] for row in t]).encode(),
    "rows": lambda: resave(change=lambda t: t[:1] + t[:0:-1]).encode(),
    "capitals": lambda: resave(change=lambda t: [[c.upper() for c in row] for row in t]).encode(),
    "empty rows": lambda: resave(change=lambda t: [r for row in t for r in ([], row)]).encode(),
    "title": lambda: resave(change=lambda t: [["Copies, by route", "2026"], [], *t]).encode(),
    "remarks": lambda: resave(change=with_remarks).encode(),
    "spaces": lambda: resave().replace(",", " , ").encode(),
}


@pytest.mark.parametrize("form", SPREADSHEETS)
def test_samples_from_a_spreadsheet(form, tmp_path):
    saved = tmp_path / "saved.csv"
    saved.write_bytes(SPREADSHEETS[form]())
    assert fitted(saved, tmp_path) == fitted(RECORDING, tmp_path)


def test_bad_samples_leave_the_policy_alone(tmp_path, policy_path):
    samples = tmp_path / "bad.csv"
    samples.write_text(RECORDING.read_text().replace("9.63", "NaN"))
    policy_path.write_text("threshold: 1MiB\n")
    result = copytune("fit", samples, "--output", policy_path, status=65)
    assert f"{samples}: line 6: latency_us: 'NaN' is not a number" in result.stderr
    assert policy_path.read_text() == "threshold: 1MiB\n"


@pytest.mark.parametrize(
    ("damage", "cause"), [(lambda data: data[:-1], "UTF-16"), (lambda data: data[2:], "NUL byte")]
)
def test_samples_that_are_not_whole_text(damage, cause, tmp_path):
    (tmp_path / "saved.csv").write_bytes(damage(resave().encode("utf-16")))
    assert cause in copytune("fit", tmp_path / "saved.csv", status=65).stderr
