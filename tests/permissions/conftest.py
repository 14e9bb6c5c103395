import pytest

from tmuxteam.base.specs import Policy, Role
from tmuxteam.base.terms import Mode
from tmuxteam.config.rules import anchored
from tmuxteam.permissions.policy import Access, Level, Permissions
from tmuxteam.team.actor import Actor
from tmuxteam.tools.base import Workspace
from tmuxteam.tools.bash import Bash

KINDS = {"Read": "read", "Grep": "read", "Edit": "edit", "Write": "edit", "Bash": "shell", "Agent": "nothing"}


@pytest.fixture
def permissions(box, found):
    """Makes alice's permissions under the given rules."""

    def permissions(role=None, **rules):
        team = box.team() if box.team().exists else found()
        team.config.given = Policy(
            **{kind: [anchored(rule, box.project) for rule in each] for kind, each in rules.items()}
        )
        return Permissions(team, team.roster().get("alice"), role or Role())

    return permissions


@pytest.fixture
def decide(permissions):
    def decide(tool, target, mode=Mode.DEFAULT, role=None, **rules):
        return permissions(role, **rules).judge(Access(tool, KINDS.get(tool, "other"), target), mode)

    return decide


@pytest.fixture
def judge(decide):
    def judge(*arguments, **rules):
        return {Level.ALLOW: "allow", Level.DENY: "deny"}.get(decide(*arguments, **rules).level, "ask")

    return judge


@pytest.fixture
def exceptions(decide, judge):
    """Those of the commands that do not get the expected answer, each with its decision."""

    def exceptions(expected, commands, *arguments, **rules):
        if isinstance(commands, str):
            commands = [line.strip() for line in commands.strip().split("\n")]
        wrong = [command for command in commands if judge("Bash", command, *arguments, **rules) != expected]
        return {command: decide("Bash", command, *arguments, **rules) for command in wrong}

    return exceptions


@pytest.fixture
def run(box, permissions):
    """Runs a command as alice's Bash tool does."""

    def run(command):
        allowed = permissions()
        return Bash(command, timeout=20_000).run(Workspace(Actor(box.team(), "alice"), allowed, {}))

    return run


@pytest.fixture
def shop(box):
    """A repository with two commits and a change, beside a private file of the user's."""
    box.repository(**{"README": "A shop.\n", "src/a.py": "x = 1\n", "src/b.py": "y = 2\n", "data.json": '{"a": 1}\n'})
    box.write("src/a.py", "x = 2\n")
    box.git("commit", "-qam", "Second")
    box.write("src/b.py", "y = 3\n")
    box.write(box.home / "private.txt", "PRIVATE\n")
    return box
