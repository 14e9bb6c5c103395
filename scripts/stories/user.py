"""What the user does without tmuxteam. Each step returns whether it succeeded."""

from scripts.stories import edits
from tests.box import kill


def _git(story, *arguments):
    succeeded = story.repo.succeeds(*arguments)
    story.tell(f"user: git {' '.join(arguments)}")
    if not succeeded:
        story.tell("  git refuses")
    return succeeded


def _rewrite(story, *arguments):
    """Run a command that may drop commits, and record what it dropped."""
    repo = story.repo
    old = repo.tip("HEAD")
    succeeded = _git(story, *arguments)
    if not succeeded:
        repo.run("rebase", "--abort")
    tokens = (repo.history(old) - repo.history("HEAD")) | (repo.tree(old) - repo.tree("HEAD"))
    story.ledger.drop(tokens, repo.commits(old, "^HEAD"))
    return succeeded


def leave_changes(story):
    edits.edit(story, "user", story.box.project)
    if story.chance(0.3):
        return _git(story, "add", "--all")
    return True


def commit(story, *options):
    edits.edit(story, "user", story.box.project)
    story.repo.git("add", "--all")
    story.ledger.built_on |= story.repo.history("HEAD")
    succeeded = _rewrite(story, "commit", "--allow-empty", *options, "-m", f"Step {story.step}")
    story.ledger.own_commits.add(story.repo.tip("HEAD"))
    story.ledger.built_on |= story.repo.history("HEAD")
    return succeeded


def amend(story):
    return commit(story, "--amend")


def reset(story):
    mode = story.pick({"--hard": 5, "--keep": 2, "--mixed": 1, "--soft": 1})
    return _rewrite(story, "reset", mode, story.pick({"HEAD~1": 3, "HEAD~2": 1}), "--")


def rebase(story):
    """Make the last two commits anew, or drop the one before the last."""
    story.ledger.built_on |= story.repo.history("HEAD")
    if story.chance(0.5):
        return _rewrite(story, "rebase", "--force-rebase", "HEAD~2")
    return _rewrite(story, "rebase", "--onto", "HEAD~2", "HEAD~1")


def switch(story):
    if story.repo.branch() != "main":
        return _git(story, "switch", "main")
    if story.chance(0.4):
        return _git(story, "switch", "--detach", story.pick({"HEAD": 1, f"tmuxteam/t/{story.names[0]}": 1}))
    if story.repo.tip("refs/heads/side"):
        return _git(story, "switch", "side")
    return _git(story, "switch", "--create", "side")


def stash(story):
    if not story.repo.tip("refs/stash") or story.repo.git("status", "--porcelain"):
        edits.edit(story, "user", story.box.project)
        return _git(story, "stash", "--include-untracked")
    if _git(story, "stash", "pop"):
        return True
    _git(story, "reset", "--hard")
    _git(story, "clean", "--force", "-d")
    return False


def ignore(story):
    where = story.pick({".gitignore": 2, ".git/info/exclude": 1})
    story.tell(f"user ignores {edits.SECRET} in {where}")
    story.box.write(where, f"{edits.SECRET}\n")
    story.ledger.secrets.add(edits.write(story, "user", story.box.project, edits.SECRET, keep=True))
    return True


def kill_supervisor(story):
    story.tell("the supervisor is killed")
    kill(story.supervisor())
    return True
