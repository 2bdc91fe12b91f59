# SPDX-License-Identifier: Apache-2.0
"""Hatchling's build hook: runs the autotools build, and puts what that installs into the wheel.

The files go into the environment's own bin, libexec, include and share. So the command needs no
launcher, and CMake finds the package by the PATH.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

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
PYTHON_HEADERS = sysconfig.get_path("include")
MAKE = "make", "cmakedir=/usr/share/cmake/copytune"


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
    if not (os.environ.get("PYTHON_CFLAGS") or Path(PYTHON_HEADERS, "Python.h").exists()):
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


def install(source: Path, work: Path) -> Path:
    """Builds in `work`, and returns the prefix that it installed there."""
    if not (source / "configure").exists():
        subprocess.check_call(["autoreconf", "--install"], cwd=source)
    # configure, make and the shell each leave $ORIGIN alone only in this form.
    run_path = f"-Wl,--enable-new-dtags -Wl,-rpath,'$$ORIGIN:$$ORIGIN/../{LIBDIR}'"
    options = [*CONFIGURE, *shlex.split(os.environ.get("CONFIGURE_FLAGS", ""))]
    options += [
        f"NVCC={find_nvcc()}",
        f"PYTHON_CFLAGS={os.environ.get('PYTHON_CFLAGS') or '-Ipython-headers'}",
        "PYTHON_LIBS= ",
        f"LDFLAGS={os.environ.get('LDFLAGS', '')} {run_path}",
    ]
    # automake refuses a source folder with a space in its name.
    (work / "source").symlink_to(source)
    (work / "python-headers").symlink_to(PYTHON_HEADERS)
    subprocess.check_call(["source/configure", *options], cwd=work)
    jobs = len(os.sched_getaffinity(0))
    subprocess.check_call([*MAKE, f"-j{jobs}"], cwd=work)
    subprocess.check_call([*MAKE, "install-strip", f"DESTDIR={work}/stage"], cwd=work)
    subprocess.check_call(["strip", work / EXTENSION])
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
        build_data["tag"] = "cp310-abi3-" + sysconfig.get_platform().replace("-", "_")
        build_data["force_include"][f"{self.work.name}/{EXTENSION}"] = "copytune/_native.abi3.so"
        data = f"copytune-{self.metadata.version}.data/data"
        for path in sorted(found for pattern in SHIPPED for found in prefix.glob(pattern)):
            if path.is_file():
                build_data["force_include"][str(path)] = f"{data}/{path.relative_to(prefix)}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.work.cleanup()
