# SPDX-License-Identifier: Apache-2.0
"""A readers-writer lock between pytest's workers, for the few tests that must run alone."""

import fcntl
import os


class WorkerLock:
    """Each test holds it shared. With a single worker it is never opened, and does nothing."""

    def __init__(self):
        self.queue = self.lock = None
        self.mode = fcntl.LOCK_UN

    def open(self, folder):
        self.queue, self.lock = (
            os.open(folder / name, os.O_CREAT | os.O_RDWR, 0o600) for name in ("queue", "lock")
        )

    def change(self, mode):
        if self.lock is None or mode == self.mode:
            return
        fcntl.flock(self.lock, fcntl.LOCK_UN)
        if mode != fcntl.LOCK_UN:
            # flock() lets readers overtake a waiting writer for ever, so they queue behind it.
            fcntl.flock(self.queue, fcntl.LOCK_EX)
            fcntl.flock(self.lock, mode)
            fcntl.flock(self.queue, fcntl.LOCK_UN)
        self.mode = mode


WORKER_LOCK = WorkerLock()


def run_alone():
    """Waits for the other workers' tests to end. No other starts until this test has ended."""
    WORKER_LOCK.change(fcntl.LOCK_EX)
