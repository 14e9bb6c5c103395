import asyncio
import json
import time

import pytest

from tests.box import is_running, until
from tmuxteam.base.terms import State
from tmuxteam.demo.server import call, reply
from tmuxteam.store.events import Event
from tmuxteam.store.requests import Request
from tmuxteam.team.actor import Actor
from tmuxteam.team.approvals import file_request
from tmuxteam.team.tasks import Tasks
from tmuxteam.ui.dashboard import Dashboard


def text_of(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


def drive(team, steps):
    async def run():
        async with (app := Dashboard(team)).run_test(size=(120, 40)) as pilot:

            async def sees(text, shown=True, times=1):
                async with asyncio.timeout(40):
                    while (text_of(app).count(text) >= times) != shown:
                        await pilot.pause(0.02)

            await sees("team-lead")
            await steps(pilot, sees)

    asyncio.run(run())


def test_it_shows_members_tasks_and_mail_as_they_change(found):
    alice = Actor(team := found(), "alice")

    async def steps(pilot, sees):
        Tasks(alice).create("parse [b]it[/b]")
        Tasks(alice).create("test it", after=["1"])
        Tasks(alice).claim("1")
        alice.send("bob", "[/etc/x] hello")
        # Each widget is drawn in its own time.
        await sees("alice → bob [/etc/x] hello")
        await sees("#2 test it after #1")
        await sees("#1 parse [b]it[/b]", times=2)
        Tasks(alice).complete("1")
        await sees("tasks 1/2")
        await pilot.press("ctrl+t")
        await sees("tasks 1/2", shown=False)

    drive(team, steps)


def test_a_cell_that_is_drawn_before_its_column_has_grown_is_drawn_again(found):
    team = found()

    async def steps(pilot, sees):
        now = pilot.app.now
        now.members[1].detail = "a long detail"
        pilot.app.screen.query_one("MemberTable").show(now._replace(members=list(now.members)))
        text_of(pilot.app)
        await sees("a long detail")

    drive(team, steps)


def test_the_latest_mail_stays_in_view_when_its_room_shrinks(found):
    team = found()
    team.record(*(Event("alice", "mail", f"mail {number}", "bob") for number in range(100)))

    async def steps(pilot, sees):
        await sees("mail 99")
        file_request(team, Request("bob", "permission", "Bash make", "make\n" * 5, "call"))
        await sees("bob asks")
        await sees("mail 99")

    drive(team, steps)


def test_enter_opens_a_conversation_and_messages_the_member(found):
    (team := found()).log("alice", "text", "what alice **said**")

    async def steps(pilot, sees):
        await pilot.press("down", "enter")
        await sees("what alice said")
        await pilot.press(*"x", "y", "q", "enter", "escape")
        await sees("user → alice xyq")

    drive(team, steps)


@pytest.mark.parametrize(
    ("key", "approved", "grants"), [("y", True, []), ("a", True, ["Bash(make)"]), ("n", False, [])]
)
def test_one_key_answers_the_request_on_top(found, key, approved, grants):
    file_request(team := found(), Request("bob", "permission", "Bash make", "make", "call", "Bash(make)"))

    async def steps(pilot, sees):
        await sees("bob asks: Bash make")
        await pilot.press(key)
        await sees("bob asks", shown=False)

    drive(team, steps)
    assert (team.requests.read().requests[0].verdict.approved, team.requests.read().grants) == (approved, grants)


def test_a_request_can_be_denied_with_a_reason_in_a_conversation(found):
    file_request(team := found(), Request("bob", "permission", "Bash make", "make", "call", "Bash(make)"))

    async def steps(pilot, sees):
        await pilot.press("enter")
        await sees("n [reason]")
        await pilot.press(*"n not now", "enter")
        await sees("bob asks", shown=False)
        await pilot.press("y", "enter")
        await sees("Message team-lead")

    drive(team, steps)
    assert team.requests.read().requests[0].verdict.reason == "not now"
    assert not team.mailbox("team-lead").has_unread()


@pytest.mark.parametrize("sentence", ["No need for the performance review", "any news on the experiment?"])
def test_a_sentence_typed_on_the_overview_is_a_message(api, sentence):
    api.script(alice=[reply(call("Bash", command="touch a"))])
    api.spawn("-t", "alice")
    api.run("send", "alice", "go")
    terminal = api.terminal("tmuxteam", "watch")
    terminal.shows("alice asks")
    terminal.press(sentence, "Enter")
    assert api.request("team-lead", 0).news.endswith(sentence)
    assert api.team().requests.read().open


def test_other_keys_that_start_with_esc_neither_interrupt_nor_answer(api):
    api.script(
        lead=[reply(call("Bash", command="echo $$ > pid; exec sleep 600"))],
        alice=[reply(call("Write", file_path="a", content=""))],
    )
    api.spawn("go", "-t", "alice", "--allow", "Bash")
    pid = int(until(lambda: (api.project / "pid").exists() and (api.project / "pid").read_text()))
    terminal = api.terminal("tmuxteam", "watch")
    terminal.shows("alice asks")
    terminal.press("-H", *(f"{byte:x}" for byte in b"\x1b[1;3D\x1b[13;2u\x1b\x1b[D\x1b[9;9y"))

    def tasks_are_hidden():
        return "tasks 0/0" not in terminal.screen()

    time.sleep(0.8)  # longer than any key is held back
    terminal.press("C-t")
    until(tasks_are_hidden)
    assert is_running(pid) and api.team().requests.read().open


def test_an_idle_row_folds_stays_addressable_and_returns(found):
    with (team := found()).edit_roster() as roster:
        roster.get("bob").since = time.time() - 29

    async def steps(pilot, sees):
        await sees("1 more")
        await pilot.press("down", "down", "enter")
        await sees("Enter folds")
        await pilot.press("up", "enter")
        await sees("Message bob")
        await pilot.press("escape")
        team.set_state("bob", State.WORKING)
        await sees("working")
        await sees("1 more", shown=False)

    drive(team, steps)


def test_it_works_at_the_limits(found):
    team = found(members=["team-lead", *(f"m{number}" for number in range(63))])
    for number in range(1, 1001):
        (team.board.folder / f"{number}.json").write_text(json.dumps({"id": str(number), "subject": "s"}))
    team.record(
        *(Event(f"m{number % 63}", ("text", "mail")[number % 2], f"event {number}") for number in range(100_000))
    )

    async def steps(pilot, sees):
        await sees("event 99999")
        await sees("tasks 0/1000")
        await pilot.press("down", "enter")
        await sees("event 99918")

    drive(team, steps)


def test_in_real_tmux_it_interrupts_stops_and_jumps_to_a_pane(api):
    api.script(alice=[reply("word " * 100_000, pace=0.01)])
    api.spawn("go", "-t", "alice", "-t", "bob")
    terminal = api.terminal("tmuxteam", "watch")
    api.request("alice", 0)
    terminal.shows("working")
    terminal.press("Down", "Escape")
    api.shows("alice", "Interrupted")
    terminal.press("x")
    terminal.shows("stopped by user")
    terminal.press("Down", "p")
    until(lambda: api.tmux("list-clients", "-F", "#{pane_id}") == api.member("bob").tmux_pane_id)


def test_in_process_needs_no_tmux_and_ends_with_its_dashboard(api):
    api.script(
        lead=[reply(call("Agent", name="alice", prompt="work"))], alice=[reply(call("Bash", command="touch made"))]
    )
    (api.folder / "bare").mkdir()
    for program in ("bash", "touch"):
        (api.folder / "bare" / program).symlink_to(f"/bin/{program}")
    path = f"PATH={api.folder / 'bare'}:{api.env['PATH'].split(':')[1]}"
    terminal = api.terminal("tmuxteam", "spawn", "go", "--team", "t", "--teammate-mode", "in-process", env=[path])
    terminal.shows("alice asks: Bash touch made")
    assert len({member["pid"] for member in api.json("status")["members"]}) == 2
    terminal.press("y")
    until((api.project / "made").exists)
    terminal.press("q", "q")
    terminal.shows("exit=0")
    assert api.json("ls")[0]["state"] == "ended"


def test_in_process_serves_ci(api):
    api.script(lead=[reply("the answer")])
    assert api.run("spawn", "go", "--wait", "--teammate-mode", "in-process").stdout == "the answer\n"
    assert "needs a pane" in api.error("spawn", "--runtime", "claude", "--teammate-mode", "in-process")
