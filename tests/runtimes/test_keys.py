import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.box import is_running, until
from tmuxteam.demo.server import call, reply
from tmuxteam.runtimes.api.keys import INTERRUPT, KeyParser

SPELLINGS = {
    INTERRUPT: ["\x1b", "\x1b\x1b", "\x1b[27u", "\x1b[27;1u", "\x1b[27;1;27~"],
    "\x1bb": ["\x1bb", "\x1b[1;3D", "\x1b[1;5D", "\x1b\x1b[D", "\x1b[98;3u", "\x1b[27;3;98~", "\x1b[1;131D"],
    "\x1b\x7f": ["\x1b\x7f", "\x1b\x08", "\x1b[127;3u", "\x1b[127;5u"],
    "\n": ["\n", "\x1b\r", "\x1b[13;2u", "\x1b[27;2;13~", "\x1b[106;5u"],
    "\r": ["\r", "\x1b[13u", "\x1bOM"],
    "\x1b[D": ["\x1b[D", "\x1bOD", "\x1b[1;2D"],
    "\x03": ["\x03", "\x1b[99;5u"],
    "A ": ["A ", "\x1b[97;2u\x1b[32;2u"],
    "": [
        *("\x00", "\x07", "\x11", "\x12", "\x13", "\x18", "\x1a", "\x1d", "\x0f", "\x1b1", "\x1b#", "\x1b[", "\x1bO"),
        *("\x1b[I", "\x1b[O", "\x1b[Z", "\x1b[15~", "\x1b[[A", "\x1b[99;99x", "\x1b[?1;2c", "\x1b[201~"),
        *("\x1b[<0;1;1M", "\x1b[M !!", "\x1b]11;rgb:0/0/0\x07", "\x1bP>|tmux\x1b\\", "\x1b[27;1:3u", "\x1b[57441u"),
    ],
}


def parse(*chunks):
    parser = KeyParser()
    return "".join(parser.feed(chunk) for chunk in chunks) + parser.flush()


def test_each_spelling_of_a_key_gives_that_key_even_byte_by_byte():
    for key, spellings in SPELLINGS.items():
        for spelling in spellings:
            assert (parse(spelling), parse(*spelling)) == (key, key), ascii(spelling)


def test_a_paste_passes_whole_and_ends_even_without_its_mark():
    paste = "\x1b[200~a\r\x1b\x12b\x1b[201~"
    assert parse(*paste) == paste
    assert parse("\x1b[200~a") == "\x1b[200~a\x1b[201~"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("\x1b[O];:012379u~MDPa\x07\\é"))
def test_after_any_input_and_a_pause_typing_works(noise):
    parser = KeyParser()
    parser.feed(noise)
    parser.flush()
    assert parser.feed("hello\r") == "hello\r"


def send_bytes(box, text):
    box.tmux("send-keys", "-t", box.member("team-lead").tmux_pane_id, "-H", *(f"{byte:x}" for byte in text.encode()))


@pytest.fixture
def running(api):
    """The pid of a command that the lead is running."""
    api.script(lead=[reply(call("Bash", command="echo $$ > pid; exec sleep 600"))])
    api.spawn("go", "--permission-mode", "bypassPermissions")
    return int(until(lambda: (api.project / "pid").exists() and (api.project / "pid").read_text()))


def test_editing_keys_edit_and_only_escape_interrupts(api, running):
    keys = ["one two junk", "\x1b\x7f", "four", "\x1b[1;3D", "three ", "\x1b[1;5C", "\x1b[13;2u", "five"]
    send_bytes(api, "".join(keys))
    for ignored in SPELLINGS[""]:
        if ignored not in ("\x1b[", "\x1bO"):
            send_bytes(api, ignored)
    send_bytes(api, "!\r")
    [message] = until(lambda: [each for each, _ in api.team().mailbox("team-lead").unread() if "one" in each.text])
    assert message.text == "one two three four\nfive!"
    assert is_running(running)
    api.type("team-lead", "", "Escape")
    until(lambda: not is_running(running))


def test_escape_as_the_first_key_interrupts_and_spares_the_next_letter(api, running):
    api.type("team-lead", "", "Escape")
    until(lambda: not is_running(running))
    api.type("team-lead", "do this instead")
    assert api.heard("team-lead", "do this instead")
