"""What a release stored opens whole in every later one.

`v1/` is a state folder that version 0.1.0 (e9e81dd) wrote, with made-up paths and host name, and `printed/` is what
that version printed for it. Never regenerate either: a new format gets a new folder.
"""

import json
from pathlib import Path

import pytest

from tests.box import until

HERE = Path(__file__).parent
MADE_UP = "/made/up"


@pytest.fixture
def stored(api):
    for path in (HERE / "v1").rglob("*"):
        if path.is_file():
            api.write(api.root / path.relative_to(HERE / "v1"), path.read_text().replace(MADE_UP, str(api.folder)))
    return api


def assert_holds(now, then):
    """Later versions may add keys, and change nothing."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for new, old in zip(now, then, strict=True):
            assert_holds(new, old)
    else:
        assert now == then


@pytest.mark.parametrize("team", ["shop", "crashed"])
@pytest.mark.parametrize("command", ["status", "task list", "logs", "report"])
def test_commands_print_what_the_release_printed(stored, team, command):
    printed = stored.run(*command.split(), "--team", team, "--json").stdout.replace(str(stored.folder), MADE_UP)
    now = [json.loads(line) for line in printed.splitlines()] if command == "logs" else json.loads(printed)
    assert_holds(now, json.loads((HERE / "printed" / f"{team}-{command.split()[0]}.json").read_text()))
    assert stored.run(*command.split(), "--team", team).stdout


def test_resume_brings_back_the_conversations_mail_request_and_usage(stored):
    members = stored.json("resume", "--team", "shop")["members"]
    assert [member["name"] for member in members if member["pid"]] == ["team-lead", "alice", "worker"]
    assert [message["text"] for message in stored.json("inbox", "--as", "worker")] == ["Still unread"]
    stored.reaches("alice", "waiting", team="shop")
    assert [(request["id"], request["body"]) for request in stored.json("status")["requests"]] == [("1", "touch fixed")]
    stored.run("approve", "1")
    request = stored.heard("alice", "Round to whole cents, s'il te plaît")
    assert (stored.project / "fixed").exists()
    assert request.history.count("The team's goal") == 1 and "RATE = 25" in request.history
    assert request.body["output_config"] == {"effort": "high"}
    until(lambda: stored.team("shop").ledger().of("alice").calls > 5)
    stored.run("send", "team-lead", "How far are we?")
    assert stored.heard("team-lead", "How far are we?").history.count("The rate is 25.") == 1


def test_a_team_that_crashed_elsewhere_resumes_once_it_is_cleaned_up(stored):
    assert "may still be running" in stored.error("resume", "--team", "crashed")
    stored.run("cleanup", "crashed", "--yes")
    assert stored.json("resume", "--team", "crashed")["state"] == "running"
    assert stored.json("task", "show", "1")["status"] == "pending"
