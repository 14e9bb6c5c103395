import pytest

from tests.box import until
from tmuxteam.demo.server import call, reply
from tmuxteam.store.requests import Request
from tmuxteam.team import approvals
from tmuxteam.team.actor import Actor
from tmuxteam.team.typed_answers import AnswerPrompt

SENTENCE = "No need for the performance review"


def touch(name):
    return reply(call("Bash", command=f"touch {name}"))


def ask(team, sender="alice"):
    return approvals.file_request(team, Request(sender, "permission", "Bash make", "make", "call", "Bash(make)"))


@pytest.fixture
def showing(found):
    """A team, and a prompt that shows its one request."""
    team = found()
    prompt = AnswerPrompt(Actor(team, "user"))
    prompt.show(ask(team))
    return team, prompt


@pytest.mark.parametrize(
    ("text", "approved", "reason"),
    [
        ("y", True, ""),
        (" Yes ", True, ""),
        ("always", True, ""),
        ("n", False, ""),
        ("No.", False, ""),
        ("n use the\nother file", False, "use the\nother file"),
        ("no, leave it", False, "leave it"),
        ("No. Use make", False, "Use make"),
    ],
)
def test_these_are_answers(showing, text, approved, reason):
    team, prompt = showing
    assert prompt.take(text)
    verdict = team.requests.read().requests[0].verdict
    assert (verdict.approved, verdict.reason) == (approved, reason)


@pytest.mark.parametrize(
    "text", [SENTENCE, "no one uses it", "no.py is old", "n.b. the tests", "No. 3 is next", "yes and more", "a test"]
)
def test_these_are_messages(showing, text):
    team, prompt = showing
    assert prompt.take(text) is None and team.requests.read().open


def test_a_late_word_is_held_back_until_it_is_repeated(showing):
    _, prompt = showing
    prompt.show(None)
    assert "Not sent" in prompt.take("y") and "Not sent" in prompt.take("y")
    assert "Not sent" in prompt.take("yes")
    assert prompt.take("yes") is None


def test_yes_after_ones_own_answer_is_a_message(showing):
    _, prompt = showing
    prompt.take("y")
    prompt.show(None)
    assert prompt.take("yes") is None


def test_a_late_answer_does_not_land_on_the_next_request(showing):
    team, prompt = showing
    following = ask(team, "bob")
    prompt.show(None)
    prompt.show(following)
    assert "a new one" in prompt.take("y")
    assert len(team.requests.read().open) == 2


def test_in_a_pane_a_sentence_is_a_message_and_a_late_y_is_not(api):
    api.script(alice=[touch("a")])
    api.spawn("-t", "alice")
    api.run("send", "alice", "go")
    api.shows("team-lead", "y yes")
    api.type("team-lead", SENTENCE)
    api.heard("team-lead", SENTENCE)
    api.run("deny", api.asked()[0].id)
    until(lambda: "y yes" not in api.screen(api.member("team-lead").tmux_pane_id))
    api.type("team-lead", "y")
    api.shows("team-lead", "Not sent: request 1")
    assert [message.text for message in api.team().mailbox("team-lead").journal.entries()] == [SENTENCE]


def test_under_wait_a_sentence_is_a_message_and_a_late_y_approves_nothing(api):
    gate = "until [ -e go ]; do sleep 0.05; done"
    api.script(lead=[reply(call("Bash", command=gate)), touch("second"), reply("all done")])
    terminal = api.terminal("tmuxteam", "spawn", "go", "--wait", "--team", "t")
    terminal.shows("y yes")
    terminal.press(SENTENCE, "Enter")
    terminal.shows("Sent to team-lead.")
    api.run("approve", api.asked()[0].id)
    terminal.shows("approved request 1")
    terminal.press("y", "Enter")
    until(lambda: "Not sent" in terminal.screen() or "no open request" in terminal.screen())
    api.write("go", "")
    terminal.shows("asks: Bash touch second")

    def deny():
        terminal.press("n too soon", "Enter")
        return until(lambda: not api.team().requests.read().open or "a new one" in terminal.screen())

    until(lambda: deny() and not api.team().requests.read().open)
    assert SENTENCE in api.request("team-lead", 1).news and "too soon" in api.request("team-lead", 2).news
    assert not (api.project / "second").exists()
