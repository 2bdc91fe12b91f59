# SPDX-License-Identifier: Apache-2.0
"""The thread that lets go of arrays once their copies are done, if no later call does."""

import atexit
import os
import threading
from contextlib import suppress

from . import _native

PERIOD_S = 0.005


class _Keeper(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="copytune", daemon=True)
        self.wanted, self.stopping = threading.Event(), threading.Event()

    def run(self) -> None:
        while self.wanted.wait() and not self.stopping.wait(PERIOD_S):
            self.wanted.clear()
            if _native.release_ended() or self.stopping.is_set():
                self.wanted.set()


_keeper = _Keeper()


def wake() -> None:
    _keeper.wanted.set()
    if not _keeper.ident:
        with suppress(RuntimeError):  # Python is shutting down
            _keeper.start()


@atexit.register
def _stop() -> None:
    """A thread that is freeing a tensor as Python ends would abort the process."""
    _native.stop()
    _keeper.stopping.set()
    _keeper.wanted.set()
    if _keeper.is_alive():
        _keeper.join()


def _start_afresh() -> None:
    global _keeper
    _keeper = _Keeper()
    _native.forget_held()


os.register_at_fork(after_in_child=_start_afresh)
