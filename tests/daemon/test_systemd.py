# SPDX-License-Identifier: Apache-2.0
"""The service under real systemd as PID 1."""

import syslog
import time

import pytest
import yaml
from support import KIB

CURRENT = "the policy is current for 1 GPU"
ENABLE = "systemctl enable --now copytune"
RELOAD = "systemctl reload copytune"


def measurements(machine):
    return [line for _, line in machine.journal() if "measured, threshold" in line]


def test_first_boot_second_boot_and_a_driver_upgrade(machine):
    machine.write(
        "/etc/systemd/system/job.service",
        "[Unit]\nAfter=copytune.service\n[Service]\nType=oneshot\nUser=nobody\n"
        "StandardOutput=file:/srv/seen\nExecStart=/usr/local/bin/copytune threshold\n"
        "[Install]\nWantedBy=multi-user.target",
    )
    machine.boot().sh("systemctl enable copytune job")
    machine.reboot()
    assert len(measurements(machine)) == 1
    assert CURRENT in machine.show("StatusText")
    assert int((machine.root / "srv/seen").read_text()) == machine.threshold() != 128 * KIB
    assert machine.sh("stat -c '%U %a' /var/lib/copytune/samples") == "copytune 755"
    status = machine.sh(f"cat /proc/{machine.show('MainPID')}/status")
    assert "NoNewPrivs:\t1" in status and "CapBnd:\t0000000000000000" in status
    assert "Seccomp:\t2" in status and "Uid:\t0" not in status

    written = machine.policy.stat().st_mtime_ns
    machine.reboot()
    assert machine.journal() == [(syslog.LOG_INFO, CURRENT)]
    assert machine.policy.stat().st_mtime_ns == written

    machine.standin.play(init_error=803)
    machine.standin.configure(check_interval="1s")
    machine.sh(RELOAD)
    machine.wait_status("803")
    time.sleep(2.5)
    assert [level for level, line in machine.journal() if "803" in line] == [syslog.LOG_WARNING]
    assert machine.show("NRestarts") == "0"
    assert machine.policy.stat().st_mtime_ns == written

    machine.standin.play(driver="595.45.04")
    machine.reboot()
    assert len(measurements(machine)) == 1
    assert "595.45.04" in machine.policy.read_text()


@pytest.mark.parametrize(("fault", "said"), [("init_error=802", "802"), ("processes=1", "in use")])
def test_a_gpu_that_is_not_ready_or_is_busy_is_retried(machine, fault, said):
    machine.standin.scenario.write_text(fault + "\n")
    machine.standin.configure(first_retry="100ms", longest_retry="400ms")
    machine.boot().sh(ENABLE)
    machine.wait_status("retrying after 400ms")
    assert any(said in line for _, line in machine.journal())
    assert not measurements(machine)
    machine.standin.play()
    machine.wait_status(CURRENT)
    assert machine.show("NRestarts") == "0"


def test_a_hung_probe_holds_up_neither_the_boot_nor_a_reload_nor_a_stop(machine):
    machine.standin.play(hang="init")
    machine.standin.configure(ready_limit="300ms")
    machine.boot().sh(ENABLE)
    assert "checking" in machine.show("StatusText")

    machine.standin.configure(threshold="1MiB")
    machine.sh(RELOAD)
    machine.wait(lambda: machine.threshold() == 1024 * KIB)

    machine.sh("systemctl stop copytune")
    assert machine.show("Result") == "success"  # it would be "timeout" after two seconds
    assert "copytune" not in machine.sh("cat /proc/[0-9]*/comm", None)


def test_reload_with_a_bad_file_and_metrics_from_inside_the_sandbox(machine):
    collector = "/var/lib/prometheus/node-exporter"
    metrics = machine.root / collector.lstrip("/") / "copytune.prom"
    machine.standin.configure(threshold="64KiB", metrics_file=f"{collector}/copytune.prom")
    machine.boot().sh(f"mkdir -p {collector}; chown copytune {collector}; {ENABLE}")
    machine.wait(metrics.exists)
    assert " 65536\n" in metrics.read_text()

    machine.standin.config.write_text("# a slip\nthreshold: lots\n")
    machine.sh(RELOAD)
    machine.wait_status("line 2")
    assert [level for level, line in machine.journal() if "line 2" in line] == [syslog.LOG_ERR]
    assert machine.threshold() == 64 * KIB

    machine.sh("systemctl restart copytune", status=1)
    assert (machine.show("ActiveState"), machine.show("ExecMainStatus")) == ("failed", "65")


def test_what_root_wrote_before_the_first_start_is_taken_over(machine):
    machine.boot().probe_as_root()
    machine.sh("cd /var/lib/copytune; echo 'threshold: 32KiB' >policy.yaml; chmod 600 policy.yaml")
    machine.sh(ENABLE)
    assert len(measurements(machine)) == 1
    assert machine.threshold() == 32 * KIB
    assert machine.sh("find /var/lib/copytune ! -user copytune") == ""


@pytest.mark.parametrize("then", [RELOAD, "true"], ids=["reload", "next check"])
def test_what_root_writes_beside_the_running_service_is_taken_over(machine, then):
    machine.standin.configure(check_interval="1s" if then == "true" else "1h")
    machine.boot().sh(ENABLE)
    machine.sh(
        "cd /var/lib/copytune; umask 077; ln -s /etc/passwd link; chown -R root samples;"
        f"echo 'threshold: 32KiB' >draft; flock . mv draft policy.yaml; {then}"
    )
    machine.wait(lambda: len(measurements(machine)) == 2)
    assert machine.threshold() == 32 * KIB
    assert yaml.safe_load(machine.policy.read_text())["format"] == 1
    assert machine.sh("find /var/lib/copytune ! -user copytune") == ""
    assert machine.sh("stat -c %U /etc/passwd") == "root"


def test_device_nodes_are_made_as_root_and_nvidia_services_are_not_pulled_in(machine):
    for tool, node in (("nvidia-smi", "nvidia0"), ("nvidia-modprobe", "nvidia-uvm")):
        machine.write(f"/local/bin/{tool}", f"#!/bin/sh\nid -u >/dev/{node}; exit 1", 0o755)
    for name in ("persistenced", "fabricmanager"):
        machine.write(f"/etc/systemd/system/nvidia-{name}.service", "[Service]\nExecStart=sleep 99")
    machine.boot().sh(ENABLE)
    assert machine.sh("cat /dev/nvidia0 /dev/nvidia-uvm").split() == ["0", "0"]
    after = machine.show("After").split()
    assert "multi-user.target" not in after
    for name in ("nvidia-persistenced.service", "nvidia-fabricmanager.service"):
        assert name in after
        assert machine.sh(f"systemctl is-active {name}", None) == "inactive"


# Sent inside the machine's own network namespace, where only its daemon listens.
ANNOUNCE = """python3 -c 'import socket
socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, 15).sendto(b"add@/module/%s\\0", (0, 1))'"""


def test_a_gpu_or_driver_that_appears_is_noticed_and_other_events_are_not(machine):
    machine.write("/etc/ld.so.cache", "")
    machine.standin.play(gpus=0)
    machine.boot().sh(ENABLE)
    assert "no GPU" in machine.show("StatusText")
    pid = machine.show("MainPID")
    beside = f"nsenter --target {pid} --net "

    machine.standin.play(gpus=1)
    machine.sh(": >/etc/ld.so.new; mv /etc/ld.so.new /etc/ld.so.cache")
    machine.wait_status(CURRENT)

    machine.standin.play(gpus=2)
    machine.sh(": >/dev/nvidia1")
    machine.wait_status("current for 2 GPUs")

    machine.standin.play(gpus=3)
    count = f"grep ^voluntary /proc/{pid}/status"
    before = machine.sh(f"sleep 0.2; {count}")
    machine.sh(beside + ANNOUNCE % "ext4")
    machine.sh("echo >/dev/null; : >/dev/shm/other; touch /etc/ld.so.cache")
    assert machine.sh(count) == before
    machine.sh(": >/dev/sdz; sleep 1.5")
    assert "current for 2 GPUs" in machine.show("StatusText")

    machine.sh(beside + ANNOUNCE % "nvidia")
    machine.wait_status("current for 3 GPUs")


def test_the_watchdog_replaces_a_daemon_that_stops_answering(machine):
    machine.write("/etc/systemd/system/copytune.service.d/dog.conf", "[Service]\nWatchdogSec=1")
    machine.boot().sh(ENABLE)
    pid = machine.show("MainPID")
    machine.sh(f"kill -STOP {pid}")
    machine.wait(lambda: machine.show("MainPID") not in (pid, "0"))
    machine.wait_status(CURRENT)
    machine.sh("sleep 1.5")
    assert machine.show("NRestarts") == "1"
