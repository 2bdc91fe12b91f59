# SPDX-License-Identifier: Apache-2.0
"""A process that has loaded the libraries, driven call by call through standin/client.c."""

import ctypes
import mmap
import os
import struct
import subprocess
from pathlib import Path

from support import BUILD, STANDIN, emulated

LIBRARIES = BUILD / "policy/.libs/libcopytune.so.1", BUILD / "copy/.libs/libcopytune-cuda.so.1"


class Client:
    """An argument of a call is an integer, or bytes or text, to which it then points."""

    def __init__(self, env):
        self.process = subprocess.Popen(
            emulated(STANDIN / "client"),
            env={**os.environ, **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.word("getpid")  # once it answers, an emulator has started its own threads
        self.first_threads = self.threads()
        self.handles = [self.load(library) for library in LIBRARIES]

    def threads(self):
        return set(Path(f"/proc/{self.process.pid}/task").iterdir())

    def helpers(self):
        """The folders in /proc of the threads that the libraries have started."""
        return self.threads() - self.first_threads

    def mappings(self):
        """The process's shared anonymous mappings, as {start: {"Size": bytes, "Rss": ...}}."""
        found, fields = {}, {}
        for line in Path(f"/proc/{self.process.pid}/smaps").read_text().splitlines():
            first, *rest = line.split()
            if not first.endswith(":"):
                fields = {}
                if "/dev/zero" in rest:
                    found[int(first.split("-")[0], 16)] = fields
            elif rest[-1:] == ["kB"]:
                fields[first[:-1]] = int(rest[0]) << 10
        return found

    def close(self):
        """Ends the process, and returns what it wrote to standard error."""
        errors = self.process.communicate(timeout=60)[1].decode()
        assert self.process.returncode == 0, errors
        return errors

    def send(self, *words, data=b""):
        self.process.stdin.write(" ".join(map(str, words)).encode() + b"\n" + data)
        self.process.stdin.flush()

    def word(self, name, *arguments, request="call"):
        """Calls a function that returns a pointer or a size."""
        words = [each if isinstance(each, int) else self.store(each) for each in arguments]
        self.send(request, name, *words)
        answer = self.process.stdout.readline()
        assert answer, self.process.stderr.read().decode()
        return int(answer)

    def call(self, name, *arguments, **options):
        """Calls a function that returns an int."""
        return ctypes.c_int(self.word(name, *arguments, **options)).value

    def text(self, name, *arguments):
        """Calls a function that returns a string or NULL."""
        address = self.word(name, *arguments)
        return self.get(address, self.word("strlen", address)).decode() if address else None

    def put(self, address, data):
        self.send("put", "-", address, len(data), data=data)

    def get(self, address, size):
        self.send("get", "-", address, size)
        return self.process.stdout.read(size)

    def pageable(self, size):
        access = mmap.PROT_READ | mmap.PROT_WRITE
        return self.word("mmap", 0, size + 1, access, mmap.MAP_PRIVATE | mmap.MAP_ANON, -1, 0)

    def store(self, data):
        data = data if isinstance(data, bytes) else os.fsencode(data)
        address = self.pageable(len(data))
        self.put(address, data)
        return address

    def array(self, numbers):
        return self.store(struct.pack(f"{len(numbers)}Q", *numbers))

    def load(self, library, flags=os.RTLD_GLOBAL):
        return self.word("dlopen", library, os.RTLD_NOW | flags)

    def cuda(self, name, *arguments):
        """Calls a driver function, which must succeed."""
        result = self.call(name, *arguments)
        assert result == 0, f"{name} gave {result}"

    def make(self, name, *arguments, before=()):
        """Calls a driver function that hands something back, after the arguments in `before`."""
        place = self.pageable(8)
        self.cuda(name, *before, place, *arguments)
        return struct.unpack("Q", self.get(place, 8))[0]

    def start_cuda(self):
        self.load("libcuda.so.1")
        self.cuda("cuInit", 0)

    def enter(self, device):
        """Makes a device's primary context current, and returns it."""
        context = self.make("cuDevicePrimaryCtxRetain", device)
        self.cuda("cuCtxPushCurrent", context)
        return context

    def stream(self):
        return self.make("cuStreamCreate", 1)

    def allocate(self, kind, size):
        calls = {"device": "cuMemAlloc", "pinned": "cuMemHostAlloc", "managed": "cuMemAllocManaged"}
        return self.make(calls[kind], size) if kind in calls else self.pageable(size)
