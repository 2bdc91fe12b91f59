# SPDX-License-Identifier: Apache-2.0
"""copytune_optional.h, with and without the libraries."""

import shutil
from pathlib import Path

import pytest
from support import KIB, SOURCE, run

CLIENT = Path(__file__).with_name("optional_client.c")
OTHER_FILE = """
#include <copytune_optional.h>
size_t threshold_from_another_file(void) { return copytune_optional_threshold(-1); }
"""
LIBRARY_1_0 = """
int copytune_memcpy_batch_async_ex(void) { return 0; }
int copytune_load_kernel(void) { return 0; }
"""
RULE = 128 * KIB
UNAVAILABLE = -1, -1, -1, "unset", "unset"
MIRROR = "struct copytune_optional_options"


@pytest.fixture(scope="module")
def build(cc, installed, tmp_path_factory):
    """Builds the client where the header is all that there is of copytune."""

    def build_client(*flags, language="c"):
        folder = tmp_path_factory.mktemp("vendored")
        shutil.copy(installed.includedir / "copytune_optional.h", folder)
        (folder / "other.c").write_text(OTHER_FILE)
        sources = CLIENT, folder / "other.c"
        cc(
            *sources,
            f"-I{folder}",
            *flags,
            "-pthread",
            "-ldl",
            "-o",
            folder / "client",
            language=language,
        )
        return folder / "client"

    return build_client


@pytest.fixture(scope="module", params=["c", "c++"])
def client(build, request):
    return build(language=request.param)


def ask(client, *sizes, env):
    """What all threads agree on: threshold, flags, the client's three statuses, its two copies."""
    (answer,) = set(run(client, *sizes, env=env).stdout.splitlines())
    *numbers, copy, rows = answer.split()
    return (*map(int, numbers), copy, rows)


@pytest.mark.parametrize(
    ("sizes", "flags"),
    [([], 1), ([0], 1), ([RULE] * 3, 1), ([RULE + 1], 0), ([1, RULE + 1, 0], 0), ([2**64 - 1], 0)],
)
def test_the_fallback_is_the_librarys_fixed_rule(client, installed, absent, standin, sizes, flags):
    assert ask(client, *sizes, env=absent) == (RULE, flags, *UNAVAILABLE)
    assert ask(client, *sizes, env=installed.env) == (RULE, flags, 0, 0, 0, "COPied", "abczx")


def test_only_the_library_reads_the_policy(client, installed, absent, standin, policy_path):
    policy_path.write_text("threshold: 256KiB\n")
    assert ask(client, RULE + 1, env=installed.env)[:2] == (256 * KIB, 1)
    assert ask(client, RULE + 1, env=absent)[:2] == (RULE, 0)


def test_the_policy_library_serves_alone(client, installed, absent, policy_path):
    policy_path.write_text("threshold: 1KiB\n")
    shutil.copy(installed.libdir / "libcopytune.so.1", absent["LD_LIBRARY_PATH"])
    assert ask(client, 2 * KIB, env=absent) == (KIB, 0, *UNAVAILABLE)


def test_an_older_library_serves_the_calls_that_it_has(client, cc, absent):
    library = absent["LD_LIBRARY_PATH"] / "libcopytune-cuda.so.1"
    cc("-", "-shared", "-fPIC", "-o", library, input=LIBRARY_1_0)
    assert ask(client, env=absent)[2:5] == (0, -1, -1)


def test_each_library_is_looked_for_once(client, absent):
    trace = run(client, env={**absent, "LD_DEBUG": "libs"}).stderr
    assert trace.count("find library=libcopytune.so.1") == 1
    assert trace.count("find library=libcopytune-cuda.so.1") == 1


@pytest.mark.parametrize(
    ("macro", "stream"),
    [
        ("NEITHER", "legacy"),
        ("CUDA_API_PER_THREAD_DEFAULT_STREAM", "per-thread"),
        ("__CUDA_API_PER_THREAD_DEFAULT_STREAM", "per-thread"),
    ],
)
def test_stream_0_is_the_default_stream_of_the_callers_build(
    build, installed, standin, macro, stream
):
    standin.play(log=True)
    ask(build(f"-D{macro}"), env=installed.env)
    assert {call["stream"] for call in standin.calls("loop", "batch", "overlap")} == {stream}


def test_its_options_and_blocks_are_the_librarys(cc, installed):
    names = "GOAL_LATENCY GOAL_THROUGHPUT GOAL_BUSY NO_KERNEL NO_LOOP MAY_BLOCK".split()
    names += ["NO_LOAD", "READ_NOW"]
    facts = [f"COPYTUNE_{name} == COPYTUNE_OPTIONAL_{name}" for name in names]
    for fact in "sizeof(%s)", "offsetof(%s, goal)", "offsetof(%s, route)", "offsetof(%s, flags)":
        facts.append(f"{fact % 'struct copytune_options'} == {fact % MIRROR}")
    members = "layer_count block_bytes index_count index_bytes out_of_range".split()
    for side in "dst", "src":
        members += [f"{side}_{it}" for it in ("layers", "stride_bytes", "blocks", "indices")]
    for fact in "sizeof(struct %s)", *(f"offsetof(struct %s, {it})" for it in members):
        facts.append(f"{fact % 'copytune_blocks'} == {fact % 'copytune_optional_blocks'}")
    source = "#include <copytune_cuda.h>\n#include <copytune_optional.h>\n"
    source += "".join(f'_Static_assert({fact}, "");\n' for fact in facts)
    assert not cc(f"-I{installed.includedir}", "-fsyntax-only", "-", input=source).stderr


def test_it_links_with_a_file_that_has_an_older_copy(build, cc, installed, standin, tmp_path):
    older = SOURCE / "tests/formats/1.0.0/include"
    source = OTHER_FILE.replace("threshold_from_another_file", "older_threshold")
    cc("-", "-c", f"-I{older}", "-o", tmp_path / "older.o", input=source)
    assert ask(build(f"-Wl,{tmp_path}/older.o"), env=installed.env)[2:4] == (0, 0)


def test_a_shared_library_exports_nothing_of_it(build, need):
    symbols = run(need("nm"), "-D", build("-shared", "-fPIC")).stdout
    assert "threshold_from_another_file" in symbols
    assert "copytune" not in symbols


@pytest.mark.parametrize(
    ("language", "flags"),
    [
        ("c", "-std=c99 -Wconversion -Wstrict-prototypes"),
        ("c++", "-std=c++11 -Wold-style-cast -Wzero-as-null-pointer-constant"),
    ],
)
def test_it_compiles_under_strict_flags(cc, installed, language, flags):
    flags = (*flags.split(), "-DCUDA_API_PER_THREAD_DEFAULT_STREAM", f"-I{installed.includedir}")
    assert not cc(*flags, "-fsyntax-only", "-", input=OTHER_FILE, language=language).stderr


@pytest.mark.parametrize("order", [1, -1])
def test_it_compiles_beside_the_other_headers(cc, installed, order):
    source = "".join(f"#include <copytune_{name}.h>\n" for name in ("optional", "cuda")[::order])
    flags = "-DCUDA_API_PER_THREAD_DEFAULT_STREAM", f"-I{installed.includedir}"
    assert not cc(*flags, "-fsyntax-only", "-", input=source).stderr
