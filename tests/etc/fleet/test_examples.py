# SPDX-License-Identifier: Apache-2.0
"""The examples in etc/fleet/: each against its format's schema, and the faults that others met."""

import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import yaml
from daemon.process import wait_for
from running import PRELOAD, preloading
from support import BRIEF, COPYTUNE, SOURCE, copytune, needs_kernels, run

ETC = SOURCE / "etc/fleet"
POLICY_FOLDER = "/var/lib/copytune"


def load(name):
    return yaml.safe_load((ETC / name).read_text())


@pytest.mark.parametrize("name", ["daemonset.yaml", "job.yaml"])
def test_the_manifests_meet_the_kubernetes_schema(tmp_path, name):
    if not shutil.which("kubernetes-validate"):
        pytest.skip("needs kubernetes-validate")
    run("kubernetes-validate", "--strict", ETC / name)

    misspelt = tmp_path / "misspelt.yaml"
    misspelt.write_text((ETC / name).read_text().replace("hostPath", "hostpath"))
    assert run("kubernetes-validate", "--strict", misspelt, status=None).returncode != 0


def test_the_daemonset_shares_the_folder_and_claims_no_gpu():
    pod = load("daemonset.yaml")["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    (volume,) = (volume for volume in pod["volumes"] if "hostPath" in volume)
    assert volume["hostPath"]["path"] == POLICY_FOLDER
    assert {"name": volume["name"], "mountPath": POLICY_FOLDER} in container["volumeMounts"]
    assert all("nvidia.com/gpu" not in amounts for amounts in container["resources"].values())


def test_the_daemonset_sees_other_jobs_and_restarts_onto_a_new_driver():
    pod = load("daemonset.yaml")["spec"]["template"]["spec"]
    assert pod["hostPID"] is True
    assert "--exit-without-gpu" in pod["containers"][0]["command"]


def test_the_job_runs_its_command_whatever_the_check_says(tmp_path):
    (container,) = load("job.yaml")["spec"]["template"]["spec"]["containers"]
    env = {"PATH": f"{COPYTUNE.parent}:/usr/bin:/bin", "LD_LIBRARY_PATH": "/images/own"}
    env |= preloading()
    result = run(*container["command"], "printenv", "LD_LIBRARY_PATH", env=env)
    assert result.stdout == "/images/own:/opt/copytune/lib\n"
    assert "no entry applies" in result.stderr


def test_the_jobs_command_is_tuned():
    (container,) = load("job.yaml")["spec"]["template"]["spec"]["containers"]
    env = {"PATH": f"{COPYTUNE.parent}:/usr/bin:/bin", **preloading()}
    assert PRELOAD.name in run(*container["command"], "cat", "/proc/self/maps", env=env).stdout


def test_the_cdi_spec_meets_the_cdi_schema():
    jsonschema = pytest.importorskip("jsonschema")
    found = sorted(Path("/usr/share/gocode/src").glob("*/*/container-device-interface/schema"))
    if not found:
        pytest.skip("needs the schema from Debian's container-device-interface package")
    schema, definitions = (
        json.loads((found[0] / name).read_text().replace("defs.json#", "#"))
        for name in ("schema.json", "defs.json")
    )
    validator = jsonschema.Draft4Validator({**schema, "definitions": definitions["definitions"]})
    spec = load("cdi.yaml")
    validator.validate(spec)

    del spec["devices"][0]["containerEdits"]["mounts"][0]["hostPath"]
    assert not validator.is_valid(spec)


def test_the_cdi_spec_mounts_the_folder_read_only():
    (device,) = load("cdi.yaml")["devices"]
    (mount,) = device["containerEdits"]["mounts"]
    assert mount["hostPath"] == mount["containerPath"] == POLICY_FOLDER
    assert {"bind", "ro"} <= set(mount["options"])


@pytest.fixture
def slurm_script(tmp_path):
    """The command that runs a script as Slurm does, with no PATH, over a given copytune."""

    def command(name, program, limit_s=1):
        text = (ETC / name).read_text()
        assert "copytune=/usr/bin/copytune" in text
        text = text.replace("=/usr/bin/copytune", f"={program}")
        text = text.replace("limit_s=50", f"limit_s={limit_s}")
        (tmp_path / name).write_text(text.replace("/usr/bin/logger --tag copytune", "/bin/cat"))
        return "env", "PATH=/nonexistent", "/bin/sh", tmp_path / name

    return command


@pytest.mark.parametrize(
    ("script", "logged"),
    [
        ('echo "$*" >&2; exit 75', "probe --if-stale"),
        ("echo hanging >&2; exec /bin/sleep 600", "hanging"),
        (None, "No such file"),
    ],
)
def test_the_health_check_logs_and_never_fails(slurm_script, tmp_path, script, logged):
    program = tmp_path / "copytune"
    if script:
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
    assert logged in run(*slurm_script("slurm-health", program), timeout=30).stdout


@needs_kernels
@pytest.mark.skipif(not shutil.which("pkill"), reason="needs pkill")
def test_the_prolog_ends_that_probe_and_no_other(slurm_script, standin, tmp_path, policy_path):
    program = tmp_path / "copytune"
    program.symlink_to(COPYTUNE)
    run(*slurm_script("slurm-prolog", program))

    standin.play(hang="context", log=True)
    other = subprocess.Popen([program, "probe", "--dry-run"])
    health = subprocess.Popen(slurm_script("slurm-health", program, limit_s=100))
    wait_for(lambda: len(standin.calls("hang")) == 2)
    run(*slurm_script("slurm-prolog", program))
    assert health.wait(timeout=30) == 0 and not policy_path.exists()
    other.terminate()
    assert other.wait() == -signal.SIGTERM


needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")


def dashboard_queries():
    panels = json.loads((ETC / "dashboard.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


@needs_promtool
def test_the_alerts_fire_when_they_should():
    run("promtool", "test", "rules", Path(__file__).with_name("alerts_test.yaml"))


@needs_promtool
def test_the_dashboards_queries_parse(tmp_path):
    rules = [{"record": f"q{i}", "expr": query} for i, query in enumerate(dashboard_queries())]
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    said = run("promtool", "check", "rules", tmp_path / "rules").stdout
    assert int(re.search(r"(\d+) rules found", said)[1]) == len(rules) > 0


@needs_kernels
def test_alerts_and_dashboard_use_only_metrics_that_a_host_has(standin):
    standin.configure(**BRIEF)
    standin.probe()
    served = set(re.findall(r"^copytune_\w+", copytune("show", "--format=prometheus").stdout, re.M))
    text = (ETC / "alerts.yaml").read_text() + (ETC / "dashboard.json").read_text()
    assert set() < set(re.findall(r"copytune_\w+", text)) <= served
