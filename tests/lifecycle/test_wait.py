"""`--wait` neither hangs nor reports a success that is not one."""

import resource

import psutil
import pytest

from tests.box import until
from tmuxteam.demo.server import Refusal, call, reply

PLAN = [reply(call("ExitPlanMode", plan="the plan")), reply(call("Write", file_path="done", content="x"))]
GATED = ("go", "-t", "alice", "--plan", "--permission-mode", "acceptEdits")


def approve_in_words(request):
    return reply("Approved, go ahead." if request.member == "team-lead" else "")


def test_a_lead_that_approves_in_words_is_reminded_and_can_still_answer(api):
    verdict = call("SendMessage", to="alice", message={"type": "plan_approval_response", "approve": True})
    api.script(alice=PLAN)
    api.cast.otherwise = lambda request: reply(verdict) if "still waits" in request.news else approve_in_words(request)
    api.run("spawn", *GATED, "--wait")
    assert (api.project / "done").exists()


def test_a_plan_that_the_lead_leaves_unanswered_goes_to_the_user(api):
    api.script(alice=PLAN)
    api.cast.otherwise = approve_in_words
    assert "no verdict on the plan of alice" in api.error("spawn", *GATED, "--wait", "--team", "t")
    assert sum("still waits" in request.news for request in api.requests("team-lead")) == 1
    terminal = api.terminal("tmuxteam", "resume", "--wait")
    terminal.shows("y approve")
    terminal.press("y", "Enter")
    terminal.shows("exit=0")
    assert (api.project / "done").exists()


def test_a_plan_whose_lead_has_failed_does_not_hang(api):
    refusal = Refusal(403, "permission_error", "no")
    api.script(alice=PLAN)
    api.cast.otherwise = lambda request: refusal if "the plan" in request.history else reply("waiting")
    assert "no verdict" in api.error("spawn", *GATED, "--wait")


def test_a_lead_that_is_read_only_cannot_approve_a_plan(api):
    api.write("team.toml", '[[members]]\nname = "team-lead"\nplan = true\n')
    api.script(lead=[reply(call("Agent", name="alice", prompt="p"))], alice=PLAN)
    api.spawn("go", "-f", "team.toml", "--permission-mode", "acceptEdits")
    [request] = api.asked()
    api.reaches("team-lead", "idle")
    verdict = {"type": "plan_approval_response", "approve": True}
    api.script(lead=[reply(call("SendMessage", to="alice", message=verdict))])
    api.run("send", "team-lead", "approve it")
    api.heard("team-lead", "only the user can")
    assert not request.for_lead and api.member("alice").acting_mode == "plan"


def test_a_lead_whose_last_reply_is_empty_is_asked_once_for_its_answer(api):
    api.script(lead=[reply(), reply("the answer")])
    assert api.run("spawn", "go", "--wait").stdout == "the answer\n"


def test_a_lead_that_never_answers_the_last_news_fails(api):
    api.script(
        lead=[reply("waiting for alice")], alice=[lambda _: api.reaches("team-lead", "idle") and reply("report")]
    )
    api.cast.otherwise = lambda request: reply()
    assert "no final answer" in api.error("spawn", "go", "-t", "alice", "--wait", "--team", "t")
    assert len(api.requests("team-lead")) == 3


@pytest.mark.skipif(not psutil.LINUX, reason="sets a limit on another process")
def test_an_answer_that_cannot_be_stored_is_no_success(api):
    def fill_the_disk(request):
        until(lambda: "heard" in api.team().events.path.read_text())
        limit = api.team().events.size() + 100_000
        with api.team().events.path.open("ab") as events:
            events.write(b" " * 100_000 + b"\n")
        psutil.Process(api.member("team-lead").process.pid).rlimit(resource.RLIMIT_FSIZE, (limit, limit))
        return reply("the answer")

    api.script(lead=[fill_the_disk])
    assert "too large" in api.error("spawn", "go", "--wait", "--team", "t")


def test_words_from_before_a_turn_that_was_cut_short_are_not_the_answer(api):
    api.hook("PreToolUse", """echo '{"continue": false}'""", matcher="TaskList")
    report = lambda _: api.reaches("team-lead", "idle") and reply("report")  # noqa: E731
    api.script(lead=[reply("waiting for alice"), reply(call("TaskList")), reply("the answer")], alice=[report])
    assert api.run("spawn", "go", "-t", "alice", "--wait", "--team", "t").stdout == "the answer\n"
