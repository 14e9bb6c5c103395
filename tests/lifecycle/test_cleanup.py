import json
import os
import shutil
import socket
import time

import psutil
import pytest

from tests.box import SLEEP, is_running, kill, until
from tmuxteam.base.runs import this_host


def orphan(box, **options):
    team = box.programs("a", **options)
    kill(team["supervisor_pid"])
    return team["members"][0]


def test_a_healthy_detached_team_is_no_orphan(box):
    [member] = box.programs("a")["members"]
    assert box.json("cleanup", "--yes") == []
    assert "is running" in box.error("cleanup", "t", "--yes")
    assert is_running(member["pid"])


def test_it_lists_the_evidence_and_removes_nothing_unasked(box):
    member = orphan(box)
    listed = box.run("cleanup", "--dry-run").stdout
    assert all(fact in listed for fact in ("supervisor", f"end process {member['pid']}", member["pane"], "teams/t"))
    assert "--yes" in box.error("cleanup")
    assert is_running(member["pid"])
    terminal = box.terminal("tmuxteam", "cleanup")
    terminal.shows("Remove 1 item?")
    terminal.press("y", "Enter")
    terminal.shows("exit=0")
    assert not is_running(member["pid"])


def test_a_team_whose_lead_is_dead_is_removed(api):
    team = api.spawn("-t", "alice")
    kill(team["members"][0]["pid"])
    api.reaches("team-lead", "dead")
    assert [(each["evidence"], each["removed"]) for each in api.json("cleanup", "--yes")] == [
        ("its lead is dead", True)
    ]
    until(lambda: not api.processes())


def test_a_team_whose_session_is_gone_is_removed_even_if_its_supervisor_is_frozen(box):
    team = box.programs("a")
    psutil.Process(team["supervisor_pid"]).suspend()
    box.tmux("kill-session", "-t", "t")
    until(lambda: not is_running(team["members"][0]["pid"]))
    assert box.json("cleanup", "--yes")[0]["evidence"] == "its tmux session is gone"
    until(lambda: not box.processes())


def test_it_is_safe_twice_at_once_and_beside_spawns(box):
    dead = [orphan(box, team=f"dead{number}")["pid"] for number in range(3)]
    spawns = [
        box.start("spawn", "--team", f"new{n}", "--no-lead", "-ta", "--command", SLEEP, "--json") for n in range(3)
    ]
    while any(spawn.poll() is None for spawn in spawns) or any(map(is_running, dead)):
        pair = [box.start("cleanup", "--yes") for _ in range(2)]
        assert [(each.communicate()[1].count("Error"), each.returncode) for each in pair] == [(0, 0)] * 2
    assert all(is_running(json.loads(spawn.communicate()[0])["members"][0]["pid"]) for spawn in spawns)
    assert box.json("cleanup", "--yes") == []


def test_the_recorded_socket_is_used(box):
    member = orphan(box, extra=["-S", box.folder / "sock"])
    (elsewhere := box.folder / "elsewhere").mkdir()
    box.run("cleanup", "--yes", env={"TMUX_TMPDIR": str(elsewhere)})
    assert not is_running(member["pid"])
    box.tmux("-S", box.folder / "sock", "ls", code=1)


@pytest.mark.parametrize("left", ["processes", "session", "runtime folder"])
def test_any_one_trace_is_enough_when_the_state_is_gone(box, left):
    server = ["-L", "other"] if left == "session" else ["-S", box.folder / "sock"]
    member = orphan(box, extra=server)
    shutil.rmtree(box.root)
    if left != "runtime folder":
        shutil.rmtree(next(box.folder.glob("run/tmuxteam-*")))
    if left != "processes":
        kill(member["pid"])
    assert [each["removed"] for each in box.json("cleanup", "--yes")] == [True]
    until(lambda: not box.processes())


def test_when_tmux_fails_the_state_is_unknown_and_nothing_is_removed(box):
    member, real = orphan(box), os.readlink(box.bin / "tmux")
    (box.bin / "tmux").unlink()
    script = f'#!/bin/sh\nmkdir {box.folder}/once 2>/dev/null && {{ echo "strange" >&2; exit 1; }}\nexec {real} "$@"\n'
    box.write(box.bin / "tmux", script, executable=True)
    assert [(each["state"], each["removed"]) for each in box.json("cleanup", "--yes")] == [("unknown", False)]
    assert is_running(member["pid"]) and box.team().roster_file.exists()


def test_a_reused_pid_or_pane_id_is_untouched(box):
    member = orphan(box)
    server = int(box.tmux("display", "-p", "#{pid}"))
    box.tmux("kill-server")
    until(lambda: not is_running(server))
    pane, pid = box.tmux("new-session", "-d", "-s", "t", "-PF", "#{pane_id} #{pane_pid}", SLEEP).split()
    assert pane == member["pane"]
    config = box.team().roster_file
    config.write_text(config.read_text().replace(f'"pid":{member["pid"]},', f'"pid":{pid},'))
    assert box.json("cleanup", "--yes")[0]["removed"]
    assert is_running(int(pid))


def test_a_pane_that_the_user_respawned_is_theirs(box):
    member = orphan(box)
    box.tmux("respawn-pane", "-k", "-t", member["pane"], SLEEP)
    box.run("cleanup", "--yes")
    assert is_running(int(box.tmux("display", "-p", "-t", member["pane"], "#{pane_pid}")))


def test_tmux_servers_and_what_the_user_runs_in_them_are_spared(box):
    orphan(box, command=f"sh -c 'tmux -L inner new-session -d {SLEEP}; touch up; exec {SLEEP}'")
    until((box.project / "up").exists)
    mine = [box.tmux(*server, "new-session", "-dPF", "#{pane_pid}", SLEEP) for server in ([], ["-L", "inner"])]
    box.run("cleanup", "--yes")
    assert all(is_running(int(pid)) for pid in mine)
    assert box.json("cleanup", "--dry-run") == []


def test_another_roots_orphans_are_not_ours(box):
    member = orphan(box, env={"TMUXTEAM_HOME": str(box.folder / "other")})
    assert box.json("cleanup", "--yes") == [] and is_running(member["pid"])


def test_a_team_from_another_machine_is_unknown_until_named(box):
    orphan(box)
    path = box.team().folder / "run.json"
    path.write_text(path.read_text().replace(this_host(), "elsewhere#"))
    assert [(each["state"], each["removed"]) for each in box.json("cleanup", "--yes")] == [("unknown", False)]
    assert box.json("cleanup", "t", "--yes")[0]["removed"]


def age(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


@pytest.mark.parametrize("by", ["cleanup", "spawn"])
def test_old_history_of_ours_expires(box, by):
    box.settings(cleanupPeriodDays=7)
    for name in ("old", "recent"):
        box.programs("a", team=name)
        box.run("stop")
    for name, days in (("old", 8), ("recent", 6)):
        age(box.team(name).folder / "roster.json", days)
    age(box.write(box.root / "tasks/claudes/1.json", {"id": "1"}).parent, 99)
    box.run(*(["cleanup", "--yes"] if by == "cleanup" else ["spawn", "--no-lead", "--team", "z"]))
    until(lambda: not box.team("old").exists)
    assert sorted(set(os.listdir(box.root / "tasks")) - {"z"}) == ["claudes", "recent"]


def claude_team(box, lead, **changes):
    """A team as Claude Code leaves it: its lead's window, split for one teammate."""
    with open(f"/proc/{lead}/stat") as stat:
        started = stat.read().rpartition(")")[2].split()[19]
    users = box.tmux("new-session", "-d", "-s", "work", "-PF", "#{pane_pid}", SLEEP)
    command = "sh -c 'sleep 600; :' --agent-id alice\\@theirs --team-name theirs"
    pane, pid = box.tmux("split-window", "-PF", "#{pane_id} #{pane_pid}", command).split()
    config = {
        "leadProcess": {"pid": lead, "pidSpace": this_host(), "procStart": started},
        "members": [{"name": "team-lead", "cwd": str(box.project)}, {"name": "alice", "tmuxPaneId": pane}],
    }
    box.write(box.root / "teams/theirs/config.json", config | changes)
    box.write(box.root / "tasks/theirs/1.json", {"id": "1", "subject": "kept", "activeForm": "Keeping"})
    return int(users), int(pid)


def test_claude_codes_teammate_panes_go_once_its_lead_is_dead(box):
    lead = box.start("600", program="sleep")
    users, teammate = claude_team(box, lead.pid)
    assert box.json("cleanup", "--yes") == []
    assert box.json("status")["members"][1]["pane"] == "%1"
    kill(lead.pid)
    assert box.json("ls")[0].items() >= {"name": "theirs", "state": "orphaned", "kind": "claude-code"}.items()
    box.run("cleanup", "--yes")
    assert is_running(users) and not is_running(teammate)
    assert not (box.root / "teams/theirs").exists() and (box.root / "tasks/theirs/1.json").exists()


def test_a_claude_code_team_with_no_lead_on_record_is_unknown_until_named(box):
    _, teammate = claude_team(box, os.getpid(), leadProcess=None)
    assert [(each["state"], each["removed"]) for each in box.json("cleanup", "--yes")] == [("unknown", False)]
    assert is_running(teammate)
    box.run("cleanup", "theirs", "--yes")
    assert not is_running(teammate)


def test_sockets_with_nothing_behind_them_go(box):
    (gone := box.start(program="true")).wait()
    swarm = box.folder / f"run/tmux-{os.getuid()}/claude-swarm-{gone.pid}"
    ours = box.folder / f"run/tmuxteam-{os.getuid()}/7e01/supervisor"
    for path in (swarm, swarm.with_name("mine"), ours):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with socket.socket(socket.AF_UNIX) as dead:
            dead.bind(str(path))
    age(ours.parent, 1)
    box.run("cleanup", "--yes")
    assert os.listdir(swarm.parent) == ["mine"] and not ours.parent.exists()


def test_send_to_a_claude_code_team_waits_for_its_lock(box):
    claude_team(box, os.getpid())
    inbox = box.write(box.root / "teams/theirs/inboxes/alice.json", '[{"from": "bob", "text": "first"}]')
    (lock := inbox.with_name("alice.json.lock")).mkdir()
    assert str(lock) in box.error("send", "alice", "second")
    age(lock, 1)
    box.run("send", "alice", "second")
    assert [(each["from"], each["text"]) for each in json.loads(inbox.read_text())] == [
        ("bob", "first"),
        ("user", "second"),
    ]
    assert "signs" in box.error("send", "alice", "x", "--as", "team-lead")
    assert box.json("task", "list")[0]["subject"] == "kept"


def test_naming_a_team_twice_deletes_nothing_without_purge(box):
    orphan(box)
    for _ in range(2):
        box.run("cleanup", "t", "--yes")
    assert box.team().exists
    box.run("cleanup", "t", "--purge", "--yes")
    assert box.json("ls") == []
