"""Worktrees of a large repository: ours against git's own."""

import itertools
import os
import random
from functools import partial
from pathlib import Path

from scripts.bench.measure import median_of, timed
from tests.box import SLEEP, Box
from tests.worktrees import shop
from tmuxteam.demo.server import call, reply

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


def every_command(files, changed, members):
    """Seconds for each command and tool, with every member changing files of its own."""
    with Box() as box:
        large_repository(box, files)
        names = [f"w{number}" for number in range(members)]
        yield (
            "spawn --worktrees",
            timed(lambda: box.with_model().spawn("--worktrees", "--command", SLEEP, *(f"-t{name}" for name in names))),
        )
        for name in names:
            for number in range(changed):
                box.write(Path(box.member(name).cwd, name, f"{number}.txt"), f"{name} {number}\n" * 50)
        yield "diff", timed(lambda: box.run("diff"))
        yield "Diff, by an agent", by_lead(box, call("Diff"))
        for name in names:
            task = box.json("task", "add", "s", "--owner", name)["id"]
            yield "task done", timed(partial(box.run, "task", "done", task, "--as", name))
        shop.commit(box, newer="text")
        for line in ("sync", "merge --dry-run", "merge --to a", "merge --to b --squash", "merge --check true", "stop"):
            yield line, timed(partial(box.run, *line.split()))


def by_lead(box, tool_call):
    box.script(lead=[reply(tool_call)])
    box.run("send", "team-lead", "go")
    return box.request("team-lead", 1).at - box.request("team-lead", 0).at


def status():
    """Seconds for `status` with five worktrees, of 20,000 files and of 20."""
    with Box() as large, Box() as small:
        for box, files in ((large, 20_000), (small, 20)):
            large_repository(box, files)
            box.programs(*NAMES, extra=["--worktrees"])
        os.sync()
        return median_of(21, *(partial(timed, partial(box.run, "status")) for box in (large, small)))
