"""The board and the mailbox against a model that is too simple to be wrong."""

import itertools

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tmuxteam.base.errors import TeamError
from tmuxteam.team.actor import Actor
from tmuxteam.team.tasks import Tasks, free_tasks_of

NAMES = ("team-lead", "alice", "bob")
names = st.sampled_from(NAMES)
ids = st.integers(1, 5).map(str)


def test_the_store_agrees_with_a_simple_model(found):
    serial = itertools.count()

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.team = found(f"t{next(serial)}")
            self.tasks = {}  # id: [status, owner, dependencies]
            self.made = 0
            self.given_back = set()  # (member, task)
            self.mail = {name: [] for name in NAMES}

        def attempt(self, who, operation, *arguments, allowed, **options):
            try:
                getattr(Tasks(Actor(self.team, who)), operation)(*arguments, **options)
            except TeamError:
                assert not allowed
                return False
            assert allowed
            return True

        def unblocked(self, task):
            return all(self.tasks[other][0] == "completed" for other in self.tasks[task][2])

        def may_touch(self, who, task):
            return task in self.tasks and (who == "team-lead" or self.tasks[task][1] in (None, who))

        def depends(self, task, on):
            return task == on or any(self.depends(other, on) for other in self.tasks[task][2])

        @rule(who=names, after=st.sets(ids, max_size=2))
        def create(self, who, after):
            if self.attempt(who, "create", "s", after=sorted(after), allowed=after <= self.tasks.keys()):
                self.made += 1
                self.tasks[str(self.made)] = ["pending", None, after]

        @rule(who=names, task=ids)
        def claim(self, who, task):
            free = task in self.tasks and self.tasks[task][0] == "pending" and self.tasks[task][1] in (None, who)
            if self.attempt(who, "claim", task, allowed=free and self.unblocked(task)):
                self.tasks[task][:2] = "in_progress", who

        @rule(who=names)
        def claim_next(self, who):
            free = [
                task for owner in (who, None) for task, held in self.tasks.items() if held[:2] == ["pending", owner]
            ]
            free = [task for task in free if self.tasks[task][1] or (who, task) not in self.given_back]
            expected = next(filter(self.unblocked, free), None)
            claimed = Tasks(Actor(self.team, who)).claim_next()
            assert (claimed and claimed.id) == expected
            if expected:
                self.tasks[expected][:2] = "in_progress", who

        @rule(who=names, task=ids)
        def complete(self, who, task):
            done = task in self.tasks and self.tasks[task][0] == "completed"
            if self.attempt(
                who, "complete", task, allowed=done or (self.may_touch(who, task) and self.unblocked(task))
            ):
                self.tasks[task][:2] = "completed", self.tasks[task][1] or who

        @rule(who=names, task=ids)
        def release(self, who, task):
            if self.attempt(
                who, "release", task, allowed=self.may_touch(who, task) and self.tasks[task][0] != "completed"
            ):
                if self.tasks[task][1] == who:
                    self.given_back.add((who, task))
                self.tasks[task][:2] = "pending", None

        @rule(who=names, task=ids, to=st.sampled_from(NAMES[1:]))
        def assign(self, who, task, to):
            allowed = who in ("team-lead", to) and self.may_touch(who, task) and self.tasks[task][0] != "completed"
            if self.attempt(who, "assign", task, to, allowed=allowed) and self.tasks[task][1] != to:
                self.tasks[task][:2] = "pending", to

        @rule(task=ids, on=ids)
        def depend(self, task, on):
            allowed = {task, on} <= self.tasks.keys() and not self.depends(on, task)
            if self.attempt("alice", "edit", task, after=[on], allowed=allowed):
                self.tasks[task][2] = self.tasks[task][2] | {on}

        @rule(who=names, task=ids)
        def remove(self, who, task):
            if self.attempt(who, "remove", task, allowed=self.may_touch(who, task)):
                del self.tasks[task]
                for held in self.tasks.values():
                    held[2] = held[2] - {task}

        @rule(who=names)
        def die(self, who):
            free_tasks_of(self.team, who)
            for held in self.tasks.values():
                if held[1] == who and held[0] != "completed":
                    held[:2] = "pending", None

        @rule(who=names, to=names, text=st.text(min_size=1).filter(str.strip))
        def send(self, who, to, text):
            Actor(self.team, who).send(to, text)
            self.mail[to].append((who, text))

        @rule(who=names, survives=st.booleans())
        def read(self, who, survives):
            unread = list(self.team.mailbox(who).unread())
            assert [(each.sender, each.text) for each, _ in unread if each.kind == "message"] == self.mail[who]
            if unread and survives:
                self.team.mailbox(who).mark_read(unread[-1][1])
                self.mail[who] = []

        @invariant()
        def same_board(self):
            stored = self.team.board.all()
            assert {task.id: [task.status, task.owner, set(task.blocked_by)] for task in stored} == self.tasks
            for task in stored:
                assert set(task.blocks) == {other.id for other in stored if task.id in other.blocked_by}

    run_state_machine_as_test(Machine, settings=settings(max_examples=60, stateful_step_count=50))
