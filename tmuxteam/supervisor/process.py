"""The life of a supervisor process: it takes its request, creates or takes over the team, and ends it."""

from tmuxteam.base import startup

startup.begin_loading()

import logging
import os
import resource
import signal
import socket
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from tmuxteam.base import wire
from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.logs import log, logged
from tmuxteam.base.processes import alive
from tmuxteam.base.runs import Run
from tmuxteam.launch.create_team import create_team, delete_files, new_run, record_run
from tmuxteam.launch.request import StartRequest
from tmuxteam.recovery import teardown
from tmuxteam.store.team import Team
from tmuxteam.supervisor.enrolment import mention_worktrees
from tmuxteam.supervisor.supervisor import Supervisor, adopt_environment

OPEN_FILES = 1024  # macOS allows 256, and each member takes a few


def main() -> None:
    startup.switch_threads_quickly(0.0005)  # panes ask for their environment while another thread loads the SDK
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < OPEN_FILES and not 0 < hard < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, hard))
    startup.end_loading()
    connection = wire.Connection(socket.socket(fileno=os.dup(0)))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        supervisor = _launch(connection)
    except Exception as error:  # noqa: BLE001  After a rollback there is no log left to hold a traceback.
        reason = explain(error) if isinstance(error, EXPECTED) else traceback.format_exc()
        with suppress(*EXPECTED):
            connection.send(wire.Answer(error=reason))
    else:
        connection.close()
        _supervise(supervisor)
    os._exit(0)  # unloading the SDK would keep `stop` waiting for nothing


def _launch(connection: wire.Connection) -> Supervisor:
    """Start the team and say so. If either fails, nothing is left of this run."""
    request: StartRequest = connection.receive(StartRequest)
    server_env = dict(os.environ)  # the user's own, with no secret and nothing from the settings
    env = adopt_environment(request.env, request.root)
    team = Team(request.team, Path(request.root))
    run = new_run(team, request.config)
    if request.resume is None:
        create_team(team, request.config, run)
    else:
        _take_over(team, request, run)
    os.chdir("/")
    supervisor = None
    try:
        _open_log(team)
        supervisor = Supervisor(team, run, request.size, env, server_env)
        signal.signal(signal.SIGTERM, supervisor.end)
        connection.send(wire.Answer(supervisor.launch(request, connection.report)))
    except BaseException as error:
        with logged("Rolling the launch back"):
            if supervisor:
                supervisor.take_down()
            else:
                teardown.take_down(run)
        if request.resume is None:
            delete_files(team, run)
            mention_worktrees(error, request.members)
        raise
    return supervisor


def _take_over(team: Team, request: StartRequest, run: Run) -> None:
    with team.life_lock():
        earlier = team.run()
        if earlier and alive(earlier.supervisor):
            raise TeamError(f"Team {team.name} has just been resumed by another command.")
        if earlier:
            teardown.end_processes(team, earlier)
            teardown.clear_away(team, earlier)
        team.save_config(request.config)
        record_run(team, team.roster(), run)


def _open_log(team: Team) -> None:
    """It takes the place of standard error, so it also gets whatever a library or a dying thread prints."""
    os.dup2(os.open(team.log_file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 2)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", level=logging.WARNING)
    log.setLevel(logging.INFO)


def _supervise(supervisor: Supervisor) -> None:
    threading.Thread(target=_expire, args=(supervisor.team.config.keep_days,), daemon=True).start()
    with logged("Watching the team"):
        supervisor.keep_watch()
    with logged("Ending the team"):
        supervisor.take_down()


def _expire(days: float) -> None:
    with logged("Deleting expired teams"):
        for team in Team.all():
            if teardown.is_expired(team, days) and not teardown.has_worktrees(team):
                teardown.erase(team)


if __name__ == "__main__":
    main()
