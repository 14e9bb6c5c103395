import shutil
import threading

import pytest

from tests.box import is_running, kill, until
from tmuxteam.base.files import locked
from tmuxteam.demo.server import call, reply

THOUGHT = {"type": "thinking", "thinking": "", "signature": ""}


def test_a_death_frees_the_task_tells_the_lead_once_and_keeps_the_pane(box):
    team = box.programs("alice", "bob", command="sh -c 'echo famous last words; exec sleep 600'")
    box.run("task", "add", "one")
    box.run("task", "claim", "--as", "alice")
    kill(team["members"][0]["pid"])
    box.reaches("alice", "dead")
    assert box.json("task", "show", "1").items() >= {"status": "pending", "owner": None}.items()
    [news] = box.json("inbox")
    assert "alice died" in news["text"] and "#1" in news["text"]
    box.shows("alice", "famous last words")
    box.run("resume", "alice")
    again = box.json("status")["members"][0]
    assert again["pane"] == team["members"][0]["pane"] and is_running(again["pid"])
    assert box.json("inbox") == []
    assert "running already" in box.error("resume", "alice")


def test_a_program_that_finishes_is_stopped_not_dead(box):
    box.programs("alice", "bob", command="sh -c 'tmuxteam inbox --wait 600'")
    box.run("send", "alice", "finish")
    box.reaches("alice", "stopped")
    box.run("stop")
    assert [member["state"] == "stopped" for member in box.json("resume")["members"]] == [True, False]


def test_when_the_lead_dies_the_team_stops_spending_until_resumed(api):
    lead, alice = api.spawn("-t", "alice")["members"]
    kill(lead["pid"])
    api.reaches("team-lead", "dead")
    assert api.json("status")["state"] == "orphaned"
    assert "orphaned" in api.run("send", "alice", "work").stderr
    api.shows("alice", "tmuxteam resume")
    assert api.requests() == []
    assert api.json("resume")["state"] == "running"
    api.heard("alice", "work")
    assert is_running(alice["pid"])


def test_when_the_supervisor_dies_members_say_how_to_go_on_and_the_disk_still_works(api):
    kill(api.spawn("-t", "alice")["supervisor_pid"])
    api.shows("alice", "tmuxteam resume")
    assert api.json("status")["state"] == api.json("ls")[0]["state"] == "orphaned"
    assert "orphaned" in api.run("send", "alice", "later").stderr
    assert api.json("task", "add", "one")["id"] == "1"
    assert "Orphaned teams: t" in api.run("spawn", "--no-lead").stderr


@pytest.mark.parametrize("disaster", ["stop", "kill-server", "supervisor", "reboot"])
def test_resume_restores_the_whole_team(api, disaster):
    api.script(
        alice=[reply(THOUGHT, "", "I remember ravens.")],
        bob=[
            reply(
                call("TaskCreate", subject="one", owner="bob"),
                call("TaskUpdate", taskId="1", status="in_progress"),
                call("Bash", command="touch $MARK"),
            )
        ],
    )
    team = api.spawn("go", "-t", "alice", "-t", "bob", env={"MARK": "old"})
    [request] = api.asked()
    api.heard("team-lead", "ravens")
    api.run("send", "bob", "unread so far")
    spent = until(lambda: api.team().ledger().of("alice").tokens)
    if disaster == "stop":
        api.run("stop")
    elif disaster == "kill-server":
        api.tmux("kill-server")
        until(lambda: not is_running(team["supervisor_pid"]))
    else:
        kill(team["supervisor_pid"])
    if disaster == "reboot":
        for process in api.processes():
            if is_running(process.pid):
                process.kill()
        until(lambda: not api.processes())
        shutil.rmtree(api.folder / "run")
        (api.folder / "run").mkdir()
    again = api.json("resume", env={"MARK": "new"})
    assert [each["name"] for each in again["members"]] == ["team-lead", "alice", "bob"]
    assert sorted(api.tmux("list-panes", "-aF", "#{pane_pid}").split()) == sorted(
        str(each["pid"]) for each in again["members"]
    )
    assert not any(is_running(each["pid"]) for each in team["members"])
    assert [each["id"] for each in again["requests"]] == [request.id]
    assert again["members"][1]["usage"]["tokens"] >= spent
    assert api.json("task", "show", "1")["owner"] == "bob"
    api.run("approve", request.id)
    api.heard("bob", "unread so far")
    assert (api.project / "new").exists()
    api.run("send", "alice", "still there?")
    assert "I remember ravens." in api.heard("alice", "still there?").history
    assert sum("ravens" in each.text for each in api.team().mailbox("team-lead").journal.entries()) == 1


def test_a_call_that_was_cut_off_is_reported_and_not_run_again(api):
    commands = ["echo 1 >> ran", "echo 2 >> ran; sleep 600", "echo 3 >> ran"]
    api.script(alice=[reply(*(call("Bash", command=command) for command in commands))])
    [alice] = api.spawn("go", "--no-lead", "-t", "alice", "--permission-mode", "bypassPermissions")["members"]
    until(lambda: (api.project / "ran").exists() and "2" in (api.project / "ran").read_text())
    kill(alice["pid"])
    api.reaches("alice", "dead")
    api.run("resume", "alice")
    first, second, third = api.request("alice", 1).fresh
    assert not first.get("is_error") and "cut off" in second["content"] and "not run" in third["content"]
    assert (api.project / "ran").read_text() == "1\n2\n"


def test_mail_in_a_request_that_was_never_answered_is_not_doubled(api):
    release = threading.Event()
    api.script(alice=[lambda request: release.wait() and reply()])
    [alice] = api.spawn("--no-lead", "-t", "alice")["members"]
    api.run("send", "alice", "only once")
    api.request("alice", 0)
    kill(alice["pid"])
    release.set()
    api.reaches("alice", "dead")
    api.run("resume", "alice")
    assert api.request("alice", 1).history.count("only once") == 1


def test_two_resumes_at_once_start_one_team(box):
    box.programs("a")
    box.run("stop")
    codes = [process.wait() for process in [box.start("resume") for _ in range(2)]]
    assert 0 in codes
    assert len(box.tmux("list-panes", "-a").split("\n")) == 1


def test_a_death_is_recorded_once_a_stuck_lock_lets_go(box):
    alice, _ = box.programs("alice", "bob")["members"]
    with locked(box.team().folder / "roster.lock"):
        kill(alice["pid"])
        until(box.team().mailbox("user").has_unread)
        assert "has been held" in box.error("mode", "bob", "plan")  # by now the supervisor has given up once too
    box.reaches("alice", "dead")
    assert len(box.json("inbox")) == 1


@pytest.mark.parametrize("trouble", [None, "#!/bin/sh\necho broken >&2; exit 1\n"])
def test_one_broken_teammate_does_not_keep_the_rest_from_resuming(box, trouble):
    program = box.write("program", "#!/bin/sh\nexec sleep 600\n", executable=True)
    box.programs("alice")
    box.run("add", "bob", "--command", program)
    box.run("stop")
    program.write_text(trouble) if trouble else program.unlink()
    assert "bob" in box.run("resume").stderr
    assert [member["state"] for member in box.json("status")["members"]] == ["working", "dead"]


def test_a_team_survives_the_sweeping_of_its_runtime_folder(box):
    box.programs("alice")
    address = box.team().run().address
    address.parent.rename(box.folder / "swept")  # in one step, since the supervisor may be putting a file there
    until(address.exists)
    box.run("add", "bob", "--command", "sleep 600")


def test_what_a_dead_member_left_goes_even_if_it_forks_as_it_is_ended(box):
    box.write(
        "slippery",
        "#!/bin/sh\ntrap 'setsid sleep 777 & exit' TERM\ntouch up\nwhile :; do sleep 1; done\n",
        executable=True,
    )
    [member] = box.programs("a", command="sh -c 'setsid ./slippery & exec sleep 600'")["members"]
    until((box.project / "up").exists)
    kill(member["pid"])
    run = box.team().run()
    until(lambda: {each.pid for each in box.processes()} == {run.supervisor.pid, box.team().roster().server.pid})
