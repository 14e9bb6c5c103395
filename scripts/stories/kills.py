"""Kill tmuxteam at a chosen call of git, so that a seed kills at the same point every time.

Worktrees are handled side by side, so in a team of several the threads decide which call is the nth.
"""

import subprocess
from contextlib import suppress
from typing import NamedTuple

import psutil

from scripts.stories.repository import GIT
from tests.box import kill, until

# The git commands with which each of ours changes something, and about how often it calls them.
# "any" is about how many calls it makes in all, for each teammate.
CALLS = {
    "merge": {"any": 90, "worktree": 4, "read-tree": 2, "commit": 1, "merge": 1, "update-ref": 3, "reset": 1},
    "sync": {"any": 30, "reset": 2},
    "task claim": {"any": 10, "reset": 1},
    "task done": {"any": 8, "update-ref": 1, "reset": 1},
    "stop": {"any": 25, "worktree": 2, "branch": 1},
    "cleanup": {"any": 40, "worktree": 2, "branch": 1},
    "cleanup --purge": {"any": 20, "worktree": 1},
    "resume": {"any": 8, "worktree": 2, "read-tree": 1},
}
WRAPPER = """#!/bin/sh
[ -e {folder}/plan ] && read -r moment number call < {folder}/plan || exec {git} "$@"
case " any $* " in
  *" $call "*) echo >> {folder}/calls ;;
  *) exec {git} "$@" ;;
esac
[ "$(wc -l < {folder}/calls)" -ge "$number" ] && mkdir {folder}/sprung 2>/dev/null || exec {git} "$@"
[ "$moment" = before ] || {git} "$@"
while [ "$1" = -c ] || [ "$1" = -C ]; do shift 2; done
echo "$*" > {folder}/call
echo $PPID $$ > {folder}/pids
mv {folder}/pids {folder}/caught
exec sleep 600
"""


class Plan(NamedTuple):
    moment: str  # "before" or "after"
    number: int
    call: str  # the git command whose calls are counted, or "any"

    def __str__(self):
        return f"{self.moment} call {self.number} of {self.call}"


def plan_kill(story, command):
    if not story.has_kills or command not in CALLS or not story.chance(0.35):
        return None
    call, most = story.random.choice(list(CALLS[command].items()))
    if call == "any":
        most *= len(story.names)
    return Plan(story.random.choice(["before", "after"]), story.random.randint(1, most), call)


class Trap:
    """A `git` on the box's PATH that holds still at the planned call, until its caller has been killed."""

    def __init__(self, box):
        self.box = box
        self.folder = box.folder / "trap"
        self.folder.mkdir()
        box.write(box.bin / "git", WRAPPER.format(folder=self.folder, git=GIT), executable=True)

    def run(self, arguments, plan):
        """Returns the ended command, and whether it or its supervisor was killed."""
        if plan:
            (self.folder / "calls").write_text("")
            (self.folder / "plan").write_text(f"{plan.moment} {plan.number} {plan.call}\n")
        process = self.box.start(*arguments)
        stdout, stderr = until(lambda: self._output_of(process), 150)
        (self.folder / "plan").unlink(missing_ok=True)
        was_killed = (self.folder / "sprung").exists()
        if was_killed:
            until(self._git_has_ended)
            (self.folder / "sprung").rmdir()
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr), was_killed

    def last_call(self):
        """The arguments of the call at which the last kill fell, without its folder and settings."""
        return (self.folder / "call").read_text().splitlines()[0]

    def _output_of(self, process):
        try:
            return process.communicate(timeout=0.05)
        except subprocess.TimeoutExpired:
            self._kill_what_is_caught()
            return None

    def _kill_what_is_caught(self):
        caught = self.folder / "caught"
        if not caught.exists():
            return
        ours = [process.pid for process in self.box.processes()]
        for pid in map(int, caught.read_text().split()):
            if pid in ours:  # An orphaned wrapper would name a parent that is not the box's.
                kill(pid)
        caught.unlink()

    def _git_has_ended(self):
        """A git that another thread had started outlives the kill."""
        for process in self.box.processes():
            with suppress(psutil.Error):
                if process.name() == "git":
                    return False
        return True
