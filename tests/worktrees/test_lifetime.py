"""Making worktrees, and removing them."""

import shutil
from pathlib import Path

import pytest

from tests.box import SLEEP, is_running, kill, until
from tests.worktrees.shop import branches, commit, finish, start, tracked, with_submodule
from tmuxteam.store.roster import Worktree

PROGRAMS = ("spawn", "--team", "t", "--no-lead", "-ta", "-tb", "--command", SLEEP, "--worktrees")


def assert_nothing_is_left(box):
    assert branches(box) == ["main"] and len(box.git("worktree", "list").splitlines()) == 1
    assert not list(box.home.glob(".local/share/tmuxteam/worktrees/*"))


def test_it_is_made_outside_claude_codes_folder_and_its_base_and_target_are_recorded(box):
    box.repository()
    box.write("draft", "x")
    box.git("config", "status.showUntrackedFiles", "no")
    assert "will not see your uncommitted changes" in box.run(*PROGRAMS).stderr
    path = box.home / ".local/share/tmuxteam/worktrees/t/a"
    assert box.member("a").worktree == Worktree(str(path), "tmuxteam/t/a", box.git("rev-parse", "HEAD"), "main")
    assert not (path / "draft").exists()


def test_one_of_the_first_release_still_opens_and_lands(box):
    box.repository()
    dropped = commit(box, mistake="x")
    box.programs("alice")
    box.run("stop")
    path = box.root / "tmuxteam-worktrees/t/alice"
    box.git("worktree", "add", "-q", "-b", "tmuxteam/t/alice", path, "HEAD")
    roster = box.team().folder / "roster.json"
    old = f'"worktree":{{"path":"{path}","branch":"tmuxteam/t/alice"}}'
    roster.write_text(roster.read_text().replace('"worktree":null', old).replace(str(box.project), str(path)))
    box.write(path / "a", "uncommitted")
    box.git("reset", "--hard", "HEAD~1")
    assert box.json("resume")["members"][0]["cwd"] == str(path)
    assert "uncommitted changes" in box.run("stop").stderr
    box.run("merge")
    assert tracked(box) == {"README", "a"} and dropped not in box.git("rev-list", "HEAD") and not path.exists()


def test_listed_ignored_files_and_claude_codes_are_copied_and_are_no_work(box):
    box.repository(**{".gitignore": ".env\nconfig/\nother\n", ".worktreeinclude": ".env\r\nconfig/\r\ndraft\r\n"})
    for name in (".env", "config/deep/key", "other", "draft", ".claude/hooks/gate.sh", ".claude/worktrees/x/y"):
        box.write(name, name)
    alice, bob = start(box, "alice", "bob")
    copied = {str(path.relative_to(alice)) for path in alice.rglob("*") if path.is_file()} - tracked(box)
    assert copied == {".git", ".env", "config/deep/key", ".claude/hooks/gate.sh", ".claude/.gitignore"}
    assert not box.git("status", "--porcelain", cwd=alice)
    box.write(bob / ".env", "changed")
    assert "files that git ignores: .env" in box.run("stop").stderr
    assert bob.exists() and not alice.exists()


def test_submodules_are_filled_followed_and_removed(box):
    with_submodule(box)
    shutil.rmtree(box.folder / "library")  # so only the user's copy has it
    settings = (box.project / ".git/config").read_text()
    [alice] = start(box, "alice")
    assert (alice / "sub/lib.txt").exists() and not box.git("status", "--porcelain", cwd=alice)
    commit(box, box.project / "sub", newer="x")
    box.git("commit", "-qam", "Move the submodule")
    box.run("sync")
    assert (alice / "sub/newer").exists()
    finish(box, alice, a="1")
    box.run("merge", "--check", "test -e sub/newer")
    box.run("stop")
    assert_nothing_is_left(box)
    assert (box.project / ".git/config").read_text().startswith(settings)
    box.run("cleanup", "t", "--purge", "--yes")
    assert not box.team().exists


def test_files_in_an_empty_submodule_folder_keep_the_worktree(box):
    with_submodule(box)
    box.git("submodule", "deinit", "-q", "sub")
    assert "git submodule update --init" in box.run(*PROGRAMS).stderr
    written = box.write(Path(box.member("a").cwd, "sub/new"), "x")
    assert "sub is a submodule that is not filled" in box.run("stop").stderr
    assert "is kept" in box.run("cleanup", "t", "--purge", "--yes", code=1).stdout and written.exists()


def test_setups_run_side_by_side_before_their_members_and_leave_no_work(box):
    box.repository()
    meet = f"touch {box.folder}/$TMUXTEAM_AGENT.up; until [ -e {box.folder}/a.up -a -e {box.folder}/b.up ]; do :; done"
    program = f"sh -c 'cat ready > {box.folder}/$TMUXTEAM_AGENT.saw; exec {SLEEP}'"
    setup = f"{meet}; echo yes > ready; mkdir -p cache/x; touch cache/x/y; chmod -R a-w cache"
    notes = box.run(*PROGRAMS, "--command", program, "--setup", setup).stderr
    assert "The setup of a runs" in notes and "The setup of b passed" in notes
    until(lambda: [path.read_text() for path in box.folder.glob("*.saw")] == ["yes\n"] * 2)
    assert "No member of team t has unmerged work" in box.run("merge").stdout
    box.run("stop")
    assert_nothing_is_left(box)
    assert "The setup of a passed" in box.run("resume").stderr
    assert (
        "The setup of c runs: touch own"
        in box.run("add", "c", "--worktree", "--setup", "touch own", "--command", SLEEP).stderr
    )


def test_a_setup_that_fails_shows_its_output_and_rolls_everything_back(box):
    box.repository()
    pid = box.folder / "pid"
    slow = f"touch litter; echo $$ > {pid}; exec {SLEEP}"
    setup = f"if [ $TMUXTEAM_AGENT = a ]; then {slow}; fi; until [ -s {pid} ]; do :; done; echo no such package; exit 7"
    error = box.error(*PROGRAMS, "--setup", setup)
    assert "The setup of b failed with exit code 7" in error and "\nno such package" in error
    assert not is_running(int(pid.read_text())) and box.json("ls") == []
    assert_nothing_is_left(box)
    box.programs("a")
    assert "The setup of b failed" in box.error("add", "b", "--worktree", "--setup", "false", "--command", SLEEP)
    assert "no worktree to run it in" in box.error("add", "b", "--setup", "true", "--command", SLEEP)
    assert_nothing_is_left(box)


@pytest.mark.parametrize("victim", ["spawn", "supervisor"])
def test_a_spawn_that_is_killed_during_a_setup_leaves_nothing(box, victim):
    box.repository()
    spawning = box.start(*PROGRAMS, "--setup", f"rm README; echo $$ > {box.folder}/$TMUXTEAM_AGENT.pid; exec {SLEEP}")
    until(lambda: [bool(path.read_text()) for path in box.folder.glob("*.pid")] == [True, True])
    assert "no unmerged changes" in box.run("diff", "a").stdout
    if victim == "spawn":
        spawning.kill()
        until(lambda: not box.team().exists)
    else:
        kill(box.team().run().supervisor.pid)
        box.run("cleanup", "--yes")
    assert not any(is_running(int(path.read_text())) for path in box.folder.glob("*.pid"))
    assert_nothing_is_left(box)


def test_a_team_files_setup_needs_trust(box):
    box.repository(**{"team.toml": 'lead = false\nworktrees = true\nsetup = "touch ready"\n'})
    assert "set up worktrees with touch ready" in box.error("spawn", "-f", "team.toml")
    [member] = box.spawn("-f", "team.toml", "--trust", "-ta", "--command", SLEEP)["members"]
    assert Path(member["cwd"], "ready").exists()


def test_a_checkout_that_fails_does_not_block_the_retry(box):
    box.repository(**{".gitattributes": "big filter=broken\n", "big": "x"})
    for key, value in {"smudge": "false", "clean": "cat", "required": "true"}.items():
        box.git("config", f"filter.broken.{key}", value)
    assert "could not be made" in box.error(*PROGRAMS)
    assert_nothing_is_left(box)
    box.git("config", "filter.broken.smudge", "cat")
    box.run(*PROGRAMS)


def test_a_branch_that_was_there_before_is_left_alone(box):
    box.repository()
    box.git("branch", "tmuxteam/t/b")
    assert "already exists" in box.error(*PROGRAMS)
    assert branches(box) == ["main", "tmuxteam/t/b"]


def test_dirty_and_unmerged_work_is_kept_and_reported(box):
    alice, bob = start(box, "alice", "bob")
    box.write(alice / "draft", "x")
    box.git("commit", "--allow-empty", "-m", "Mine", cwd=bob)
    kill(box.json("status")["supervisor_pid"])
    listed = box.run("cleanup", "--yes").stdout
    assert "uncommitted changes" in listed and "unmerged commits" in listed and "tmuxteam merge --team t" in listed
    assert "is kept" in box.run("cleanup", "t", "--purge", "--yes", code=1).stdout
    assert (alice / "draft").exists() and bob.exists() and box.team().exists


def test_only_a_branch_of_the_users_counts_as_holding_work(box):
    alice, bob, carol = start(box, "alice", "bob", "carol")
    finish(box, alice, a="1")
    box.git("merge", "tmuxteam/t/alice", cwd=bob)
    box.git("switch", "--detach", "tmuxteam/t/alice")
    box.git("tag", "looked-at")
    finish(box, carol, c="1")
    box.git("branch", "backup", cwd=alice)
    box.git("branch", "mine", box.git("commit-tree", "-m", "More", "-p", "tmuxteam/t/carol", "HEAD^{tree}"))
    box.run("stop")
    assert branches(box) == ["backup", "main", "mine", "tmuxteam/t/alice", "tmuxteam/t/bob"] and alice.exists()


def test_ignored_output_keeps_a_worktree_but_caches_do_not(box):
    box.repository(**{".gitignore": "out/\n.mypy_cache/\n"})
    alice, bob = start(box, "alice", "bob")
    box.write(alice / "out/report.md", "findings")
    box.write(bob / ".mypy_cache/a", "")
    box.write(bob / "__pycache__/a.pyc", "")
    assert "files that git ignores: out/report.md" in box.run("stop").stderr
    assert (alice / "out/report.md").exists() and not bob.exists()


@pytest.mark.parametrize("damage", ["rm .git", "rm .git; git init -q", "git worktree lock .", "git bisect start"])
def test_a_worktree_in_an_odd_state_is_kept(box, damage):
    [alice] = start(box, "alice")
    box.run("-c", damage, program="sh", cwd=alice)
    assert "is kept" in box.run("stop").stderr and alice.exists()


def test_the_branch_of_a_deleted_worktree_is_kept_and_lands(box):
    [alice] = start(box, "alice")
    finish(box, alice, a="1")
    shutil.rmtree(alice)
    assert "The branch tmuxteam/t/alice is kept" in box.run("stop").stderr
    box.run("merge")
    assert "a" in tracked(box)
    assert_nothing_is_left(box)


def test_an_edit_in_a_repository_that_the_setup_cloned_is_kept(box):
    library = box.folder / "library"
    library.mkdir()
    box.git("init", "-q", cwd=library)
    commit(box, library, **{"lib.txt": "library\n"})
    [alice] = start(box, "alice", extra=["--setup", f"git clone -q {library} vendor"])
    finish(box, alice, **{"vendor/lib.txt": "a day's work\n"})
    box.run("stop")
    assert alice.exists()


def test_ignored_files_in_a_submodule_keep_the_worktree(box):
    with_submodule(box)
    box.write(box.home / ".config/git/ignore", "*.csv\n")
    [alice] = start(box, "alice")
    box.write(alice / "sub/results.csv", "a day's work\n")
    box.run("stop")
    assert alice.exists()


def test_a_member_that_is_stopped_during_its_setup_is_not_added_and_its_mail_is_accounted_for(box):
    start(box, "alice")
    adding = box.start("add", "bob", "--worktree", "--command", SLEEP, "--setup", f"touch {box.folder}/up; {SLEEP}")
    until((box.folder / "up").exists)
    box.run("send", "bob", "hello", "--as", "alice")
    box.run("stop", "bob")
    assert adding.wait() == 1 and branches(box) == ["main", "tmuxteam/t/alice"]
    assert "Your mail to bob was not delivered" in box.run("inbox", "--as", "alice").stdout


def test_what_a_member_wrote_before_it_failed_to_start_is_kept_and_named(box):
    box.repository()
    fails = ("--command", "sh -c 'echo x > run.log; exit 1'")
    assert "is kept, with its branch tmuxteam/t/c" in box.error(*PROGRAMS[:4], "-tc", "--worktrees", *fails)
    box.programs("a")
    assert "is kept, with its branch tmuxteam/t/b" in box.error("add", "b", "--worktree", *fails)


def test_teams_of_one_name_under_two_roots_have_their_own_worktrees(box):
    [first] = start(box, "alice")
    box.run("stop")
    [second] = start(box, "alice", env={"CLAUDE_CONFIG_DIR": str(box.home / ".claude-work")})
    assert first != second
