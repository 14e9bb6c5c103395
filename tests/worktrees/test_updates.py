"""Work that travels: along tasks, with `sync`, and to the user's eyes with `diff`."""

import pytest

from tests.worktrees.shop import commit, everything, finish, refused, start, tracked


def test_a_dependent_task_starts_with_the_earlier_work(box):
    alice, bob = start(box, "alice", "bob")
    box.run("task", "add", "first")
    box.run("task", "add", "a review by the user", "--after", "1")
    box.run("task", "add", "third", "--after", "2")
    box.write(alice / "a.txt", "from alice")
    box.run("task", "done", "1", "--as", "alice")
    box.run("task", "done", "2")
    box.write(bob / "b.txt", "from bob")
    box.run("task", "claim", "--as", "bob")
    assert (bob / "a.txt").read_text() == "from alice" and not (box.project / "a.txt").exists()
    box.write("by-a-command", "")
    assert {each["path"]: each["by"][0] for each in box.json("report")["files"]} == {
        "a.txt": "alice",
        "b.txt": "bob",
        "by-a-command": "a command or a person",
    }


def test_a_claimer_is_told_what_conflicts(box):
    alice, bob = start(box, "alice", "bob")
    finish(box, bob, shared="bob\n")
    box.run("task", "add", "next", "--after", finish(box, alice, shared="alice\n"))
    notes = box.run("task", "claim", "--as", "bob").stderr
    assert "conflicts with yours in shared" in notes and box.git("rev-parse", "tmuxteam/t/alice") in notes
    assert (bob / "shared").read_text() == "bob\n"


@pytest.mark.parametrize("options", [[], ["--squash"]])
def test_a_task_that_is_claimed_after_a_merge_starts_with_it(box, options):
    alice, bob, carol = start(box, "alice", "bob", "carol")
    first = finish(box, alice, shared="two\n")
    box.run("merge", *options)
    finish(box, carol, c="1")
    box.run("task", "add", "unrelated")
    box.run("task", "claim", "--as", "carol")
    assert (carol / "shared").read_text() == "two\n"
    second = finish(box, alice, shared="three\n")
    box.run("task", "add", "dependent", "--after", first, "--after", second)
    assert not box.run("task", "claim", "--as", "bob").stderr
    assert (bob / "shared").read_text() == "three\n"
    finish(box, bob, shared="four\n")
    commit(box, meanwhile="x")
    box.run("merge", *options)
    assert (box.project / "shared").read_text() == "four\n" and "c" in tracked(box)


def test_sync_brings_new_commits_keeps_drafts_uncommitted_and_tells_each_teammate(box):
    alice, bob = start(box, "alice", "bob")
    finish(box, alice, a="1")
    box.write(bob / "kept", "a draft")
    commit(box, shared="newer\n")
    box.git("switch", "-c", "elsewhere")
    commit(box, unrelated="x")
    assert [each["state"] for each in box.json("sync")["teammates"]] == ["updated", "updated"]
    for folder in (alice, bob):
        assert (folder / "shared").read_text() == "newer\n" and not (folder / "unrelated").exists()
        assert "Changed: shared" in box.run("inbox", "--as", folder.name).stdout
    assert box.git("status", "--porcelain", cwd=bob) == " M kept"
    assert "alice is up to date with main" in box.run("sync").stdout
    assert not box.team().mailbox("alice").has_unread()
    assert [each["path"] for each in box.json("diff", "alice")["teammates"][0]["files"]] == ["a"]


def test_a_sync_that_conflicts_changes_nothing_there_and_goes_on_with_the_others(box):
    alice, bob, carol = start(box, "alice", "bob", "carol")
    finish(box, alice, shared="alice\n")
    box.write(bob / "shared", "a draft\n")
    commit(box, shared="newer\n")
    error = refused(box, [alice, bob], "sync", "alice", "bob")
    assert "alice was not synced: main conflicts with its work in shared" in error and "bob was not" in error
    assert "git merge" in box.run("inbox", "--as", "bob").stdout
    box.error("sync")
    assert (carol / "shared").read_text() == "newer\n"


def test_a_copied_file_gives_way_when_the_user_commits_it_but_a_teammates_own_does_not(box):
    box.repository(**{".gitignore": "out\n"})
    box.write(".claude/settings.json", {})
    alice, bob = start(box, "alice", "bob")
    box.write(bob / "out", "its output")
    commit(box, **{".claude/settings.json": "{ }", "out": "the user's"})
    assert "bob was not synced" in box.error("sync")
    assert (alice / ".claude/settings.json").read_text() == "{ }" and (bob / "out").read_text() == "its output"


def test_diff_shows_committed_and_uncommitted_work_and_changes_nothing(box):
    folders = alice, _ = start(box, "alice", "bob")
    finish(box, alice, shared="two\n")
    box.write(alice / "new", "untracked\n")
    commit(box, kept="the user's\n")
    before = everything(box, *folders)
    shown = box.run("diff").stdout
    assert "# alice (tmuxteam/t/alice): 2 files, uncommitted work included" in shown
    assert "-one\n+two" in shown and "+untracked" in shown and "the user's" not in shown
    assert "# bob (tmuxteam/t/bob): no unmerged changes" in shown
    stat = box.run("diff", "alice", "--stat").stdout
    assert "2 files changed" in stat and "+two" not in stat and "bob" not in stat
    assert everything(box, *folders) == before
    box.git("apply", "--check", "-", input=shown)


def test_on_a_terminal_diff_goes_through_gits_pager_and_stays_text(box):
    [alice] = start(box, "alice")
    box.write(alice / "new", "\x1b[2Jtext\n")
    box.git("config", "core.pager", "sed s/^/paged:/")
    assert "paged:+\\x1b[2Jtext" in box.terminal("tmuxteam", "diff").shows("exit=0")


def test_the_dashboard_shows_the_diff_on_a_key(box):
    _, bob = start(box, "alice", "bob")
    box.write(bob / "new", "".join(f"line {number}\n" for number in range(100)))
    terminal = box.terminal("tmuxteam", "watch")
    terminal.shows("d Diff")
    terminal.press("Down", "d")
    terminal.shows("+line 0")
    terminal.press("End")
    terminal.shows("+line 99")
    terminal.press("q")
    terminal.shows("tasks 0/0")


def test_commands_in_a_worktree_mean_its_team(box):
    [alice] = start(box, "alice")
    assert box.json("diff", cwd=alice)["team"] == "t"


def test_a_worktree_that_was_made_anew_gets_its_members_own_earlier_work(box):
    [alice] = start(box, "alice")
    first = finish(box, alice, a="1")
    box.run("stop")
    box.run("merge", "--to", "review")
    box.run("resume")
    box.run("task", "add", "next", "--after", first)
    box.run("task", "claim", "--as", "alice")
    assert (alice / "a").exists()
