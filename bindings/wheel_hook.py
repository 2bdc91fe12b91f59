# SPDX-License-Identifier: Apache-2.0
"""Hatchling's build hook: runs the autotools build, and puts what that installs into the wheel.

The files go into the environment's own bin, libexec, include and share. So the command needs no
launcher, and CMake finds the package by the PATH.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from hatchling.builders.config import BuilderConfig
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Every CUDA 13 driver takes this release's code.
NVCC_WHEELS = "cuda-toolkit[nvcc,nvvm,crt,cudart,cccl,nvtx]==13.0.*"

# Not lib: `pip install --target` drops that folder, and conda has its own libyaml there.
LIBDIR = "libexec/copytune"

EXTENSION = "python/.libs/_native.so"

SHIPPED = (
    "bin/*",
    "include/*",
    f"{LIBDIR}/*.so*",
    f"{LIBDIR}/LICENSE.*",
    "share/bash-completion/completions/*",
    "share/cmake/copytune/*",
    "share/doc/copytune/**/*",
    "share/man/man[1358]/*",
    "share/pkgconfig/*",
)

CONFIGURE = (
    "--prefix=/usr",
    f"--libdir=/usr/{LIBDIR}",
    "--with-pkgconfigdir=/usr/share/pkgconfig",
    "--sysconfdir=/etc",
    "--disable-daemon",
    "--disable-dependency-tracking",
    f"LT_SYS_LIBRARY_PATH=/usr/{LIBDIR}:",  # or libtool makes that a run path
)
# The wheel gets an extension for each of these folders, which are separated as in PATH.
PYTHON_HEADERS = (os.environ.get("PYTHON_HEADERS") or sysconfig.get_path("include")).split(":")
MAKE = "make", "cmakedir=/usr/share/cmake/copytune"


class Abi(NamedTuple):
    python_tag: str
    abi_tag: str
    file_name: str  # the extension's


def abi_of(headers: str) -> Abi:
    """Free-threaded Python, with headers in a folder such as python3.14t, has no stable ABI."""
    found = re.fullmatch(r"python3\.(\d+)(td?)", Path(headers).name)
    if not found:
        return Abi("cp310", "abi3", "_native.abi3.so")
    release, abi = f"3{found[1]}", f"3{found[1]}{found[2]}"
    return Abi(
        f"cp{release}", f"cp{abi}", f"_native.cpython-{abi}-{os.uname().machine}-linux-gnu.so"
    )


def find_nvcc() -> str | None:
    folders = [*os.get_exec_path(), os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/bin"]
    folders += [f"{site}/nvidia/cu13/bin" for site in sys.path]
    return os.environ.get("NVCC") or shutil.which("nvcc", path=os.pathsep.join(folders))


def missing_packages(source: Path) -> list[str]:
    """By their names in Debian."""
    tools = {"gcc": shlex.split(os.environ.get("CC") or "gcc")[0], "make": "make"}
    tools["pkgconf"] = "pkg-config"
    if find_nvcc() != "no":
        tools["g++"] = "g++"
    if not (source / "configure").exists():
        tools |= {"autoconf": "autoconf", "automake": "automake", "libtool": "libtoolize"}
    missing = [package for package, tool in tools.items() if not shutil.which(tool)]
    if "pkgconf" in missing or subprocess.call(["pkg-config", "--exists", "yaml-0.1"]):
        missing.append("libyaml-dev")
    if not all(Path(headers, "Python.h").exists() for headers in PYTHON_HEADERS):
        missing.append("python{}.{}-dev".format(*sys.version_info))
    return missing


def require_packages(source: Path) -> None:
    if missing := " ".join(missing_packages(source)):
        in_fedora = missing.replace("-dev", "-devel").replace("g++", "gcc-c++")
        sys.exit(
            "copytune is built from source, and this host lacks some of the tools. Install them:\n"
            f"  Debian, Ubuntu: sudo apt install {missing}\n"
            f"  Fedora, RHEL:   sudo dnf install {in_fedora}"
        )


def build(work: Path, headers: str) -> None:
    """Makes everything, and leaves the extension for those headers in `work`."""
    for stale in work / "python-headers", *work.glob("python/native/*.lo"):
        stale.unlink(missing_ok=True)
    (work / "python-headers").symlink_to(headers)
    subprocess.check_call([*MAKE, f"-j{len(os.sched_getaffinity(0))}"], cwd=work)
    subprocess.check_call(["strip", "-o", abi_of(headers).file_name, EXTENSION], cwd=work)


def install(source: Path, work: Path) -> Path:
    """Builds in `work`, and returns the prefix that it installed there."""
    if not (source / "configure").exists():
        subprocess.check_call(["autoreconf", "--install"], cwd=source)
    # configure, make and the shell each leave $ORIGIN alone only in this form.
    run_path = f"-Wl,-rpath,'$$ORIGIN:$$ORIGIN/../{LIBDIR}'"
    options = [*CONFIGURE, *shlex.split(os.environ.get("CONFIGURE_FLAGS", ""))]
    options += [
        f"NVCC={find_nvcc()}",
        "PYTHON_CFLAGS=-Ipython-headers",
        "PYTHON_LIBS= ",
        f"LDFLAGS={os.environ.get('LDFLAGS', '')} {run_path}",
    ]
    # automake refuses a source folder with a space in its name.
    (work / "source").symlink_to(source)
    subprocess.check_call(["source/configure", *options], cwd=work)
    for headers in PYTHON_HEADERS:
        build(work, headers)
    subprocess.check_call([*MAKE, "install-strip", f"DESTDIR={work}/stage"], cwd=work)
    return work / "stage/usr"


def make_portable(prefix: Path, source: Path) -> None:
    """A wheel holds no links, and does not know its prefix."""
    for path in (prefix / LIBDIR).glob("*.so"):
        if path.is_symlink():
            path.unlink()
            path.write_text(f"/* GNU ld script */\nINPUT({path.name}.1)\n")
    for path in list((prefix / LIBDIR).glob("*.so.1")):
        path.resolve().replace(path)
    for path in prefix.glob("share/pkgconfig/*.pc"):
        path.write_text(path.read_text().replace("prefix=/usr", "prefix=${pcfiledir}/../.."))

    folder = subprocess.check_output(["pkg-config", "--variable=libdir", "yaml-0.1"], text=True)
    shutil.copy(Path(folder.strip(), "libyaml-0.so.2"), prefix / LIBDIR)
    shutil.copy(source / "bindings/LICENSE.libyaml", prefix / LIBDIR)

    # The daemon is left out, but the other pages cite its page.
    (prefix / "share/man/man8").mkdir(exist_ok=True)
    shutil.copy(source / "docs/copytuned.8", prefix / "share/man/man8")


class AutotoolsHook(BuildHookInterface[BuilderConfig]):
    def dependencies(self) -> list[str]:
        require_packages(Path(self.root))  # before the long download of nvcc
        return [] if find_nvcc() else [NVCC_WHEELS]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source = Path(self.root)
        require_packages(source)
        if not find_nvcc():  # pip fetches it only with build isolation
            sys.exit(
                "copytune needs nvcc for its GPU kernels. Install the CUDA toolkit, or:\n"
                f"  pip install '{NVCC_WHEELS}'\n"
                "With NVCC=no it is built without them, and cannot probe."
            )
        self.work = tempfile.TemporaryDirectory(prefix="copytune-")
        prefix = install(source, Path(self.work.name))
        make_portable(prefix, source)
        build_data["pure_python"] = False
        python_tags, abi_tags, extensions = zip(*map(abi_of, PYTHON_HEADERS), strict=True)
        platform = sysconfig.get_platform().replace("-", "_")
        build_data["tag"] = f"{'.'.join(python_tags)}-{'.'.join(abi_tags)}-{platform}"
        for name in extensions:
            build_data["force_include"][f"{self.work.name}/{name}"] = f"copytune/{name}"
        data = f"copytune-{self.metadata.version}.data/data"
        for path in sorted(found for pattern in SHIPPED for found in prefix.glob(pattern)):
            if path.is_file():
                build_data["force_include"][str(path)] = f"{data}/{path.relative_to(prefix)}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.work.cleanup()
