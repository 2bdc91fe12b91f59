# SPDX-License-Identifier: Apache-2.0
"""The unit's restrictions, reproduced with system calls for a host that has no systemd."""

import ctypes
import errno
import mmap
import os
import socket
import stat
import subprocess
from functools import partial
from pathlib import Path

NOBODY = 65534
NEW_MOUNTS, NEW_UTS, NEW_IPC, NEW_NET = 0x20000, 0x4000000, 0x8000000, 0x40000000
NAMESPACES = (NEW_MOUNTS, NEW_UTS, NEW_IPC, NEW_NET, 0x2000000, 0x10000000, 0x20000000)
MS_RDONLY, MS_REMOUNT, MS_BIND, MS_REC, MS_SLAVE = 1, 32, 4096, 16384, 1 << 19
PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS, PR_SET_MDWE = 24, 38, 65
ALLOW, REFUSE, MASKED_EQUAL = 0x7FFF0000, 0x50000, 7
ALL_BITS = 0xFFFFFFFF
RESTRICTIONS = ("Protect", "Private", "Restrict", "Lock", "Memory", "SystemCallF", "IP", "Remove")


class Comparison(ctypes.Structure):
    _fields_ = [
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("value", ctypes.c_uint64),
    ]


def read_unit(path):
    """{key: [value, ...]}, without regard to sections."""
    unit = {}
    for line in Path(path).read_text().splitlines():
        key, equals, value = line.partition("=")
        if equals and not key.startswith("#"):
            unit.setdefault(key, []).append(value)
    return unit


def expand(name):
    if not name.startswith("@"):
        return {name}
    listing = subprocess.check_output(["systemd-analyze", "syscall-filter", name], text=True)
    members = (line.strip() for line in listing.splitlines()[1:])
    return set().union(*(expand(member) for member in members if member[:1] not in "#"))


def allowed_calls(unit):
    calls = expand("@default")
    for line in unit["SystemCallFilter"]:
        named = set().union(*map(expand, line.lstrip("~").split()))
        calls = calls - named if line.startswith("~") else calls | named
    return sorted(calls)


def libc(function, *arguments):
    words = [os.fsencode(a) if isinstance(a, (str, Path)) else ctypes.c_ulong(a) for a in arguments]
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*words) != 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def own_mounts():
    """Every step that mounts begins here, so that a failure keeps it off the host's mounts."""
    libc("unshare", NEW_MOUNTS)
    libc("mount", 0, "/", 0, MS_REC | MS_SLAVE, 0)


def cover(options, *folders):
    own_mounts()
    for folder in filter(os.path.isdir, folders):
        libc("mount", "tmpfs", folder, "tmpfs", 0, options)


def make_read_only(*folders):
    own_mounts()
    for folder in filter(os.path.isdir, folders):
        if not os.path.ismount(folder):
            libc("mount", folder, folder, 0, MS_BIND | MS_REC, 0)
        libc("mount", 0, folder, 0, MS_BIND | MS_REMOUNT | MS_RDONLY, 0)


def protect_system(state):
    points = [line.split()[4] for line in Path("/proc/self/mountinfo").read_text().splitlines()]
    own_mounts()
    libc("mount", state, state, 0, MS_BIND, 0)
    spared = ("/dev", "/proc", "/sys", "/tmp", "/var/tmp")
    make_read_only(*(point for point in points if not point.startswith(spared)))


def hide_processes():
    own_mounts()
    libc("mount", "proc", "/proc", "proc", 0, "hidepid=invisible")


def drop_capabilities():
    for capability in range(64):
        try:
            libc("prctl", PR_CAPBSET_DROP, capability, 0, 0, 0)
        except OSError as error:
            if error.errno != errno.EINVAL or capability == 0:
                raise


def become_nobody():
    os.chdir("/")
    os.umask(0o077)
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
    libc("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def load_filter(library, default, action, rules):
    """Each rule is a call's name, then perhaps an argument's index, a mask and a value."""
    if not library:
        raise OSError("libseccomp.so.2 is missing")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(default))
    for name, *test in rules:
        number = library.seccomp_syscall_resolve_name(name.encode())
        comparison = ctypes.byref(Comparison(test[0], MASKED_EQUAL, *test[1:])) if test else None
        if number >= 0 and library.seccomp_rule_add_array(
            context, action, number, len(test) // 3, comparison
        ):
            raise OSError(f"no seccomp rule for {name}")
    if library.seccomp_load(context):
        raise OSError("the kernel refuses the seccomp filter")


def refusals(unit):
    """{key: (errno, rules)} for the settings that forbid some uses of a few calls."""
    write_execute = mmap.PROT_WRITE | mmap.PROT_EXEC
    families = {getattr(socket, name) for name in unit["RestrictAddressFamilies"][0].split()}
    modes = {"chmod": 1, "fchmod": 1, "fchmodat": 2, "mkdir": 1, "mknod": 1, "mknodat": 2}
    return {
        "MemoryDenyWriteExecute": (
            errno.EPERM,
            [("mmap", 2, write_execute, write_execute)]
            + [(call, 2, mmap.PROT_EXEC, mmap.PROT_EXEC) for call in ("mprotect", "pkey_mprotect")],
        ),
        "RestrictAddressFamilies": (
            errno.EAFNOSUPPORT,
            [("socket", 0, ALL_BITS, family) for family in set(range(64)) - families],
        ),
        "RestrictNamespaces": (
            errno.EPERM,
            [("setns",)] + [(call, 0, n, n) for call in ("clone", "unshare") for n in NAMESPACES],
        ),
        "RestrictRealtime": (
            errno.EPERM,
            [("sched_setscheduler", 1, ALL_BITS, policy) for policy in (1, 2, 6)],
        ),
        "RestrictSUIDSGID": (
            errno.EPERM,
            [(c, at, bit, bit) for c, at in modes.items() for bit in (stat.S_ISUID, stat.S_ISGID)],
        ),
        "LockPersonality": (errno.EPERM, [("personality",)]),
    }


def find_seccomp(carried):
    for name in ("libseccomp.so.2", str(carried / "libseccomp.so.2")):
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    return None


class Confinement:
    def __init__(self, unit, state, carried):
        seccomp = partial(load_filter, find_seccomp(carried))
        listed = carried / "calls"
        calls = listed.read_text().split() if listed.exists() else allowed_calls(unit)
        steps = {
            "PrivateNetwork": partial(libc, "unshare", NEW_NET),
            "PrivateIPC": partial(libc, "unshare", NEW_IPC),
            "ProtectHostname": partial(libc, "unshare", NEW_UTS),
            "PrivateMounts": own_mounts,
            "ProtectSystem": partial(protect_system, state),
            "ProtectProc": hide_processes,
            "ProtectKernelTunables": partial(make_read_only, "/sys", "/proc/sys"),
            "ProtectControlGroups": partial(make_read_only, "/sys/fs/cgroup"),
            "ProtectKernelModules": partial(cover, "mode=0", "/usr/lib/modules"),
            "ProtectHome": partial(cover, "mode=0", "/home", "/root", "/run/user"),
            "PrivateTmp": partial(cover, "mode=1777", "/tmp", "/var/tmp"),
            "CapabilityBoundingSet": drop_capabilities,
            "User, NoNewPrivileges": become_nobody,
            "MemoryDenyWriteExecute, by prctl": partial(libc, "prctl", PR_SET_MDWE, 1, 0, 0, 0),
            **{
                key: partial(seccomp, ALLOW, REFUSE | code, rules)
                for key, (code, rules) in refusals(unit).items()
            },
            "SystemCallFilter": partial(
                seccomp, REFUSE | errno.EPERM, ALLOW, [(call,) for call in calls]
            ),
        }
        self.steps = {key: step for key, step in steps.items() if key.split(",")[0] in unit}
        self.untried = [key for key in unit if key.startswith(RESTRICTIONS) and key not in steps]

    def apply(self, report=False, only=None):
        """Confines this process as far as the host allows. It always ends up unprivileged."""
        applied, missed = [], [f"{key} (not reproduced)" for key in self.untried]
        for key, step in self.steps.items():
            try:
                if only in (None, key) or step is become_nobody:
                    step()
                    applied.append(key)
            except OSError as error:
                if step is become_nobody:
                    raise
                missed.append(f"{key} ({error})")
        if report:
            print(f"applied: {'; '.join(applied)}\nnot applied: {'; '.join(missed)}", flush=True)
