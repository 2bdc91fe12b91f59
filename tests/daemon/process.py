# SPDX-License-Identifier: Apache-2.0
"""copytuned in the foreground, with this process in the place of the service manager."""

import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path


def wait_for(condition, timeout_s=30, explain=lambda: ""):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout_s} s\n{explain()}"
        time.sleep(0.01)
    return result


def status_field(pid, name):
    return int(re.search(rf"^{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1])


def resident_kib(pid):
    return status_field(pid, "VmRSS")


def wake_ups(pid):
    return status_field(pid, "voluntary_ctxt_switches")


def open_files(pid):
    """What the process has open or mapped."""
    mapped = [line.split()[-1] for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    return mapped + [os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()]


def descendants(pid):
    """Those that are alive."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = path.read_text().rpartition(")")[2].split()[:2]
        except (OSError, ValueError):
            continue
        if int(parent) == pid and state != "Z":
            found += [int(path.parent.name), *descendants(int(path.parent.name))]
    return found


class Daemon:
    def __init__(self, program, folder, *arguments):
        self.command = [str(word) for word in (program, *arguments)]
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.folder.chmod(0o755)
        self.log_path = self.folder / "log"
        self.log_path.touch()
        self.manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.manager.bind(str(self.folder / "n"))
        self.manager.setblocking(False)
        (self.folder / "n").chmod(0o666)
        self.received = []
        self.process = None

    def start(self, env=None, **options):
        env = {**os.environ, "NOTIFY_SOCKET": self.manager.getsockname(), **(env or {})}
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(self.command, env=env, stderr=log, **options)
        self.started, self.pid = time.monotonic(), self.process.pid
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            if self.process.poll() is None:
                self.stop()
        finally:
            self.process.kill()
            self.manager.close()

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def notifications(self):
        while True:
            try:
                self.received += self.manager.recv(4096).decode().splitlines()
            except BlockingIOError:
                return self.received

    @property
    def status(self):
        return next((n[7:] for n in reversed(self.notifications) if n.startswith("STATUS=")), "")

    @property
    def attempts(self):
        """How many have finished."""
        return sum(
            bool(re.search(r"\((retrying after|checking every)", n)) for n in self.notifications
        )

    def wait(self, condition, timeout_s=30):
        def holds():
            assert self.notifications is not None  # unread, they would block the daemon
            was_running = self.process.poll() is None
            result = condition()
            assert result or was_running, f"the daemon has exited\n{self.log}"
            return result

        return wait_for(holds, timeout_s, lambda: f"{self.notifications}\n{self.log}")

    def wait_ready(self, timeout_s=30):
        self.wait(lambda: "READY=1" in self.notifications, timeout_s)
        self.ready_s = time.monotonic() - self.started
        return self

    def wait_status(self, text):
        self.wait(lambda: text in self.status)

    def wait_at_rest(self):
        def is_quiet():
            before = wake_ups(self.pid)
            time.sleep(0.2)
            return not descendants(self.pid) and wake_ups(self.pid) == before

        self.wait(is_quiet)

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def stop(self, number=signal.SIGTERM):
        """Requires a clean exit within the two seconds that the unit allows."""
        self.process.send_signal(number)
        self.wait(lambda: self.process.poll() is not None, timeout_s=2)
        assert self.process.returncode == 0, self.log
