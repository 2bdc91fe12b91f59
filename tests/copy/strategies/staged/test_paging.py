# SPDX-License-Identifier: Apache-2.0
"""Staged copies whose pageable memory has no pages yet, or has just been mapped."""

import mmap
import random
from pathlib import Path

import pytest
from copying import MAY_BLOCK, Batch, staged, submit
from support import KIB, MIB, WITH_HELPERS, needs_two_cpus

pytestmark = needs_two_cpus

UP, DOWN = "pageable-h2d", "pageable-d2h"
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")
on_advice = pytest.mark.skipif(
    not HUGE_PAGES.exists() or "[madvise]" not in HUGE_PAGES.read_text(),
    reason="huge pages are not given on advice",
)


@pytest.fixture
def started(start):
    return start(staged("1KiB 2 x 1MiB"), load=False, env=WITH_HELPERS)


def mappings(client, start, size):
    """The fields of the mappings that overlap a range."""
    found, fields = [], {}
    for line in Path(f"/proc/{client.process.pid}/smaps").read_text().splitlines():
        first, *rest = line.split()
        if first.endswith(":"):
            fields[first[:-1]] = rest
            continue
        low, high = (int(each, 16) for each in first.split("-"))
        fields = {}
        if low < start + size and start < high:
            found.append(fields)
    return found


def new_memory(client, size):
    """Between inaccessible pages, so that its mapping merges with no other."""
    start = client.pageable(size + 2 * mmap.PAGESIZE)
    for guard in start, start + mmap.PAGESIZE + size:
        assert client.call("mprotect", guard, mmap.PAGESIZE, 0) == 0
    return start + mmap.PAGESIZE


def download(client, stream, dst, size):
    batch = Batch(client, [size], DOWN, dst=dst)
    assert submit(stream, batch, flags=MAY_BLOCK) == 0
    client.cuda("cuStreamSynchronize", stream)
    return batch


@pytest.mark.parametrize("size", [300 * KIB, 5 * MIB + 3, 16 * MIB, 37 * MIB + 4099])
def test_new_memory_gets_every_byte(started, size):
    client, stream = started
    dst = client.pageable(size + 3 * MIB) + random.Random(size).randrange(2 * MIB)
    assert download(client, stream, dst, size).arrived()


@on_advice
def test_huge_pages_take_no_more_memory_now_or_later(started):
    client, stream = started
    size, room = 21 * MIB, 32 * MIB
    start = new_memory(client, room)
    download(client, stream, start + 3 * MIB, size)
    found = mappings(client, start, room)
    assert sum(int(it["Rss"][0]) for it in found) * KIB <= size + mmap.PAGESIZE
    assert not any("hg" in it["VmFlags"] for it in found)
    assert any("nh" in it["VmFlags"] for it in found)  # so it was advised meanwhile


@on_advice
def test_the_programs_own_advice_stays(started):
    client, stream = started
    start = new_memory(client, 24 * MIB)
    assert client.call("madvise", start, 24 * MIB, mmap.MADV_HUGEPAGE) == 0
    download(client, stream, start, 20 * MIB)
    found = mappings(client, start, 24 * MIB)
    if not sum(int(it["AnonHugePages"][0]) for it in found):
        pytest.skip("no huge page is free")
    assert [("hg" in it["VmFlags"]) for it in found] == [True]


def test_memory_that_has_its_pages_is_not_advised(started):
    client, stream = started
    start = new_memory(client, 24 * MIB)
    client.word("memset", start, 0, 24 * MIB)
    download(client, stream, start, 20 * MIB)
    (only,) = mappings(client, start, 24 * MIB)
    assert not {"hg", "nh"} & set(only["VmFlags"])


def test_a_file_that_has_just_been_mapped(started):
    client, stream = started
    size, file = 6 * MIB, client.call("memfd_create", "test", 0)
    assert client.call("ftruncate", file, size) == 0
    first, second = (
        client.word("mmap", 0, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, file, 0)
        for _ in range(2)
    )
    batch = Batch(client, [5 * MIB + 7], UP, src=first)
    batch.srcs[0] += second - first
    assert submit(stream, batch) == 0
    client.cuda("cuStreamSynchronize", stream)
    assert batch.arrived()
