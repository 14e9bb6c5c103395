"""Decide what CLAUDE_PROJECT_DIR means in the hook of a member that has a worktree.

A gate must test the worktree, so as a folder the variable is the worktree. But a hook's script and its log must stay
the user's, so a path to a file is in the project.
"""

import os
import re
from pathlib import Path

from tmuxteam.base.specs import Hook
from tmuxteam.base.text import one_line
from tmuxteam.worktrees.own_code import PROJECT

VARIABLE = "CLAUDE_PROJECT_DIR"
# This finds each use of the variable, with the fixed part of the path that follows it in any style of quoting.
USE = re.compile(
    rf"""
    (?P<redirection> >\s* )?
    (?P<quote> " )?
    (?: \$\{{ {VARIABLE} (?: :?[-?] [^}}]* )? \}} | \$? \b{VARIABLE}\b )
    (?P<path> "?'/[^']* | (?(quote) /[^"$`*]* | (?!) ) | "?/[^\s"'$`;&|()<>*]* )?
    """,
    re.VERBOSE,
)
RELATIVE_SCRIPT = re.compile(r"(?<![^\s;&|(])(?:\./)?\.claude/[\w./-]+")
RELATIVE_VENV = re.compile(r"(?<![^\s;&|(])(?:\./)?(?P<path>\.?venv/bin/[\w.-]+)")
# With these a script finds its own folder, which is in the user's checkout.
OWN_LOCATION = re.compile(r"\bcd\b.*(\$\{?0\b|BASH_SOURCE)|chdir\(.*(__file__|__dirname)")
GATES = ("TaskCompleted", "TeammateIdle")
SCRIPT_SUFFIXES = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
LONGEST_SCRIPT = 1 << 20


def for_worktree(command: str, project: str, worktree: str) -> str:
    """The command to run where CLAUDE_PROJECT_DIR is the worktree, in the worktree's `environment`."""

    def anchor(script: re.Match[str]) -> str:
        if os.path.isfile(os.path.join(project, script[0])):
            return f'"${VARIABLE}"/{script[0].removeprefix("./")}'
        return script[0]

    def lend(program: re.Match[str]) -> str:
        if os.path.exists(os.path.join(worktree, program["path"])):
            return program[0]
        return f'"${PROJECT}"/{program["path"]}'

    def pin(use: re.Match[str]) -> str:
        if _users_file(use, project):
            return use[0].replace(VARIABLE, PROJECT, 1)
        return use[0]

    # A script named as `.claude/...` would otherwise be the teammate's copy.
    command = RELATIVE_SCRIPT.sub(anchor, command)
    command = RELATIVE_VENV.sub(lend, command)
    if VARIABLE in command and _names_only_files(command, project, set()):
        # The hook does no work in the folder, so the logs and helpers that its scripts name stay the user's too.
        return f'{VARIABLE}="${PROJECT}"; {command}'
    return USE.sub(pin, command)


def misdirected_gates(hooks: list[Hook], project: str) -> list[str]:
    """A sentence for each gate that finds its way to the user's checkout by other means than the variable."""
    notes = []
    for hook in hooks:
        if hook.event not in GATES:
            continue
        paths = [_users_file(use, project) for use in USE.finditer(hook.command)]
        paths += [Path(project, name) for name in RELATIVE_SCRIPT.findall(hook.command)]
        text = "\n".join([hook.command, *(_script_text(path) for path in paths if path)])
        if OWN_LOCATION.search(text) or re.search(rf"\bcd\s+[\"']?{re.escape(project)}(?![\w.-])", text):
            notes.append(
                f"The {hook.event} hook {one_line(hook.command, 60)} changes to your own checkout, so it would not "
                f'test the code in a worktree, with or without --setup. Have it use `cd "${VARIABLE}"`.'
            )
    return notes


def _users_file(use: re.Match[str], project: str) -> Path | None:
    """The project's file that a use of the variable names, or None if it names a folder to work in."""
    if not use["path"]:
        return None
    relative = use["path"].lstrip("\"'/")
    path = Path(project, relative)
    if use["redirection"] or relative.partition("/")[0] == ".claude" or not os.path.isdir(path):
        return path
    return None


def _names_only_files(text: str, project: str, seen: set[Path]) -> bool:
    """Whether a command or script, and every script that it names, has no use for the worktree."""
    for use in USE.finditer(text):
        path = _users_file(use, project)
        if path is None:
            return False
        if path not in seen:
            seen.add(path)
            if not _names_only_files(_script_text(path), project, seen):
                return False
    return True


def _script_text(path: Path) -> str:
    """A log is not read, because a teammate's words may be in it."""
    if not os.path.isfile(path) or not (path.suffix in SCRIPT_SUFFIXES or os.access(path, os.X_OK)):
        return ""
    try:
        with path.open(errors="replace") as file:
            return file.read(LONGEST_SCRIPT)
    except OSError:
        return ""  # The shell reports that it cannot run it.
