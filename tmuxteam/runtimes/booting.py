"""The supervisor's side of `boot.py`: the command that a pane starts with, and the answer that replaces it."""

import marshal
import os
import shlex
import shutil
import threading
from pathlib import Path

from msgspec.structs import replace

from tmuxteam.base.errors import TeamError
from tmuxteam.base.git import add_git_setting
from tmuxteam.base.runs import MARK_LIMIT, RUN_VARIABLE, Run
from tmuxteam.base.startup import BARE_PYTHON, PYTHON
from tmuxteam.base.terms import LEAD
from tmuxteam.runtimes.interface import Env, runtime_named
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.worktrees import own_code

NOT_INHERITED = ("TMUX", "TMUX_PANE", "COLUMNS", "LINES")


def boot_command(run: Run, name: str) -> list[str]:
    return [*BARE_PYTHON, str(Path(__file__).with_name("boot.py")), str(run.address), name]


def locate(program: str, cwd: str, env: Env) -> str:
    candidate = os.path.join(cwd, program) if "/" in program else program
    found = shutil.which(candidate, path=env.get("PATH"))
    if not found:
        raise TeamError(f"Cannot run {program!r}: there is no such program, or it is not executable.")
    return os.path.abspath(found)


def member_environment(team: Team, run: Run, member: Member, launch_env: Env) -> dict[str, str]:
    env = {name: value for name, value in launch_env.items() if name not in NOT_INHERITED}
    env |= {
        "PWD": member.cwd,
        "TMUXTEAM_HOME": run.root,
        "TMUXTEAM_TEAM": team.name,
        "TMUXTEAM_AGENT": member.name,
        RUN_VARIABLE: replace(run, slot=member.slot).encode(),
    }
    if member.worktree:
        env = own_code.environment(team.config.project, member.worktree.path, env)
    if not shutil.which("tmuxteam", path=env.get("PATH")):
        env["PATH"] = f"{env.get('PATH', os.defpath)}:{_shim(team).parent}"
    return env


def boot_answer(team: Team, run: Run, member: Member, launch_env: Env) -> bytes:
    env = member_environment(team, run, member, launch_env)
    if member.worktree and member.name != LEAD:  # nobody is there to type a passphrase, and `merge` signs what lands
        add_git_setting(env, "commit.gpgSign", "false")
    marked = replace(run, slot=member.slot)
    process = runtime_named(member.runtime).command(team, run, member, env)
    program = locate(process.argv[0], member.cwd, process.env)
    return marshal.dumps(([program, *process.argv], dict(process.env), member.cwd, MARK_LIMIT, marked.mark))


def _shim(team: Team) -> Path:
    """A `tmuxteam` for members whose PATH has none."""
    path = team.folder / "bin" / "tmuxteam"
    path.parent.mkdir(0o700, exist_ok=True)
    draft = path.with_suffix(f".{threading.get_ident()}.tmp")  # members can start side by side
    draft.write_text(f'#!/bin/sh\nexec {shlex.join(PYTHON)} tmuxteam "$@"\n')
    draft.chmod(0o700)
    return draft.replace(path)
