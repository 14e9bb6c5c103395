"""What has no peer to compare with."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack

from scripts.bench.measure import median_of, timed
from tests.box import Box, kill, until
from tmuxteam.demo.server import reply
from tmuxteam.team.actor import Actor


def first_prompt():
    """From the launch until the terminal shows the lead's prompt."""
    with Box() as box:
        box.with_model()
        master, slave = os.openpty()
        start, seen = time.monotonic(), b""
        box.start("spawn", stdin=slave, stdout=slave, stderr=subprocess.DEVNULL, start_new_session=True)
        while "›".encode() not in seen:
            seen += os.read(master, 65536)
        seconds = time.monotonic() - start
    os.close(master), os.close(slave)
    return seconds


def death():
    """From SIGKILL until the member shows as dead, which is after its task is freed and the lead told."""
    with Box() as box:
        seconds = []
        for member in box.programs(*(f"m{number}" for number in range(11)))["members"][1:]:
            box.run("task", "add", "work")
            box.run("task", "claim", "--as", member["name"])
            os.kill(member["pid"], signal.SIGKILL)
            seconds.append(timed(lambda: box.reaches(member["name"], "dead")))  # noqa: B023
        return max(seconds)


def hundred_dead_teams():
    with Box() as box:
        for number in range(100):
            team = box.programs("a", team=f"t{number}")
            kill(team["supervisor_pid"])
            kill(team["members"][0]["pid"])
        return median_of(
            9, lambda: timed(lambda: box.run("ls")), lambda: timed(lambda: box.run("cleanup", "--dry-run"))
        )


def claude_wakes(*builds):
    """From storing a message to an idle `claude` member's request, for each build: the seconds of 200 messages.

    The builds run side by side and get their messages in turns, because Claude Code's own speed drifts.
    """
    with ExitStack() as stack:
        boxes = []
        for build in builds:
            Box.scripts = build
            box = stack.enter_context(Box()).with_model().with_claude()
            box.cast.otherwise = lambda request: reply("ok")
            box.spawn("go", "--runtime", "claude", "--no-lead", "-t", "alice")
            box.request("alice", 0)
            boxes.append(box)
        return list(zip(*([_wake(box, f"Note {number}.") for box in boxes] for number in range(200)), strict=True))


def _wake(box, text):
    time.sleep(0.4)
    box.reaches("alice", "idle")
    start = time.monotonic()
    Actor(box.team(), "user").send("alice", text)
    until(lambda: text in box.requests()[-1].news)
    return box.requests()[-1].at - start
