# SPDX-License-Identifier: Apache-2.0
"""A host whose driver uploads heap memory fast, and a file that has just been mapped slowly."""

import json
import mmap
import random
import struct

import pytest
from copying import always, staged, submit
from running import PRELOAD, preloading
from support import KIB, MIB, copytune, needs_kernels, read_entries

SIZE = 6 * MIB
ROW = {"mapped": "1MiB 2"}
FAST_HEAP = {"pageable_gb_s": 60}
GRACE = {**FAST_HEAP, "pageable_access": 1, "unmapped_byte_ns": 4}


class Upload:
    """A copy from a new mapping of a file, with the attributes of a `copying.Batch`."""

    def __init__(self, client, size=SIZE, is_heap=False):
        self.client, self.sizes = client, [size]
        self.data = random.Random(size).randbytes(size)
        self.dsts, self.srcs = [client.allocate("device", size)], [client.store(self.data)]
        if not is_heap:
            file = client.call("memfd_create", "weights", 0)
            assert client.word("write", file, *self.srcs, size) == size
            self.srcs = [client.word("mmap", 0, size, mmap.PROT_READ, mmap.MAP_PRIVATE, file, 0)]

    def by_program(self, stream):
        self.client.cuda("cuMemcpyAsync", *self.dsts, *self.srcs, *self.sizes, stream)

    def by_library(self, stream):
        assert submit(stream, self) == 0

    def as_rows(self, stream):
        sides = (struct.pack("2Qi4Q", 0, 0, 4, 0, *it, 0, MIB) for it in (self.srcs, self.dsts))
        shape = struct.pack("2Q", MIB - 1, self.sizes[0] // MIB)
        self.client.cuda("cuMemcpy2DAsync_v2", b"".join(sides) + shape, stream)
        self.data = bytearray(self.data)
        self.data[MIB - 1 :: MIB] = bytes(self.sizes[0] // MIB)


def are_staged(stream, *uploads, way=Upload.by_program):
    """Makes the uploads, checks their bytes, and reads from the log whether each was staged."""
    client = uploads[0].client
    for upload in uploads:
        way(upload, stream)
        client.cuda("cuStreamSynchronize", stream)
    assert all(client.get(*it.dsts, *it.sizes) == it.data for it in uploads)
    return ["-> staged" in line for line in client.close().splitlines() if " -> " in line]


@pytest.fixture
def start_tuned(start):
    def start_tuned(*entries, env=None, **options):
        env = {**preloading(PRELOAD), "COPYTUNE_LOG": "1", **(env or {})}
        return start(*entries, env=env, load=False, **GRACE, **options)

    return start_tuned


@pytest.mark.parametrize("way", [Upload.by_program, Upload.as_rows])
def test_a_mapped_source_is_staged_even_just_after_a_heap_source(start_tuned, way):
    client, stream = start_tuned(always("loop", host_threads=ROW))
    uploads = [Upload(client, is_heap=is_heap) for is_heap in (True, False, True)]
    assert are_staged(stream, *uploads, way=way) == [False, True, False]


def test_the_library_stages_it_without_being_told_the_route(start):
    client, stream = start(always("batch", host_threads=ROW), env={"COPYTUNE_LOG": "1"}, load=False)
    uploads = Upload(client, is_heap=True), Upload(client)
    assert are_staged(stream, *uploads, way=Upload.by_library) == [False, True]


def test_a_source_whose_first_page_was_read_still_counts(start_tuned):
    client, stream = start_tuned(always("loop", host_threads=ROW))
    upload = Upload(client)
    client.get(*upload.srcs, 8)
    assert are_staged(stream, upload) == [True]


def test_it_is_staged_even_with_no_idle_cpu(start_tuned, tmp_path):
    loadavg = tmp_path / "loadavg"
    loadavg.write_text("900.0 900.0 900.0 900/940 11206\n")
    env = {"COPYTUNE_THREADS": "", "STANDIN_LOADAVG": str(loadavg)}
    client, stream = start_tuned(always("loop", host_threads=ROW), env=env)
    assert are_staged(stream, Upload(client)) == [True]


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({}, {}),
        ({"host_threads": {"mapped": "512KiB 0"}}, {}),
        ({"host_threads": {"mapped": "8MiB 2"}}, {}),
        ({"host_threads": ROW, "dropped": ["staged"]}, {}),
        ({"host_threads": ROW}, {"configured": {"strategies": ["loop", "batch", "overlap"]}}),
        ({"host_threads": ROW}, {"env": {"COPYTUNE_STAGED": "0"}}),
    ],
    ids=["no row", "no gain", "too short", "dropped", "barred", "turned off"],
)
def test_otherwise_the_driver_keeps_it(start_tuned, fields, options):
    client, stream = start_tuned(always("loop", **fields), **options)
    assert are_staged(stream, Upload(client)) == [False]


def test_a_policy_that_stages_anyway_keeps_its_own_reason(start_tuned):
    client, stream = start_tuned({**staged("1KiB 1 x 128KiB"), "host_threads": ROW})
    Upload(client).by_program(stream)
    assert "-> staged: the entry's 'preferred' ranges" in client.close()


def probe(standin, policy_path, *options, **scenario):
    standin.configure(routes="pageable-h2d", time_budget="500ms")
    standin.play(**scenario)
    standin.probe(*options, env={"COPYTUNE_THREADS": "1"})  # a helper that spins uses up time
    (entry,) = read_entries(policy_path).values()
    return entry["host_threads"]["mapped"]


@needs_kernels
def test_the_probe_finds_such_a_host(standin, start_tuned, policy_path, tmp_path):
    samples, replay = tmp_path / "samples.csv", tmp_path / "replay.yaml"
    assert probe(standin, policy_path, "--samples", samples, **GRACE) == "512KiB 1"
    copytune("fit", samples, "--output", replay)
    assert "mapped: 512KiB 1\n" in replay.read_text()
    verified = standin.copytune("verify", "--config", standin.config, "--format", "json").stdout
    assert json.loads(verified)["gpus"][0]["mapped_gain"] > 50

    client, stream = start_tuned()
    uploads = Upload(client, is_heap=True), Upload(client), Upload(client, 256 * KIB)
    assert are_staged(stream, *uploads) == [False, True, False]


@needs_kernels
def test_the_probe_gives_no_threads_where_the_driver_is_fast_on_both(standin, policy_path):
    assert probe(standin, policy_path, **FAST_HEAP) == "512KiB 0"
