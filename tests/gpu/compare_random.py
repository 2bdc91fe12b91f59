#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Runs random programs with and without `copytune run`, and prints those that it harms.

A program is harmed if its bytes differ, or if a step waits for more than it did without copytune.
A suspect is repeated alone, with more time for each step. A stream's connection depends on what the
process did before, so only the first repeat is alike on both sides. The harm must show in that one,
or else in two others, and no plain repeat may have the same outcome.
"""

import argparse
import itertools
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

OUTCOMES = ["done", "held", "blocked"]
REPEATS, REPEAT_PATIENCE = 4, 4


class Run(NamedTuple):
    title: str
    hashes: list[str]
    waits: list[int]  # indices into OUTCOMES
    words: list[str]

    @property
    def seed(self) -> int:
        return int(self.title.partition(";")[0].removeprefix("seed "))


def run(prefix: list[str], patience: int, seeds: list[int]) -> list[Run]:
    command = [*prefix, Path(__file__).with_name("random-programs"), *map(str, [patience, *seeds])]
    runs = []
    for line in subprocess.check_output(command, text=True, timeout=600).splitlines():
        if line.startswith("#"):
            runs.append(Run(line[2:], [], [], []))
        else:
            _, digest, outcome, words = line.split(maxsplit=3)
            runs[-1].hashes.append(digest)
            runs[-1].waits.append(OUTCOMES.index(outcome))
            runs[-1].words.append(words)
    return runs


def is_harmed(tuned: Run, plains: list[Run]) -> bool:
    # Lists compare at their first difference. After that, other work is pending on each side.
    if all(tuned.waits > plain.waits for plain in plains):
        return True
    # Where the driver's own bytes vary, the program has a race.
    return all(plain.hashes == plains[0].hashes != tuned.hashes for plain in plains)


def print_steps(tuned: Run, plain: Run) -> None:
    print(f"{plain.title}\n     plain   tuned   bytes")
    for i, words in enumerate(plain.words):
        same = "same  " if plain.hashes[i] == tuned.hashes[i] else "DIFFER"
        print(f"  {i}  {OUTCOMES[plain.waits[i]]:7} {OUTCOMES[tuned.waits[i]]:7} {same} {words}")


def confirm(prefix: list[str], seed: int, always_prints: bool = False) -> bool:
    tuneds = run(prefix, REPEAT_PATIENCE, [seed] * REPEATS)
    plains = run([], REPEAT_PATIENCE, [seed] * 2 * REPEATS)
    bad = [tuned for tuned in tuneds if is_harmed(tuned, plains)]
    confirmed = len(bad) > 1 or is_harmed(tuneds[0], plains)
    if confirmed or always_prints:
        print(f"Harmed in {len(bad)} of {REPEATS} runs: ", end="")
        print_steps((bad or tuneds)[0], plains[0])
    return confirmed


def count_harmed(prefix: list[str], seeds: list[int], most: int) -> int:
    pairs = zip(run(prefix, 1, seeds), run([], 1, seeds), strict=True)
    suspects = [plain.seed for tuned, plain in pairs if is_harmed(tuned, [plain])]
    harmed = list(itertools.islice((seed for seed in suspects if confirm(prefix, seed)), most))
    print(f"{len(seeds)} programs, suspects {suspects}, {len(harmed)} harmed {harmed}", flush=True)
    return len(harmed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, help="run only this one, and print its steps")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--count", type=int, default=200, help="of programs (default: 200)")
    parser.add_argument("--most", type=int, default=3, help="stop at so many harmed (default: 3)")
    parser.add_argument("--connections", nargs="+", default=["1", "8"], help="(default: 1 8)")
    parser.add_argument("--under", default="copytune run --quiet", help="(default: %(default)s)")
    options = parser.parse_args()
    seeds = [*range(options.first, options.first + options.count)]
    prefix, harmed = shlex.split(options.under), 0
    for connections in options.connections:
        os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = connections
        print(f"CUDA_DEVICE_MAX_CONNECTIONS={connections}")
        if options.seed is None:
            harmed += count_harmed(prefix, seeds, options.most)
        else:
            harmed += confirm(prefix, options.seed, always_prints=True)
    return 1 if harmed else 0


if __name__ == "__main__":
    sys.exit(main())
