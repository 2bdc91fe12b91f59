# SPDX-License-Identifier: Apache-2.0
"""The Python package alone, over this build's libraries. python/tests also run on a GPU."""

import ast
import importlib.util
import os
import shutil
import sys
from itertools import product

import pytest
from support import BUILD, HAVE_KERNELS, KIB, MIB, PACKAGE_TESTS, SANITIZED, SOURCE, copytune, run

PIP = sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"
OFFLINE = "--no-index", "--no-build-isolation"
ALONE = {"HATCH_BUILD_NO_HOOKS": "true"}
START_CUDA = """
import ctypes
cuda, context, address = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert cuda.cuCtxPushCurrent(context) == 0
assert cuda.cuMemAlloc(ctypes.byref(address), ctypes.c_size_t(1 << 21)) == 0
srcs = range(address.value, address.value + (1 << 20), 4096)
dsts = [src + (1 << 20) for src in srcs]
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    pytest.importorskip("pip")
    pytest.importorskip("hatchling")
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(SOURCE / "python", folder / "python")
    for name in ("pyproject.toml", "configure.ac", "LICENSE", "README.md"):
        shutil.copy(SOURCE / name, folder)
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the package and this build's extension."""
    extension = BUILD / "python/.libs/_native.so"
    if not extension.exists():
        pytest.skip("configure found no Python headers")
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(SOURCE / "python/copytune", folder / "copytune", copy_function=shutil.copyfile)
    (folder / "copytune").chmod(0o755)
    shutil.copy(extension, folder / "copytune/_native.abi3.so")
    return folder


@pytest.fixture
def python(site, installed, cc):
    """Runs Python with the package and the libraries."""
    base = {**installed.env, "PYTHONPATH": site}
    if SANITIZED:
        base["LD_PRELOAD"] = cc("-print-file-name=libasan.so").stdout.strip()
        base["ASAN_OPTIONS"] = "detect_leaks=0"
    return lambda *words, env=None, **options: run(
        sys.executable, *words, env={**base, **(env or {})}, **options
    )


@pytest.fixture
def evaluate(python):
    """The value of an expression, with the package's names in scope."""
    return lambda expression, setup="", env=None: ast.literal_eval(
        python(
            "-c", f"from copytune import *\n{setup}\nprint(repr(({expression})))", env=env
        ).stdout
    )


def test_a_git_url_installs_the_packages_files(need, checkout, tmp_path):
    git = need("git"), "--git-dir", tmp_path / "repo", "--work-tree", checkout
    git += ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    env = {"GIT_CONFIG_GLOBAL": os.devnull}
    for command in (["init"], ["add", "."], ["commit", "-m", "test"]):
        run(*git, *command, env=env, cwd=checkout)
    run(
        *PIP,
        "install",
        *OFFLINE,
        "--target",
        tmp_path / "site",
        f"git+file://{tmp_path}/repo",
        env=ALONE,
    )
    files = set(os.listdir(tmp_path / "site/copytune")) - {"__pycache__"}
    assert files == set(os.listdir(SOURCE / "python/copytune")) - {"__pycache__"}
    (metadata,) = (tmp_path / "site").glob("copytune-*.dist-info/METADATA")
    assert "Requires-Dist" not in metadata.read_text()
    assert f"Version: {copytune('--version').stdout.split()[1]}\n" in metadata.read_text()


def test_the_version_is_the_commands(evaluate):
    version = evaluate("copytune.__version__", "import copytune")
    assert version == copytune("--version").stdout.split()[1]


@pytest.fixture
def refusal(checkout, tmp_path):
    """What pip prints when a build from source fails, with only `tmp_path` on the PATH."""
    shutil.copytree(SOURCE / "bindings", checkout / "bindings", dirs_exist_ok=True)
    env = {"PATH": tmp_path, "CC": "", "NVCC": "", "CUDA_HOME": tmp_path}
    env["PYTHON_HEADERS"] = tmp_path
    (tmp_path / "Python.h").touch()
    command = *PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, checkout
    return lambda: run(*command, env=env, status=1).stderr


def test_a_build_from_source_names_all_that_is_missing(refusal):
    said = refusal()
    assert "apt install gcc make pkgconf g++ autoconf automake libtool libyaml-dev\n" in said
    assert "dnf install gcc make pkgconf gcc-c++ autoconf automake libtool libyaml-devel\n" in said


def test_a_build_from_source_does_not_leave_the_kernels_out_unasked(refusal, tmp_path):
    if any(os.path.exists(f"{site}/nvidia/cu13/bin/nvcc") for site in sys.path):
        pytest.skip("this Python has NVIDIA's wheel of nvcc")
    for tool in "gcc", "g++", "make", "pkg-config", "autoconf", "automake", "libtoolize":
        (tmp_path / tool).symlink_to("/bin/true")
    assert "pip install 'cuda-toolkit[nvcc" in refusal()


def test_importing_loads_nothing(evaluate):
    loaded = (
        "[name for name in ('libcopytune', 'libcuda') if name in open('/proc/self/maps').read()]"
    )
    assert evaluate(f"{loaded}, 'numpy' in sys.modules", "import sys") == ([], False)


def test_without_the_libraries_lookups_follow_the_fixed_rule(evaluate, absent):
    answers = """threshold(), threshold_source(), reload(),
        [flags(sizes) for sizes in ([], [0, 131072], [131073, 1])],
        [choose('d2d', *shape) for shape in ((9, 131072), (1, 131073))]"""
    expected = 128 * KIB, "default", False, [1, 1, 0], ["overlap", "batch"]
    assert evaluate(answers, env=absent) == evaluate(answers) == expected
    assert "cannot load libcopytune.so.1" in evaluate("reason()", env=absent)


def test_without_the_libraries_copies_say_so(python, evaluate, absent):
    assert (evaluate("available()"), evaluate("available()", env=absent)) == (True, False)
    result = python("-c", "import copytune; copytune.copy_batch([], [])", env=absent, status=1)
    assert "UnavailableError: cannot load libcopytune-cuda.so.1" in result.stderr


def test_the_libraries_are_found_in_the_python_environment(evaluate, installed, absent, tmp_path):
    (tmp_path / "lib").symlink_to(installed.libdir)
    assert evaluate("available()", f"import sys; sys.prefix = '{tmp_path}'", env=absent)


def test_a_reload_follows_the_policy(evaluate, policy_path):
    write = f"pathlib.Path('{policy_path}').write_text('threshold: never')"
    before, _, _, *after = evaluate(
        f"reason(), {write}, reload(), threshold(), threshold_source(), reason(), flags([1])",
        "import pathlib",
    )
    assert str(policy_path) in before
    assert after == [0, "set", None, 0]


def test_the_words_are_the_librarys(evaluate):
    setup = """
import ctypes, itertools, typing
def words(kind):
    name = getattr(ctypes.CDLL("libcopytune.so.1"), f"copytune_{kind}_name")
    name.restype = ctypes.c_char_p
    return [word.decode() for word in itertools.takewhile(bool, map(name, itertools.count(1)))]
"""
    ours, theirs = evaluate(
        """[list(typing.get_args(kind)) for kind in (Route, Goal, Strategy, Source)],
        [words(kind) for kind in ('route', 'goal', 'strategy', 'source')]""",
        setup,
    )
    assert ours == theirs


def test_choices_are_those_of_the_command_line(evaluate, measured):
    cases = list(product(("d2d", "h2d"), (1, 256), (4 * KIB, 4 * MIB), ("latency", "busy"), (0, 1)))
    expected = [
        copytune(
            *f"query --route {route} --count {count} --bytes {size} --goal {goal}".split(),
            *([] if free else ["--flags-only"]),
        ).stdout.strip()
        for route, count, size, goal, free in cases
    ]
    choices = (
        f"[choose(*shape, 0, goal=goal, kernel=free, loop=free) for *shape, goal, free in {cases}]"
    )
    assert evaluate(choices, START_CUDA) == expected
    assert {"kernel", "batch", "overlap"} <= set(expected)


@pytest.mark.parametrize(
    ("stream", "name"),
    [
        ("None", "legacy"),
        ("0", "legacy"),
        ("2", "per-thread"),
        ("made.value", "created"),
        ("types.SimpleNamespace(native_handle=made.value)", "created"),
        ("types.SimpleNamespace(__cuda_stream__=lambda: (0, made.value))", "created"),
    ],
)
def test_copies_go_to_the_stream_given(evaluate, standin, stream, name):
    standin.play(log=True)
    setup = "import types; made = ctypes.c_void_p(); cuda.cuStreamCreate(ctypes.byref(made), 1)"
    evaluate(f"copy_addresses(dsts, srcs, 64, stream={stream})", START_CUDA + setup)
    assert {call["stream"] for call in standin.calls("loop", "batch", "overlap")} == {name}


@pytest.mark.skipif(not HAVE_KERNELS, reason="built without nvcc")
@pytest.mark.parametrize(
    ("options", "launches", "queries"),
    [
        ("", True, True),
        ("route='d2d'", True, False),
        ("route='d2d', kernel=False", False, False),
        ("route='d2d', may_load=False", False, False),
        ("route='d2d', goal='busy'", False, False),
    ],
)
def test_options_reach_the_library(evaluate, measured, options, launches, queries):
    evaluate(f"[copy_addresses(dsts, srcs, 4000, {options}) for _ in range(400)]", START_CUDA)
    assert bool(measured.calls("kernel")) == launches
    assert bool(measured.calls("pointer")) == queries


@pytest.mark.skipif(not HAVE_KERNELS, reason="built without nvcc")
def test_the_kernel_can_be_loaded_ahead(evaluate, measured):
    evaluate("load_kernel()", START_CUDA)
    assert len(measured.calls("module")) == 1


def run_package_tests(python, name, **options):
    tests = SOURCE / f"python/tests/test_{name}.py"
    return python("-m", "pytest", "-q", "-p", "no:cacheprovider", tests, **options).stdout


@pytest.mark.parametrize("name", PACKAGE_TESTS)
def test_the_packages_own_tests_over_the_standin(python, measured, name):
    pytest.importorskip("numpy")
    output = run_package_tests(python, name)
    assert " passed" in output and " skipped" not in output


@pytest.mark.parametrize("name", ["torch", "torch_moves", "cupy", "jax"])
def test_the_packages_own_tests_with_a_framework(python, installed, name):
    framework = name.partition("_")[0]
    if SANITIZED or not importlib.util.find_spec(framework):
        pytest.skip(f"needs {framework}, and a build without sanitizers")
    search = f"{installed.libdir}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
    output = run_package_tests(python, name, env={"LD_LIBRARY_PATH": search})
    if " passed" not in output:
        pytest.skip(f"{framework} has no GPU")
