import threading

import pytest

from tests.box import until
from tmuxteam.demo.server import call, reply
from tmuxteam.runtimes.api.painter import split_finished

HOSTILE = "[/etc/x] [bold]b[/bold] <b>tag</b> \x1b]2;owned\x07 \x1b[2J"


def test_markdown_streams_and_ends_up_in_the_scrollback_once(api):
    go_on = threading.Event()

    def halting(events):
        for event in events:
            if "second" in str(event):
                go_on.wait()
            yield event

    api.script(
        lead=[reply("# Title\n\nSome **bold** words, and a second half.\n\n```py\nx = 1\n\ny = 2\n```", tamper=halting)]
    )
    api.spawn("go")
    assert "second" not in api.shows("team-lead", "Some bold words")
    go_on.set()
    api.reaches("team-lead", "idle")
    screen = until(lambda: "working" not in (screen := api.shows("team-lead", "y = 2")) and screen)
    assert [screen.count(text) for text in ("Title", "Some bold", "x = 1", "**", "```")] == [1, 1, 1, 0, 0]


def test_a_block_is_finished_only_outside_a_fence():
    assert split_finished("a\n\nb\n\n```\nc\n\nd") == ("a\n\nb\n\n", "```\nc\n\nd")


def test_text_stays_text(api):
    api.script(lead=[reply(f"said {HOSTILE}")])
    api.spawn("-t", "alice")
    api.run("send", "team-lead", HOSTILE, "--as", "alice")
    screen = " ".join(api.shows("team-lead", "said [/etc/x]").split())
    assert "✉ alice [/etc/x]" in screen and screen.count("[bold]b[/bold] <b>tag</b> \\x1b]2;owned\\x07") == 2
    assert "owned" not in api.tmux("list-panes", "-aF", "#{pane_title}")


def test_output_never_tramples_a_draft_and_paste_and_history_work(api):
    api.script(lead=[reply("a reply\n\n" * 60 + "the end")])
    api.spawn()
    api.type("team-lead", "half a", "Space")
    api.shows("team-lead", "› half a")
    api.run("send", "team-lead", "mail")
    api.shows("team-lead", "the end › half a")
    api.tmux("set-buffer", "thought\nand more", ";", "paste-buffer", "-p", "-t", "t:")
    api.type("team-lead", "")
    assert api.request("team-lead", 1).news == "half a thought\nand more"
    api.type("team-lead", "", "Up", "Enter")
    assert api.request("team-lead", 2).history.count("half a thought") == 2


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}], ids=["colour", "NO_COLOR"])
def test_calls_take_one_line_and_diffs_are_coloured_also_at_40_columns(api, env):
    api.script(lead=[reply(call("Grep", pattern="long " * 30), call("Write", file_path="a", content="new\n"))])
    api.spawn("--permission-mode", "acceptEdits", env=env)
    api.tmux("resize-window", "-t", "t:", "-x", "40", "-y", "20")
    api.run("send", "team-lead", "go")
    lines = api.shows("team-lead", "+new").split("\n")
    [grep] = [line for line in lines if "long" in line]
    assert len(grep.rstrip()) <= 40 and grep.rstrip().endswith("…")
    assert ("\x1b[32m" in api.tmux("capture-pane", "-pe", "-t", "t:")) == (not env)
