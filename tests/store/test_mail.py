import json
import sys
import threading

import pytest

from tests.box import kill, until
from tmuxteam.base.errors import TeamError
from tmuxteam.team.actor import Actor


def texts(mail):
    return [message["text"] for message in mail]


def test_mail_is_read_once_and_kept_as_history(box):
    box.programs("alice")
    box.run("send", "alice", "héllo")
    [message] = box.json("inbox", "--as", "alice")
    assert (message["from"], message["to"], message["text"]) == ("user", "alice", "héllo")
    assert message["id"] and message["timestamp"].endswith("Z")
    assert box.json("inbox", "--as", "alice") == []
    assert box.json("inbox", "--as", "alice", "--all") == [message]


def test_a_misspelt_recipient_is_refused_with_the_valid_names(box):
    box.programs("alice", "bob")
    error = box.error("send", "alcie", "hi")
    assert "Did you mean 'alice'" in error and "alice, bob" in error
    assert not list(box.root.rglob("*alcie*"))


SEND_200 = """import sys
from tmuxteam.store.team import Team
from tmuxteam.team.actor import Actor
for number in range(200):
    Actor(Team("t"), sys.argv[1]).send("reader", f"{sys.argv[1]} {number}")
"""


def test_eight_senders_each_arrive_once_and_in_order(box, found):
    senders = [f"s{number}" for number in range(8)]
    found(members=["reader", *senders])
    received = []
    jobs = [box.start("-c", SEND_200, sender, program=sys.executable) for sender in senders]
    while any(job.poll() is None for job in jobs):
        received += box.json("inbox", "--as", "reader")
    assert [job.returncode for job in jobs] == [0] * 8
    received += box.json("inbox", "--as", "reader")
    assert len({message["id"] for message in received}) == len(received) == 1600
    for sender in senders:
        assert [each["text"] for each in received if each["from"] == sender] == [f"{sender} {n}" for n in range(200)]


def test_mail_comes_back_if_its_reader_dies_before_it_is_out(box):
    box.programs("alice")
    box.run("send", "alice", "-", input="x" * 500_000)  # more than a pipe holds
    reader = box.start("inbox", "--as", "alice")
    assert reader.stdout.read(10)
    kill(reader.pid)
    assert texts(box.json("inbox", "--as", "alice")) == ["x" * 500_000]


def test_a_ring_wakes_a_waiting_reader(found, monkeypatch):
    monkeypatch.setattr("tmuxteam.store.wakeups.LOOK_AGAIN_SECONDS", 3600)
    team = found()
    reader = threading.Thread(target=Actor(team, "bob").await_mail, args=(3600,), daemon=True)
    reader.start()
    until(lambda: list(team.run().address.parent.glob("bob.*")))
    Actor(team, "alice").send("bob", "wake up")
    until(lambda: not reader.is_alive())


def test_a_program_that_waits_for_mail_shows_as_idle(box):
    box.programs("alice", command="sh -c 'tmuxteam inbox --wait 100 --json > got; sleep 600'")
    box.reaches("alice", "idle")
    box.run("send", "alice", "go")
    assert texts(json.loads(until((box.project / "got").read_text))) == ["go"]


def test_send_all_reaches_everyone_else(box):
    box.programs("alice", "bob")
    box.run("send", "--all", "news", "--as", "alice")
    assert [texts(box.json("inbox", "--as", name)) for name in ("alice", "bob", "user")] == [[], ["news"], ["news"]]


def test_with_no_lead_its_mail_is_the_users(box):
    box.programs("alice")
    box.run("send", "team-lead", "done", "--as", "alice")
    assert texts(box.json("inbox")) == ["done"]


def test_mail_to_a_dead_member_is_kept_and_never_reaches_a_shell(box):
    kill(box.programs("alice")["members"][0]["pid"])
    box.reaches("alice", "dead")
    assert "alice is dead" in box.run("send", "alice", "touch pwned\n").stderr
    box.run("resume", "alice")
    assert texts(box.json("inbox", "--as", "alice")) == ["touch pwned\n"]
    assert not (box.project / "pwned").exists()


def test_escapes_are_shown_as_text(box, found):
    found()
    box.run("send", "alice", "[/etc/x] \x1b]0;owned\x07")
    assert "[/etc/x] \\x1b]0;owned\\x07" in box.run("inbox", "--as", "alice").stdout


def test_a_message_is_limited_to_one_megabyte(box, found):
    found()
    assert "1 MB" in box.error("send", "alice", "-", input="x" * (2**20 + 1))
    box.run("send", "alice", "-", input="x" * 2**20)


def test_text_that_is_not_utf8_is_refused(box, found):
    found()
    assert "UTF-8" in box.error("send", "alice", "bad \udcff byte")


def test_half_a_line_from_a_killed_sender_is_never_read(found):
    team = found()
    Actor(team, "bob").send("alice", "first")
    with team.mailbox("alice").journal.path.open("a") as file:
        file.write('{"from":"bob","text":"to' + "n" * 9000)
    assert [message.text for message, _ in team.mailbox("alice").unread()] == ["first"]
    Actor(team, "bob").send("alice", "second")
    assert [message.text for message, _ in team.mailbox("alice").unread()] == ["first", "second"]


def test_an_exchange_is_refused_past_its_limit(found):
    team = found()
    team.set_state("alice", team.roster().get("alice").state, hops=12)
    with pytest.raises(TeamError, match="End your turn"):
        Actor(team, "alice").send("bob", "thanks")
