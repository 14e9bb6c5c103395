"""The user's settings, filters, hooks and signature, and the kinds of repository."""

import shutil

import pytest

from tests.box import until
from tests.worktrees.shop import FILES, branches, commit, finish, refused, start, tracked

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


@pytest.mark.parametrize("how", ["ignoreStat", "--assume-unchanged", "--skip-worktree"])
def test_an_edit_behind_an_index_flag_is_not_lost(box, how):
    box.repository(**FILES)
    if how == "ignoreStat":
        box.git("config", "core.ignoreStat", "true")
    [alice] = start(box, "alice")
    commit(box, alice, a="draft\n")
    if how != "ignoreStat":
        box.git("update-index", how, "a", cwd=alice)
    finish(box, alice, a="the final version\n")
    box.run("stop")
    box.run("merge")
    assert (box.project / "a").read_text() == "the final version\n"


@pytest.mark.parametrize("strategy", ["ours", "subtree"])
def test_pull_twohead_does_not_change_the_landing(box, strategy):
    [alice] = start(box, "alice")
    box.git("config", "pull.twohead", strategy)
    finish(box, alice, a="1")
    box.run("stop")
    landed = box.json("merge")["commit"]
    assert "a" in tracked(box) and box.git("rev-parse", "HEAD") == landed


@pytest.mark.parametrize(
    "kind", ["sparse", "sparse-index", "linked", "submodule", "shallow", "sha256", "crlf", "ssh", "tag"]
)
def test_it_works_in_this_kind_of_repository(box, kind):
    files = FILES | {"in/a": "a\n", "out/b": "b\n"}
    if kind == "sha256":
        box.git("init", "-q", "-b", "main", "--object-format=sha256")
    box.repository(**files)
    commit(box, second="x\n")
    if kind.startswith("sparse"):
        box.git("sparse-checkout", "set", *(["--sparse-index"] if "index" in kind else []), "in")
    elif kind == "linked":
        box.git("worktree", "add", "-q", "-b", "side", box.folder / "a b")
        box.project = box.folder / "a b"
    elif kind == "submodule":
        outer = box.folder / "outer"
        outer.mkdir()
        box.git("init", "-q", cwd=outer)
        box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", box.project, "inner", cwd=outer)
        box.project = outer / "inner"
    elif kind == "shallow":
        box.git("config", "uploadpack.allowFilter", "true")
        box.git("clone", "-q", "--depth=1", "--filter=blob:none", f"file://{box.project}", box.folder / "clone")
        box.project = box.folder / "clone"
    elif kind == "crlf":
        box.git("config", "core.autocrlf", "true")
    elif kind == "ssh":
        if not shutil.which("ssh-keygen"):
            pytest.skip("needs ssh-keygen")
        box.run("-q", "-t", "ed25519", "-N", "", "-f", box.home / "key", program="ssh-keygen")
        for key, value in {"gpg.format": "ssh", "user.signingKey": "~/key", "commit.gpgSign": "true"}.items():
            box.git("config", "--global", key, value)
    elif kind == "tag":
        box.git("tag", "main", "HEAD~1")
        box.git("tag", "tmuxteam/t/alice", "HEAD~1")
    alice, bob = start(box, "alice", "bob")
    finish(box, alice, **{"in/a": "alice\n", "out/new": "n\n"})
    finish(box, bob, **{"out/b": "bob\n"})
    commit(box, mine="x\n")
    box.run("sync")
    box.run("merge", "--check", "grep alice in/a")
    assert ("BEGIN SSH SIGNATURE" in box.git("cat-file", "commit", "HEAD")) == (kind == "ssh")
    box.run("sync")
    assert tracked(box) == {*files, "second", "mine", "out/new"} and box.git("show", "HEAD:out/b") == "bob"
    box.run("stop")
    assert not alice.exists() and not bob.exists() and box.git("status", "--short") == ""


def test_it_works_with_a_home_that_is_a_link_and_a_repository(box):
    real = box.folder / "real home"
    box.home.rename(real)
    box.home.symlink_to(real)
    box.git("init", "-q", cwd=real)
    box.repository(**FILES, **{"sub dir/x": "x"})
    [alice] = start(box, "alice", cwd=box.project / "sub dir")
    commit(box, alice, a="1")
    box.run("merge", "--check", "test -e a")
    box.run("stop")
    assert "sub dir/a" in tracked(box) and not alice.exists()


def test_what_a_hook_adds_for_one_teammate_survives_the_next(box):
    alice, bob = start(box, "alice", "bob")
    hook = "#!/bin/sh\nif git diff --cached --name-only | grep -q schema; then cp schema kept; git add kept; fi\n"
    box.write(".git/hooks/pre-commit", hook, executable=True)
    finish(box, alice, schema="v2\n")
    finish(box, bob, b="1")
    box.run("merge")
    assert (box.project / "kept").read_text() == "v2\n"


def test_the_post_merge_hook_runs(box):
    [alice] = start(box, "alice")
    box.write(".git/hooks/post-merge", f"#!/bin/sh\ntouch {box.folder}/ran\n", executable=True)
    finish(box, alice, a="1")
    box.run("merge")
    assert (box.folder / "ran").exists()


@pytest.mark.parametrize("command", ["merge", "sync"])
def test_a_filter_that_fails_leaves_no_checkout_half_changed(box, command):
    box.repository(**FILES, **{".gitattributes": "*.bin filter=big\n", "z.bin": "old\n"})
    for key, value in {"clean": "cat", "smudge": f"test ! -e {box.folder}/offline && cat", "required": "true"}.items():
        box.git("config", f"filter.big.{key}", value)
    [alice] = start(box, "alice")
    commit(box, alice if command == "merge" else box.project, shared="two\n", **{"z.bin": "new\n"})
    box.write(box.folder / "offline", "")
    assert "filter" in refused(box, [alice], command)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_of_the_users_that_git_hides_is_in_the_way(box, flag):
    [alice] = start(box, "alice")
    box.git("update-index", flag, "shared")
    box.write("shared", "my local settings\n")
    finish(box, alice, shared="two\n")
    for options in (["--dry-run"], []):
        assert "shared" in refused(box, [alice], "merge", *options)


def test_a_hook_finds_the_name_of_the_branch(box):
    [alice] = start(box, "alice")
    hook = '#!/bin/sh -e\nbasename "$(git symbolic-ref --short HEAD)" > "$1"\n'
    box.write(".git/hooks/prepare-commit-msg", hook, executable=True)
    finish(box, alice, a="1")
    box.run("merge", "--to", "TICKET-7")
    assert box.git("log", "-1", "--format=%s", "TICKET-7") == "TICKET-7"


@pytest.mark.parametrize("goes_to", ['"$(dirname "$0")/.."', "{project}"])
def test_a_hook_that_changes_folder_cannot_swap_the_work_for_the_users_files(box, goes_to):
    hook = f"#!/bin/sh\ncd {goes_to.format(project=box.project)}\ngit add -u\n"
    box.write(".githooks/pre-commit", hook, executable=True)
    [alice] = start(box, "alice")
    box.git("config", "core.hooksPath", ".githooks")
    finish(box, alice, shared="alice\n", a="1")
    if goes_to == "{project}":
        assert "from outside the merge's own checkout" in refused(box, [alice], "merge")
    else:
        box.run("merge")
        assert "a" in tracked(box)
