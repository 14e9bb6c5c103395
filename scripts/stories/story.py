"""One story: a team, a user, and random steps that each are checked."""

import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from scripts.stories import commands, edits, settings, teammates, user
from scripts.stories.kills import Trap, plan_kill
from scripts.stories.ledger import Ledger
from scripts.stories.repository import Repository, State, tokens_in
from tests.box import is_running

STEPS = 40


@dataclass
class Run:
    """A tmuxteam command that has ended."""

    succeeded: bool
    was_refused: bool
    was_killed: bool
    stdout: str
    output: str
    before: dict[str, State]
    after: dict[str, State]
    untouched_worktrees: list[str]  # the teammates whose worktrees it neither made nor removed

    def must_not_change(self, *names):
        for name in names:
            for part, before, after in zip(State._fields, self.before[name], self.after[name], strict=True):
                assert before == after, f"The {part} of {name} changed from {before!r} to {after!r}"


class Story:
    def __init__(self, box, seed, has_kills=True):
        self.box = box
        self.seed = seed
        self.has_kills = has_kills  # of commands, in mid-run
        self.random = random.Random(seed)
        self.repo = Repository(box)
        self.ledger = Ledger()
        self.trap = Trap(box)
        self.names = ["alice", "bob", "carol"][: self.pick({1: 2, 2: 4, 3: 1})]
        self.signs = self.chance(0.2)
        self.veto = box.folder / "veto"  # while it exists, the user's hooks and signing program refuse
        self.step = 0
        self.lines = []
        self.counts = Counter()  # by the kind of step and its outcome
        self.done_tasks = {}  # the tokens that each completed task hands over
        self.advice = {}  # the commit that each teammate with a conflict was told to merge

    def chance(self, odds):
        return self.random.random() < odds

    def pick(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def tell(self, line):
        self.lines.append(f"{self.step:3} {line}")

    def play(self, steps=STEPS):
        try:
            self._begin()
            for step in range(1, steps + 1):
                self.step = step
                # Under one name, a rebase within the same second would make the very same commits again.
                self.repo.env["GIT_COMMITTER_NAME"] = f"Step {step}"
                self._take_step()
            self._end()
        except Exception as error:
            error.add_note("\n".join([f"Replay it with `python -m scripts.stories --seeds {self.seed}`.", *self.lines]))
            raise

    def _begin(self):
        self.repo.git("init", "--initial-branch=main")
        settings.configure(self)
        for path in edits.SHARED:
            edits.write(self, "user", self.box.project, path)
        self.repo.git("add", "--all")
        self.repo.git("commit", "-m", "First")
        user.commit(self)
        self._spawn()

    def _end(self):
        """Every story ends with a merge, so that the last steps' work is checked too."""
        if self.box.team().exists:
            if not self.box.team().ended:
                commands.stop(self)
            commands.merge(self)

    def _spawn(self):
        self.tell(f"tmuxteam spawn --worktrees, with {self.names}")
        self.done_tasks.clear()
        self.advice.clear()
        for member in self.box.programs(*self.names, extra=["--worktrees"])["members"]:
            self.repo.worktrees[member["name"]] = Path(member["cwd"])

    def supervisor(self):
        """Its pid, if it runs."""
        run = self.box.team().run()
        if run and is_running(run.supervisor.pid):
            return run.supervisor.pid
        return None

    def running(self):
        members = self.box.team().roster().members
        return [member.name for member in members if member.process and is_running(member.process.pid)]

    def _take_step(self):
        if not self.box.team().exists:
            if self.repo.branch() == "main" or user.switch(self):
                self._spawn()
            return
        step, *arguments = self.pick(self._user_steps() | self._team_steps() | self._teammate_steps())
        succeeded = step(self, *arguments)
        if step.__module__ != commands.__name__:  # A command is counted as it runs.
            kind = f"{step.__module__.rpartition('.')[2]}: {step.__name__}"
            self.counts[kind, _outcome(succeeded, was_killed=False)] += 1

    def _user_steps(self):
        weights = {user.commit: 7, user.leave_changes: 3, user.amend: 2, user.reset: 5, user.rebase: 2}
        weights |= {user.stash: 2, user.ignore: 1, user.switch: 2}
        if self.repo.tip("HEAD") not in self.ledger.own_commits:  # Undoing a merge is the hardest case.
            weights[user.reset] = 10
        if not self.repo.tip("HEAD~1"):  # The first commit stays, so that everyone has a history in common.
            weights |= {user.commit: 20, user.amend: 0, user.reset: 0, user.rebase: 0}
        if self.repo.branch() != "main":
            weights[user.switch] = 25
        return {(step,): weight for step, weight in weights.items()}

    def _team_steps(self):
        weights = {commands.merge: 3, commands.sync: 12, commands.diff: 2}
        if set().union(*self.ledger.work.values()) - self.repo.tree("main") - self.ledger.overwritten():
            weights[commands.merge] = 22
        if self.box.team().ended:
            weights |= {commands.resume: 30, commands.purge: 10, commands.cleanup: 1}
        elif not self.supervisor():
            weights |= {commands.resume: 15, commands.stop: 15, commands.cleanup: 20, commands.purge: 3}
        else:
            weights |= {commands.stop: 5, user.kill_supervisor: 2, commands.cleanup: 0.5}
            if self.running() != self.names:
                weights[commands.resume] = 15
        return {(step,): weight for step, weight in weights.items()}

    def _teammate_steps(self):
        weights = {}
        running = self.running()
        for name in running:
            own = {teammates.edit: 8, teammates.commit: 18, teammates.do_task: 14, teammates.get_killed: 2}
            weights |= {(step, name): weight / len(running) for step, weight in own.items()}
            if name in self.advice:
                weights[teammates.resolve, name] = 60
        return weights

    def command(self, kind, *arguments):
        """Run tmuxteam, perhaps kill it, and check that nothing was lost."""
        words = [*kind.split(), *arguments]
        if kind != "cleanup":
            words += ["--team", "t"]
        plan = plan_kill(self, kind)
        before = self.repo.states()
        births = self.repo.births()
        reachable = self.repo.reachable()
        self.tell(f"tmuxteam {' '.join(words)}")
        done, was_killed = self.trap.run(words, plan)
        output = done.stdout + done.stderr
        if was_killed:
            self.tell(f"  killed {plan}: git {self.trap.last_call()}")
        self.tell(f"  exit {done.returncode}: {' '.join(output.split())[:400]}")
        after = self.repo.states()
        outcome = _outcome(done.returncode == 0, was_killed)
        if outcome == "succeeded" and kind in ("merge", "sync") and after == before:
            kind += " with nothing to do"
        self.counts[kind, outcome] += 1
        assert "Traceback" not in output, output
        assert was_killed or done.returncode in (0, 1), output
        self.ledger.must_stay_reachable(reachable, self.repo.reachable())
        untouched = [name for name, birth in self.repo.births().items() if births.get(name) == birth]
        for name in set(births).difference(untouched):
            self._check_removal(name)
        succeeded = done.returncode == 0
        was_refused = not succeeded and not was_killed
        return Run(succeeded, was_refused, was_killed, done.stdout, output, before, after, untouched)

    def _check_removal(self, name):
        held = self.repo.history(*self.repo.user_branches())
        work = self.ledger.work.pop(name, set())
        self.advice.pop(name, None)
        self.ledger.must_hold(f"The worktree of {name} is gone, but every branch of the user's", held, work)

    def must_keep_files(self, run, name):
        """Taking in other work never takes a teammate's own out of its files."""
        before = tokens_in(*run.before[name].files.values())
        after = tokens_in(*run.after[name].files.values())
        place = f"The worktree of {name}"
        self.ledger.must_hold(place, after | self.ledger.abandoned, before & self.ledger.work[name])


def _outcome(succeeded, was_killed):
    if was_killed:
        return "killed"
    if succeeded:
        return "succeeded"
    return "refused"
