"""SIGKILL members, senders and the supervisor of a busy team at seeded random moments, then check what is left."""

import argparse
import itertools
import json
import random
import re
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress

import psutil

from tests.box import Box, is_running, until
from tmuxteam.base.processes import alive
from tmuxteam.demo.server import call, reply
from tmuxteam.recovery.finished import is_finished

SLEEP = "sleep 86400"  # for bystanders and strays alike: longer than any run
TEAMMATES = ["alice", "bob", "carol"]
MEMBERS = ["team-lead", *TEAMMATES]
ODDS = {"sender": 50, "member": 45, "supervisor": 5}


class Chaos:
    def __init__(self, box, seed):
        self.box, self.team, self.random = box, box.team(), random.Random(seed)
        self.serial = itertools.count()
        self.senders = {}  # each member's one sender at a time, with its text
        self.accepted = defaultdict(list)
        self.helpers = []
        self.resuming = None
        self.kills = Counter()
        self.killed_at = defaultdict(float)
        self.stolen = []  # tasks that a member which was never killed lost to another

    def play(self, request):
        """Work on any task that is in hand, leave a detached process behind, and write to a teammate."""
        if "tool_choice" in request.body:
            return reply("notes")
        name, calls = request.member, []
        for task in filter(
            None, map(self.team.board.find, re.findall(r"(?:claimed task|Task) #(\d+)(?::| is still)", request.news))
        ):
            if task.owner != name and self.killed_at[name] < task.ours["createdAt"]:
                self.stolen.append(task.id)
            calls += [
                call("Bash", command=f"echo {next(self.serial)} >> ran; setsid {SLEEP} >/dev/null 2>&1 &"),
                call("SendMessage", to=TEAMMATES[TEAMMATES.index(name) - 1], message=f"mail-{next(self.serial)}."),
                call("TaskUpdate", taskId=task.id, status="completed"),
            ]
        return reply(*calls) if calls else reply(f"mail-{next(self.serial)}." if name in TEAMMATES else "ok")

    def keep_busy(self):
        self.collect()
        if (name := self.random.choice(MEMBERS)) not in self.senders:
            text = f"mail-{next(self.serial)}."
            self.senders[name] = self.box.start("send", name, text), text
        self.helpers = [each for each in self.helpers if each.poll() is None]
        if not self.helpers and self.random.random() < 0.3:
            self.helpers.append(self.box.start("task", "add", "work"))
        if not self.is_whole() and (not self.resuming or self.resuming.poll() is not None):
            self.resuming = self.box.start("resume", "--team", "t")

    def collect(self):
        for name, (process, text) in list(self.senders.items()):
            if process.poll() is not None:
                self.accepted[name] += [text] if process.returncode == 0 else []
                del self.senders[name]

    def is_whole(self):
        run = self.team.run()
        return run and alive(run.supervisor) and all(alive(each.process) for each in self.team.roster().members)

    def strike(self):
        [kind] = self.random.choices(list(ODDS), ODDS.values())
        if kind == "sender":
            pids = {
                each.pid: ""
                for each in [*(sender for sender, _ in self.senders.values()), *self.helpers]
                if each.poll() is None
            }
        elif kind == "member":
            pids = {each.process.pid: each.name for each in self.team.roster().members if alive(each.process)}
        else:
            pids = {run.supervisor.pid: ""} if (run := self.team.run()) and alive(run.supervisor) else {}
        if pids:
            pid = self.random.choice(sorted(pids))
            self.killed_at[pids[pid]] = time.time()
            with suppress(psutil.NoSuchProcess):
                psutil.Process(pid).kill()
                self.kills[kind] += 1
        if kind != "sender" and self.random.random() < 0.5:  # half the time, let the team get back to work first
            until(lambda: time.sleep(0.1) or self.keep_busy() or self.is_whole(), 120)
            for _ in range(30 if kind == "supervisor" else 3):
                self.pause()

    def pause(self):
        time.sleep(self.random.uniform(0, 0.2))
        self.keep_busy()

    def settle(self):
        for process in [
            *(sender for sender, _ in self.senders.values()),
            *self.helpers,
            *filter(None, [self.resuming]),
        ]:
            process.wait()
        self.collect()
        self.box.run("resume", "--team", "t")
        until(lambda: is_finished(self.team), 170)

    def check(self):
        delivered = 0
        for name in MEMBERS:
            stored = re.findall(r"mail-\d+\.", "".join(each.text for each in self.team.mailbox(name).journal.entries()))
            entries = map(json.loads, self.team.file_of(name, "transcript.jsonl").read_text().splitlines())
            heard = re.findall(r"mail-\d+\.", "".join(str(each["content"]) for each in entries if each.get("mail")))
            assert heard == stored and len(set(heard)) == len(heard), f"{name} lost or doubled mail"
            assert [text for text in heard if text in self.accepted[name]] == self.accepted[name], f"{name} lacks mail"
            delivered += len(heard)
        tasks = self.team.board.all()
        assert not self.stolen, f"tasks with two owners: {self.stolen}"
        assert all(task.status == "completed" for task in tasks), (
            f"stranded: {[t for t in tasks if t.status != 'completed']}"
        )
        ran = (self.box.project / "ran").read_text().split()
        assert len(set(ran)) == len(ran), "a command ran twice"
        for path in self.box.root.rglob("*.json*"):
            for line in path.read_text().splitlines() if not path.name.startswith(".") else []:
                json.loads(line)
        assert not self.box.model.refused, self.box.model.refused
        assert "Traceback" not in (log := (self.team.folder / "supervisor.log").read_text()), log
        return f"{delivered} messages, {len(tasks)} tasks and {len(self.box.requests())} model calls"


def run(box, kills, seed):
    chaos = Chaos(box.with_model(), seed)
    box.cast.otherwise = chaos.play
    pane = int(box.tmux("new-session", "-d", "-s", "t-mine", "-PF", "#{pane_pid}", *SLEEP.split()))
    bystanders = {pane, int(box.tmux("display", "-p", "#{pid}")), box.start("86400", program="sleep").pid}
    box.env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "20000"
    box.spawn("go", *(f"-t{name}" for name in TEAMMATES), "--permission-mode", "bypassPermissions")
    box.run("task", "add", "work")
    until((box.project / "ran").exists)
    while (done := chaos.kills.total()) < kills:
        chaos.pause()
        chaos.strike()
        if chaos.kills.total() > done and done % 50 == 49:
            print(f"{done + 1} of {kills} kills", file=sys.stderr, flush=True)
    chaos.settle()
    box.run("stop")
    assert all(map(is_running, bystanders)), "a bystander was harmed"
    assert not (left := [each.cmdline() for each in box.processes() if each.pid not in bystanders]), f"left: {left}"
    return f"Seed {seed}: killed {dict(chaos.kills)}. Nothing lost, doubled or left in {chaos.check()}."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    with Box() as box:
        print(run(box, **vars(parser.parse_args())))
