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
from running import WRAPPERS, preloading
from support import BRIEF, COPYTUNE, SOURCE, copytune, needs_kernels, run

ETC = SOURCE / "etc/fleet"
POLICY_FOLDER = "/var/lib/copytune"


def load(name):
    return yaml.safe_load((ETC / name).read_text())


@pytest.mark.parametrize("name", ["admission.yaml", "daemonset.yaml", "job.yaml"])
def test_the_manifests_meet_the_kubernetes_schema(tmp_path, name):
    if not shutil.which("kubernetes-validate"):
        pytest.skip("needs kubernetes-validate")
    run("kubernetes-validate", "--strict", ETC / name)

    misspelt = tmp_path / "misspelt.yaml"
    misspelt.write_text((ETC / name).read_text().replace("spec:", "Spec:"))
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
    assert result.stdout == "/images/own:/opt/copytune/libexec/copytune\n"
    assert "no entry applies" in result.stderr


def test_the_jobs_command_is_tuned():
    (container,) = load("job.yaml")["spec"]["template"]["spec"]["containers"]
    env = {"PATH": f"{COPYTUNE.parent}:/usr/bin:/bin", **preloading()}
    assert WRAPPERS.name in run(*container["command"], "cat", "/proc/self/maps", env=env).stdout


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
    """The command that runs a script as Slurm does, with no PATH, with some settings replaced."""

    def command(name, **settings):
        text = (ETC / name).read_text().replace("logger --tag copytune", "cat")
        idle = tmp_path / "scontrol"
        idle.write_text("#!/bin/sh\necho NodeName=node CPUAlloc=0 State=IDLE\n")
        idle.chmod(0o755)
        for key, value in {"locks": tmp_path / "locks", "scontrol": idle, **settings}.items():
            text = re.sub(rf"^{key}=.*", f"{key}={value}", text, flags=re.MULTILINE)
        (tmp_path / name).write_text(text)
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
    assert logged in run(*slurm_script("slurm-health", copytune=program, limit_s=1)).stdout


def test_the_health_check_does_not_probe_unless_slurm_says_that_the_node_is_idle(slurm_script):
    said = run(*slurm_script("slurm-health", copytune="/nonexistent", scontrol="false")).stdout
    assert said.startswith("not probing") and "/nonexistent" not in said


def test_the_prolog_spares_a_group_that_has_the_id_of_an_earlier_check(slurm_script, tmp_path):
    (tmp_path / "locks").mkdir()
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as other:
        (tmp_path / "locks" / str(other.pid)).touch()
        run(*slurm_script("slurm-prolog"))
        other.terminate()
    assert other.returncode == -signal.SIGTERM
    assert not any((tmp_path / "locks").iterdir())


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
