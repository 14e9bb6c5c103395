"""After `resume`, members that kept running follow the settings as they are now."""

import json

from tmuxteam.demo.server import call, reply

BYPASS = ("--permission-mode", "bypassPermissions")


def test_running_members_take_new_rules_hooks_and_variables(api):
    api.spawn("--no-lead", "-t", "alice", *BYPASS)
    hook = {"matcher": "Write", "hooks": [{"type": "command", "command": "echo guarded >&2; exit 2"}]}
    api.settings(permissions={"deny": ["Bash(touch *)"]}, hooks={"PreToolUse": [hook]}, env={"STAGE": "new"})
    api.run("resume")
    calls = [call("Bash", command="touch a"), call("Write", file_path="b", content=""), call("Bash", command="env")]
    api.script(alice=[reply(*calls)])
    api.run("send", "alice", "go")
    denied, guarded, printed = (result["content"] for result in api.request("alice", 1).fresh)
    assert "denies it" in denied and "guarded" in guarded and "STAGE=new" in printed
    assert list(api.project.iterdir()) == []


def test_a_new_deny_rule_refuses_a_request_that_is_open(api):
    api.script(lead=[reply(call("Bash", command="touch a"))])
    api.spawn("go")
    api.asked()
    api.settings(permissions={"deny": ["Bash(touch *)"]})
    api.run("resume")
    assert "denies it" in api.request("team-lead", 1).news and api.json("status")["requests"] == []


def test_resume_wait_with_no_terminal_denies_an_open_request(api):
    api.script(lead=[reply(call("Bash", command="touch a"))])
    api.spawn("go")
    api.asked()
    assert api.run("resume", "--wait").stdout == "Done.\n"
    assert "Nobody is there" in api.request("team-lead", 1).news


def test_a_web_tool_that_is_now_denied_is_no_longer_offered(api):
    api.spawn("go", "--allow", "WebSearch")
    assert "web_search" in json.dumps(api.request("team-lead", 0).body["tools"])
    api.reaches("team-lead", "idle")
    api.settings(permissions={"deny": ["WebSearch"]})
    api.run("resume")
    api.script(lead=[reply("my notes")])
    api.run("send", "team-lead", "search again")
    summarising, fresh = api.request("team-lead", 1), api.request("team-lead", 2)
    assert summarising.body["tool_choice"] == {"type": "none"}
    assert "search again" in fresh.news and "web_search" not in json.dumps(fresh.body["tools"])


def test_mode_all_changes_every_agent_and_those_that_join_but_approves_no_plan(api):
    api.spawn("-t", "alice", "--plan")
    api.run("mode", "--all", "acceptEdits")
    api.run("add", "bob")
    assert [(each.mode, each.acting_mode) for each in api.team().roster().members] == [
        ("acceptEdits", "acceptEdits"),
        ("acceptEdits", "plan"),
        ("acceptEdits", "plan"),
    ]


def test_a_teammate_whose_role_is_now_denied_stays_down_and_the_rest_resume(api):
    api.write(".claude/agents/deployer.md", "---\nname: deployer\n---\n")
    api.spawn("-t", "d:deployer")
    api.run("stop")
    api.settings(permissions={"deny": ["Agent(deployer)"]})
    for _ in range(2):  # the team has ended, and then it runs
        assert "d could not start: The role deployer" in api.run("resume").stderr
        assert [member["state"] == "dead" for member in api.json("status")["members"]] == [False, True]
    assert "denies it" in api.error("resume", "d")


def test_a_resume_that_is_refused_changes_nothing(api):
    api.spawn("-t", "alice")
    before = api.team().config
    assert "running already" in api.error("resume", "alice", "--wait", "--budget", "1")
    assert api.team().config == before


def test_a_mode_that_does_not_ask_closes_an_open_request(api):
    api.script(lead=[reply(call("Bash", command="touch a"))])
    api.spawn("go")
    api.asked()
    api.run("mode", "--all", "dontAsk")
    assert "does not ask" in api.request("team-lead", 1).news
