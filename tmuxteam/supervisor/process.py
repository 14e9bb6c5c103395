"""The life of a supervisor process: it takes its order, makes or takes over the team, and ends it."""

import gc

gc.disable()  # Loading makes no garbage, and collecting would cost a third of its time.

import os
import resource
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from tmuxteam.base import wire
from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.processes import alive
from tmuxteam.base.runs import Run
from tmuxteam.launch import create_team
from tmuxteam.launch.request import StartRequest
from tmuxteam.recovery import teardown
from tmuxteam.store.team import Team
from tmuxteam.supervisor.backends import set_environment
from tmuxteam.supervisor.supervisor import Supervisor

OPEN_FILES = 1024  # macOS allows 256, and each member takes a few


def _take_over(team: Team, order: StartRequest, run: Run) -> None:
    with team.life_lock():
        if earlier := team.run():
            if alive(earlier.supervisor):
                raise TeamError(f"Team {team.name} has just been resumed by another command.")
            teardown.dismantle(team, earlier)
        team.save_config(order.config)
        create_team.record_run(team, team.roster(), run)


def _expire(days: float) -> None:
    for team in Team.all():
        if teardown.is_expired(team, days) and not teardown.has_unlanded_work(team):
            teardown.erase(team)


def supervise(line: wire.Connection) -> None:
    order: StartRequest = line.receive(StartRequest)
    server_env = dict(os.environ)
    set_environment(wire.unpack(order.env))
    team = Team(order.team, Path(order.root))
    os.environ["TMUXTEAM_HOME"] = order.root
    run = create_team.new_run(team, order.config)
    if order.resume is None:
        create_team.create_team(team, order.config, run)
    else:
        _take_over(team, order, run)
    os.chdir("/")
    supervisor = None
    try:
        os.dup2(os.open(team.folder / "supervisor.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 2)
        supervisor = Supervisor(team, run, order, server_env)
        signal.signal(signal.SIGTERM, supervisor.end)
        line.send(wire.Answer(supervisor.launch(order)))
    except BaseException:
        try:
            supervisor.take_down() if supervisor else teardown.take_down(run)
        finally:
            if order.resume is None:
                create_team.delete_files(team, run)
        raise
    line.close()
    threading.Thread(target=_expire, args=(order.config.keep_days,), daemon=True).start()
    try:
        supervisor.keep_watch()
    finally:
        supervisor.take_down()


def main() -> None:
    sys.setswitchinterval(0.0005)  # panes ask for their environment while another thread loads the SDK
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < OPEN_FILES and not 0 < hard < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, hard))
    gc.freeze()
    gc.enable()
    line = wire.Connection(socket.socket(fileno=os.dup(0)))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        supervise(line)
    except Exception as error:  # noqa: BLE001  After a rollback there is no log left to hold a traceback.
        reason = explain(error) if isinstance(error, EXPECTED) else traceback.format_exc()
        with suppress(*EXPECTED):
            print(reason, file=sys.stderr) if line.socket.fileno() < 0 else line.send(wire.Answer(error=reason))
    os._exit(0)  # unloading the SDK would keep `stop` waiting for nothing


if __name__ == "__main__":
    main()
