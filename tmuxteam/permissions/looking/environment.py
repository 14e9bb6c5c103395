"""The variables with which a command that only looks is run."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from tmuxteam.base.git import add_git_setting

# With these, Bash or a program would read the command otherwise than we did.
DROPPED = ("BASH_ENV", "BASHOPTS", "SHELLOPTS", "GLOBIGNORE", "POSIXLY_CORRECT", "GREP_OPTIONS")
DROPPED_FAMILIES = ("BASH_FUNC_", "GIT_TRACE")


def plain_variables() -> dict[str, str]:
    variables = {}
    for name, value in os.environ.items():
        if name not in DROPPED and not name.startswith(DROPPED_FAMILIES):
            variables[name] = value
    # Git changes folder before it starts a helper, so a relative entry would lead where we did not look.
    entries = os.environ.get("PATH", os.defpath).split(":")
    variables["PATH"] = ":".join(entry for entry in entries if os.path.isabs(entry)) or os.defpath
    variables["GIT_OPTIONAL_LOCKS"] = "0"  # Otherwise `git status` rewrites the index.
    variables["GIT_NO_LAZY_FETCH"] = "1"
    return variables


@contextmanager
def looking_variables(indexes: set[str], refreshes_index: bool) -> Iterator[dict[str, str]]:
    """`indexes` are the index files of the repositories that the command reads.

    `git diff` rewrites the index even without optional locks, so it gets a copy. Telling it not to is the second
    choice, because it then lists files that were only touched.
    """
    variables = plain_variables()
    add_git_setting(variables, "core.fsmonitor", "")  # Git's own monitor would start a daemon.
    if not refreshes_index:
        yield variables
        return
    with tempfile.TemporaryDirectory(prefix="tmuxteam-index-") as folder:
        copy = os.path.join(folder, "index")
        if len(indexes) == 1 and _copied(min(indexes), copy):
            variables["GIT_INDEX_FILE"] = copy
            add_git_setting(variables, "core.splitIndex", "false")  # A split index keeps a part in the repository.
        else:
            add_git_setting(variables, "diff.autoRefreshIndex", "false")
        yield variables


def _copied(index: str, copy: str) -> bool:
    try:
        shutil.copy2(index, copy)  # Git compares the times of files with that of the index, so the copy keeps it.
    except OSError:
        return False
    return True
