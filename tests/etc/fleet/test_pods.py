# SPDX-License-Identifier: Apache-2.0
"""What the Kubernetes examples put into a pod, run in folders that stand for its volumes."""

import ast
import os
import re
import zipfile
from pathlib import Path

import pytest
import yaml
from copying import staged
from running import UPLOAD, WRAPPERS
from support import SOURCE, run, write_policy

WHEEL = os.environ.get("COPYTUNE_WHEEL")
ETC = SOURCE / "etc/fleet"

pytestmark = pytest.mark.skipif(not WHEEL, reason="COPYTUNE_WHEEL names no wheel")


@pytest.fixture
def manifest(tmp_path):
    """Reads an example's first document, with its paths moved here."""
    with zipfile.ZipFile(WHEEL) as wheel:
        wheel.extractall(tmp_path / "unpacked")
    (portable,) = tmp_path.glob("unpacked/*.data/data")
    (portable / "bin/copytune").chmod(0o755)
    (tmp_path / "pod").mkdir()

    def read(name):
        text = (ETC / name).read_text().replace("/portable", str(portable))
        return next(yaml.safe_load_all(text.replace("/opt/copytune", str(tmp_path / "pod"))))

    return read


@pytest.fixture
def admitted(manifest):
    """The environment that admission.yaml gives a container, once its init container has run."""
    changes, patch = manifest("admission.yaml")["spec"]["mutations"]
    command = re.search(r"command: (\[.*?\])", patch["jsonPatch"]["expression"])[1]
    for _ in "start", "restart":
        run(*ast.literal_eval(command))
    expression = changes["applyConfiguration"]["expression"]
    return {"LD_PRELOAD": re.search(r"'LD_PRELOAD', value: '(.*?)'", expression)[1]}


def test_an_admitted_pod_is_tuned(admitted, standin, policy_path):
    write_policy(policy_path, staged())
    assert "pageable-h2d -> staged" in run(*UPLOAD, env={**admitted, "COPYTUNE_LOG": 1}).stderr


def test_an_admitted_pods_musl_programs_run(admitted, musl_program):
    result = run(musl_program, env=admitted)
    assert (result.stdout, result.stderr) == ("ran\n", "")


@pytest.mark.skipif("manylinux" not in (WHEEL or ""), reason="the wheel is for this host alone")
def test_an_admitted_pod_needs_no_newer_glibc_than_cuda_does(admitted):
    preload = Path(admitted["LD_PRELOAD"])
    needs = run("readelf", "--version-info", preload, preload.with_name(WRAPPERS.name)).stdout
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", needs))) <= 17


def test_the_job_is_tuned(manifest, standin, policy_path):
    pod = manifest("job.yaml")["spec"]["template"]["spec"]
    run(*pod["initContainers"][0]["command"])
    write_policy(policy_path, staged())
    env = {"PATH": "/usr/bin:/bin", "COPYTUNE_LOG": 1}
    result = run(*pod["containers"][0]["command"], *UPLOAD, env=env)
    assert "pageable-h2d -> staged" in result.stderr
