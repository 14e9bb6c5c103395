"""Faults that the random stories found, each reduced to its few steps."""

import pytest

from tests.worktrees.shop import commit, finish, start, tracked


def follow_advice(box, folder):
    """A teammate runs the `git merge` that its last mail names."""
    told = box.json("inbox", "--as", folder.name)[-1]["text"]
    box.git("merge", told.split("`git merge ")[1].split("`")[0], cwd=folder, code=None)


def test_the_users_default_merge_strategy_does_not_discard_the_work(box):
    [alice] = start(box, "alice")
    box.git("config", "pull.twohead", "ours")
    finish(box, alice, a="1")
    landed = box.json("merge")["commit"]
    assert "a" in tracked(box) and box.git("rev-parse", "HEAD") == landed


def test_a_dropped_commit_does_not_come_back_through_a_resolved_conflict(box):
    [alice] = start(box, "alice")
    finish(box, alice, shared="alice\n")
    commit(box, shared="user\n")
    dropped = commit(box, mistake="oops\n")
    box.error("merge")
    follow_advice(box, alice)
    commit(box, alice, shared="both\n")
    box.git("reset", "--hard", "HEAD~1")
    box.run("merge")
    assert "mistake" not in tracked(box) and dropped not in box.git("rev-list", "HEAD")


def test_an_undone_squash_lands_again_though_its_teammate_had_gone_on_and_was_synced(box):
    [alice] = start(box, "alice")
    finish(box, alice, first="1")
    box.run("merge", "--squash")
    finish(box, alice, second="2")
    box.run("sync")
    box.git("reset", "--hard", "HEAD~1")
    box.run("merge")
    assert {"first", "second"} <= tracked(box)


def test_work_that_the_user_dropped_keeps_its_branch_after_a_later_merge(box):
    [alice] = start(box, "alice")
    finish(box, alice, first="1")
    box.run("merge")
    commit(box, mine="x")
    box.run("sync")
    box.git("reset", "--hard", "HEAD~2")
    finish(box, alice, second="2")
    box.run("merge")
    box.run("stop")
    assert "first" not in tracked(box)
    assert box.git("log", "--all", "--full-history", "--", "first")


@pytest.mark.parametrize("synced", [False, True])
def test_a_deletion_lands_though_the_user_amended_the_squash_that_added_the_file(box, synced):
    [alice] = start(box, "alice")
    finish(box, alice, draft="1")
    box.run("merge", "--squash")
    if synced:
        box.run("sync")
    box.git("commit", "--amend", "-m", "My own words")
    (alice / "draft").unlink()
    finish(box, alice, final="2")
    box.run("merge", "--squash")
    assert tracked(box) == {"final", "kept", "shared"}
