# SPDX-License-Identifier: Apache-2.0
"""A throw-away machine with real systemd as PID 1, the real unit, and the stand-in driver."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from daemon.process import descendants, wait_for
from support import BUILD, COPYTUNE, SOURCE, STANDIN, Standin, run

DAEMON = BUILD / "daemon/copytuned"
UNIT = BUILD / "etc/copytune.service"
NAMESPACES = ["--pid", "--mount", "--net", "--uts", "--ipc", "--cgroup"]
DRIVER_ENV = {
    "LD_LIBRARY_PATH": "/usr/local/standin",
    "LD_PRELOAD": "/usr/local/standin/libstandin-clock.so",
    "STANDIN_SCENARIO": "/srv/scenario",
    # LeakSanitizer needs ptrace, which the unit forbids.
    "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",
}
EARLY = "[Unit]\nDefaultDependencies=no\n"
UNITS = {
    "sysinit.target": EARLY + "Wants=systemd-journald.service\nAfter=systemd-journald.service",
    "basic.target": EARLY + "Requires=sysinit.target\nAfter=sysinit.target",
    "multi-user.target": "[Unit]\nRequires=basic.target\nAfter=basic.target",
    "shutdown.target": EARLY,
    "systemd-journald.service": EARLY
    + "[Service]\nType=notify\nStandardOutput=null\nExecStart=/lib/systemd/systemd-journald",
    "copytune.service.d/standin.conf": "[Service]\nEnvironment="
    + " ".join(f"{key}={value}" for key, value in DRIVER_ENV.items()),
}


def relocated_unit(prefix):
    """The built unit, as if it had been configured with this prefix."""
    text = re.sub(r"/\S*/copytuned\b", f"{prefix}/sbin/copytuned", UNIT.read_text())
    return re.sub(r"/\S*/prepare\b", f"{prefix}/libexec/copytune/prepare", text)


def control_groups():
    """Where control groups can be made. Skips the test where systemd cannot be booted."""
    tools = ("unshare", "nsenter", "setpriv", "findmnt", "journalctl", "systemd-sysusers")
    if os.geteuid() != 0 or not all(map(shutil.which, tools)):
        pytest.skip("booting systemd takes root, systemd and util-linux")
    found = run("findmnt", "-nft", "cgroup2", "-o", "TARGET", status=None).stdout.strip()
    trial = run("unshare", *NAMESPACES, "--fork", "--mount-proc", "true", status=None)
    if not os.access(found, os.W_OK) or trial.returncode or not os.path.islink("/lib"):
        pytest.skip("booting systemd takes namespaces, a writable cgroup2 and a merged /usr")
    return Path(found)


class Machine:
    def __init__(self, root):
        self.root, self.outer = root, None
        self.group = control_groups() / f"copytune-test-{os.getpid()}"
        self.policy = root / "var/lib/copytune/policy.yaml"
        (root / "srv").mkdir(parents=True)
        self.standin = Standin(root / "srv")
        self.furnish_system()
        self.install()

    def write(self, path, text, mode=0o644):
        target = self.root / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text + "\n")
        target.chmod(mode)

    def furnish_system(self):
        for name in ("bin", "sbin", "lib", "lib64"):
            (self.root / name).symlink_to(f"usr/{name}")
        self.write("/console.log", "")
        self.write("/etc/passwd", "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false")
        self.write("/etc/group", "root:x:0:\nnogroup:x:65534:")
        self.write("/etc/machine-id", os.urandom(16).hex())
        self.write("/etc/systemd/journald.conf", "[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=")
        for name, text in UNITS.items():
            self.write(f"/etc/systemd/system/{name}", text)
        for tool in ("nvidia-smi", "nvidia-modprobe"):
            self.write(f"/local/bin/{tool}", "#!/bin/sh\nexit 1", 0o755)

    def install(self):
        files = {"bin": [COPYTUNE], "sbin": [DAEMON], "standin": STANDIN.glob("*.so*")}
        files["libexec/copytune"] = [SOURCE / "daemon/prepare"]
        for folder, sources in files.items():
            (self.root / "local" / folder).mkdir(parents=True, exist_ok=True)
            for source in sources:
                shutil.copy(source, self.root / "local" / folder)
        unit = relocated_unit("/usr/local")
        unit = unit.replace("sbin/copytuned", "sbin/copytuned --config /srv/standin.yaml")
        self.write("/local/lib/systemd/system/copytune.service", unit)
        run("systemd-sysusers", "--root", self.root, SOURCE / "etc/copytune.sysusers")

    def boot(self):
        self.group.mkdir()
        self.outer = subprocess.Popen(
            ["unshare", *NAMESPACES, "--fork", "--kill-child"]
            + ["sh", Path(__file__).with_name("boot"), self.root],
            stdin=subprocess.DEVNULL,
            preexec_fn=lambda: (self.group / "cgroup.procs").write_text("0"),
        )
        self.init = wait_for(lambda: descendants(self.outer.pid))[0]
        wait_for(
            Path(f"/proc/{self.init}/root/run/systemd/journal/stdout").exists,
            explain=(self.root / "console.log").read_text,
        )
        self.sh("systemctl start multi-user.target")
        return self

    def halt(self):
        if not self.outer:
            return
        self.outer.kill()
        self.outer.wait()
        self.outer = None
        wait_for(lambda: "populated 0" in (self.group / "cgroup.events").read_text())
        for folder, _, _ in os.walk(self.group, topdown=False):
            os.rmdir(folder)

    def reboot(self):
        self.halt()
        self.boot()

    def sh(self, script, status=0):
        """Runs a script there as root, and returns its output."""
        enter = ["nsenter", "--target", self.init, *NAMESPACES, "--root", "--wd"]
        clean = ["env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin"]
        return run(*enter, *clean, "sh", "-ec", script, status=status).stdout.strip()

    def probe_as_root(self):
        variables = " ".join(f"{key}={value}" for key, value in DRIVER_ENV.items())
        self.sh(f"{variables} copytune probe --config /srv/standin.yaml")

    def show(self, name):
        return self.sh(f"systemctl show --value --property {name} copytune")

    def threshold(self):
        """As an unprivileged client gets it, or None."""
        text = self.sh(
            "setpriv --reuid nobody --regid 65534 --clear-groups copytune threshold", None
        )
        return int(text) if text else None

    def journal(self):
        """The daemon's lines, as (priority, message)."""
        self.sh("journalctl --sync")
        lines = self.sh("journalctl --identifier copytuned --output json").splitlines()
        return [(int(entry["PRIORITY"]), entry["MESSAGE"]) for entry in map(json.loads, lines)]

    def wait(self, condition):
        return wait_for(lambda: condition() or time.sleep(0.05), 30, lambda: self.sh("journalctl"))

    def wait_status(self, text):
        self.wait(lambda: text in self.show("StatusText"))
