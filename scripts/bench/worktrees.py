"""Worktrees of a large repository: ours against git's own."""

import itertools
import os
import random
from functools import partial

from scripts.bench.measure import median_of, timed
from tests.box import Box

NAMES = [f"w{number}" for number in range(5)]


def large_repository(box, files):
    """Files of 100 bytes to 8 KB, fifty to a folder, packed as after a clone."""
    chance = random.Random(files)
    words = [chance.randbytes(4).hex() for _ in range(500)]
    for number in range(files):
        lines = (" ".join(chance.choices(words, k=5)) for _ in range(chance.randint(2, 180)))
        box.write(f"part{number // 1000}/folder{number // 50}/file{number}.txt", "\n".join(lines) + "\n")
    box.git("init", "-q", "-b", "main")
    for key, value in {"user.name": "test", "user.email": "test@example.com", "gc.auto": "0"}.items():
        box.git("config", key, value)
    box.git("add", "-A")
    box.git("commit", "-qm", "First")
    box.git("gc", "-q")


def make_five(files=20_000):
    """Seconds for the whole of `spawn --worktrees`, and for five `git worktree add` in a row."""
    with Box() as box:
        large_repository(box, files)
        teams = (f"t{number}" for number in itertools.count())

        def ours():
            team = next(teams)
            os.sync()
            seconds = timed(lambda: box.programs(*NAMES, extra=["--worktrees"], team=team))
            box.run("stop", "--team", team)
            return seconds

        def add_five():
            for name in NAMES:
                box.git("worktree", "add", "-q", "--detach", box.folder / name)

        def gits():
            os.sync()
            seconds = timed(add_five)
            for name in NAMES:
                box.git("worktree", "remove", box.folder / name)
            return seconds

        return median_of(5, ours, gits)


def status():
    """Seconds for `status` with five worktrees, of 20,000 files and of 20."""
    with Box() as large, Box() as small:
        for box, files in ((large, 20_000), (small, 20)):
            large_repository(box, files)
            box.programs(*NAMES, extra=["--worktrees"])
        os.sync()
        return median_of(21, *(partial(timed, partial(box.run, "status")) for box in (large, small)))
