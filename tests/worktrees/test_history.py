"""Only new work lands, whatever the user does to their branch meanwhile."""

from pathlib import Path

import pytest

from tests.worktrees.shop import FILES, branches, commit, finish, follow_advice, refused, start, tracked


@pytest.mark.parametrize("options", [[], ["--squash"]])
def test_a_merge_that_the_user_undoes_can_be_made_again(box, options):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    box.run("merge", *options)
    box.run("sync")
    box.git("reset", "--hard", "HEAD~1")
    assert "unmerged commits" in box.run("stop").stderr
    box.run("merge", *options)
    assert "a" in tracked(box) and branches(box) == ["main"]


def test_an_amended_squash_needs_no_second_commit(box):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    box.run("merge", "--squash")
    box.git("commit", "--amend", "-m", "My own words")
    box.run("stop")
    box.run("merge")
    assert box.git("log", "-1", "--format=%s") == "My own words" and branches(box) == ["main"]


def test_work_for_one_branch_does_not_land_on_another_unasked(box):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    box.git("switch", "--detach")
    assert "is for main, but your HEAD is detached" in refused(box, [alice], "merge")
    box.git("switch", "-c", "feature")
    assert "`--to main` or `--to feature`" in refused(box, [alice], "merge")
    box.run("merge", "--to", "feature")
    assert (box.project / "a").exists() and "a" not in tracked(box, "main")


def test_a_team_that_started_on_a_detached_head_lands_there_and_keeps_its_branch(box):
    box.repository()
    box.git("switch", "--detach")
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    box.run("merge")
    assert (box.project / "a").exists() and "no branch of yours" in box.run("stop").stderr


@pytest.mark.parametrize("synced", [False, True])
@pytest.mark.parametrize("drop", [["reset", "--hard", "HEAD~1"], ["commit", "--amend", "--allow-empty", "-am", "New"]])
def test_a_commit_that_the_user_dropped_does_not_come_back(box, drop, synced):
    box.repository()
    dropped = commit(box, mistake="oops")
    alice, _ = start(box, "alice", "bob")
    finish(box, alice, a="1")
    (box.project / "mistake").unlink()
    box.git(*drop)
    if synced:
        box.run("sync")
        assert not (alice / "mistake").exists() and "up to date" in box.run("sync", "alice").stdout
    assert "mistake" not in box.run("diff").stdout
    assert box.json("merge")["merged"] == ["alice"]
    assert tracked(box) == {"README", "a"} and dropped not in box.git("rev-list", "HEAD")
    box.run("stop")
    assert branches(box) == ["main"]


def test_a_conflict_with_a_dropped_commit_can_be_resolved(box):
    box.repository()
    commit(box, mistake="oops\n")
    [alice] = start(box, "alice")
    finish(box, alice, mistake="mended\n")
    box.git("reset", "--hard", "HEAD~1")
    box.error("merge")
    follow_advice(box, alice)
    finish(box, alice, mistake="mended\n")
    box.run("merge")
    assert (box.project / "mistake").read_text() == "mended\n"


def test_both_lines_of_a_teammate_that_left_its_branch_land(box):
    [alice] = start(box, "alice")
    commit(box, alice, a="1")
    box.git("switch", "-c", "its-own", "HEAD~1", cwd=alice)
    commit(box, alice, b="1")
    assert "unmerged commits" in box.run("stop").stderr
    box.run("merge")
    assert {"a", "b"} <= tracked(box) and not alice.exists()


@pytest.mark.parametrize("late", ["synced", "added"])
def test_an_undone_merge_does_not_come_back_as_anothers_work(box, late):
    alice, bob = start(box, "alice", "bob")
    finish(box, alice, bad="1")
    box.run("merge", "alice", "--squash")
    if late == "synced":
        box.run("sync")
    else:
        bob = Path(box.json("add", "carol", "--worktree", "--command", "sleep 600")["cwd"])
    box.git("reset", "-q", "--hard", "HEAD~1")
    finish(box, bob, good="1")
    box.run("merge", bob.name)
    assert "bad" not in tracked(box)


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_a_dropped_commit_that_a_teammate_took_by_itself_stays_dropped(box, how):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    commit(box, secret="oops")
    box.git(how, "main", cwd=alice)
    box.git("reset", "-q", "--hard", "HEAD~1")
    box.run("merge")
    assert "secret" not in tracked(box)


def test_an_undone_merge_can_be_made_again_after_a_commit_and_a_sync(box):
    [alice] = start(box, "alice")
    first = box.git("rev-parse", "HEAD")
    finish(box, alice, a="1")
    box.run("merge")
    commit(box, mine="x")
    box.run("sync")
    box.git("reset", "-q", "--hard", first)
    box.run("merge")
    assert "a" in tracked(box)


def test_a_teammates_backup_branch_is_not_the_users(box):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    box.git("branch", "backup", cwd=alice)
    box.run("stop")
    box.run("merge")
    assert "a" in tracked(box)


def test_work_that_the_user_merged_by_hand_and_then_dropped_is_unmerged_again(box):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    box.git("merge", "tmuxteam/t/alice")
    commit(box, mine="x")
    box.run("sync")
    box.git("reset", "--hard", "HEAD~2")
    assert "unmerged commits" in box.run("stop").stderr
    box.run("merge")
    assert tracked(box) == {"a", *FILES}


def test_squashes_that_the_user_has_rebased_do_not_land_twice(box):
    [alice] = start(box, "alice")
    box.git("branch", "upstream")
    for text in ("two\n", "three\n"):
        finish(box, alice, shared=text)
        box.run("merge", "--squash")
        box.run("sync")
    box.git("switch", "upstream")
    commit(box, theirs="x")
    box.git("rebase", "upstream", "main")
    finish(box, alice, a="1")
    box.run("merge")
    assert box.git("diff", "--name-only", "HEAD~1") == "a" and box.git("rev-list", "--count", "HEAD") == "5"
    box.run("stop")
    assert branches(box) == ["main", "upstream"]


def test_a_conflict_with_an_amended_squash_can_be_resolved(box):
    [alice] = start(box, "alice")
    finish(box, alice, shared="two\n")
    box.run("merge", "--squash")
    box.run("sync")
    box.write("shared", "amended\n")
    box.git("commit", "-qa", "--amend", "--no-edit")
    finish(box, alice, a="1")
    assert "conflicts in shared with main" in box.error("merge")
    box.git("merge", "-X", "theirs", "main", cwd=alice)
    box.run("merge")
    assert box.git("diff", "--name-only", "HEAD~1") == "a"
    box.run("stop")
    assert branches(box) == ["main"]


def test_work_whose_branch_the_user_has_deleted_is_not_offered_again(box):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    box.run("stop")
    box.run("merge", "--squash", "--to", "review")
    box.git("branch", "-D", "review")
    assert box.json("merge")["merged"] == []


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


def test_undone_work_lands_though_an_earlier_teammate_has_it_in_its_history(box):
    alice, bob = start(box, "alice", "bob")
    finish(box, bob, b="1")
    box.run("merge")
    box.run("sync")
    box.git("reset", "--hard", "HEAD~1")
    finish(box, alice, a="1")
    box.run("merge")
    assert {"a", "b"} <= tracked(box)


@pytest.mark.parametrize("options", [[], ["--squash"]])
def test_what_the_user_deletes_after_rebasing_a_merge_stays_deleted(box, options):
    [alice] = start(box, "alice")
    finish(box, alice, a="1", unwanted="1")
    box.run("merge", *options)
    box.git("switch", "-c", "upstream", "HEAD~1")
    commit(box, theirs="x")
    box.git("rebase", "upstream", "main")
    box.git("rm", "unwanted")
    box.git("commit", "-m", "Remove it")
    finish(box, alice, b="1")
    box.run("merge")
    assert tracked(box) == {"a", "b", "theirs", *FILES}


def test_work_that_was_left_out_of_anothers_landing_does_not_count_as_landed(box):
    alice, bob = start(box, "alice", "bob")
    finish(box, alice, a="1")
    box.run("merge")
    box.run("sync")
    box.git("reset", "--hard", "HEAD~1")
    finish(box, bob, b="1")
    box.run("merge", "bob")
    assert "The worktree of alice is kept" in box.run("stop").stderr
    box.run("merge")
    assert {"a", "b"} <= tracked(box)


def test_work_whose_rebased_copy_the_user_drops_is_unmerged_again(box):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    box.run("merge", "--squash")
    box.run("sync")
    box.git("commit", "--amend", "-m", "My own words")
    box.run("sync")
    box.git("reset", "--hard", "HEAD~1")
    box.run("merge")
    assert "a" in tracked(box)
