"""Paths and helpers that the tests share."""

import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("COPYTUNE_BUILD", SOURCE / "build"))
RECORDINGS = SOURCE / "tests/recordings"
COPYTUNE = BUILD / "cli/copytune"
HAVE_KERNELS = "#define CT_TOOLKIT" in (BUILD / "config.h").read_text()
SANITIZED = "-fsanitize" in os.environ.get("CFLAGS", "")


def run(*command, status=0, env=None, timeout=120, **options):
    """Runs a command with `env` added, and checks its exit status unless `status` is None."""
    result = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
        **options,
    )
    assert status in (None, result.returncode), (result.returncode, result.stdout, result.stderr)
    return result


def copytune(*arguments, **options):
    return run(COPYTUNE, *arguments, **options)
