"""Whole processes: ours against ClawTeam's and tmuxp's."""

import itertools
import json
import time
from functools import partial

from scripts.bench.measure import median_of, timed
from tests.box import SLEEP, TOOLS, Box, until
from tmuxteam.base.environment import environment
from tmuxteam.team.actor import Actor
from tmuxteam.team.tasks import Tasks

CLAWTEAM = str(TOOLS / "clawteam-0.2.0/bin/clawteam")
TMUXP = str(TOOLS / "tmuxp-1.76.0/bin/tmuxp")
RUNS = 21
TASKS = 1000


def our_commands(box):
    """Start a team with a thousand tasks on its board, and return each command that is timed on it."""
    box.programs("w1")
    tasks = Tasks(Actor(box.team(), "user"))
    for _ in range(TASKS):
        tasks.create("subject")
    return {
        "`send`": lambda: box.run("send", "w1", "hi"),
        "`task add`": lambda: box.json("task", "add", "subject"),
        "`task claim`": lambda: box.run("task", "claim", "--as", "w1"),
    }


def ours_alone():
    with Box() as box, environment(box.env):
        return median_of(RUNS, *(partial(timed, command) for command in our_commands(box).values()))


def against_clawteam():
    """For each of send, add and claim: our seconds and theirs, with a thousand tasks on each board."""
    with Box() as box, environment(box.env):

        def claw(*arguments, **options):
            return box.run(*arguments, program=CLAWTEAM, **options).stdout

        ours = our_commands(box)
        claw("team", "spawn-team", "t", "-n", "lead")
        sample = json.loads(claw("--json", "task", "create", "t", "subject"))
        stored = next(box.home.glob(f".clawteam/tasks/t/*{sample['id']}*.json"))
        for number in range(TASKS):
            copy = stored.with_name(stored.name.replace(sample["id"], f"{number:08}"))
            copy.write_text(stored.read_text().replace(sample["id"], f"{number:08}"))
        ids = (f"{number:08}" for number in itertools.count())
        theirs = {
            "`send`": lambda: claw("inbox", "send", "t", "w1", "hi", "--from", "lead"),
            "`task add`": lambda: claw("--json", "task", "create", "t", "subject"),
            "`task claim`": lambda: claw(
                "task", "update", "t", next(ids), "--status", "in_progress", env={"CLAWTEAM_AGENT_NAME": "w1"}
            ),
        }
        return {name: median_of(RUNS, partial(timed, ours[name]), partial(timed, theirs[name])) for name in ours}


def start_sixteen(tool):
    """Until the command has returned and all sixteen programs run."""
    with Box() as box:
        box.env["SHELL"] = "/bin/bash"
        program = str(box.write("program", f"#!/bin/sh\necho >> {box.project}/up\nexec {SLEEP}\n", executable=True))
        windows = [{"window_name": f"w{n}", "layout": "tiled", "panes": [program] * 4} for n in range(4)]
        box.write("workspace.json", {"session_name": "t", "windows": windows})
        up, start = box.write("up", ""), time.monotonic()
        if tool == "ours":
            box.programs(*(f"w{number}" for number in range(16)), command=program)
        else:
            box.run("load", "-d", "workspace.json", program=TMUXP)
        until(lambda: len(up.read_text()) == 16)
        return time.monotonic() - start
