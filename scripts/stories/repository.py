"""What is in the repository and its checkouts, according to git and the file system alone."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

GIT = shutil.which("git")
TOKEN = re.compile(r"<[a-z]+-\d+>")
TEAM_BRANCHES = "refs/heads/tmuxteam/"


class State(NamedTuple):
    """All that a refusal must leave as it was, for one person."""

    files: dict[str, str]
    index: str
    head: str
    refs: dict[str, str]


def files_in(folder):
    found = {}
    for parent, folders, names in os.walk(folder):
        if ".git" in folders:
            folders.remove(".git")
        for name in set(names) - {".git"}:
            path = Path(parent, name)
            found[str(path.relative_to(folder))] = path.read_bytes().decode()
    return dict(sorted(found.items()))


def tokens_in(*texts):
    return set(TOKEN.findall("\n".join(texts)))


def tokens_under(folder):
    return tokens_in(*files_in(folder).values())


class Repository:
    def __init__(self, box):
        self.project = box.project
        self.worktrees = {}  # each teammate's folder, whether or not it exists at the moment
        # The varied settings are for tmuxteam to cope with, so the story's own git does not read them.
        self.env = box.env | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_EDITOR": "true"}

    def run(self, *arguments, folder=None, stdin=""):
        settings = ["-c", "user.name=Someone", "-c", "user.email=someone@example.com", "-c", "core.hooksPath=/dev/null"]
        command = [GIT, "-C", folder or self.project, *settings, *arguments]
        return subprocess.run(command, env=self.env, input=stdin, capture_output=True, text=True, errors="replace")

    def git(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, f"git {arguments} failed: {done.stdout}{done.stderr}"
        return done.stdout.strip()

    def succeeds(self, *arguments, **options):
        return self.run(*arguments, **options).returncode == 0

    def tip(self, name, folder=None):
        """The commit that a name stands for, or "" if there is none."""
        return self.run("rev-parse", "--quiet", "--verify", name, folder=folder).stdout.strip()

    def branch(self):
        return self.git("branch", "--show-current")

    def commits(self, *revisions):
        return set(self.git("rev-list", *revisions).split())

    def refs(self):
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()
        # A merge that is killed leaves the branch of its own checkout, until the next merge or the team's end.
        refs = dict(line.split() for line in lines if not line.startswith(f"{TEAM_BRANCHES}t/_merge/"))
        if "refs/stash" in refs:
            for number, commit in enumerate(self.git("rev-list", "--walk-reflogs", "refs/stash").split()):
                refs[f"stash@{{{number}}}"] = commit
        return refs

    def user_branches(self):
        return [name for name in self.refs() if name.startswith("refs/heads/") and not name.startswith(TEAM_BRANCHES)]

    def history(self, *revisions):
        """The tokens in these commits or in any before them."""
        objects = self.git("rev-list", "--objects", "--no-object-names", *revisions)
        return tokens_in(self.git("cat-file", "--batch", stdin=objects + "\n"))

    def tree(self, commit):
        return self.history(f"{commit}^{{tree}}")

    def reachable(self):
        """The tokens in a checkout's files, or in a commit that a ref, a stash or a checkout's HEAD reaches."""
        folders = [self.project, *filter(Path.exists, self.worktrees.values())]
        heads = [self.tip("HEAD", folder) for folder in folders]
        found = self.history(*self.refs().values(), *filter(None, heads))
        for folder in folders:
            found |= tokens_under(folder)
        return found

    def states(self):
        refs = self.refs()
        states = {}
        for name, folder in self.worktrees.items():
            own = {ref: refs.pop(ref) for ref in list(refs) if ref == f"{TEAM_BRANCHES}t/{name}"}
            states[name] = self._state(folder, own)
        states["user"] = self._state(self.project, refs)
        return states

    def _state(self, folder, refs):
        if not folder.exists():
            return State({}, "", "", refs)
        index = self.run("ls-files", "--stage", folder=folder).stdout
        head = self.run("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", folder=folder).stdout
        return State(files_in(folder), index, head, refs)

    def births(self):
        """When each worktree was made. One command can remove a worktree and make it anew."""
        births = {}
        for name, folder in self.worktrees.items():
            if (folder / ".git").exists():
                births[name] = (folder / ".git").stat().st_mtime_ns
        return births
