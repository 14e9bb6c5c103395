"""Landing the work, and refusing to."""

import shutil
import signal

import pytest

from tests.box import SLEEP, is_running, kill, until
from tests.worktrees.shop import branches, commit, everything, finish, refused, start, tracked, with_submodule


def test_it_lands_everyones_commits_with_a_merge_commit_of_the_users(box):
    alice, bob = start(box, "alice", "bob")
    finish(box, alice, "Write a", a="from alice")
    finish(box, bob, b="from bob")
    box.write("mine", "untracked")
    box.write("kept", "uncommitted")
    merged = box.json("merge")
    assert merged == {"team": "t", "branch": "main", "merged": ["alice", "bob"], "commit": box.git("rev-parse", "HEAD")}
    assert (box.project / "a").read_text() == "from alice"
    assert box.git("status", "--porcelain") == " M kept\n?? mine"
    assert box.git("log", "--first-parent", "--format=%an %cn %s", "-2").splitlines() == [
        "The User The User Merge the work of bob",
        "The User The User Merge the work of alice",
    ]
    assert "Task 1: Write a" in box.git("log", "--format=%s")
    assert "No member of team t has unmerged work" in box.run("merge").stdout
    box.run("stop")
    assert not alice.parent.exists() and branches(box) == ["main"]
    assert "| b | bob |" in box.run("report").stdout
    box.run("resume")
    assert (alice / "b").exists()


def test_a_dry_run_lists_teammates_commits_files_and_conflicts(box):
    folders = alice, bob, carol = start(box, "alice", "bob", "carol")
    finish(box, alice, "Rewrite it", shared="alice\n")
    finish(box, carol, c="1\n2\n")
    before = everything(box, *folders)
    listed = box.run("merge", "--dry-run").stdout
    assert "Team t, into main" in listed and "Task 1: Rewrite it" in listed and "c (+2 -0)" in listed
    assert everything(box, *folders) == before
    finish(box, bob, shared="bob\n")
    facts = box.json("merge", "--dry-run", code=1)
    assert [each["name"] for each in facts["teammates"]] == ["alice", "bob", "carol"]
    assert facts["conflicts"] == [{"name": "bob", "files": ["shared"], "against": "the work of alice"}]
    assert "conflict" not in box.run("inbox", "--as", "bob").stdout


def test_a_conflict_goes_to_the_teammate_once_and_then_merges(box):
    folders = alice, bob = start(box, "alice", "bob")
    finish(box, alice, shared="alice\n")
    finish(box, bob, shared="bob\n")
    for _ in range(2):
        assert "bob conflicts in shared with the work of alice" in refused(box, folders, "merge")
    [told] = [mail["text"] for mail in box.json("inbox", "--as", "bob") if "conflicts in shared" in mail["text"]]
    box.git("merge", told.split("`git merge ")[1].split("`")[0], cwd=bob, code=1)
    assert "bob has yet to resolve shared" in refused(box, folders, "merge", "--force")
    commit(box, bob, shared="both\n")
    box.run("merge")
    assert (box.project / "shared").read_text() == "both\n"


def test_a_conflict_after_the_end_says_how_to_resolve_it(box):
    [alice] = start(box, "alice")
    finish(box, alice, shared="alice\n")
    commit(box, shared="user\n")
    box.run("stop")
    error = refused(box, [alice], "merge")
    assert "with main" in error and "tmuxteam resume" in error and str(alice) in error


def test_a_squash_is_one_commit_with_the_tasks_as_its_message_and_frees_the_worktrees(box):
    alice, bob = start(box, "alice", "bob")
    finish(box, alice, "Add a", a="1\n")
    finish(box, bob, "Add b", b="1\n")
    box.run("merge", "--squash")
    assert box.git("log", "--format=%an", "--topo-order").split("\n") == ["The User", "test"]
    assert box.git("log", "-1", "--format=%B") == "Add a; Add b\n\n- Add a (alice)\n- Add b (bob)"
    commit(box, b="the user's\n")
    finish(box, alice, "Change a", a="2\n")
    finish(box, bob, "Add c", c="1\n")
    box.run("merge", "--squash")
    assert box.git("log", "-1", "--format=%s") == "Change a; Add c"
    assert [(box.project / name).read_text() for name in "abc"] == ["2\n", "the user's\n", "1\n"]
    box.run("stop")
    assert branches(box) == ["main"]


def test_another_branch_is_made_and_the_checkout_is_left_alone(box):
    [alice] = start(box, "alice")
    finish(box, alice, shared="alice\n")
    box.write("shared", "uncommitted")
    assert "overwrite your own uncommitted shared" in refused(box, [alice], "merge")
    box.run("merge", "--to", "review/me")
    finish(box, alice, more="x")
    box.run("merge", "--to", "review/me", "--squash")
    assert box.git("show", "review/me:shared") == "alice" and "more" in tracked(box, "review/me")
    assert box.git("status", "--porcelain", "--branch") == "## main\n M shared"
    box.run("stop")
    assert branches(box) == ["main", "review/me"]


@pytest.mark.parametrize("name", ["a b", "-x", "HEAD", "tmuxteam/t/alice", "", "elsewhere", "main/sub"])
def test_a_branch_that_cannot_take_it_is_refused(box, name):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    box.git("worktree", "add", "-q", "-b", "elsewhere", box.folder / "elsewhere")
    assert name in refused(box, [alice], "merge", f"--to={name}")


def test_a_check_sees_the_merged_result_away_from_the_checkout(box):
    folders = alice, bob = start(box, "alice", "bob")
    finish(box, alice, a="1")
    finish(box, bob, b="1")
    for options in ([], ["--dry-run"]):
        error = refused(box, folders, "merge", *options, "--check", "touch litter; cat a b; echo ' is wrong'; exit 3")
        assert "11 is wrong" in error and "exit code 3" in error
    assert "The check passed" in box.run("merge", "--check", "touch litter; test -e a -a -e b").stderr
    assert tracked(box) == {"a", "b", "kept", "shared"} and not box.git("status", "--porcelain")


def test_a_team_files_check_needs_trust_and_holds_unless_the_user_gives_another(box):
    box.repository(**{"team.toml": 'check = "test -e b"\n'})
    assert "check merges with test -e b" in box.error("spawn", "-f", "team.toml")
    [alice] = start(box, "alice", extra=["-f", "team.toml", "--trust"])
    finish(box, alice, a="1")
    assert "The check failed" in refused(box, [alice], "merge")
    box.run("merge", "--check", "")
    assert "a" in tracked(box)


def test_a_commit_that_the_user_makes_during_the_check_is_not_lost(box):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    assert "has moved" in box.error("merge", "--check", f"git -C {box.project} commit --allow-empty -m Meanwhile")
    assert box.git("log", "-1", "--format=%s") == "Meanwhile"


def test_ctrl_c_does_not_leave_the_checkout_half_changed(box):
    box.repository(**{".gitattributes": "slow filter=slow\n"})
    [alice] = start(box, "alice")
    finish(box, alice, a="1", slow="1")
    wait = f"[ -z $GIT_INDEX_FILE ] && touch {box.folder}/began && until [ -e {box.folder}/go ]; do sleep 0.01; done"
    box.git("config", "filter.slow.smudge", f"{wait}; cat")
    merging = box.start("merge")
    until((box.folder / "began").exists)
    merging.send_signal(signal.SIGINT)
    merging.wait()
    box.write(box.folder / "go", "")
    until(lambda: "slow" in tracked(box))
    assert not box.git("status", "--porcelain")


def test_a_killed_merge_leaves_nothing_that_lasts(box):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    merging = box.start("merge", "--check", f"echo $$ > {box.folder}/pid; exec {SLEEP}")
    pid = int(until(lambda: (box.folder / "pid").exists() and (box.folder / "pid").read_text()))
    assert "Another merge" in box.error("merge")
    merging.terminate()
    merging.wait()
    assert not is_running(pid) and "_merge" not in box.git("worktree", "list")
    box.run("merge", "--check", "kill -9 $PPID", code=-9)
    box.run("stop")
    assert "_merge" not in box.git("worktree", "list") and "a" not in tracked(box)


@pytest.mark.parametrize("where", [".gitignore", ".git/info/exclude", "../home/.config/git/ignore"])
@pytest.mark.parametrize("by_itself", [False, True])
def test_what_the_users_checkout_ignores_is_never_overwritten_or_committed(box, where, by_itself):
    alice, bob = start(box, "alice", "bob")
    box.write(where, ".env\n")
    box.write(".env", "SECRET=1\n")
    finish(box, bob, **{".env": "SECRET=1\n", "b": "1"})
    if by_itself:
        commit(box, alice, **{".env": "FAKE=1\n"})
        assert "alice has committed .env" in refused(box, [alice], "merge", "--force")
        box.git("rm", ".env", cwd=alice)
    else:
        box.write(alice / ".env", "FAKE=1\n")
    finish(box, alice, a="1")
    if where == ".gitignore" and not by_itself:
        assert "ignores .env" in refused(box, [alice], "merge")
    assert by_itself or ".env" in box.run("merge", "--dry-run", "--force").stderr
    box.run("merge", "--force")
    assert (box.project / ".env").read_text() == "SECRET=1\n" and {"a", "b"} <= tracked(box)
    assert not box.git("log", "--full-history", "--", ".env")


@pytest.mark.parametrize(("mine", "theirs"), [("new", "new"), ("new", "new/file"), ("new/file", "new")])
def test_the_users_untracked_files_are_in_the_way(box, mine, theirs):
    [alice] = start(box, "alice")
    finish(box, alice, **{theirs: "theirs"})
    box.write(mine, "mine")
    assert f"uncommitted {mine}" in refused(box, [alice], "merge", "--force")


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [("rebase", ["rebase", "other"]), ("merge", ["merge", "other"]), ("bisect", ["bisect", "start"])],
)
def test_it_refuses_while_the_user_is_in_the_middle_of_something(box, operation, arguments):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    box.git("switch", "-c", "other")
    commit(box, shared="other\n")
    box.git("switch", "main")
    commit(box, shared="main\n")
    box.git(*arguments, code=None)
    assert f"middle of a {operation}" in refused(box, [alice], "merge")


def test_a_running_programs_draft_lands_only_by_force(box):
    alice, bob = start(box, "alice", "bob")
    box.write(alice / "draft", "x")
    finish(box, bob, b="1")
    assert "alice is still working" in refused(box, [alice, bob], "merge")
    box.run("merge", "bob")
    assert "Forced" in box.run("merge", "--force").stderr
    assert "draft" in tracked(box) and not box.git("status", "--porcelain", cwd=alice)


def test_work_that_the_gate_refused_lands_only_once_it_passes(box):
    box.hook("TaskCompleted", "test ! -e broken || { echo 'it is broken' >&2; exit 2; }")
    [alice] = start(box, "alice")
    commit(box, alice, broken="x", a="1")
    box.run("task", "add", "one", "--owner", "alice")
    assert "it is broken" in box.error("task", "done", "1")  # the user says so, but the worktree is judged
    kill(box.member("alice").process.pid)
    box.reaches("alice", "dead")
    assert "refused the work of alice on task #1" in refused(box, [alice], "merge")
    (alice / "broken").unlink()
    box.run("task", "done", "1", "--as", "alice")
    box.run("merge")
    assert tracked(box) == {"a", "kept", "shared"}


def test_odd_names_links_modes_and_changes_of_kind_land(box):
    box.repository(**{"file": "x", "folder/a": "x", "linked/a": "x", "tool": "x"})
    [alice] = start(box, "alice")
    (alice / "file").unlink()
    shutil.rmtree(alice / "folder")
    (alice / "linked").rename(alice / "moved")
    (alice / "linked").symlink_to("moved")
    (alice / "tool").chmod(0o755)
    names = ["file/a", "folder", ":(top)x", "-n", "a b\n*", "caf\udce9"]
    for name in names:
        box.write(alice / name, b"\xff\0")
    box.run("stop")
    assert len(box.json("diff")["teammates"][0]["files"]) == 12
    box.json("merge", "--dry-run")
    box.json("merge")
    assert all((box.project / name).read_bytes() == b"\xff\0" for name in names)
    assert (box.project / "linked").is_symlink() and box.git("ls-files", "--stage", "tool").startswith("100755")
    assert not box.git("status", "--porcelain") and not alice.exists()


def test_a_repository_inside_a_worktree_is_refused_until_it_is_plain_files(box):
    [alice] = start(box, "alice")
    box.write(alice / "app/main.py", "code")
    box.git("init", "-q", cwd=alice / "app")
    finish(box, alice, a="1")
    assert "delete app/.git" in refused(box, [alice], "merge")
    commit(box, alice / "app", **{"main.py": "code"})
    box.git("add", "-A", cwd=alice)
    box.git("commit", "-qm", "All", cwd=alice)
    assert "an empty folder would land" in refused(box, [alice], "merge", "--force")
    shutil.rmtree(alice / "app/.git")
    box.git("rm", "-q", "--cached", "app", cwd=alice)
    finish(box, alice)
    box.run("merge")
    assert (box.project / "app/main.py").read_text() == "code"


def test_work_inside_a_submodule_is_refused(box):
    with_submodule(box)
    [alice] = start(box, "alice")
    finish(box, alice, **{"sub/lib.txt": "changed", "a": "1"})
    assert "sub is a repository of its own" in refused(box, [alice], "merge")
    commit(box, alice / "sub", **{"lib.txt": "changed"})
    box.git("commit", "-qam", "Move the submodule", cwd=alice)
    assert "only its worktree has" in refused(box, [alice], "merge", "--force")


def test_the_running_team_is_meant_or_else_the_one_started_last(box):
    [crashed] = start(box, "draft", team="crashed")
    commit(box, crashed, draft="1")
    kill(box.json("status")["supervisor_pid"])
    [alice] = start(box, "alice")
    commit(box, alice, a="1")
    assert box.json("diff")["team"] == "t"
    box.run("stop", "--team", "t")
    assert box.json("report")["name"] == "t" and "Team t" in box.run("logs").stderr
    assert "(team t)" in box.run("merge").stdout and tracked(box) == {"a", "kept", "shared"}


def test_a_member_with_no_worktree_is_named(box):
    box.repository()
    box.programs("alice")
    for command in ("diff", "merge", "sync"):
        assert "No member of team t has a worktree" in box.error(command)
        assert "alice of team t has no worktree" in box.error(command, "alice")


def test_a_submodule_made_into_plain_files_as_advised_lands(box):
    with_submodule(box)
    [alice] = start(box, "alice")
    box.write(alice / "sub/lib.txt", "changed\n")
    assert "delete sub/.git" in box.error("merge")
    shutil.rmtree(alice / "sub/.git")
    box.git("rm", "--cached", "sub", cwd=alice)
    box.run("diff")
    finish(box, alice)
    box.run("merge", "--to", "pr")


def test_a_submodule_bump_can_be_checked(box):
    with_submodule(box)
    new = commit(box, box.folder / "library", **{"lib.txt": "v2\n"})
    [alice] = start(box, "alice")
    box.git("fetch", "-q", cwd=alice / "sub")
    box.git("checkout", "-q", new, cwd=alice / "sub")
    box.git("add", "sub", cwd=alice)
    finish(box, alice)
    box.run("merge", "--check", "grep v2 sub/lib.txt")


def test_a_gates_refusal_ends_when_the_same_gate_passes_there(box):
    box.hook("TaskCompleted", "test ! -e broken || exit 2")
    alice, _ = start(box, "alice", "bob")
    box.write(alice / "broken", "x")
    box.run("task", "add", "one", "--owner", "alice")
    box.error("task", "done", "1", "--as", "alice")
    box.run("task", "assign", "1", "bob")
    box.run("task", "done", "1", "--as", "bob")
    (alice / "broken").unlink()
    finish(box, alice, a="1")
    box.run("merge")


def test_deleting_a_refused_task_does_not_clear_the_refusal(box):
    box.hook("TaskCompleted", "test ! -e broken || exit 2")
    [alice] = start(box, "alice")
    commit(box, alice, broken="x")
    box.run("task", "add", "one", "--owner", "alice")
    box.error("task", "done", "1", "--as", "alice")
    box.run("task", "rm", "1")
    box.error("merge")


def test_a_dead_teammates_draft_and_stash_are_named(box):
    [alice] = start(box, "alice")
    box.write(alice / "kept", "put aside")
    box.git("stash", cwd=alice)
    box.write(alice / "shared", "half a li")
    kill(box.member("alice").process.pid)
    notes = box.run("merge").stderr
    assert "may be a draft" in notes and "git stash list" in notes
