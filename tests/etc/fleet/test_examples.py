"""The examples in etc/fleet/: each against its format's schema, and the faults that others met."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from support import SOURCE, run

ETC = SOURCE / "etc/fleet"
POLICY_FOLDER = "/var/lib/copytune"


def load(name):
    return yaml.safe_load((ETC / name).read_text())


def test_the_daemonset_meets_the_kubernetes_schema(tmp_path):
    if not shutil.which("kubernetes-validate"):
        pytest.skip("needs kubernetes-validate")
    run("kubernetes-validate", "--strict", ETC / "daemonset.yaml")

    misspelt = tmp_path / "misspelt.yaml"
    misspelt.write_text((ETC / "daemonset.yaml").read_text().replace("hostPath", "hostpath"))
    assert run("kubernetes-validate", "--strict", misspelt, status=None).returncode != 0


def test_the_daemonset_shares_the_folder_and_claims_no_gpu():
    pod = load("daemonset.yaml")["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    (volume,) = (volume for volume in pod["volumes"] if "hostPath" in volume)
    assert volume["hostPath"]["path"] == POLICY_FOLDER
    assert {"name": volume["name"], "mountPath": POLICY_FOLDER} in container["volumeMounts"]
    assert all("nvidia.com/gpu" not in amounts for amounts in container["resources"].values())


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
def prolog(tmp_path):
    """Runs the prolog as Slurm does, with no PATH, over a given copytune. Returns what it logs."""

    def run_prolog(copytune, gpus="1"):
        program, script = tmp_path / "copytune", tmp_path / "prolog"
        if copytune:
            program.write_text(f"#!/bin/sh\n{copytune}\n")
            program.chmod(0o755)
        text = (ETC / "slurm-prolog").read_text()
        for old, new in {
            "=/usr/bin/copytune": f"={program}",
            "limit_s=60": "limit_s=1",
            "/usr/bin/logger --tag copytune-prolog": "/bin/cat",
        }.items():
            assert old in text
            text = text.replace(old, new)
        script.write_text(text)
        environment = ["PATH=/nonexistent"] + ([f"CUDA_VISIBLE_DEVICES={gpus}"] if gpus else [])
        return run("env", "-i", *environment, "/bin/sh", script, timeout=30).stdout

    return run_prolog


def test_the_prolog_probes_only_the_jobs_gpus(prolog):
    echo = 'echo "$CUDA_DEVICE_ORDER $CUDA_VISIBLE_DEVICES $*" >&2'
    assert prolog(echo) == "PCI_BUS_ID 1 probe --if-stale\n"
    assert prolog(echo, gpus=None) == ""


@pytest.mark.parametrize(
    ("copytune", "logged"),
    [
        ("echo in use >&2; exit 75", "in use"),
        ("echo hanging >&2; exec /bin/sleep 600", "hanging"),
        (None, "No such file"),
    ],
)
def test_the_prolog_never_drains_the_node(prolog, copytune, logged):
    assert logged in prolog(copytune)
