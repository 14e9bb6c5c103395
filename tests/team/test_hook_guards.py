"""A hook means what it means in Claude Code, and a guard never fails open in silence."""

import json
import shlex

import pytest

from tests.box import is_running, until
from tmuxteam.base.errors import TeamError
from tmuxteam.config.settings import load_settings
from tmuxteam.demo.server import call, reply
from tmuxteam.team.hooks import Outcome, run_hooks

BLOCK = '{"decision": "block", "reason": "not that"}'


def prints(output):
    text = output if isinstance(output, str) else json.dumps(output)
    return f"printf %s {shlex.quote(text)}"


def notes(team):
    return "\n".join(event.text for event in team.events.entries() if event.kind == "note")


@pytest.fixture
def guarded(box, found):
    """Makes a team whose settings hold these PreToolUse hooks."""

    def make(*handlers, matcher=""):
        hooks = [{"command": each} if isinstance(each, str) else each for each in handlers]
        box.settings(hooks={"PreToolUse": [{"matcher": matcher, "hooks": hooks}]})
        return found(configured=load_settings().policy)

    return make


def before(team, tool="Bash", **options):
    return run_hooks(team, "alice", "PreToolUse", tool_name=tool, tool_input={}, **options)


@pytest.mark.parametrize("matcher", ["Task", "Bash|Task", "Bash, Task", "^Task$", "Ta.k", "(?<tool>Agent)", "Agent"])
def test_a_matcher_finds_a_tool_by_its_former_name(guarded, matcher):
    team = guarded("exit 2", matcher=matcher)
    assert before(team, "Agent").blocked
    assert not before(team, "TaskCreate").blocked or matcher == "Ta.k"


def test_the_rule_in_if_may_use_the_former_name(guarded):
    team = guarded({"command": "exit 2", "if": "Task(deployer)"})
    assert before(team, "Agent", touches=lambda rule: rule == "Agent(deployer)").blocked


def test_exec_form_expands_the_project_folder_and_nothing_else(box, guarded):
    box.write("my guard.sh", '#!/bin/sh\nprintf "[%s]" "$@" >&2; exit 2\n', executable=True)
    arguments = ["--in=${CLAUDE_PROJECT_DIR}/x", "$HOME", "", "it's; `true`"]
    team = guarded({"command": "${CLAUDE_PROJECT_DIR}/my guard.sh", "args": arguments})
    assert before(team).blocked == f"[--in={box.project}/x][$HOME][][it's; `true`]"


def test_a_hook_that_asks_for_bash_gets_it(guarded):
    assert before(guarded({"command": "[[ a == a ]] && exit 2", "shell": "bash"})).blocked


@pytest.mark.parametrize("size", [30_000, 3_000_000, 20_000_000])
def test_a_refusal_of_any_length_blocks_with_bounded_feedback(box, guarded, size):
    box.write("out", {"reason": "why " * (size // 4), "decision": "block", "more": "x" * 30_000})
    blocked = before(guarded("cat out")).blocked
    assert "why" in blocked and len(blocked) < 25_000


def test_a_long_rewritten_input_arrives_whole(box, guarded):
    box.write("out", {"hookSpecificOutput": {"updatedInput": {"content": "x" * 100_000}}})
    assert before(guarded("cat out")).new_input == {"content": "x" * 100_000}


@pytest.mark.parametrize(
    "command",
    [
        f"{prints(BLOCK)}; exit 1",
        f"{prints(BLOCK)}; exit 2",
        f"echo checking; {prints(BLOCK)}",
        f"{prints(BLOCK)}; {prints(BLOCK)}",
        prints("\ufeff" + BLOCK),
        prints('{"decision": "block", "reason": "a "quote": not that"}'),
        prints("{decision: block, reason: not that}"),
        prints({"decision": "deny", "reason": "not that"}),
        prints({"permissionDecision": "deny", "permissionDecisionReason": "not that"}),
        prints({"decision": "approve", "reason": "not that", "hookSpecificOutput": {"permissionDecision": "Deny"}}),
    ],
)
def test_a_refusal_counts_however_it_is_printed(guarded, command):
    assert "not that" in before(guarded(command)).blocked


def test_a_rewrite_that_cannot_be_applied_blocks(guarded):
    assert "updatedInput" in before(guarded(prints({"hookSpecificOutput": {"updatedInput": "ls"}}))).blocked


FAILURES = [
    ({"command": "./missing.sh"}, "could not be run"),
    ({"command": "./missing.sh", "args": []}, "could not be run"),
    ({"command": "exit 1"}, "exit code 1"),
    ({"command": "sleep 600", "timeout": 0.1}, "timed out"),
    ({"command": prints('{"decision": "approve"')}, "cannot be read"),
    ({"command": prints({"decision": "allow"})}, "has no effect"),
    ({"command": prints({"hookSpecificOutput": {"updatedToolOutput": "x"}})}, "does not apply"),
]


@pytest.mark.parametrize(("handler", "problem"), FAILURES)
def test_a_failed_hook_decides_nothing_and_is_reported(guarded, caplog, handler, problem):
    team = guarded(handler)
    assert before(team) == Outcome()
    assert problem in notes(team) and problem in caplog.text


@pytest.mark.parametrize(("handler", "problem"), FAILURES)
def test_on_failure_block_turns_a_failure_into_a_refusal(guarded, handler, problem):
    assert problem in before(guarded(handler | {"onFailure": "block"})).blocked


def test_plain_output_is_no_failure(guarded):
    team = guarded({"command": "echo 'all {good}, my decision: block nothing'", "onFailure": "block"})
    assert before(team) == Outcome() and not notes(team)


def test_a_failed_hook_shows_on_the_command_line_and_in_the_pane(api):
    hook = [{"hooks": [{"command": "./missing.sh"}]}]
    api.settings(hooks={"TaskCreated": hook, "PreToolUse": hook})
    api.script(lead=[reply(call("Glob", pattern="*"))])
    api.spawn("go")
    api.shows("team-lead", "The PreToolUse hook `./missing.sh` could not be run")
    assert "could not be run" in api.run("task", "add", "one").stderr


def test_one_command_runs_once_if_any_of_its_rules_applies(box, guarded):
    command = "echo ran >> runs; exit 2"
    team = guarded(*({"command": command, "if": f"Bash({name} *)"} for name in ("rm", "mv", "cp")))
    assert before(team, touches=lambda rule: rule != "Bash(cp *)").blocked
    assert (box.project / "runs").read_text() == "ran\n"


def test_a_background_copy_does_not_replace_a_guard(guarded):
    assert before(guarded("exit 2", {"command": "exit 2", "async": True})).blocked


def test_approve_allows_a_call_that_would_ask(api):
    api.hook("PreToolUse", prints({"decision": "approve", "systemMessage": "checked by the guard"}))
    api.script(lead=[reply(call("Bash", command="touch made"))])
    assert "checked by the guard" in api.run("spawn", "go", "--wait").stderr
    assert (api.project / "made").exists()


def test_an_async_hook_blocks_nothing_and_ends_with_the_team(box):
    box.hook("TaskCreated", "echo $$ > pid; exec sleep 600", **{"async": True})
    box.programs("alice")
    box.run("task", "add", "one")
    pid = int(until(lambda: (box.project / "pid").exists() and (box.project / "pid").read_text()))
    assert is_running(pid)
    box.run("stop")
    assert not is_running(pid)


def test_what_an_async_hook_says_comes_once_with_a_later_tool_result(guarded):
    team = guarded({"command": "echo too late >&2; exit 2", "async": True})
    assert before(team) == Outcome()

    def after():
        return run_hooks(team, "alice", "PostToolUse", tool_name="Bash").context

    assert "blocked nothing: too late" in until(after)
    assert not after() and not team.mailbox("alice").has_unread()


def test_an_async_rewake_hook_wakes_the_member(api):
    api.hook("PostToolUse", "until [ -e go ]; do sleep 0.05; done; echo tests broke >&2; exit 2", asyncRewake=True)
    api.script(lead=[reply(call("Glob", pattern="*"))])
    api.spawn("go")
    api.request("team-lead", 1)
    api.reaches("team-lead", "idle")
    api.write("go", "")
    assert api.heard("team-lead", "tests broke")


@pytest.mark.parametrize(
    "handler",
    [{"comand": "x"}, {"command": "a\0"}, {"command": "x", "timeout": 0}, {"command": "x", "onFailure": "deny"}],
)
def test_a_hook_that_cannot_work_is_an_error_with_its_line(guarded, handler):
    with pytest.raises(TeamError, match=r"settings.json:\d+: "):
        guarded(handler)


@pytest.mark.parametrize(
    ("event", "matcher", "more", "note"),
    [
        ("PreToolUse", "Bash(git *)", {}, "never matches Bash"),
        ("PreToolUse", "bash|Edit", {}, "Did you mean 'Bash'"),
        ("TaskCreated", "", {"if": "Bash(x)"}, "never runs"),
    ],
)
def test_a_hook_that_would_never_fire_is_named(box, event, matcher, more, note):
    box.hook(event, "exit 2", matcher, **more)
    assert note in " ".join(load_settings().notes)


@pytest.mark.parametrize(
    ("own", "managed", "left"),
    [
        ({"disableAllHooks": True}, {}, ["managed"]),
        ({}, {"allowManagedHooksOnly": True}, ["managed"]),
        ({}, {"disableAllHooks": True}, []),
    ],
)
def test_only_managed_settings_turn_off_managed_hooks(box, monkeypatch, own, managed, left):
    def hooks(command):
        return {"hooks": {"PreToolUse": [{"hooks": [{"command": command}]}]}}

    box.settings(**hooks("own"), **own)
    monkeypatch.setattr("tmuxteam.config.settings.MANAGED", box.write("managed.json", hooks("managed") | managed))
    assert [hook.command for hook in load_settings().policy.hooks] == left
