# SPDX-License-Identifier: Apache-2.0
"""Keeps the tests off the host's own policy, runs the cmocka programs, and prints the totals."""

import fcntl
import os
import re
import shutil
from pathlib import Path

import pytest
from client import Client
from parallel import WORKER_LOCK
from support import BUILD, SOURCE, Standin, run


@pytest.fixture
def tmp_path(tmp_path_factory):
    """Not named after the test, or a path in a message could hold the word that it looks for."""
    return tmp_path_factory.mktemp("t")


@pytest.fixture(scope="session")
def need():
    """Skips the test unless the program is installed."""
    return lambda program: shutil.which(program) or pytest.skip(f"{program} is not installed")


@pytest.fixture
def musl_program(need, tmp_path):
    """A dynamically linked musl program that prints "ran"."""
    source = 'int puts(const char *); int main(void) { return puts("ran") < 0; }'
    run(need("musl-gcc"), "-x", "c", "-", "-o", tmp_path / "musl", input=source)
    return tmp_path / "musl"


@pytest.fixture(autouse=True)
def policy_path(tmp_path, monkeypatch):
    """The policy in force for this test. It does not exist yet."""
    for name in list(os.environ):
        if name.startswith("COPYTUNE_") and name != "COPYTUNE_BUILD":
            monkeypatch.delenv(name)
    path = tmp_path / "state" / "policy.yaml"
    path.parent.mkdir()
    monkeypatch.setenv("COPYTUNE_POLICY", str(path))
    return path


@pytest.fixture
def standin(tmp_path, monkeypatch):
    """Puts the stand-in driver under every process that the test starts."""
    driver = Standin(tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    for name, value in driver.env.items():
        monkeypatch.setenv(name, value)
    return driver


@pytest.fixture
def start_client(standin):
    """Starts a Client with some environment added. Unless closed first, it must print nothing."""
    clients = []

    def start(**env):
        clients.append(Client(env))
        return clients[-1]

    yield start
    printed = [client.close() for client in clients if client.process.returncode is None]
    assert not any(printed)


class CmockaCase(pytest.Item):
    def runtest(self):
        program = self.parent
        if self.name in program.skipped:
            pytest.skip("it called skip()")
        if self.name not in program.passed:
            pytest.fail(program.output, pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name


class CmockaProgram(pytest.File):
    """A test_NAME.c. The program runs once, before the first of its cases."""

    def collect(self):
        self.names = re.findall(r"cmocka_unit_test\w*\(\s*(\w+)", self.path.read_text())
        assert self.names, f"{self.path} lists no cmocka_unit_test()"
        return [CmockaCase.from_parent(self, name=name) for name in self.names]

    def setup(self):
        program = BUILD / self.path.relative_to(SOURCE).with_suffix("")
        result = run(program, status=None, env={"CMOCKA_MESSAGE_OUTPUT": "TAP"}, timeout=600)
        self.output = result.stdout + result.stderr
        self.passed, failed, self.skipped = (
            set(re.findall(pattern, result.stdout, re.MULTILINE))
            for pattern in (r"^ok \d+ - (\S+)", r"^not ok \d+ - (\S+)", r"# SKIP (\S+)")
        )
        # A crash, a leak, or a case that collect() has missed, fails every case.
        ran_all = self.passed | failed | self.skipped == set(self.names)
        if not ran_all or (result.returncode and not failed):
            pytest.fail(f"status {result.returncode}\n{self.output}", pytrace=False)


def pytest_collect_file(file_path, parent):
    if file_path.match("test_*.c"):
        return CmockaProgram.from_parent(parent, path=file_path)
    return None


def pytest_collection_modifyitems(items):
    """A test that runs alone waits for the running ones, so it goes before the longest tests."""
    with_tests_that_run_alone = "bindings", "run", "copy", "daemon"
    folders = [SOURCE / "tests" / it for it in (*with_tests_that_run_alone, "probe", "cli", "")]
    items.sort(key=lambda item: [item.path.is_relative_to(it) for it in folders].index(True))


def is_worker(config):
    return hasattr(config, "workerinput")


def pytest_configure(config):
    if is_worker(config):
        WORKER_LOCK.open(Path(config.option.basetemp).parent)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol():
    WORKER_LOCK.change(fcntl.LOCK_SH)
    yield
    WORKER_LOCK.change(fcntl.LOCK_UN)


def pytest_unconfigure(config):
    if is_worker(config):
        return
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(key, ())) for key in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
