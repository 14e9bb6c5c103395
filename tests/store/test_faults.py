import errno
import fcntl
import resource
import stat

import pytest

from tmuxteam.base.errors import TeamError
from tmuxteam.base.files import locked


def no_space(limit):
    """Writing past this size fails, as on a full disk."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))}


def test_a_failed_write_loses_nothing_and_leaves_nothing(box, found):
    team = found()
    box.run("send", "alice", "kept")
    box.run("task", "add", "kept")
    assert "alice.jsonl" in box.error("send", "alice", "x" * 5000, **no_space(2000))
    assert "1.json" in box.error("task", "edit", "1", "--description", "x" * 5000, **no_space(2000))
    assert [message["text"] for message in box.json("inbox", "--as", "alice")] == ["kept"]
    assert box.json("task", "show", "1")["description"] == ""
    assert not list(team.root.rglob("*.tmp"))


def test_a_spawn_that_cannot_write_leaves_nothing(box):
    error = box.error("spawn", "--team", "t", "--no-lead", "-t", "a", "--command", "sleep 600", **no_space(300))
    assert "too large" in error
    assert box.json("ls") == [] and not list(box.root.glob("*/t"))


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("teams/t/config.json", ["status"]),
        ("tasks/t/1.json", ["task", "list"]),
        ("tmuxteam/t/mail/alice.jsonl", ["inbox", "--as", "alice"]),
        ("tmuxteam/t/launch.json", ["status"]),
    ],
)
def test_a_damaged_file_is_named_and_left_as_it_is(box, found, path, command):
    found()
    damaged = box.write(box.root / path, "{oops\n")
    assert f"{damaged} is damaged" in box.error(*command)
    assert damaged.read_text() == "{oops\n"


def test_a_newer_format_is_refused(box, found):
    path = found().folder / "launch.json"
    path.write_text(path.read_text().replace('"version":1', '"version":2'))
    assert "newer tmuxteam" in box.error("status")


def test_the_board_index_is_rebuilt_from_the_tasks(box, found):
    team = found()
    box.run("task", "add", "one")
    (team.folder / "board-index.json").write_text("junk")
    assert box.json("task", "claim")["id"] == "1"


def test_a_stuck_lock_is_named(box, found):
    lock = found().folder / "board.lock"
    with locked(lock):
        assert f"The lock {lock} has been held" in box.error("task", "add", "x")


def test_a_disk_without_flock_is_named(box, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with pytest.raises(TeamError, match=r"x\.lock.*flock"), locked(box.folder / "x.lock"):
        pass


def test_our_folders_are_private(box):
    box.programs("alice")
    team = box.team()
    for folder in (team.folder, team.roster_file.parent, team.board.folder, team.run().address.parent):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_mail_flows_again_once_a_damaged_mailbox_is_moved_away(box, found):
    path = found().mailbox("alice").journal.path
    box.run("send", "alice", "an old and rather long message")
    box.run("inbox", "--as", "alice")
    path.unlink()
    box.run("send", "alice", "new")
    assert [message["text"] for message in box.json("inbox", "--as", "alice")] == ["new"]


def test_send_all_says_who_got_it_if_some_did_not(box, found):
    found()
    box.run("send", "alice", "x" * 3000)
    assert "sent to team-lead, and not to alice, bob" in box.error("send", "--all", "hi", **no_space(2000))


def test_mail_stays_unread_if_there_is_nowhere_to_print_it(box, found):
    team = found()
    box.run("send", "alice", "kept")
    box.error("-c", "tmuxteam inbox --as alice >&-", program="sh")
    assert team.mailbox("alice").has_unread()
