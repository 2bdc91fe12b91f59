# SPDX-License-Identifier: Apache-2.0
import contextlib

import pytest
from daemon.machine import DAEMON, Machine
from daemon.process import Daemon
from support import HAVE_KERNELS


@pytest.fixture
def built():
    if not DAEMON.exists():
        pytest.skip("copytuned is not built")


@pytest.fixture
def probing(built):
    if not HAVE_KERNELS:
        pytest.skip("a build without nvcc cannot probe")


@pytest.fixture
def start(probing, standin, tmp_path_factory):
    """Starts a daemon in the foreground. Each must stop cleanly when the test ends."""
    with contextlib.ExitStack() as running:

        def start_one(*arguments, program=DAEMON, journal=False, env=None):
            folder = tmp_path_factory.mktemp("d")
            daemon = Daemon(program, folder, "--config", standin.config, *arguments)
            log = daemon.log_path.stat()
            stream = {"JOURNAL_STREAM": f"{log.st_dev}:{log.st_ino if journal else 0}"}
            return running.enter_context(daemon.start({**stream, **(env or {})}))

        yield start_one


@pytest.fixture
def machine(probing, tmp_path):
    """It is installed, but not booted."""
    machine = Machine(tmp_path / "root")
    yield machine
    machine.halt()
