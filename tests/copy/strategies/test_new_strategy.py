# SPDX-License-Identifier: Apache-2.0
"""A strategy is one file and one row: a copy of the tree gains one, and every part takes it up."""

import json
import os
import re
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import client as client_module
import pytest
from copying import COPIES, NO_KERNEL, NO_LOOP, Batch, copy
from support import BUILD, SANITIZED, SOURCE, needs_kernels, run

pytestmark = [needs_kernels, pytest.mark.skipif(SANITIZED, reason="it builds its own programs")]

ROW = "X(6, newest, .routes = CT_ON(PAGEABLE_D2H), .layer = CT_PREFERRED_LAYER)"

# The stand-in's loop is faster than its batch call on this route.
FILE = """
#include "copy/driver/driver.h"
#include "copy/strategies/strategy.h"

static CUresult run(const struct ct_batch *batch, const struct ct_target *target)
{
	return ct_loop_ops.run(batch, target);
}

const struct ct_strategy_ops ct_newest_ops = { .run = run };
"""


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """Holds `copytune` and one library with both interfaces."""
    tree = tmp_path_factory.mktemp("tree")
    for folder in "base", "policy", "copy", "probe", "cli":
        shutil.copytree(SOURCE / folder, tree / folder, copy_function=shutil.copyfile)
    table = tree / "policy/strategies.h"
    end = "\n/* clang-format on */"
    text = table.read_text().replace(end, f" {ROW}{end}")
    # It can win only where the loop, which it equals, and staging stay out.
    text = text.replace("staged, .routes = CT_ON_PAGEABLE", "staged, .routes = CT_ON(PAGEABLE_H2D)")
    table.write_text(text.replace("loop, .routes = CT_ON_ANY", "loop, .routes = CT_ON(D2D)"))
    (tree / "copy/strategies").chmod(0o755)
    (tree / "copy/strategies/newest.c").write_text(FILE)

    cc = shlex.split(os.environ.get("CC", "cc"))
    options = "-fPIC", "-I.", "-Ipolicy", "-include", BUILD / "config.h", '-DCT_SYSCONFDIR="/none"'
    options += ('-DCT_LIBDIR_FROM_BINDIR="."',)
    images = [*BUILD.glob("copy/**/*.image.c"), *BUILD.glob("probe/**/*.image.c")]
    sources = {*tree.rglob("*.c"), *images}
    sources -= {path for path in tree.rglob("*.image.c")}
    objects = {source: tree / f"{number}.o" for number, source in enumerate(sources)}
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(lambda it: run(*cc, *options, "-c", it, "-o", objects[it], cwd=tree), sources)
        )
    libraries = *run("pkg-config", "--libs", "yaml-0.1").stdout.split(), "-lm", "-ldl", "-pthread"
    run(*cc, *objects.values(), *libraries, "-o", tree / "copytune")
    in_library = [it for source, it in objects.items() if not source.is_relative_to(tree / "cli")]
    run(*cc, "-shared", *in_library, *libraries, "-o", tree / "library.so")
    return tree


def test_it_is_measured_chosen_shown_and_run(tree, standin, start_client, tmp_path, monkeypatch):
    def copytune(*arguments):
        return run(tree / "copytune", *arguments).stdout

    samples, page = tmp_path / "samples.csv", tmp_path / "page.html"
    standin.configure(routes="pageable-d2h")
    copytune("probe", "--config", standin.config, "--samples", samples)
    assert re.search(r"^pageable-d2h,1,\d+,newest,", samples.read_text(), re.MULTILINE)
    assert copytune("query", "--route=pageable-d2h", "--count=1", "--bytes=1M") == "newest\n"
    assert "newest" in copytune("show", "--config", standin.config)
    copytune("report", samples, "--output", page)
    assert ": newest</title>" in page.read_text()
    (verified,) = json.loads(copytune("verify", "--config", standin.config, "--format=json"))[
        "gpus"
    ]
    assert verified["library_gain"] > 1.1

    monkeypatch.setattr(client_module, "LIBRARIES", [tree / "library.so"])
    standin.play(log=True)
    client = start_client()
    client.start_cuda()
    client.enter(0)
    stream, batch = client.stream(), Batch(client, [1 << 20], "pageable-d2h")
    assert copy(standin, stream, batch) == {"loop"}
    assert copy(standin, stream, batch, flags=NO_KERNEL | NO_LOOP) == {"batch"}
    told = client.call("copytune_choose", 0, 5, 0, 1, 1 << 20, 0)
    assert COPIES[told - 1] == "batch"
