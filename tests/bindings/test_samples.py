# SPDX-License-Identifier: Apache-2.0
"""The code samples in the README and the manual."""

import ast
import re
import textwrap
from pathlib import Path

import pytest
from support import SOURCE

FENCE = re.compile(r"^( *)```(c|cpp|python)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def samples(*languages):
    for page in [*SOURCE.glob("README.md"), *sorted(SOURCE.glob("docs/*.md"))]:
        text = page.read_text()
        for match in FENCE.finditer(text):
            if match[2] in languages:
                line = text.count("\n", 0, match.start()) + 1
                yield pytest.param(match[2], textwrap.dedent(match[3]), id=f"{page.name}:{line}")


@pytest.mark.parametrize(("language", "source"), list(samples("c", "cpp")))
def test_c_sample_compiles(cc, need, installed, tmp_path, language, source):
    flags = [f"-I{installed.includedir}"]
    if re.search(r"#include <cuda", source):
        toolkit = Path(need("nvcc")).resolve().parent.parent
        flags += ["-isystem", toolkit / "include"]
    language = language.replace("pp", "++")
    sample = tmp_path / "sample.o"
    cc("-", "-c", *flags, "-o", sample, input=source, language=language)
    assert sample.exists()


@pytest.mark.parametrize(("_language", "source"), list(samples("python")))
def test_python_sample_parses_and_names_what_exists(_language, source):
    assert ast.parse(source).body
    package = ast.parse((SOURCE / "python/copytune/__init__.py").read_text())
    exported = ast.literal_eval(package.body[-1].value)
    assert set(re.findall(r"\bcopytune\.(\w+)", source)) <= set(exported)
