"""The program and the environment that each kind of member starts with."""

import marshal
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import msgspec

from tmuxteam.base.errors import TeamError
from tmuxteam.base.runs import MARK_LIMIT, RUN_VARIABLE, Run
from tmuxteam.base.terms import Runtime
from tmuxteam.model.catalog import without_secrets
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team

# -P keeps the project's own files from being imported in place of ours.
PYTHON = (sys.executable, "-P", "-X", "utf8", "-m")
NOT_INHERITED = ("TMUX", "TMUX_PANE", "COLUMNS", "LINES")


def boot_command(run: Run, name: str) -> list[str]:
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name("boot.py")), str(run.address), name]


def locate(program: str, cwd: str, env: Mapping[str, str]) -> str:
    found = shutil.which(os.path.join(cwd, program) if "/" in program else program, path=env.get("PATH"))
    if not found:
        raise TeamError(f"Cannot run {program!r}: there is no such program, or it is not executable.")
    return os.path.abspath(found)


def boot_answer(team: Team, run: Run, member: Member, launch_env: Mapping[str, str]) -> bytes:
    marked = msgspec.structs.replace(run, slot=member.slot)
    env = {name: value for name, value in launch_env.items() if name not in NOT_INHERITED} | {
        "PWD": member.cwd,
        "TMUXTEAM_HOME": run.root,
        "TMUXTEAM_TEAM": team.name,
        "TMUXTEAM_AGENT": member.name,
        RUN_VARIABLE: marked.encode(),
    }
    if not shutil.which("tmuxteam", path=env.get("PATH")):
        env["PATH"] = f"{env.get('PATH', os.defpath)}:{_shim(team).parent}"
    if member.runtime == Runtime.API:
        argv, env = [*PYTHON, "tmuxteam.runtimes.api.process", f"{member.name}@{team.name}"], without_secrets(env)
    elif member.runtime == Runtime.CLAUDE:
        from tmuxteam.runtimes.claude import launch

        argv, env = launch.command(team, run, member), env | launch.VARIABLES
    else:
        argv = member.command
    return marshal.dumps(([locate(argv[0], member.cwd, env), *argv], env, member.cwd, MARK_LIMIT, marked.mark))


def _shim(team: Team) -> Path:
    path = team.folder / "bin" / "tmuxteam"
    path.parent.mkdir(0o700, exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_text(f'#!/bin/sh\nexec {shlex.join(PYTHON)} tmuxteam "$@"\n')
    draft.chmod(0o700)
    return draft.replace(path)
