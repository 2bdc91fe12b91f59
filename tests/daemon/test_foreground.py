# SPDX-License-Identifier: Apache-2.0
"""copytuned without systemd."""

import os
import shutil
import signal
import socket
import time
import urllib.request
from subprocess import DEVNULL, Popen

import pytest
from daemon.machine import DAEMON
from daemon.process import descendants, open_files, resident_kib, wait_for, wake_ups
from support import COPYTUNE, KIB, SANITIZED, copytune, run, standin_uuid

CURRENT = "the policy is current for 1 GPU"


def threshold():
    return int(copytune("threshold").stdout)


def start_hung(start, standin, **settings):
    """A daemon whose probe has a worker that is stuck in the driver."""
    standin.play(hang="context", log=True)
    standin.configure(**settings)
    daemon = start()
    daemon.wait(lambda: standin.calls("hang"))
    return daemon


def test_it_is_ready_with_the_policy_written_and_then_rests(start, policy_path):
    daemon = start().wait_ready()
    assert standin_uuid(0) in policy_path.read_text()
    assert daemon.status == f"{CURRENT} (checking every 6h)"
    said = f"GPU 0 (ffff:41:00.0), Stand-in H100: measured, threshold {threshold() // KIB}"
    assert f"copytuned: {said}" in daemon.log

    daemon.wait_at_rest()
    assert not [name for name in open_files(daemon.pid) if "libcuda" in name or "nvidia" in name]
    assert SANITIZED or resident_kib(daemon.pid) < 5 * 1024
    before = wake_ups(daemon.pid)
    time.sleep(1)
    assert wake_ups(daemon.pid) == before


def test_it_needs_no_service_manager(start):
    daemon = start(env={"NOTIFY_SOCKET": ""})
    daemon.wait(lambda: CURRENT in daemon.log)
    daemon.stop(signal.SIGINT)


def test_it_feeds_the_watchdog_during_a_probe(start, standin):
    standin.play(hang="init")
    daemon = start(env={"WATCHDOG_USEC": "200000"})
    daemon.wait(lambda: daemon.notifications.count("WATCHDOG=1") >= 3)
    assert "READY=1" not in daemon.notifications


@pytest.mark.parametrize(
    ("scenario", "said"), [({"gpus": 0}, "no GPU"), ({"init_error": 803}, "803")]
)
def test_what_waiting_cannot_mend_is_said_once_and_not_retried(start, standin, scenario, said):
    standin.play(**scenario)
    standin.configure(first_retry="100ms")
    daemon = start(journal=True).wait_ready()
    time.sleep(0.5)
    assert daemon.attempts == 1 and said in daemon.status
    daemon.reload()
    daemon.wait(lambda: daemon.attempts >= 3)
    assert [line[:3] for line in daemon.log.splitlines() if said in line] == ["<4>"]


def test_the_pause_between_retries_doubles_up_to_its_limit(start, standin):
    standin.play(init_error=802)
    standin.configure(first_retry="100ms", longest_retry="300ms")
    daemon = start()
    daemon.wait(lambda: daemon.attempts >= 4)
    pauses = [line.split()[-1] for line in daemon.notifications if "retrying" in line]
    assert pauses[:4] == ["100ms)", "200ms)", "300ms)", "300ms)"]
    assert daemon.log.count("802") == 1


@pytest.mark.parametrize("fault", [{"crash_0": "context"}, {"processes_0": 1}])
def test_one_bad_gpu_does_not_cost_the_other_its_entry(start, standin, policy_path, fault):
    standin.play(gpus=2, **fault)
    standin.configure(first_retry="100ms")
    daemon = start().wait_ready()
    assert standin_uuid(1) in policy_path.read_text()
    daemon.wait_status("current for 1 of 2 GPUs; GPU 0")
    standin.play(gpus=2)
    daemon.wait_status("current for 2 GPUs")
    assert daemon.log.count("GPU 1 (ffff:42:00.0), Stand-in H100: measured") == 1


def test_a_hung_probe_is_killed_with_its_worker(start, standin):
    daemon = start_hung(start, standin, probe_time_limit="2s", first_retry="1h").wait_ready()
    assert "did not finish within 2s" in daemon.status
    assert descendants(daemon.pid) == []
    standin.play()
    standin.configure()
    daemon.reload()
    daemon.wait_status(CURRENT)


def test_a_probe_that_dies_costs_one_attempt(start, standin):
    daemon = start_hung(start, standin, first_retry="100ms")
    standin.play()
    os.kill(descendants(daemon.pid)[0], signal.SIGKILL)
    daemon.wait_status(CURRENT)
    assert "the probe died of signal 9" in daemon.log


def test_a_stop_during_a_probe_leaves_nothing(start, standin, policy_path):
    daemon = start_hung(start, standin)
    processes = descendants(daemon.pid)
    daemon.stop()
    assert daemon.notifications[-1] == "STOPPING=1"
    assert processes and not [pid for pid in processes if os.path.exists(f"/proc/{pid}")]
    assert list(policy_path.parent.iterdir()) == []


def test_a_threshold_does_not_wait_for_a_hung_probe(start, standin):
    daemon = start_hung(start, standin)
    standin.configure(threshold="1MiB")
    daemon.reload()
    daemon.wait(lambda: threshold() == 1024 * KIB)
    assert "READY=1" not in daemon.notifications


def test_a_reload_that_changes_nothing_lets_the_probe_finish(start, standin, tmp_path):
    standin.play(hang="context", hang_until=tmp_path / "go", log=True)
    daemon = start()
    daemon.wait(lambda: standin.calls("hang"))
    processes = descendants(daemon.pid)
    daemon.reload()
    daemon.wait(lambda: "reloaded" in daemon.log)
    assert descendants(daemon.pid) == processes
    (tmp_path / "go").touch()
    daemon.wait(lambda: daemon.attempts == 2)


@pytest.mark.parametrize("gpus", [0, 1])
def test_a_set_threshold_comes_and_goes_without_a_measurement(start, standin, gpus):
    standin.play(gpus=gpus)
    daemon = start().wait_ready()
    original = threshold()
    standin.play(gpus=gpus, log=True)
    for settings, expected in (({"threshold": "4KiB"}, 4 * KIB), ({}, original)):
        standin.configure(**settings)
        daemon.reload()
        daemon.wait(lambda expected=expected: threshold() == expected)
    daemon.wait_at_rest()
    assert standin.calls("context") == []
    assert daemon.notifications.count("RELOADING=1") == 2
    assert daemon.notifications.count("READY=1") == 3


@pytest.mark.parametrize("text", ["\n\nthreshhold: 1MiB\n", None])
def test_the_last_good_configuration_stays_in_force(start, standin, policy_path, text):
    standin.configure(threshold="4KiB", check_interval="1s")
    daemon = start().wait_ready()
    if text:
        standin.config.write_text(text)
    else:
        standin.config.unlink()
    daemon.reload()
    daemon.wait_status("configuration refused")
    assert f"{standin.config}: {'line 3' if text else 'cannot read'}" in daemon.log

    policy_path.unlink()
    daemon.wait(lambda: daemon.log.count("measured") == 2)
    assert threshold() == 4 * KIB and "time_budget=500ms" in policy_path.read_text()

    standin.configure()
    daemon.reload()
    daemon.wait(lambda: daemon.status.startswith(CURRENT))


def test_the_slow_check_finds_an_entry_that_has_aged(start, standin):
    standin.configure(check_interval="1s", max_age="1s")
    daemon = start()
    daemon.wait(lambda: daemon.log.count("measured, threshold") >= 2)


def test_the_command_line_and_the_daemon_lose_no_entry(start, standin, policy_path, tmp_path):
    standin.play(gpus=2)
    standin.configure(gpus=0, first_retry="100ms")
    daemon = start()
    wait_for(lambda: standin.probe("--device", "1", status=None).returncode == 0)
    daemon.wait_status(CURRENT)
    assert all(standin_uuid(index) in policy_path.read_text() for index in (0, 1))


def test_a_broken_policy_is_set_aside_and_the_log_says_so(start, policy_path):
    policy_path.write_text("threshold: [\n")
    daemon = start().wait_ready()
    assert CURRENT in daemon.status and "policy.yaml.unreadable" in daemon.log


def test_a_gpu_name_stays_text(start, standin):
    standin.play(name='<0>%s "x\\')
    log = start(journal=True).wait_ready().log
    assert '<5>GPU 0 (ffff:41:00.0), <0>%s "x\\: measured' in log


@pytest.mark.parametrize("folders", [("sbin", "bin"), ("bin", "bin")])
def test_a_relocated_daemon_runs_its_own_copytune(start, standin, tmp_path, folders):
    for folder, program in ((folders[0], DAEMON), (folders[1], COPYTUNE)):
        (tmp_path / folder).mkdir(exist_ok=True)
        shutil.copy(program, tmp_path / folder)
    standin.play(hang="init", log=True)
    daemon = start(program=tmp_path / folders[0] / "copytuned")
    daemon.wait(lambda: standin.calls("hang"))
    assert os.readlink(f"/proc/{descendants(daemon.pid)[0]}/exe") == str(tmp_path / "bin/copytune")


def test_it_refuses_to_start_without_what_it_needs(built, tmp_path):
    config = tmp_path / "copytune.yaml"
    assert str(config) in run(DAEMON, "--config", config, status=66).stderr
    config.write_text("max_age: soon\n")
    assert "line 1" in run(DAEMON, "--config", config, status=65).stderr
    assert "--copytune" in run(DAEMON, "--copytune", tmp_path / "none", status=66).stderr
    assert "--help" in run(DAEMON, "--fork", status=64).stderr
    assert "--config" in run(DAEMON, "--help").stdout


def test_the_metrics_file_follows_the_policy_and_the_setting(start, standin, tmp_path):
    metrics = tmp_path / "textfile/copytune.prom"
    standin.play(gpus=0)
    standin.configure(metrics_file=metrics)
    daemon = start()
    daemon.wait(metrics.exists)
    with metrics.open() as reader:
        standin.configure(metrics_file=metrics, threshold="4KiB")
        daemon.reload()
        daemon.wait(lambda: " 4096\n" in metrics.read_text())
        assert " 131072\n" in reader.read()  # replaced, not rewritten

    standin.configure(metrics_file=standin.config / "impossible.prom", check_interval="1s")
    attempts = daemon.attempts
    daemon.reload()
    daemon.wait(lambda: daemon.attempts >= attempts + 4)
    assert daemon.log.count("metrics_file is not up to date") == 1
    assert list(metrics.parent.iterdir()) == []


@pytest.mark.skipif(not shutil.which("prometheus-node-exporter"), reason="needs node_exporter")
def test_node_exporter_serves_the_metrics(start, standin, tmp_path):
    metrics = tmp_path / "textfile/copytune.prom"
    standin.play(name='H200 <b>"x\\')
    standin.configure(metrics_file=metrics)
    start().wait(metrics.exists)

    # Handed a socket that is already bound, the exporter cannot be mistaken for another server.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = (
            "LISTEN_FDS=1 LISTEN_PID=$$ exec prometheus-node-exporter --web.systemd-socket "
            '--collector.disable-defaults --collector.textfile --collector.textfile.directory="$0" '
            "3<&0"
        )
        exporter = Popen(["sh", "-c", script, metrics.parent], stdin=listener, stderr=DEVNULL)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/metrics"
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(url, timeout=30) as response:
                served = response.read().decode().splitlines()
        finally:
            exporter.kill()
            exporter.wait()
    assert "node_textfile_scrape_error 0" in served
    assert any(
        line.startswith("copytune_") and "threshold" in line and line.endswith(f" {threshold()}")
        for line in served
    )


def test_the_status_at_boot_names_a_vanished_gpu_and_a_narrow_link(start, standin):
    standin.play(gpus=3)
    standin.probe()
    standin.play(gpus=2, link_width_1=4)
    daemon = start().wait_ready()
    assert daemon.status.startswith("2 GPUs are unwell (GPU ffff:43:00.0: it has vanished")
    assert "GPU 1 (ffff:42:00.0) is unwell: the PCIe link has 4 of its 16 lanes" in daemon.log


def test_an_unwell_gpu_is_in_the_status_until_it_is_accepted(start, standin):
    standin.configure(routes="h2d", time_budget="100ms")
    standin.play(link_gb_s=13)
    daemon = start().wait_ready()
    assert daemon.status.startswith("1 GPU is unwell (GPU 0 (ffff:41:00.0): h2d peaks at 13")
    copytune("accept")
    daemon.reload()
    daemon.wait(lambda: daemon.status.startswith(CURRENT))


def test_a_reload_switches_it_off_and_on_with_no_probe(start, standin):
    daemon = start().wait_ready()
    measured = threshold()
    standin.play(log=True)
    standin.configure(enabled="false")
    daemon.reload()
    daemon.wait(lambda: daemon.status.startswith("switched off"))
    assert threshold() == 128 * KIB != measured
    standin.configure()
    daemon.reload()
    daemon.wait(lambda: daemon.status.startswith(CURRENT))
    assert threshold() == measured and not standin.calls("context")


def test_it_does_not_measure_over_a_rollback(start, standin, policy_path):
    policy_path.write_text("threshold: 1MiB\n")
    daemon = start().wait_ready()
    copytune("rollback")
    daemon.reload()
    daemon.wait(lambda: "held since a rollback" in daemon.status)
    assert policy_path.read_text() == "threshold: 1MiB\n"


def test_in_a_container_it_exits_to_get_the_new_driver(probing, standin):
    standin.play(init_error=803)
    result = run(DAEMON, "--config", standin.config, "--exit-without-gpu", status=69)
    assert "803" in result.stderr


def test_but_not_for_a_gpu_that_is_there_and_fails(start, standin):
    standin.play(wrong="batch overlap")
    assert "copy wrongly" in start("--exit-without-gpu").wait_ready().status
