# SPDX-License-Identifier: Apache-2.0
"""Every test here uses copytune as a client would: installed, and then moved somewhere else."""

import os
import shlex

import pytest
from support import BUILD, RECORDINGS, STANDIN, copytune, run


class Installation:
    def __init__(self, stage):
        self.stage = stage
        self.libdir = next(stage.rglob("libcopytune.so.1")).parent
        self.includedir = next(stage.rglob("copytune.h")).parent
        self.prefix = self.includedir.parent
        self.pkgconfigdir = next(stage.rglob("copytune.pc")).parent
        self.env = {"LD_LIBRARY_PATH": f"{self.libdir}:{STANDIN}"}


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(
        "make",
        "-C",
        BUILD,
        "install",
        f"DESTDIR={folder}/first",
        env={"MAKEFLAGS": ""},
        timeout=600,
    )
    return Installation((folder / "first").rename(folder / "moved"))


@pytest.fixture
def absent(tmp_path):
    """An environment in which neither library loads, even on a host that has them."""
    folder = tmp_path / "absent"
    folder.mkdir()
    for name in ("libcopytune.so.1", "libcopytune-cuda.so.1"):
        (folder / name).touch()
    return {"LD_LIBRARY_PATH": folder}


@pytest.fixture
def measured(standin, policy_path):
    """Puts a policy fitted to a real H100 in force, and has the stand-in play that GPU twice."""
    samples = RECORDINGS / "h100-coarse-cuda-13.2.csv"
    copytune("fit", samples, "--output", policy_path)
    name = samples.read_text().partition("# gpu: ")[2].splitlines()[0]
    standin.play(name=name, gpus=2, log=True)
    return standin


@pytest.fixture(scope="session")
def cc(need):
    """Compiles C, or C++ with language="c++", with the build's sanitizers and no warnings."""

    def compile_(*arguments, language="c", **options):
        compiler = shlex.split(os.environ.get("CC", "cc"))
        if language == "c++":
            need("clang++" if "clang" in compiler[-1] else "g++")
        flags = [flag for flag in os.environ.get("CFLAGS", "").split() if "sanitize" in flag]
        strict = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror")
        return run(*compiler, *flags, *strict, "-x", language, *arguments, **options)

    return compile_
