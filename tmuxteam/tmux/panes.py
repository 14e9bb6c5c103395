"""The panes on a tmux server, and which of them have our tags."""

from typing import NamedTuple

from tmuxteam.base.runs import Run, decode_run
from tmuxteam.tmux.server import NoServer, Tmux, TmuxError

RUN_TAG = "@tmuxteam_run"  # on the session
PANE_TAG = "@tmuxteam_pane"  # on each pane: the run's token, the member and the process that we started there
PANE_FIELDS = (
    *("pane_id", "window_id", "session_id", "session_name", "pane_pid", "pane_dead", "pane_dead_status"),
    *("window_width", "window_height", "window_zoomed_flag", "session_attached", "pid", PANE_TAG, RUN_TAG),
)


class Pane(NamedTuple):
    id: str
    window: str
    session: str
    session_name: str
    pid: int
    dead: bool
    status: int | None
    width: int  # this and the height are its window's
    height: int
    zoomed: bool
    attached: bool
    server_pid: int
    tag: str
    run_tag: str

    @property
    def run(self) -> Run | None:
        return decode_run(self.run_tag)

    def member_of(self, token: int) -> str | None:
        """The member of a run whose pane this is. One that the user has respawned keeps its tag, but is not ours."""
        owner, _, rest = self.tag.partition(":")
        name, _, pid = rest.partition(":")
        if owner == str(token) and pid == str(self.pid):
            return name
        return None


def list_panes(tmux: Tmux) -> list[Pane]:
    try:
        rows = tmux.rows(["list-panes", "-a"], *PANE_FIELDS)
    except TmuxError as error:
        if "no current target" in str(error) or "no sessions" in str(error):  # the server has nothing on it
            return []
        raise
    return [_pane(dict(zip(PANE_FIELDS, row, strict=True))) for row in rows]


def _pane(fields: dict[str, str]) -> Pane:
    status = fields["pane_dead_status"]
    return Pane(
        id=fields["pane_id"],
        window=fields["window_id"],
        session=fields["session_id"],
        session_name=fields["session_name"],
        pid=int(fields["pane_pid"] or 0),
        dead=fields["pane_dead"] == "1",
        status=int(status) if status else None,
        width=int(fields["window_width"]),
        height=int(fields["window_height"]),
        zoomed=fields["window_zoomed_flag"] == "1",
        attached=fields["session_attached"] != "0",
        server_pid=int(fields["pid"]),
        tag=fields[PANE_TAG],
        run_tag=fields[RUN_TAG],
    )


def panes_if_any(tmux: Tmux) -> list[Pane]:
    try:
        return list_panes(tmux)
    except NoServer:
        return []


def close_panes(tmux: Tmux, ids: list[str]) -> None:
    """The server exits by itself if these were its last panes."""
    try:
        tmux.run(*(["kill-pane", "-t", pane] for pane in ids))
    except TmuxError:
        left = [pane.id for pane in panes_if_any(tmux) if pane.id in ids]
        if not left:
            return
        if len(left) == len(ids):
            raise
        close_panes(tmux, left)


def start_commands(tmux: Tmux) -> dict[str, str]:
    try:
        return {row[0]: row[1] for row in tmux.rows(["list-panes", "-a"], "pane_id", "pane_start_command")}
    except NoServer:
        return {}


def last_lines(tmux: Tmux, pane: str) -> list[str]:
    lines = tmux.run(["capture-pane", "-p", "-J", "-S", "-60", "-t", pane])
    return [line.rstrip() for line in lines if line.strip() and not line.startswith("Pane is dead")]
