# SPDX-License-Identifier: Apache-2.0
"""What libcopytune promises the process that it lives in."""

import os
import re
import shlex
import shutil

import pytest
from files import CLIENT, FORMAT_1, LIBRARY, ask_library
from support import BUILD, EMULATOR, KIB, SANITIZED, SOURCE, run

unsanitized = pytest.mark.skipif(SANITIZED, reason="a sanitizer's own runtime is in the way")


@pytest.fixture(scope="module", params=["as built", "ThreadSanitizer"])
def client(request, tmp_path_factory):
    """The start of a command that runs tests/policy/client.c."""
    if request.param == "as built":
        return CLIENT, LIBRARY
    folder = tmp_path_factory.mktemp("tsan")
    program, library = folder / "client", folder / "libcopytune.so"
    cc = [*shlex.split(os.environ.get("CC", "cc")), "-fsanitize=thread", "-g", f"-I{SOURCE}"]
    cc += ["-include", BUILD / "config.h", '-DCT_SYSCONFDIR="/etc"']
    built = run(*cc, SOURCE / "tests/policy/client.c", "-o", program, "-ldl", status=None)
    # Older runtimes cannot cope with the address randomisation of newer kernels.
    fixed_layout = (
        ("setarch", "-R") if run("setarch", "-R", "true", status=None).returncode == 0 else ()
    )
    if built.returncode or run(*fixed_layout, program, "", "none", status=None).returncode != 2:
        pytest.skip("ThreadSanitizer does not work here")
    libyaml = run("pkg-config", "--cflags", "--libs", "yaml-0.1").stdout.split()
    sources = sorted([*SOURCE.glob("base/*.c"), *SOURCE.glob("policy/*.c")])
    run(*cc, "-shared", "-fPIC", "-Wl,-z,nodelete", *sources, *libyaml, "-o", library)
    return *fixed_layout, program, library


@pytest.mark.parametrize("scenario", ["reloads", "forks", "unloads"])
def test_threads(scenario, client, policy_path, tmp_path):
    if scenario == "forks" and (SANITIZED or EMULATOR or CLIENT not in client):
        scenario = "idle-forks"
    measured = (FORMAT_1 / "policy.yaml").read_text().replace("threshold: 184", "threshold: 256")
    policy_path.write_text(measured)
    (tmp_path / "measured").write_text(measured)
    (tmp_path / "typed").write_text("threshold: 1MiB\n")
    assert run(*client, scenario, "measured", "typed", cwd=tmp_path).stderr == ""


@unsanitized
def test_a_failed_allocation_gives_the_default():
    result = run(BUILD / "tests/policy/starved", env={"COPYTUNE_POLICY": FORMAT_1 / "policy.yaml"})
    *starved, fed = result.stdout.splitlines()
    assert fed == f"{184 * KIB} "
    assert sum(outcome != fed for outcome in starved) > 100
    for outcome in starved:
        assert outcome == fed or re.fullmatch("131072 .*out of memory", outcome)


def test_a_missing_policy_leaves_errno_alone():
    _, size, reason = ask_library()
    assert size == 131072
    assert "there is no policy at" in reason


@pytest.mark.parametrize(("locale", "charset"), [("de_DE", "UTF-8"), ("tr_TR", "ISO-8859-9")])
def test_the_locale_makes_no_difference(locale, charset, policy_path, tmp_path):
    """Both have a decimal comma, and in Turkish the small form of I is not i."""
    if shutil.which("localedef"):
        run("localedef", "-i", locale, "-f", charset, tmp_path / locale, status=None)
    if not (tmp_path / locale / "LC_NUMERIC").exists():
        pytest.skip("the locales' sources are not installed")
    policy_path.write_text("THRESHOLD: 1.5 MIB\n")
    env = {"LOCPATH": tmp_path, "LC_ALL": locale, "ASAN_OPTIONS": "detect_leaks=0"}
    assert ask_library(**env) == (",", 1536 * KIB, "")


def test_it_exports_its_header_and_nothing_else():
    header = re.sub(r"/\*.*?\*/", "", (SOURCE / "policy/copytune.h").read_text(), flags=re.DOTALL)
    symbols = run("nm", "--dynamic", "--defined-only", LIBRARY).stdout.splitlines()
    exported = {line.split()[2].split("@")[0] for line in symbols if line.split()[1] != "A"}
    assert exported == set(re.findall(r"(copytune_\w+)\(", header))


@unsanitized
def test_it_is_small_and_needs_only_libc_and_libyaml(tmp_path):
    needed = set(re.findall(r"NEEDED.*\[(\w+)", run("readelf", "--dynamic", LIBRARY).stdout))
    assert needed - {"ld", "libdl", "libpthread"} == {"libc", "libyaml"}  # those are glibc too
    run("strip", "-o", tmp_path / "stripped", LIBRARY)
    if os.uname().machine == "x86_64":  # elsewhere segments are padded to larger pages
        assert (tmp_path / "stripped").stat().st_size <= 64 * KIB
