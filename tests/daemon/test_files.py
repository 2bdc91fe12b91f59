# SPDX-License-Identifier: Apache-2.0
"""The unit, the default configuration, and how they are installed."""

import re
import shutil

import pytest
from daemon.confine import read_unit
from daemon.machine import UNIT, relocated_unit
from support import BUILD, SOURCE, copytune, run

DEFAULTS = SOURCE / "etc/copytune.yaml"
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


def built_in_settings():
    """{key: default or None}, from the one table."""
    table = (SOURCE / "policy/store/config.c").read_text()
    rows = re.findall(r'\{ "(\w+)", [A-Z_]+,\s+(?:AT\([\w.]+\)|0),\s+(?:"([^"]*)"|NULL)', table)
    return {key: default or None for key, default in rows}


def test_the_commented_defaults_are_the_built_in_ones():
    stated = dict(re.findall(r"^#(\w+): (.*)$", DEFAULTS.read_text(), re.MULTILINE))
    built_in = {key: default for key, default in built_in_settings().items() if default}
    assert stated == {"gpus": "all", **built_in}  # which is zero there


def test_every_setting_is_in_the_file_and_in_its_manual():
    page = (SOURCE / "docs/copytune.yaml.5").read_text()
    for key, default in built_in_settings().items():
        assert key == "format" or re.search(rf"^# *{key}:", DEFAULTS.read_text(), re.MULTILINE)
        paragraph = re.search(rf"^\.BI? {key}:.*?(?=^\.(TP|SS|SH))", page, re.MULTILINE | re.DOTALL)
        assert paragraph and (not default or f"Default: {default}." in paragraph[0]), key


def test_the_file_is_valid_as_it_is_and_with_every_line_enabled(tmp_path):
    copytune("check", "--files-only", "--config", DEFAULTS)
    enabled = tmp_path / "copytune.yaml"
    enabled.write_text(re.sub(r"^#(   |(?=\w))", "", DEFAULTS.read_text(), flags=re.MULTILINE))
    assert "\nthreshold:" in enabled.read_text()
    copytune("check", "--files-only", "--config", enabled)


def test_install_and_uninstall_spare_an_edited_configuration(built, tmp_path):
    def make(*targets):
        run("make", "-C", BUILD, f"DESTDIR={tmp_path}", *targets, env={"MAKEFLAGS": ""})

    make("install-config")
    (installed,) = tmp_path.rglob("copytune/copytune.yaml")
    assert installed.read_text() == DEFAULTS.read_text()
    make("uninstall-config")
    assert not installed.exists()
    installed.write_text("threshold: 1MiB\n")
    make("install-config", "uninstall-config")
    assert installed.read_text() == "threshold: 1MiB\n"


def test_the_unit_leaves_off_what_breaks_cuda_or_hides_the_policy(built):
    harmful = {"PrivateDevices", "ProtectClock", "DeviceAllow", "ProcSubset", "DynamicUser"}
    keys = read_unit(UNIT).keys()
    assert "ProtectHome" in keys and not harmful & keys


@needs_systemd
def test_systemd_accepts_the_unit_and_would_notice_a_misspelt_key(built, tmp_path):
    (tmp_path / "sbin").mkdir()
    (tmp_path / "sbin/copytuned").symlink_to(BUILD / "daemon/copytuned")
    unit = tmp_path / "copytune.service"
    verify = ("systemd-analyze", "verify", "--recursive-errors=no", "--man=no", unit)
    unit.write_text(relocated_unit(tmp_path))
    assert run(*verify).stderr == ""
    unit.write_text(relocated_unit(tmp_path).replace("ProtectHome", "ProtectHoem"))
    run(*verify, status=1)


@needs_systemd
def test_the_sandbox_stays_tight(built):
    result = run("systemd-analyze", "security", "--offline=true", UNIT)
    assert float(re.search(r"Overall exposure level .*: (\d+\.\d)", result.stdout)[1]) <= 1.0
