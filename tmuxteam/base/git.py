"""Run git so that no preference of the user's changes an outcome. Their filters, attributes and ignore rules apply."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from tmuxteam.base.errors import TeamError

PINNED = {
    "core.hooksPath": os.devnull,  # a hook could be a teammate's own edit, which nobody has allowed to run
    "core.fsmonitor": "false",
    "core.ignoreStat": "false",
    "core.checkStat": "default",
    "core.trustCtime": "true",
    "core.untrackedCache": "false",
    "core.splitIndex": "false",
    "core.safeCrlf": "false",
    "core.logAllRefUpdates": "true",
    "core.quotePath": "false",
    "diff.ignoreSubmodules": "none",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "merge.renames": "true",
    "merge.renameLimit": "7000",
    "merge.directoryRenames": "conflict",
    "merge.renormalize": "false",
    "rerere.enabled": "false",
    "submodule.recurse": "false",
}
# A git hook or alias that runs us sets these, and they would send every command to its repository.
DROPPED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_DIFF_OPTS")
# `git merge` reads many settings, and each of these undoes one.
PLAIN_MERGE = ("merge", "--quiet", "--strategy=ort", "--no-squash", "--no-autostash", "--no-verify-signatures")


class GitError(TeamError):
    pass


class Result(NamedTuple):
    code: int
    stdout: str
    stderr: str


def without_git_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in DROPPED and not name.endswith("_PATHSPECS")}


def run_git(
    folder: Path | str,
    *arguments: str,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    settings: Mapping[str, str] | None = None,
    may_prompt: bool = False,
) -> Result:
    """Unless it may prompt, git gets a session of its own, so that Ctrl+C cannot stop it halfway through a checkout."""
    import subprocess  # `task` imports this module and seldom runs git, so it starts faster without

    command = ["git", "-C", str(folder)]
    for key, value in {**PINNED, **(settings or {})}.items():
        command += ["-c", f"{key}={value}"]
    # `subprocess.run` would kill git if we were interrupted.
    with subprocess.Popen(
        [*command, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**without_git_variables(os.environ), **(env or {})},
        start_new_session=not may_prompt,
    ) as child:
        stdout, stderr = child.communicate(os.fsencode(stdin))
    return Result(child.returncode, os.fsdecode(stdout), os.fsdecode(stderr))


def git(
    folder: Path | str,
    *arguments: str,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    settings: Mapping[str, str] | None = None,
    may_be_no: bool = False,
) -> str:
    """What git prints. `may_be_no` is for the commands that exit with 1 when they find nothing."""
    done = run_git(folder, *arguments, stdin=stdin, env=env, settings=settings)
    if done.code and not (may_be_no and done.code == 1):
        raise GitError(f"git {arguments[0]} failed in {folder}: {(done.stderr or done.stdout).strip()}")
    return done.stdout.removesuffix("\n")


def git_paths(folder: Path | str, command: str, *arguments: str, env: Mapping[str, str] | None = None) -> list[str]:
    """The paths that a command lists, each once."""
    return list(dict.fromkeys(git(folder, command, "-z", *arguments, env=env).split("\0")[:-1]))


def nul_ended(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)


def made_up_identity(name: str) -> dict[str, str]:
    """The variables that make a commit a member's own."""
    variables = {}
    for role in ("AUTHOR", "COMMITTER"):
        variables[f"GIT_{role}_NAME"] = name
        variables[f"GIT_{role}_EMAIL"] = f"{name}@tmuxteam.invalid"
    return variables


def add_git_setting(variables: dict[str, str], key: str, value: str) -> None:
    """Make a setting hold for every git that runs with these variables."""
    count = 0
    if variables.get("GIT_CONFIG_COUNT", "").isdecimal():
        count = int(variables["GIT_CONFIG_COUNT"])
    variables[f"GIT_CONFIG_KEY_{count}"] = key
    variables[f"GIT_CONFIG_VALUE_{count}"] = value
    variables["GIT_CONFIG_COUNT"] = str(count + 1)
