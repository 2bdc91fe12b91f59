# SPDX-License-Identifier: Apache-2.0
"""A throw-away cluster of one node, with real Slurm, etc/fleet's scripts and the stand-in driver.

Slurm is Debian's: the one that is installed, or that of the packages unpacked in $SLURM_PACKAGES.
"""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import pytest
from daemon.process import descendants, wait_for
from running import PRELOAD, PROGRAM, WRAPPERS
from support import BRIEF, BUILD, COPYTUNE, SOURCE, STANDIN, Standin, run

NAMESPACES = ["--pid", "--mount", "--net", "--uts", "--ipc"]
CLEAN_ENV = ["env", "-i", "PATH=/usr/sbin:/usr/bin"]
SLURM_USR = Path(os.environ.get("SLURM_PACKAGES", "/"), "usr")
SLURM_PROGRAMS = "sbin/munged", "sbin/slurmctld-wlm", "sbin/slurmd-wlm", "bin/srun"

# The node claims two CPUs, whatever the host has.
SLURM_CONF = """\
ClusterName=test
SlurmctldHost=node
SlurmUser=root
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
MailProg=/bin/true
NodeName=node CPUs=2
PartitionName=all Nodes=node Default=YES
"""

# Slurm runs this every second, and it lets the real check run once for each request.
HEALTH_CHECK = """\
#!/bin/sh
/bin/rm /srv/request || exit 0
exec {program}
"""

# Slurm gives its scripts no environment, so the command itself brings the stand-in driver.
COMMAND = """\
#!/bin/sh
export STANDIN_SCENARIO=/srv/scenario STANDIN_CONFIG=/srv/standin.yaml
[ "$1" = env ] || export LD_PRELOAD=libstandin-clock.so
exec /opt/cli/copytune "$@"
"""


def usr_layers(top: Path) -> str:
    return ":".join(dict.fromkeys(map(str, (top, SLURM_USR, "/usr"))))


def skip_unless_possible(folder: Path) -> None:
    if not all((SLURM_USR / program).exists() for program in SLURM_PROGRAMS):
        pytest.skip("needs Debian's slurmctld, slurmd, slurm-client and munge")
    if os.geteuid() != 0 or not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("starting Slurm takes root, util-linux and iproute2")
    mount = "mount", "-t", "overlay", "-o", f"lowerdir={usr_layers(folder)}", "overlay", folder
    trial = run("unshare", *NAMESPACES, "--fork", "--mount-proc", *mount, status=None)
    if trial.returncode or not os.path.islink("/lib"):
        pytest.skip("starting Slurm takes namespaces, overlayfs and a merged /usr")


def manuals_settings() -> dict[str, str]:
    """What docs/fleets.md tells a site to add to slurm.conf."""
    manual = (SOURCE / "docs/fleets.md").read_text()
    return dict(re.findall(r"^    (HealthCheck\w+|\w*Prolog)=(.*)", manual, re.MULTILINE))


class Cluster:
    def __init__(self, root: Path) -> None:
        skip_unless_possible(root)
        self.root = root
        self.policy = root / "var/lib/copytune/policy.yaml"
        self.syslog = root / "srv/syslog"
        self.console = root / "console.log"
        self.furnish_system()
        self.configure_slurm()
        self.install()
        self.standin = Standin(root / "srv")
        self.standin.configure(**BRIEF)

    def write(self, path: str, text: str, mode: int = 0o644) -> None:
        target = self.root / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)
        target.chmod(mode)

    def copy(self, folder: str, *files: Path) -> None:
        target = self.root / folder.lstrip("/")
        target.mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copy(file, target)

    def furnish_system(self) -> None:
        self.root.chmod(0o755)
        for name in ("bin", "sbin", "lib", "lib64"):
            (self.root / name).symlink_to(f"usr/{name}")
        self.write("/etc/passwd", "root:x:0:0::/:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n")
        self.write("/etc/group", "root:x:0:\nuser:x:1000:\n")
        self.write("/etc/hosts", "127.0.0.1 localhost\n192.0.2.1 node\n")
        self.write("/etc/munge/munge.key", os.urandom(32).hex(), 0o600)
        self.write("/layer/bin/logger", "#!/bin/sh\nexec /bin/cat >>/srv/syslog\n", 0o755)
        self.write("/srv/syslog", "", 0o666)

    def configure_slurm(self) -> None:
        settings = manuals_settings()
        self.write(
            "/srv/health", HEALTH_CHECK.format(program=settings["HealthCheckProgram"]), 0o755
        )
        settings |= {"HealthCheckProgram": "/srv/health", "HealthCheckInterval": "1"}
        lines = "".join(f"{key}={value}\n" for key, value in settings.items())
        self.write("/etc/slurm/slurm.conf", SLURM_CONF + lines)
        # Nothing uses control groups, but slurmd would look for them to choose a plugin.
        self.write("/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")

    def install(self) -> None:
        self.write("/layer/bin/copytune", COMMAND, 0o755)
        self.copy("/opt/cli", COPYTUNE)
        self.copy("/opt/run/.libs", PRELOAD, WRAPPERS)
        self.copy("/opt/copy/.libs", BUILD / "copy/.libs/libcopytune-cuda.so.1")
        self.copy("/layer/lib", BUILD / "policy/.libs/libcopytune.so.1", *STANDIN.glob("*.so*"))
        self.copy("/layer/bin", PROGRAM)
        self.copy("/etc/slurm", *SOURCE.glob("etc/fleet/slurm-*"))

    def boot(self) -> None:
        with self.console.open("w") as console:
            self.outer = subprocess.Popen(
                [*CLEAN_ENV, "unshare", *NAMESPACES, "--fork", "--kill-child"]
                + [
                    "sh",
                    Path(__file__).with_name("boot"),
                    self.root,
                    usr_layers(self.root / "layer"),
                ],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
            )
        self.wait(lambda: "started on cluster" in self.console.read_text())
        self.init = descendants(self.outer.pid)[0]
        self.wait_idle()

    def halt(self) -> None:
        self.outer.kill()
        self.outer.wait()

    def sh(self, script: str, status: int | None = 0, user: int = 0) -> str:
        """Runs a script on the node, and returns its output."""
        enter = ["nsenter", "--target", self.init, *NAMESPACES, "--root", "--wd"]
        enter += ["--setuid", user, "--setgid", user]
        return run(*enter, *CLEAN_ENV, "sh", "-ec", script, status=status).stdout.strip()

    def as_user(self, script: str) -> str:
        return self.sh(f"cd /tmp; {script}", user=1000)

    def wait(self, condition: Callable[[], object]) -> None:
        def logs() -> str:
            return self.console.read_text() + self.syslog.read_text()

        wait_for(lambda: condition() or time.sleep(0.05), 30, logs)

    def play(self, **settings: object) -> None:
        """Replaces the stand-in's scenario, and empties its log."""
        self.write("/srv/calls.log", "", 0o666)
        lines = (f"{key}={value}\n" for key, value in {**settings, "log": "/srv/calls.log"}.items())
        self.write("/srv/scenario", "".join(lines))

    def request_health_check(self) -> None:
        self.write("/srv/request", "")

    def state(self) -> str:
        return self.sh("sinfo --noheader --format=%T")

    def wait_idle(self) -> None:
        self.wait(lambda: self.state() == "idle")
