# SPDX-License-Identifier: Apache-2.0
"""python -m copytune: becomes the copytune command that was installed with this package."""

import os
import signal
import sys

from ._library import PREFIXES


def main() -> None:
    paths = (os.path.join(prefix, "bin/copytune") for prefix in (*PREFIXES, sys.prefix))
    command = next(filter(os.path.exists, paths), "copytune")
    # Python ignores these, and a program under `copytune run` would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command, ["copytune", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"copytune: cannot run {command}: {error.strerror}; install copytune again")


if __name__ == "__main__":
    main()
