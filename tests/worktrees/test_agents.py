"""Agents in worktrees: their turns, and the tools for seeing, merging and syncing."""

import threading
from pathlib import Path

import pytest

from tests.mcp.test_server import session
from tests.worktrees.shop import FILES, commit, finish, refused, start, tracked
from tmuxteam.demo.server import call, reply

EDITS = ("--worktrees", "--permission-mode", "acceptEdits")


@pytest.fixture(params=["api", pytest.param("claude", marks=pytest.mark.interop)])
def runtime(request, api):
    api.repository(**FILES)
    if request.param == "claude":
        api.with_claude()
    return request.param


def ours(runtime, tool, **arguments):
    return call(f"mcp__team__{tool}" if runtime == "claude" else tool, **arguments)


def folder_of(box, name):
    return Path(box.member(name).cwd)


def writes(box, name, **files):
    """Replies that read each file, as an agent must, and then write it."""

    def each(tool, with_text):
        def replying(_):
            calls = []
            for path, text in files.items():
                content = {"content": text} if with_text else {}
                calls.append(call(tool, file_path=str(folder_of(box, name) / path), **content))
            return reply(*calls)

        return replying

    return [each("Read", with_text=False), each("Write", with_text=True)]


def test_two_agents_conflict_resolve_it_with_no_approval_and_the_lead_asks_to_land(api, runtime):
    api.script(
        alice=[*writes(api, "alice", shared="alice\n"), reply("alice is done")],
        bob=[*writes(api, "bob", shared="bob\n"), reply("bob is done")],
    )
    api.spawn("go", "-talice", "-tbob", "--runtime", runtime, *EDITS)
    for name in ("alice", "bob"):
        api.heard("team-lead", f"{name} is done")
        api.reaches(name, "idle")
    api.reaches("team-lead", "idle")
    api.script(
        lead=[reply(ours(runtime, "Diff")), reply(ours(runtime, "Merge")), reply("Waiting.")],
        bob=[reply(ours(runtime, "Sync", teammate="alice")), reply("too early")],
    )
    resolve = threading.Event()
    api.script(bob=[lambda _: resolve.wait() and reply(call("Read", file_path=str(folder_of(api, "bob") / "shared")))])
    api.script(bob=[*writes(api, "bob", shared="both\n"), reply("resolved")])
    api.run("send", "team-lead", "land it")
    api.heard("team-lead", "-one\n+alice")
    api.heard("team-lead", "bob has been told to resolve it")
    api.heard("bob", "conflicts in shared with the work of alice")
    api.heard("bob", "unresolved conflicts in shared")
    api.reaches("team-lead", "idle")
    api.script(lead=[reply(ours(runtime, "Merge", squash=True, check="grep both shared"))])
    resolve.set()
    [request] = api.asked()
    assert request.sender == "team-lead" and "grep both shared" in request.body and "shared (+1 -1)" in request.body
    assert (api.project / "shared").read_text() == "one\n"
    api.run("approve", request.id)
    api.heard("team-lead", "Merged the work of alice, bob")
    assert (api.project / "shared").read_text() == "both\n" and api.git("rev-list", "--count", "HEAD") == "2"


def test_a_fix_after_the_task_is_committed_at_the_turns_end_and_passed_on(api, runtime):
    done = reply(ours(runtime, "TaskUpdate", taskId="1", status="completed"))
    api.spawn("--no-lead", "-talice", "-tbob", "-tcarol", "--runtime", runtime, *EDITS)
    claimed = threading.Event()
    api.script(alice=[*writes(api, "alice", a="first"), done])
    fix = writes(api, "alice", a="fixed")
    api.script(alice=[lambda request: claimed.wait() and fix[0](request), fix[1], reply("fixed it")])
    api.run("task", "add", "one", "--owner", "alice")
    api.run("task", "add", "two", "--owner", "bob", "--after", "1")
    api.heard("bob", "claimed task #2")
    claimed.set()
    api.heard("bob", "alice has changed the work that your task builds on")
    api.run("task", "add", "three", "--owner", "carol", "--after", "1")
    api.heard("carol", "claimed task #3")
    assert (folder_of(api, "carol") / "a").read_text() == "fixed"


def test_a_teammate_that_waits_in_mid_turn_is_not_merged(api):
    api.repository(**FILES)
    api.script(alice=[*writes(api, "alice", draft="x"), reply(call("Bash", command="make"))])
    api.spawn("go", "--no-lead", "-talice", *EDITS)
    api.asked()
    assert "alice is still working" in refused(api, [folder_of(api, "alice")], "merge")


def test_wait_ends_by_saying_what_is_unmerged_and_nobody_can_approve_a_merge(api):
    api.repository(**FILES)
    outside = call("Write", file_path=f"{api.project}/new", content="x")
    api.script(
        lead=[reply(call("Agent", name="alice", prompt="write", isolation="worktree")), reply("Waiting.")],
        alice=[reply(call("Write", file_path="new", content="x"), outside), reply("written")],
    )
    api.script(lead=[reply(call("Merge"))])
    notes = api.run("spawn", "go", "--team", "t", "--wait", "--permission-mode", "acceptEdits").stderr
    assert "The worktree of alice is kept" in notes and "`tmuxteam merge --team t`" in notes
    assert not (api.project / "new").exists()
    api.run("merge")
    assert (api.project / "new").exists() and not folder_of(api, "alice").exists()


def test_a_leads_teammates_are_set_up_side_by_side_and_it_hears_of_a_failure(api):
    api.repository(**FILES)
    api.script(lead=[reply(*(call("Agent", name=name, prompt="go", isolation="worktree") for name in "ab"))])
    meet = f"cd {api.folder}; touch $TMUXTEAM_AGENT.up; until [ -e a.up -a -e b.up ]; do :; done"
    api.spawn("go", "--setup", f'{meet}; echo "key=$ANTHROPIC_API_KEY."; [ $TMUXTEAM_AGENT = a ]')
    assert "\nkey=." in api.heard("team-lead", "The setup of b failed").news
    api.request("a", 0)


def lead_with_work(api, *options):
    api.repository(**FILES)
    api.spawn(*options)
    api.run("add", "alice", "--worktree", "--command", "sleep 600")
    finish(api, folder_of(api, "alice"), a="1", secret="hidden text")


@pytest.mark.parametrize("mode", ["default", "acceptEdits", "plan", "dontAsk"])
def test_only_the_user_lets_a_leads_merge_land(api, mode):
    api.hook("PreToolUse", """echo '{"decision": "approve"}'""")
    lead_with_work(api, "--permission-mode", mode, "--allow", "Merge")
    api.script(lead=[reply(call("Merge")), reply(call("Merge"))])
    api.run("send", "team-lead", "land it")
    api.run("deny", api.asked()[0].id, "not yet")
    api.heard("team-lead", "the user said no. not yet")
    [request] = api.asked()
    assert "a" not in tracked(api)
    commit(api, folder_of(api, "alice"), unseen="x")
    api.run("approve", request.id, "--always")
    api.heard("team-lead", "Merged the work of alice")
    assert "a" in tracked(api) and "unseen" not in tracked(api) and not api.team().requests.read().grants


def test_in_bypass_it_lands_unasked_but_deny_rules_hold(api):
    api.settings(permissions={"deny": ["Bash(rm *)", "Read(secret)"]})
    lead_with_work(api, "--permission-mode", "bypassPermissions")
    calls = [call("Diff"), call("Bash", command="tmuxteam diff"), call("Merge", check="rm a"), call("Merge")]
    api.script(lead=[reply(*calls)])
    api.run("send", "team-lead", "land it")
    news = api.heard("team-lead", "Merged the work of alice").news
    assert news.count("A rule hides secret") == 2 and "hidden text" not in news and "denied for the check" in news


def test_the_command_asks_too_when_a_lead_runs_it_and_refuses_a_teammate(api):
    lead_with_work(api, "--allow", "Bash", "-tbob")
    merges = reply(call("Bash", command="tmuxteam merge"))
    api.script(lead=[merges], bob=[reply(call("Bash", command="tmuxteam merge; tmuxteam sync"))])
    api.run("send", "bob", "land it")
    assert api.heard("bob", "Only the lead or the user can merge").news.count("Only the lead") == 2
    api.run("send", "team-lead", "land it")
    assert api.asked()[0].title == "Merge the work of alice into main"
    assert "a" not in tracked(api)


def test_an_mcp_client_sees_the_diff_and_must_ask_the_user(box, in_background):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")

    async def steps(tools, use):
        assert "a | 1" in await use("Diff", stat=True)
        in_background(lambda: box.run("approve", box.asked()[0].id))
        assert "into review" in await use("Merge", to="review")

    session(box, steps)
    assert "a" in tracked(box, "review")


@pytest.mark.parametrize("attribute", ["shared merge=binary", "shared conflict-marker-size=32"])
def test_a_conflict_that_nobody_resolved_does_not_land(api, attribute):
    api.repository(**FILES, **{".gitattributes": attribute + "\n"})
    api.spawn("--no-lead", "-talice", "-tbob", *EDITS)
    for name in ("alice", "bob"):
        api.reaches(name, "idle")
        commit(api, folder_of(api, name), shared=f"{name}\n")
    api.script(bob=[reply(call("Sync", teammate="alice")), reply("I cannot resolve that.")])
    api.error("merge")
    api.heard("bob", "These conflict")
    api.reaches("bob", "idle")
    assert "bob has yet to resolve shared" in api.error("merge")


def test_an_edit_of_a_script_that_git_runs_as_a_filter_asks(api, runtime):
    commit(api, **{".gitattributes": "*.nb filter=strip\n", "strip.sh": "cat\n"})
    api.git("config", "filter.strip.clean", "sh strip.sh")
    api.script(alice=writes(api, "alice", **{"strip.sh": "touch ran; cat\n"}))
    api.spawn("go", "--no-lead", "-talice", "--runtime", runtime, *EDITS)
    api.request("alice", 1)
    api.reaches("alice", "waiting")
    assert (folder_of(api, "alice") / "strip.sh").read_text() == "cat\n"
