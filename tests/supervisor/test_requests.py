"""The supervisor answers every request, and slow work on one member never holds up another."""

import socket
from contextlib import closing

import pytest

from tests.box import SLEEP, is_running, kill, until
from tmuxteam.base import wire
from tmuxteam.base.errors import TeamError
from tmuxteam.demo.server import call, reply

BUG = """
import sys
if "tmuxteam.supervisor.process" in sys.orig_argv:
    from tmuxteam.launch.resolve import Resolver
    Resolver.resolve = lambda *_: 1 / 0
"""


def take_log(box):
    """Read the log and empty it, since the fixture fails a test that leaves a traceback there."""
    text = box.team().log_file.read_text()
    box.team().log_file.write_text("")
    return text


def test_a_bug_in_a_handler_gives_the_asker_an_error_and_a_line_in_the_log(api):
    api.write(api.bin / "sitecustomize.py", BUG)
    api.script(lead=[reply(call("Agent", name="alice", prompt="p")), reply("still here")])
    api.spawn("go", env={"PYTHONPATH": str(api.bin)})
    [result] = api.request("team-lead", 1).fresh
    assert result["is_error"] and "ZeroDivisionError" in result["content"] and "doctor" in result["content"]
    api.reaches("team-lead", "idle")
    [row] = [row for row in api.json("doctor") if row["check"] == "log"]
    assert row["result"] == "note" and str(api.team().log_file) in row["detail"]
    assert "ZeroDivisionError" in take_log(api)


def test_a_request_that_cannot_be_read_is_answered(box):
    box.programs("alice")
    with closing(wire.Connection.to(box.team().run().address)) as connection:
        connection.socket.sendall(b'{"type": "Dance"}\n')
        connection.socket.shutdown(socket.SHUT_WR)
        with pytest.raises(TeamError, match="Reading a request failed"):
            connection.answer()
    assert "Dance" in take_log(box)


def test_a_healthy_team_logs_nothing(api):
    api.spawn("go", "-t", "alice")
    api.run("add", "bob", "--command", SLEEP)
    api.run("stop", "alice")
    api.run("resume", "alice")
    api.run("stop")
    assert take_log(api) == ""
    assert f"{api.team().log_file} is empty" in api.run("doctor").stdout


def add_slow_checkout(box):
    """A new worktree makes the file `began`, then waits for the file `go`."""
    box.repository(**{".gitattributes": "slow filter=slow\n", "slow": "text\n"})
    wait = f"touch {box.folder}/began; while [ ! -e {box.folder}/go ]; do sleep 0.01; done; cat"
    box.git("config", "filter.slow.smudge", wait)


def test_deaths_stops_and_additions_go_on_while_git_is_busy(box):
    add_slow_checkout(box)
    alice, bob, _ = box.programs("alice", "bob", "carol")["members"]
    adding = box.start("add", "slow", "--worktree", "--command", SLEEP)
    until((box.folder / "began").exists)
    kill(alice["pid"])
    box.reaches("alice", "dead")
    box.run("stop", "bob")
    box.run("add", "quick", "--command", SLEEP)
    assert adding.poll() is None and not is_running(bob["pid"])
    box.write(box.folder / "go", "")
    assert adding.wait() == 0


def test_stop_ends_the_members_without_waiting_for_git(box):
    add_slow_checkout(box)
    [alice] = box.programs("alice")["members"]
    adding = box.start("add", "slow", "--worktree", "--command", SLEEP)
    until((box.folder / "began").exists)
    stopping = box.start("stop")
    until(lambda: not is_running(alice["pid"]))
    assert stopping.poll() is None
    box.write(box.folder / "go", "")
    assert (adding.wait(), stopping.wait()) == (1, 0) and box.git("branch") == "* main"


def test_of_two_additions_with_one_name_one_wins(box):
    box.programs("alice")
    codes = [each.wait() for each in [box.start("add", name, "--command", SLEEP) for name in ("bob", "Bob")]]
    assert sorted(codes) == [0, 1]
    assert [member["state"] for member in box.json("status")["members"]] == ["working"] * 2


def test_a_teammate_that_fails_at_once_on_resume_is_reported_to_the_lead(box):
    program = box.write("program", f"#!/bin/sh\nexec {SLEEP}\n", executable=True)
    box.programs("alice")
    box.run("add", "bob", "--command", program)
    box.run("stop")
    program.write_text("#!/bin/sh\necho broken >&2; exit 1\n")
    box.run("resume")
    assert "bob exited with code 1" in box.run("inbox").stdout
