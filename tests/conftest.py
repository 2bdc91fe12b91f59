# SPDX-License-Identifier: Apache-2.0
"""Keeps the tests off the host's own policy, runs the cmocka programs, and prints the totals."""

import os
import re

import pytest
from client import Client
from support import BUILD, SOURCE, Standin, run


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
    def __init__(self, *, passed, output, **options):
        super().__init__(**options)
        self.passed, self.output = passed, output

    def runtest(self):
        if not self.passed:
            pytest.fail(self.output, pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name


class CmockaProgram(pytest.File):
    """A test_NAME.c. cmocka names its cases only by running them."""

    def collect(self):
        program = BUILD / self.path.relative_to(SOURCE).with_suffix("")
        result = run(program, status=None, env={"CMOCKA_MESSAGE_OUTPUT": "TAP"})
        output = result.stdout + result.stderr
        cases = re.findall(r"^(ok|not ok) \d+ - (\S+)", result.stdout, re.MULTILINE)
        if not cases or (result.returncode and all(verdict == "ok" for verdict, _ in cases)):
            cases.append(("not ok", "exit_status"))
        for verdict, name in cases:
            yield CmockaCase.from_parent(self, name=name, passed=verdict == "ok", output=output)


def pytest_collect_file(file_path, parent):
    if file_path.match("test_*.c"):
        return CmockaProgram.from_parent(parent, path=file_path)
    return None


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(key, ())) for key in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
