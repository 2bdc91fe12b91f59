# SPDX-License-Identifier: Apache-2.0
"""copytune(1) and the bash completion keep up with the program."""

import json
import re

import pytest
from support import COPYTUNE, SOURCE, copytune, run, standin_entry, write_policy

MANUAL = (SOURCE / "docs/copytune.1").read_text()
COMMANDS = re.findall(r"^  ([a-z]+) ", copytune("--help").stdout, re.MULTILINE)


def options_of(command):
    return set(re.findall(r"^  (--[a-z-]+)", copytune(command, "--help").stdout, re.MULTILINE))


def section(title):
    return re.search(rf"^\.S[hs] {title}\n(.*?)^\.S[hs] ", MANUAL, re.MULTILINE | re.DOTALL)[1]


def words(text):
    return set(re.findall(r"[\w-]+", text))


def keys_of(value):
    if isinstance(value, dict):
        return set(value) | keys_of(list(value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_has_exactly_the_options_in_help(command):
    documented = {"-" + name for name in re.findall(r"Fl (-[a-z-]+)", section(command))}
    assert documented | {"--help"} == options_of(command)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_before_a_command_is_that_commands_help(command):
    assert copytune("help", command).stdout == copytune(command, "--help").stdout


def test_help_alone_lists_the_commands_and_refuses_an_unknown_one():
    assert copytune("help").stdout == copytune("help", "--help").stdout == copytune("-h").stdout
    assert "'rnu'" in copytune("help", "rnu", status=64).stderr


def test_the_manual_has_every_json_field_and_metric(standin, policy_path, tmp_path):
    other = tmp_path / "other.yaml"
    write_policy(other, standin_entry(peak_gb_s={"h2d": 1}, link_ceiling_gb_s=63))
    write_policy(policy_path, standin_entry())
    common = words(section("JSON")) | words(section("Words"))
    for command in COMMANDS:
        if "--format" in options_of(command):
            operands = {"diff": [other, policy_path], "fleet": [policy_path, other, "missing"]}
            arguments = operands.get(command, ["--config", standin.config])
            result = copytune(command, *arguments, "--format", "json", status=None)
            fields = keys_of(json.loads(result.stdout))
            assert fields - common - words(section(f"{command} --format json")) == set()
    metrics = re.findall(r"# TYPE copytune_(\w+)", copytune("show", "--format=prometheus").stdout)
    assert metrics == re.findall(r"^\.It Li (\w+) Ta", section("METRICS"), re.MULTILINE)


def complete(*typed, cwd=None):
    """What bash offers for the last word."""
    script = """
        source "$0"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _copytune "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    result = run("bash", "-c", script, SOURCE / "etc/copytune.bash", COPYTUNE, *typed, cwd=cwd)
    assert result.stderr == ""
    return set(result.stdout.splitlines()) - {""}


def test_commands_complete():
    assert complete("") == {*COMMANDS, "help", "--help", "--version"}
    assert complete("help", "") == set(COMMANDS)
    assert complete("th") == {"threshold"}
    assert complete("nonsense", "") == set()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_completes(command):
    assert complete(command, "--") == options_of(command)


@pytest.mark.parametrize(
    ("command", "option"),
    [(c, o) for c in COMMANDS for o in sorted(options_of(c) & {"--route", "--goal", "--format"})],
)
def test_values_complete_to_the_words_that_the_program_takes(command, option):
    shape = {"--route": "d2d", "--count": 1, "--bytes": 1} if command == "query" else {}
    arguments = [f"{key}={value}" for key, value in {**shape, option: "?"}.items()]
    arguments += {"diff": ["old", "new"], "fleet": ["file"]}.get(command, [])
    message = copytune(command, *arguments, status=64).stderr
    taken = set(message.strip().split("use one of ")[1].split(", "))
    assert complete(command, option, "") == complete(command, option, "=") == taken


def test_files_complete_where_a_file_is_wanted(tmp_path):
    (tmp_path / "my samples.csv").touch()
    for typed in (["report", "my"], ["fit", "m"], ["show", "--policy", "=", "m"]):
        assert complete(*typed, cwd=tmp_path) == {"my samples.csv"}
    assert complete("query", "--count", "", cwd=tmp_path) == set()
    assert complete("query", "--explain", "--fl", cwd=tmp_path) == {"--flags-only"}


def test_run_completes_a_program_and_then_files(tmp_path):
    (tmp_path / "printed.py").touch()
    assert "printenv" in complete("run", "--trace", "job.csv", "printe", cwd=tmp_path)
    for typed in (["--trace"], ["--observe", "python"]):
        assert complete("run", *typed, "printe", cwd=tmp_path) == {"printed.py"}
    assert complete("run", "python", "--ob", cwd=tmp_path) == set()


def test_the_readmes_picture_shows_its_table():
    table = (SOURCE / "README.md").read_text()
    picture = run(SOURCE / "build-aux/draw-gains.py", input=table).stdout
    assert picture == (SOURCE / "docs/gains.svg").read_text() and "from_pretrained" in picture
