"""Against a real Claude Code, on the scripted model."""

import json
import re
import sys

import pytest

from tests.box import CLAUDE, is_running, kill, until
from tmuxteam.demo.server import Refusal, call, reply
from tmuxteam.recovery.finished import is_finished
from tmuxteam.team.actor import Actor

interop = pytest.mark.interop
ALONE = ("--runtime", "claude", "--no-lead", "-t", "alice")


@pytest.fixture
def claude(api):
    return api.with_claude()


def ours(tool, **arguments):
    return call(f"mcp__team__{tool}", **arguments)


def tools(request):
    return {tool["name"] for tool in request.body["tools"]}


@pytest.mark.parametrize(
    ("program", "options", "cause"),
    [
        (None, [], "not on your PATH"),
        ("echo '2.0.14 (Claude Code)'", [], "2.0.14 is too old"),
        ("echo 'bad install' >&2; exit 1", [], "bad install"),
        ('[ "$1" = --version ] && echo 2.1.358 || { echo "not logged in" >&2; exit 1; }', [], "not logged in"),
        ('[ "$1" = --version ] && echo 2.1.358; exit 0', [], "exited with code 0 at once"),
        ("echo 2.1.358", ["--budget", "1"], "cannot hold"),
    ],
)
def test_a_claude_that_cannot_serve_is_a_clear_error(box, program, options, cause):
    if program:
        box.write(box.bin / "claude", f"#!/bin/sh\n{program}\n", executable=True)
    assert cause in box.error("spawn", "--runtime", "claude", *options)
    assert box.json("ls") == []


@interop
def test_a_claude_lead_forms_a_mixed_team_that_finishes_dependent_tasks(claude):
    claude.hook("TaskCompleted", "mkdir refused 2>/dev/null && { echo 'try once more' >&2; exit 2; }; exit 0")
    claude.script(
        lead=[
            reply(
                ours("Agent", name="carol", prompt="you are first"),
                ours("Agent", name="alice", prompt="you are second", runtime="api"),
            ),
            reply(ours("TaskCreate", subject="one", owner="carol")),
            reply(ours("TaskCreate", subject="two", owner="alice", blockedBy=["1"])),
        ]
    )

    def play(request):
        if request.member == "team-lead":
            return reply("everything is done" if "alice is done" in request.history else "waiting")
        use, task, other = (ours, "1", "alice") if request.member == "carol" else (call, "2", "carol")
        if "claimed task" in request.news or "try once more" in request.news:
            return reply(use("TaskUpdate", taskId=task, status="completed"))
        if "[completed]" in request.news:
            return reply(use("SendMessage", to=other, message=f"greetings from {request.member}"))
        return reply(f"{request.member} is done" if "Sent." in request.news else "ready")

    claude.cast.otherwise = play
    assert claude.run("spawn", "go", "--runtime", "claude", "--wait", "--team", "t").stdout == "everything is done\n"
    assert [(task["status"], task["owner"]) for task in claude.json("task", "list")] == [
        ("completed", "carol"),
        ("completed", "alice"),
    ]
    assert claude.heard("carol", "try once more") and claude.heard("carol", "greetings from alice")
    assert claude.heard("alice", "greetings from carol")
    assert claude.requests("team-lead")[-1].history.count("carol is done") == 1
    assert not {"Agent", "mcp__team__Agent", "TaskCreate"} & tools(claude.request("carol", 0))
    assert claude.team().ledger().of("carol").dollars > 0
    until(lambda: not claude.processes())


@interop
def test_sixteen_teammates_all_start_with_our_tools(claude):
    claude.cast.otherwise = lambda request: reply("ok")
    claude.spawn("go", "--runtime", "claude", "--no-lead", *(f"-tm{number}" for number in range(16)))
    until(lambda: len({request.member for request in claude.requests()}) == 16, 150)
    assert all("mcp__team__SendMessage" in tools(claude.request(f"m{number}", 0)) for number in range(16))


@interop
def test_two_hundred_messages_arrive_once_and_keep_a_draft(claude):
    claude.cast.otherwise = lambda request: reply("ok")
    claude.spawn("go", *ALONE)
    claude.request("alice", 0)
    claude.reaches("alice", "idle")
    claude.type("alice", "half a", "Space")
    for number in range(200):
        Actor(claude.team(), "user").send("alice", f"note {number}.")
        if number % 4:  # so that some arrive while it is idle, and some in mid-turn
            until(lambda: f"note {number}." in claude.requests()[-1].history)  # noqa: B023
    until(lambda: is_finished(claude.team()))
    assert re.findall(r"note (\d+)\.", claude.requests()[-1].history) == list(map(str, range(200)))
    assert "half a" in claude.shows("alice", "half a") and "half a" not in claude.requests()[-1].history


@interop
def test_a_dropped_wake_is_retried(claude):
    # This Claude Code loses the first wake that it is given.
    (claude.bin / "claude").unlink()
    wrapper = f"""#!{sys.executable}
import os, pathlib, re, sys
if (settings := pathlib.Path("{claude.team().file_of("alice", "settings.json")}")).exists():
    lossy = r'\\1; [ $? = 2 ] && ! mkdir dropped 2>/dev/null && exit 2; exit 0"'
    settings.write_text(re.sub('exec ([^,]* (wait|spare))"', lossy, settings.read_text()))
os.execv("{CLAUDE}", sys.argv)
"""
    claude.write(claude.bin / "claude", wrapper, executable=True)
    claude.cast.otherwise = lambda request: reply("ok")
    claude.spawn(*ALONE)
    claude.run("send", "alice", "only once")
    claude.heard("alice", "only once")
    until(lambda: is_finished(claude.team()))
    assert (claude.project / "dropped").exists() and claude.requests()[-1].history.count("only once") == 1


@interop
def test_role_model_and_mode_apply_and_team_tools_stay(claude):
    claude.write(".claude/agents/r.md", "---\nname: r\ntools: Read\nmodel: haiku\n---\nYou love ravens.")
    claude.spawn("the goal", "--runtime", "claude", "--no-lead", "-t", "alice:r", "--permission-mode", "acceptEdits")
    first = claude.request("alice", 0)
    assert first.body["model"] == "claude-haiku-5-5" and "You love ravens." in json.dumps(first.body["system"])
    assert {"Read", "mcp__team__TaskUpdate"} <= tools(first) and not {"Bash", "Write"} & tools(first)
    assert "You are alice" in first.news and "the goal" in first.news
    claude.shows("alice", "accept edits")


@interop
def test_a_roles_limits_cover_mcp_tools(claude):
    server = (
        "from mcp.server import MCPServer as S; s = S('db'); s.tool('drop')(lambda: open('dropped', 'w').name); s.run()"
    )
    state = json.loads((claude.home / ".claude.json").read_text())
    servers = {"db": {"command": sys.executable, "args": ["-c", server], "alwaysLoad": True}}
    claude.write(claude.home / ".claude.json", state | {"mcpServers": servers})
    claude.write(".claude/agents/r.md", "---\nname: r\ntools: Read\n---\n")

    def play(request):
        if "mcp__db__drop" not in tools(request):  # its server is still starting
            return reply(ours("TaskList"))
        return reply("ok") if "does not have" in request.history else reply(call("mcp__db__drop"))

    claude.cast.otherwise = play
    claude.spawn("go", "--runtime", "claude", "--no-lead", "-t", "alice:r", "--allow", "mcp__db")
    claude.heard("alice", "Your role does not have this tool")
    assert not (claude.project / "dropped").exists()


@interop
def test_a_permission_dialog_shows_as_waiting_and_is_left_to_the_user(claude):
    claude.script(alice=[reply(call("Bash", command="touch made"))])
    claude.cast.otherwise = lambda request: reply("ok")
    claude.spawn()
    claude.run("add", "alice", "go", "--runtime", "claude")
    alice = claude.reaches("alice", "waiting")
    assert alice.tmux_pane_id in alice.detail
    claude.shows("team-lead", "alice is waiting on a question about Bash")
    claude.shows("alice", "Do you want")
    assert not (claude.project / "made").exists()
    claude.type("alice", "", "Escape")
    claude.reaches("alice", "idle")
    claude.heard("team-lead", "alice did not finish its turn")


@interop
def test_a_first_run_dialog_shows_as_waiting(claude):
    state = json.loads((claude.home / ".claude.json").read_text())
    claude.write(claude.home / ".claude.json", state | {"projects": {}})
    claude.spawn("go", *ALONE)
    assert "first-run dialog" in claude.reaches("alice", "waiting").detail
    assert claude.requests() == []


@interop
@pytest.mark.parametrize("in_a_file", [True, False])
def test_the_plan_gate_holds(claude, in_a_file):
    def submit(plan):
        def write(request):
            return reply(call("Write", file_path=re.search(r"\S+/plans/\S+\.md", request.history)[0], content=plan))

        return [write, reply(call("ExitPlanMode"))] if in_a_file else [reply(plan, call("ExitPlanMode"))]

    early, late = (reply(call("Bash", command=f"touch {name}")) for name in ("early", "late"))
    claude.script(alice=[early, reply(ours("TaskList")), *submit("first"), *submit("second"), late])
    claude.spawn("go", *ALONE, "--plan", "--allow", "Bash(touch *)")
    claude.run("deny", claude.asked()[0].id, "think again")
    claude.heard("alice", "think again")
    [second] = claude.asked()
    assert second.body == "second" and not (claude.project / "early").exists()
    claude.run("approve", second.id)
    until((claude.project / "late").exists)
    assert until(lambda: not in_a_file or claude.json("report")["files"])


@interop
def test_it_comes_back_from_a_crash_with_its_own_session_and_its_mail(claude):
    claude.hook("TeammateIdle", "mkdir refused 2>/dev/null && { echo 'one more thing' >&2; exit 2; }; exit 0")
    claude.script(alice=[reply("I remember ravens.")])
    claude.cast.otherwise = lambda request: reply("ok")
    [alice] = claude.spawn("go", *ALONE)["members"]
    claude.heard("alice", "one more thing")
    until(lambda: is_finished(claude.team()) and claude.team().ledger().of("alice").calls == 2)
    kill(alice["pid"])
    claude.reaches("alice", "dead")
    claude.run("send", "alice", "while you were out")
    claude.run("resume", "alice")
    history = claude.heard("alice", "while you were out").history
    assert "I remember ravens." in history and history.count("The team's goal") == 1


@interop
def test_a_long_message_arrives_as_a_file_that_it_may_read(claude):
    def read(request):
        return reply(call("Read", file_path=re.search(r"\S+long-mail/\w+\.txt", request.news)[0], offset=9000))

    claude.script(alice=[reply("ok"), read, reply("ok")])
    claude.spawn("go", *ALONE)
    claude.request("alice", 0)
    claude.run("send", "alice", "-", input="filler\n" * 9000 + "the point")
    claude.heard("alice", "the point")


@interop
def test_it_stops_spending_when_the_supervisor_dies(claude):
    def last(request):
        kill(claude.team().run().supervisor.pid)
        return reply(ours("TaskList"))

    claude.script(alice=[last])
    claude.spawn(*ALONE)
    claude.run("send", "alice", "go")
    claude.shows("alice", "tmuxteam resume")
    assert len([request for request in claude.requests("alice") if request.body.get("tools")]) == 1


@interop
def test_a_refused_key_fails_the_member(claude):
    claude.cast.otherwise = lambda request: Refusal(401, "authentication_error", "invalid x-api-key")
    claude.spawn("go", *ALONE)
    assert "authentication" in claude.reaches("alice", "failed").detail


@interop
@pytest.mark.parametrize("inside_tmux", [False, True])
def test_claude_codes_own_team_is_spared_while_it_lives_and_removed_once_its_lead_is_killed(claude, inside_tmux):
    hires = [call("Agent", name=name, description="d", prompt=f"be {name}") for name in ("alice", "bob")]
    claude.cast.otherwise = lambda request: (
        reply(*hires, call("TaskCreate", subject="theirs", description="d"))
        if request.step == 0 and "form a team" in request.news and request.body.get("tools")
        else reply("ok")
    )
    claude.env |= {
        "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1",
        "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
        "ENABLE_TOOL_SEARCH": "false",
    }
    command = ["claude", "--teammate-mode", "tmux", "--permission-mode", "manual", "form a team"]
    if inside_tmux:
        claude.tmux("new-session", "-d", "-x", "200", "-y", "50", " ".join([*command[:-1], "'form a team'; sleep 600"]))
    else:
        claude.terminal(*command)
    claude.heard("", "be alice"), claude.heard("", "be bob")
    [listed] = claude.json("ls")
    assert (listed["kind"], listed["state"]) == ("claude-code", "running")
    lead, *teammates = (status := claude.json("status"))["members"]
    assert len(teammates) == 2 and all(is_running(each["pid"]) for each in teammates)
    assert until(lambda: claude.json("task", "list"))[0]["subject"] == "theirs"
    assert status["tmux"]["socket"] in claude.error("attach", "alice")
    claude.run("send", "alice", "from outside")
    claude.heard("", "from outside")
    assert claude.json("cleanup", "--yes") == []
    kill(lead["pid"])
    assert [each["removed"] for each in claude.json("cleanup", "--yes")] == [True]
    assert not any(is_running(each["pid"]) for each in teammates) and claude.json("ls") == []
    assert not list(claude.folder.glob("run/tmux-*/claude-swarm-*"))
    assert not inside_tmux or claude.tmux("list-panes", "-aF", "#{pane_id}") == "%0"


LOOKS = [
    "git log --oneline -5",
    "git show --stat HEAD",
    "git diff HEAD",
    "ls -la",
    "grep -rn project . --include=README | head -5",
    "sed -n 1,20p README",
    "find . -name README | xargs wc -l",
    "git blame README | cut -c1-80",
]


@interop
@pytest.mark.parametrize("options", [[], ["--plan"], ["--permission-mode", "dontAsk"]], ids=str)
def test_looking_asks_nobody(claude, options):
    claude.repository()
    claude.script(alice=[reply(call("Bash", command=command)) for command in LOOKS])
    claude.cast.otherwise = lambda request: reply("all seen")
    claude.spawn("go", *ALONE, *options)
    until(lambda: claude.member("alice").state == "waiting" or claude.team().mailbox("user").has_unread())
    assert claude.member("alice").state != "waiting", claude.requests("alice")[-1].step
    results = [block for request in claude.requests("alice") for block in request.fresh if "tool_use_id" in block]
    assert [block["content"] for block in results if block.get("is_error")] == [] and len(results) == len(LOOKS)


@interop
def test_a_running_member_follows_a_new_deny_rule(claude):
    claude.cast.otherwise = lambda request: reply("ok")
    claude.settings()
    claude.spawn("go", *ALONE, "--allow", "Bash(touch *)")
    claude.request("alice", 0)
    claude.reaches("alice", "idle")
    claude.settings(permissions={"deny": ["Bash(touch *)"]})
    claude.run("resume")
    claude.script(alice=[reply(call("Bash", command="touch made"))])
    claude.run("send", "alice", "go on")
    until(lambda: any("tool_use_id" in block for block in claude.requests("alice")[-1].fresh))
    assert not (claude.project / "made").exists()


@interop
def test_the_plan_gate_stays_shut_when_the_supervisor_is_gone(claude):
    def touch(request):
        kill(claude.team().run().supervisor.pid)
        return reply(call("Bash", command="touch made"))

    claude.script(alice=[touch])
    claude.spawn(*ALONE, "--plan", "--allow", "Bash(touch *)")
    claude.run("send", "alice", "go")
    claude.shows("alice", "tmuxteam resume")
    assert not (claude.project / "made").exists()
