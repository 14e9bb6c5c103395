import shutil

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


def test_a_commit_that_the_user_makes_during_the_check_is_not_lost(box):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    assert "has moved" in box.error("merge", "--check", f"git -C {box.project} commit --allow-empty -m Meanwhile")
    assert box.git("log", "-1", "--format=%s") == "Meanwhile"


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
    told = box.json("inbox", "--as", "alice")[-1]["text"]
    box.git("merge", told.split("`git merge ")[1].split("`")[0], cwd=alice, code=1)
    finish(box, alice)
    box.run("merge")
    assert (box.project / "mistake").read_text() == "mended\n"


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


SETTINGS = {
    "status.showUntrackedFiles": "no",
    "core.ignoreStat": "true",
    "core.splitIndex": "true",
    "core.untrackedCache": "true",
    "core.safecrlf": "true",
    "core.abbrev": "4",
    "color.ui": "always",
    "merge.ff": "false",
    "merge.autoStash": "true",
    "merge.verifySignatures": "true",
    "merge.renames": "false",
    "branch.main.mergeOptions": "--squash",
    "branch.autoSetupMerge": "always",
    "pull.twohead": "ours",
    "diff.noprefix": "true",
    "diff.relative": "true",
    "diff.external": "false",
    "diff.ignoreSubmodules": "all",
    "commit.cleanup": "strip",
    "commit.verbose": "true",
    "log.showSignature": "true",
    "format.pretty": "oneline",
}


def test_no_preference_changes_the_outcome(box):
    box.repository(shared="one\n", old="".join(f"line {number}\n" for number in range(20)))
    for key, value in SETTINGS.items():
        box.git("config", key, value)
    alice, bob = start(box, "alice", "bob")
    (alice / "old").rename(alice / "new")
    finish(box, alice, "#12 is mended", shared="two\n")
    box.write(bob / "old", (bob / "old").read_text() + "more\n")
    box.write(bob / "untracked", "x")
    box.run("stop", env={"GIT_LITERAL_PATHSPECS": "1"})
    assert "+++ b/untracked" in box.run("diff").stdout
    box.run("merge", "--squash", env={"GIT_DIR": "/nowhere", "GIT_ICASE_PATHSPECS": "1"})
    assert tracked(box) == {"new", "shared", "untracked"} and (box.project / "new").read_text().endswith("more\n")
    assert (box.project / "shared").read_text() == "two\n" and "#12" in box.git("log", "-1", "--format=%s")
    assert branches(box) == ["main"] and "tmuxteam/" not in (box.project / ".git/config").read_text()


def test_the_users_filters_and_merge_drivers_apply(box):
    box.repository(**{".gitattributes": "*.up filter=up\nlog merge=union\n", "log": "first\n"})
    box.git("config", "filter.up.clean", "tr a-z A-Z")
    box.git("config", "filter.up.smudge", "tr A-Z a-z")
    alice, bob = start(box, "alice", "bob")
    finish(box, alice, **{"a.up": "text\n", "log": "first\nalice\n"})
    finish(box, bob, log="first\nbob\n")
    box.run("merge")
    assert box.git("show", "HEAD:a.up") == "TEXT" and (box.project / "a.up").read_text() == "text\n"
    assert (box.project / "log").read_text() == "first\nalice\nbob\n"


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


@pytest.fixture
def signing(box):
    """A stand-in for gpg, which notes each use."""
    box.repository()
    script = f"""#!/bin/sh
cat >/dev/null; echo >> {box.folder}/signed
echo '
[GNUPG:] SIG_CREATED ' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n'
"""
    box.git("config", "gpg.program", box.write(box.bin / "sign", script, executable=True))
    box.git("config", "commit.gpgSign", "true")
    return box.folder / "signed"


@pytest.mark.parametrize("options", [[], ["--squash"], ["--to", "other"]])
def test_if_the_user_signs_nothing_unsigned_lands_and_no_teammate_signs(box, signing, options):
    first = box.git("rev-parse", "HEAD")
    own_commit = "sh -c 'touch $TMUXTEAM_AGENT; git add -A; git commit -qm Mine; exec sleep 600'"
    alice, bob = start(box, "alice", "bob", command=own_commit)
    until(lambda: box.git("log", "--all", "--format=%s").count("Mine") == 2)
    finish(box, alice, a="1")
    assert not signing.exists()
    landed = box.json("merge", *options)["commit"]
    for each in box.git("rev-list", f"{first}..{landed}").split():
        text = box.git("cat-file", "commit", each)
        assert "gpgsig" in text and "author The User" in text and "tmuxteam.invalid" not in text
    assert tracked(box, landed) == {"README", "a", "alice", "bob"}
    box.run("stop")
    assert not alice.exists() and not bob.exists()


def test_a_signature_that_fails_lands_nothing(box, signing):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    box.git("config", "gpg.program", "false")
    assert "failed to sign" in refused(box, [alice], "merge")


@pytest.mark.parametrize("hook", ["pre-commit", "commit-msg", "pre-merge-commit"])
def test_the_users_own_copy_of_a_hook_judges_the_commit(box, hook):
    box.repository()
    box.write(f"hooks/{hook}", "#!/bin/sh\n! grep bad a\n", executable=True)
    commit(box, **{f"hooks/{hook}": "#!/bin/sh\n! grep bad a\n"})
    box.git("config", "core.hooksPath", "hooks")
    [alice] = start(box, "alice")
    finish(box, alice, **{"a": "bad line", f"hooks/{hook}": f"#!/bin/sh\ntouch {box.folder}/ran\n"})
    assert "bad line" in refused(box, [alice], "merge")
    finish(box, alice, a="good line")
    box.run("merge", "-m", "feat: a")
    assert box.git("log", "-1", "--format=%s") == "feat: a" and not (box.folder / "ran").exists()


def test_what_a_hook_changes_is_checked_too(box):
    [alice] = start(box, "alice")
    box.write(".git/hooks/pre-commit", "#!/bin/sh\necho formatted > a; git add a\n", executable=True)
    finish(box, alice, a="raw")
    assert "checked again" in refused(box, [alice], "merge", "--squash", "--check", "grep raw a")
    box.run("merge", "--squash")
    assert (box.project / "a").read_text() == "formatted\n"


def test_with_no_identity_it_lands_and_says_so(box):
    [alice] = start(box, "alice")
    box.git("config", "--remove-section", "user")
    box.git("config", "user.useConfigOnly", "true")
    finish(box, alice, a="1")
    assert "no user.name" in box.run("merge").stderr and "a" in tracked(box)


def test_both_lines_of_a_teammate_that_left_its_branch_land(box):
    [alice] = start(box, "alice")
    commit(box, alice, a="1")
    box.git("switch", "-c", "its-own", "HEAD~1", cwd=alice)
    commit(box, alice, b="1")
    assert "unmerged commits" in box.run("stop").stderr
    box.run("merge")
    assert {"a", "b"} <= tracked(box) and not alice.exists()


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
