"""Create a team's files, and record which run owns them."""

import os
import shutil
import time
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError
from tmuxteam.base.files import locked, save
from tmuxteam.base.processes import identify
from tmuxteam.base.runs import Run, new_token, this_host
from tmuxteam.base.specs import TeamConfig
from tmuxteam.base.terms import LEAD
from tmuxteam.store.roster import Roster
from tmuxteam.store.team import Team


def new_run(team: Team, config: TeamConfig) -> Run:
    token = new_token()
    me = identify(os.getpid())
    assert me
    base = paths.make_private(paths.runtime_base())
    status = base.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise TeamError(f"{base} must be a folder that only you can open. Remove it, or set TMUX_TMPDIR.")
    return Run(team.name, str(team.root), token, this_host(), me, str(base / f"{token:x}"), config.socket)


def create_team(team: Team, config: TeamConfig, run: Run) -> None:
    with locked(paths.make_private(team.folder.parent) / "names.lock"):
        team.check_free()
        try:
            for folder in (team.board.folder, *(team.folder / name for name in ("mail", "members", "edits"))):
                paths.make_private(folder)
            lead = f"{LEAD}@{team.name}" if config.has_lead else None
            save(team.folder / "run.json", run)
            team.save_config(config)
            record_run(team, Roster(team.name, 1, int(time.time() * 1000), lead), run)
        except BaseException:
            delete_files(team, run)
            raise


def record_run(team: Team, roster: Roster, run: Run) -> None:
    """Each copy of the run lets cleanup find it when the others are gone."""
    roster.run = run
    save(team.folder / "run.json", run)
    paths.make_private(Path(run.folder))
    paths.make_private(team.roster_file.parent)
    save(team.roster_file, roster)


def delete_files(team: Team, run: Run) -> None:
    for folder in (team.roster_file.parent, team.board.folder, team.folder, run.folder):
        shutil.rmtree(folder, ignore_errors=True)
