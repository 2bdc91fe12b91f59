# SPDX-License-Identifier: Apache-2.0
"""copytune env, as a shell and as Slurm read it."""

import json
import os
import re
import shutil

import pytest
from running import PRELOAD, WRAPPERS
from support import COPYTUNE, SOURCE, run

OTHERS = "libanl.so.1", "libutil.so.1"
FOLDERS = ["plain", "two words", "it's", 'a "b" `false` $(false) $HOME \\n *', "дом"]


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch):
    monkeypatch.delenv("LD_PRELOAD", raising=False)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    monkeypatch.setenv("ASAN_OPTIONS", "verify_asan_link_order=0:detect_leaks=0")


def move_to(folder):
    """Copies the command and its libraries there, and returns the command and PRELOAD."""
    command, library = folder / "cli/copytune", folder / "run/.libs" / PRELOAD.name
    for source, copy in (COPYTUNE, command), (PRELOAD, library):
        copy.parent.mkdir(parents=True)
        shutil.copy(source, copy)
    shutil.copy(WRAPPERS, library.parent)
    return command, library


def after_eval(script, *commands, env=None):
    """What a script prints once the shell has evaluated the lines of each command in turn."""
    script = f'for command; do eval "$("$command" env)"; done; {script}'
    result = run("sh", "-c", script, "sh", *commands, env=env)
    assert result.stderr == ""
    return result.stdout


def as_slurm_reads(lines):
    return dict(line.removeprefix("export ").split("=", 1) for line in lines.splitlines())


@pytest.mark.parametrize("name", FOLDERS)
def test_a_shells_programs_load_the_library_beside_those_already_preloaded(tmp_path, name):
    command, library = move_to(tmp_path / name)
    maps = after_eval("cat /proc/self/maps", command, env={"LD_PRELOAD": " ".join(OTHERS)})
    assert all(str(each) in maps for each in (library.with_name(WRAPPERS.name), *OTHERS))


@pytest.mark.parametrize("name", FOLDERS[:2])
def test_evaluating_twice_changes_nothing(tmp_path, name):
    command, _ = move_to(tmp_path / name)
    script, env = 'echo "$LD_PRELOAD" "$LD_LIBRARY_PATH"', {"LD_LIBRARY_PATH": ":/a b"}
    once = after_eval(script, command, env=env)
    assert after_eval(script, command, command, env=env) == once
    assert " :/a b" in once


def test_an_ordinary_path_is_not_quoted_and_is_printed_even_if_it_is_set(tmp_path):
    command, library = move_to(tmp_path)
    for env in {}, {"LD_PRELOAD": ""}, {"LD_PRELOAD": library}:
        assert run(command, "env", env=env).stdout == f"export LD_PRELOAD={library}\n"


@pytest.mark.parametrize("stale", [PRELOAD.name, f"/moved/away/{PRELOAD.name}"])
def test_a_name_that_the_loader_cannot_find_is_replaced(tmp_path, stale):
    command, library = move_to(tmp_path)
    env, wanted = {"LD_PRELOAD": f"{stale} libm.so.6"}, f"{library}:libm.so.6\n"
    assert run(command, "env", env=env).stdout == f"export LD_PRELOAD={wanted}"
    assert run(command, "run", "--quiet", "printenv", "LD_PRELOAD", env=env).stdout == wanted


@pytest.mark.parametrize("name", FOLDERS)
def test_slurm_gets_the_values_with_no_quotes(tmp_path, name):
    command, library = move_to(tmp_path / name)
    env = {"LD_PRELOAD": " ".join(OTHERS)}
    env |= as_slurm_reads(run(command, "env", "--slurm", env=env).stdout)
    result = run("cat", "/proc/self/maps", env=env)
    assert all(str(each) in result.stdout for each in (library.with_name(WRAPPERS.name), *OTHERS))
    assert result.stderr == ""


def test_slurm_gets_nothing_where_it_would_cut_a_value(tmp_path):
    command, _ = move_to(tmp_path / "two words")
    result = run(command, "env", "--slurm", env={"LD_LIBRARY_PATH": "/a\n/b"}, status=65)
    assert result.stdout == "" and "LD_LIBRARY_PATH would have a line break" in result.stderr


def test_a_fault_leaves_nothing_to_evaluate(tmp_path):
    command, library = move_to(tmp_path / "a:b")
    result = run(command, "env", status=72)
    assert result.stdout == "" and "move copytune" in result.stderr
    library.unlink()
    result = run(command, "env", status=72)
    assert result.stdout == "" and "install copytune again" in result.stderr


def test_the_manuals_entry_point_for_an_image_loads_the_library():
    words = json.loads(re.search(r"ENTRYPOINT (.*)", (SOURCE / "docs/fleets.md").read_text())[1])
    env = {"PATH": f"{COPYTUNE.parent}:{os.environ['PATH']}"}
    assert WRAPPERS.name in run(*words, "cat", "/proc/self/maps", env=env).stdout


def test_the_task_prolog_prints_only_exports_and_never_fails(tmp_path):
    command, library = move_to(tmp_path / "a+b=c")
    script = (SOURCE / "etc/fleet/slurm-task-prolog").read_text()
    script = script.replace("=/usr/bin/copytune", f"={command}")
    script = script.replace("/usr/bin/logger --tag copytune", "/bin/cat >&2")
    env = {"PATH": os.devnull}
    assert run("/bin/sh", "-c", script, env=env).stdout == f"export LD_PRELOAD={library}\n"
    library.unlink()
    result = run("/bin/sh", "-c", script, env=env)
    assert result.stdout == "" and "install copytune again" in result.stderr
