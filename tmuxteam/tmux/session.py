"""A team's session: opening, placing, labelling and closing its panes."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from tmuxteam.base.errors import TeamError
from tmuxteam.base.runs import Run
from tmuxteam.base.terms import LEAD
from tmuxteam.tmux import layout
from tmuxteam.tmux.layout import Box
from tmuxteam.tmux.panes import PANE_TAG, RUN_TAG, Pane, close_panes, list_panes, panes_if_any
from tmuxteam.tmux.server import Command, Tmux, check_version, literal

BORDER = "#{?#{@tmuxteam_label},#[fg=#{@tmuxteam_color}]#{?pane_active,#[reverse],} #{@tmuxteam_label} #[default],}"
PRINT = ("-P", "-F", "#{pane_id} #{pane_pid} #{window_id}")


class Opened(NamedTuple):
    pane: str
    pid: int
    window: str


class Label(NamedTuple):
    text: str
    color: int
    short: str  # for the name of its window


def _resize(window: str, box: Box) -> list[Command]:
    """tmux 3.2a makes every detached window 80x24. Unsetting the option lets it follow a client again."""
    size = ("-x", str(box.width), "-y", str(box.height))
    return [["resize-window", "-t", window, *size], ["set-option", "-wu", "-t", window, "window-size"]]


class Session:
    def __init__(
        self, run: Run, size: tuple[int, int], one_per_window: bool, folder: str, server_env: Mapping[str, str]
    ) -> None:
        assert run.socket
        self._server_env = server_env
        self.tmux = Tmux(run.socket)
        self.name = run.team
        self.id = ""
        self.server_pid = 0
        self._run = run
        self._folder = folder  # where a pane that the user adds starts
        self._size = Box(*size)
        self._one_per_window = one_per_window
        self._labels: dict[str, Label] = {}

    def panes(self) -> list[Pane]:
        return [pane for pane in list_panes(self.tmux) if pane.member_of(self._run.token)]

    def open(self, commands: Mapping[str, Command]) -> dict[str, Opened]:
        """Give each member a pane that runs its command, without moving anyone's focus."""
        waiting = list(commands)
        opened: dict[str, Opened] = {}
        try:
            if not self.id:
                first = waiting.pop(0)
                opened[first] = self._create(commands[first])
            windows = self._windows({each.pane: name for name, each in opened.items()})
            if not windows:
                raise TeamError(f"The tmux session {self.name} is gone.")
            for window, (box, panes) in windows.items():
                self._fill(window, box, panes, waiting, commands, opened)
            box = next(iter(windows.values()))[0]
            while waiting:
                name = waiting.pop(0)
                [opened[name]] = self._start(
                    ["new-window", "-d", "-t", f"{self.id}:", *PRINT, "-c", "/", *commands[name]]
                )
                self.tmux.run(*_resize(opened[name].window, box))
                self._fill(opened[name].window, box, {opened[name].pane: name}, waiting, commands, opened)
            self.tmux.run(*(command for name, each in opened.items() for command in self._tags(name, each)))
        except TeamError:
            close_panes(self.tmux, [each.pane for each in opened.values()])
            raise
        return opened

    def _start(self, *commands: Command) -> list[Opened]:
        return [Opened(pane, int(pid), window) for pane, pid, window in map(str.split, self.tmux.run(*commands))]

    def _create(self, command: Command) -> Opened:
        check_version(self.tmux.version())
        Path(self.tmux.socket).parent.mkdir(0o700, exist_ok=True)
        taken = {pane.session_name for pane in panes_if_any(self.tmux)}
        names = chain([self._run.team], (f"{self._run.team}-{number}" for number in count(2)))
        self.name = next(name for name in names if name not in taken)
        place = ("-x", str(self._size.width), "-y", str(self._size.height), "-c", literal(self._folder))
        printed = ("-P", "-F", f"{PRINT[2]} #{{session_id}} #{{pid}}")
        target = ("-t", f"={self.name}:")
        [line] = self.tmux.run(
            ["new-session", "-d", "-s", self.name, *place, *printed, *command],
            ["set-option", *target, "destroy-unattached", "off"],
            ["set-option", *target, RUN_TAG, self._run.encode()],
            *_resize(target[1], self._size),
            server_env=self._server_env,
        )
        pane, pid, window, self.id, server = line.split()
        self.server_pid = int(server)
        return Opened(pane, int(pid), window)

    def _windows(self, untagged: dict[str, str]) -> dict[str, tuple[Box, dict[str, str | None]]]:
        """The session's windows that hold a member: each one's size, and whose each of its panes is."""
        windows: dict[str, tuple[Box, dict[str, str | None]]] = {}
        for pane in list_panes(self.tmux):
            if pane.session == self.id:
                owners = windows.setdefault(pane.window, (Box(pane.width, pane.height), {}))[1]
                owners[pane.id] = untagged.get(pane.id) or pane.member_of(self._run.token)
        return {window: found for window, found in windows.items() if any(found[1].values())}

    def _fill(
        self,
        window: str,
        box: Box,
        panes: dict[str, str | None],
        waiting: list[str],
        commands: Mapping[str, Command],
        opened: dict[str, Opened],
    ) -> None:
        with_lead = next(iter(panes.values())) == LEAD
        room = 0 if self._one_per_window else max(layout.capacity(box, with_lead) - len(panes), 0)
        names, waiting[:room] = waiting[:room][::-1], []
        if not names:
            return
        # Each split lands right after the pane that it splits, and tiling makes room for the next.
        tile = ["select-layout", "-t", window, "tiled"]
        splits = [["split-window", "-d", "-t", list(panes)[-1], *PRINT, "-c", "/", *commands[name]] for name in names]
        final = ["select-layout", "-t", window, layout.arrange(box, len(panes) + len(names), with_lead)]
        started = self._start(*(command for split in splits for command in (tile, split)), final)
        opened.update(zip(names, started, strict=True))

    def _tags(self, name: str, opened: Opened) -> list[Command]:
        pane, window = ("set-option", "-p", "-t", opened.pane), ("set-option", "-w", "-t", opened.window)
        return [
            [*pane, "remain-on-exit", "on"],
            [*pane, PANE_TAG, f"{self._run.token}:{name}:{opened.pid}"],
            [*window, "pane-border-status", "top"],
            [*window, "pane-border-format", BORDER],
        ]

    def reopen(self, name: str, command: Command) -> Opened | None:
        """Start a member again in the pane where it died, if that is still there."""
        for pane in self.panes():
            if pane.member_of(self._run.token) == name:
                [opened] = self._start(
                    ["respawn-pane", "-k", "-t", pane.id, "-c", "/", *command],
                    ["display-message", "-p", "-t", pane.id, PRINT[2]],
                )
                self.tmux.run(*self._tags(name, opened))
                return opened
        return None

    def close(self, name: str) -> None:
        panes = self.panes()
        closing = [pane for pane in panes if pane.member_of(self._run.token) == name]
        if closing == panes:  # the next member gets a new session
            self.id = ""
        close_panes(self.tmux, [pane.id for pane in closing])
        for window, (box, owners) in self._windows({}).items() if self.id else ():
            if window in {pane.window for pane in closing}:
                with_lead = next(iter(owners.values())) == LEAD
                self.tmux.run(["select-layout", "-t", window, layout.arrange(box, len(owners), with_lead)])

    def label(self, labels: dict[str, Label]) -> None:
        """Set borders, and the pane titles and window names that iTerm2 shows in their place."""
        if labels == self._labels:
            return
        commands: list[Command] = []
        windows: dict[str, list[str]] = defaultdict(list)
        for pane in self.panes():
            if label := labels.get(name := pane.member_of(self._run.token) or ""):
                windows[pane.window].append(label.short)
                if label != self._labels.get(name):
                    commands += [
                        ["set-option", "-p", "-t", pane.id, "@tmuxteam_label", literal(label.text)],
                        ["set-option", "-p", "-t", pane.id, "@tmuxteam_color", f"colour{label.color}"],
                        ["select-pane", "-t", pane.id, "-T", literal(label.text)],
                    ]
        for window, shorts in windows.items():
            first = min(shorts, key=lambda short: not short.endswith(("waiting", "failed", "dead")))
            commands.append(["rename-window", "-t", window, first + (f" +{len(shorts) - 1}" if shorts[1:] else "")])
        self.tmux.run(*commands)
        self._labels = labels
