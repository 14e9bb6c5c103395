import itertools
import json
import re
import threading
from pathlib import Path

import pytest

from tests.box import until
from tmuxteam.demo.server import Refusal, call, reply

ALONE = ("go", "--no-lead", "-t", "alice", "--permission-mode", "bypassPermissions")
THOUGHT = {"type": "thinking", "thinking": "", "signature": ""}


def overloaded(events):
    yield from itertools.islice(events, 3)
    yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


def ends_early(events):
    return itertools.islice(events, 3)


def hangs_up(events):
    yield from itertools.islice(events, 3)
    raise ConnectionError


def half_the_input(events):
    return (event for index, event in enumerate(events) if index != 3)


def test_escape_during_the_second_of_three_calls_answers_them_all(api):
    api.script(alice=[reply(*(call("Bash", command=c) for c in ("echo one", "touch began; sleep 600", "touch third")))])
    api.spawn(*ALONE)
    until((api.project / "began").exists)
    api.type("alice", "", "Escape")
    api.shows("alice", "Interrupted")
    api.reaches("alice", "idle")
    api.type("alice", "try something else")
    *results, typed = api.request("alice", 1).fresh
    assert [bool(result.get("is_error")) for result in results] == [False, True, True]
    assert typed["text"] == "try something else" and not (api.project / "third").exists()
    assert "The user interrupted it" in api.run("inbox").stdout


def test_escape_during_a_reply_hangs_up_on_the_model(api):
    closed = threading.Event()

    def watched(events):
        try:
            yield from events
        finally:
            closed.set()

    api.script(alice=[reply("word " * 100_000, pace=0.01, tamper=watched)])
    api.spawn(*ALONE)
    api.shows("alice", "word word")
    api.type("alice", "", "Escape")
    until(closed.is_set)
    api.reaches("alice", "idle")
    assert until(lambda: api.team().ledger().of("alice").input_tokens)


@pytest.mark.parametrize("fault", [overloaded, ends_early, hangs_up, half_the_input])
def test_half_a_tool_call_is_dropped_and_the_retry_runs_once(api, fault):
    api.script(alice=[reply(call("Bash", command="echo ran >> log"), tamper=how) for how in (fault, iter)])
    api.run("spawn", *ALONE, "--wait")
    assert (api.project / "log").read_text() == "ran\n"
    assert api.requests()[0].body == api.requests()[1].body


def test_max_tokens_inside_a_write_leaves_the_file_alone(api):
    api.script(
        alice=[reply(call("Write", file_path="big", content="x" * 99), stop_reason="max_tokens", tamper=half_the_input)]
    )
    api.run("spawn", *ALONE, "--wait")
    assert not (api.project / "big").exists() and "output limit" in api.request("alice", 1).news


def test_odd_replies_leave_a_history_that_the_api_takes(api):
    odd = [
        reply(THOUGHT, "", call("TaskList")),
        reply(""),
        reply(THOUGHT),
        reply(THOUGHT, "cut", stop_reason="max_tokens"),
    ]
    api.script(alice=odd)
    api.spawn(*ALONE)
    for number in (1, 2, 4):
        api.request("alice", number)
        api.reaches("alice", "idle")
        api.run("send", "alice", f"after {number}")
    assert "thinking" in json.dumps(api.heard("alice", "after 4").body["messages"])


def test_bad_calls_tell_the_model_what_to_do(api):
    calls = [call("Fly"), call("Read"), call("Read", file_path="a\0b"), call("SendMessage", to="bob", message="hi")]
    api.script(alice=[reply(*calls)])
    api.run("spawn", *ALONE, "--wait")
    results = api.request("alice", 1).fresh
    assert all(result["is_error"] for result in results)
    assert [
        "You have: Read" in results[0]["content"],
        "file_path" in results[1]["content"],
        "are: alice" in results[3]["content"],
    ] == [True] * 3


def test_a_rate_limit_makes_the_team_wait_visibly_and_go_on_spread_out(api):
    names, everyone = "abcde", threading.Barrier(5)
    limited = Refusal(429, "rate_limit_error", "slow down", {"retry-after": "2"})
    api.script(**{name: [lambda request: (everyone.wait(), limited)[1]] for name in names})
    api.spawn("go", "--no-lead", *(f"-t{name}" for name in names))
    retries = sorted(api.request(name, 1).at for name in names)
    assert retries[0] - max(api.request(name, 0).at for name in names) >= 2
    assert retries[-1] - retries[0] > 0.4
    log = api.run("logs").stdout
    assert all(f"{name} is waiting 429 rate_limit_error" in log for name in names)


def test_a_401_fails_the_member_with_the_reason_and_frees_its_task(api):
    api.spawn("--no-lead", "-t", "alice", env={"ANTHROPIC_API_KEY": "wrong"})
    api.run("task", "add", "one")
    assert "401 authentication_error" in api.reaches("alice", "failed").detail
    assert api.json("task", "show", "1")["status"] == "pending"
    assert "alice failed" in api.run("inbox").stdout
    api.run("resume")  # with the right key
    api.heard("alice", "Try again")


def test_wait_fails_if_the_lead_does(api):
    assert "The lead failed: 401" in api.error("spawn", "go", "--wait", env={"ANTHROPIC_API_KEY": "wrong"})
    api.script(lead=[reply("now it works")])
    assert api.run("resume", "--wait").stdout == "now it works\n"


def test_after_compaction_the_request_has_the_role_the_roster_and_the_open_tasks(api):
    api.write(".claude/agents/r.md", "---\nname: r\n---\nYou love ravens.")
    api.script(
        alice=[
            reply(THOUGHT, call("TaskCreate", subject="still open", owner="alice"), usage={"input_tokens": 190_000}),
            reply("my notes"),
        ]
    )
    api.spawn("the first brief", "--no-lead", "-t", "alice:r", "-t", "bob")
    assert api.request("alice", 1).body["tool_choice"] == {"type": "none"}
    fresh = api.request("alice", 2)
    assert len(fresh.body["messages"]) == 1 and "You love ravens." in str(fresh.body["system"])
    assert all(part in fresh.news for part in ("my notes", "the first brief", "bob (", "still open"))


def test_five_megabytes_of_output_are_capped_and_keep_their_tail(api):
    api.script(alice=[reply(call("Bash", command="head -c 5000000 /dev/zero | tr '\\0' x; echo; echo THE END"))])
    api.run("spawn", *ALONE, "--wait")
    assert len(output := api.request("alice", 1).news) < 30_000 and output.endswith("THE END")


def test_a_prompt_that_is_too_long_shrinks_until_it_fits(box):
    api = box.with_model(context_window=12_000)
    api.spawn(*ALONE)
    api.reaches("alice", "idle")
    api.run("send", "alice", "-", input="word " * 60_000 + "the point")
    news = api.heard("alice", "the point").news
    assert "left out" in news
    saved = Path(re.search(r"All of it is in (\S+):", news)[1]).read_text()
    assert "word " * 60_000 in saved.replace("\\\n", "") and max(map(len, saved.split("\n"))) < 2000
    api.run("stop")


def test_a_member_costs_no_more_per_turn_after_2000_turns(api):
    turns = itertools.count()

    def play(request):
        if "tool_choice" in request.body:
            return reply("notes")
        return reply(call("TaskList")) if next(turns) < 2000 else reply("done")

    api.cast.otherwise = play
    api.run("spawn", *ALONE, "--wait", env={"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "8000"})
    sizes = [request.size for request in api.requests()]
    assert len(sizes) > 2000 and sum(sizes[-500:]) < 1.1 * sum(sizes[:500])


@pytest.mark.parametrize("stop_reason", ["max_tokens", "end_turn"])
def test_replies_that_keep_stopping_early_do_not_loop(api, stop_reason):
    api.cast.otherwise = lambda request: reply(call("Write", file_path="a", content="x"), stop_reason=stop_reason)
    api.spawn(*ALONE)
    assert "stopped early" in api.reaches("alice", "failed").detail and len(api.requests()) == 4


def test_no_call_can_kill_the_member(api):
    api.script(alice=[reply(call("Read", file_path="~$notes.txt"), call("Grep", pattern="a{99999999999}"))])
    api.run("spawn", *ALONE, "--wait")
    assert [result["is_error"] for result in api.request("alice", 1).fresh] == [True, True]


def test_mail_waits_for_a_pending_web_search_and_an_interrupt_drops_it(api):
    def search(number):
        return {"type": "server_tool_use", "id": f"srvtoolu_{number}", "name": "web_search", "input": {"query": "q"}}

    found = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
    writes = call("Bash", command="tmuxteam send alice meanwhile")
    waits = call("Bash", command="touch began; sleep 600")
    api.script(alice=[reply(search(1), writes), reply(found, call("TaskList")), reply(search(2), waits)])
    api.spawn(*ALONE)
    until((api.project / "began").exists)
    assert api.heard("alice", "\nmeanwhile") is api.request("alice", 2)
    api.type("alice", "", "Escape")
    api.shows("alice", "Interrupted")
    api.run("send", "alice", "afterwards")
    assert "srvtoolu_2" not in json.dumps(api.heard("alice", "afterwards").body)


def test_a_compaction_that_fails_is_not_tried_again_without_news(api):
    api.script(lead=[reply("waiting", usage={"input_tokens": 155_000})])
    api.cast.otherwise = lambda request: Refusal(400, "invalid_request_error", "no")
    api.spawn("go")
    api.request("team-lead", 0)
    api.reaches("team-lead", "idle")
    text = "word " * 6800
    api.run("send", "team-lead", text)
    api.reaches("team-lead", "failed")
    until(lambda: not api.team().mailbox("team-lead").has_unread())  # the failure is recorded first
    assert len(api.requests()) == 2
    api.script(lead=[reply("my notes"), reply("the answer")])
    assert api.run("resume", "--wait").stdout == "the answer\n"
    assert [request.history.count(text) for request in api.requests()] == [0, 0, 0, 1]
