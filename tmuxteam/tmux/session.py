"""Open, place, label and close the panes of a team's tmux session."""

from collections import defaultdict
from collections.abc import Mapping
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
OPENED_FORMAT = "#{pane_id} #{pane_pid} #{window_id}"
PRINT = ("-P", "-F", OPENED_FORMAT)


class Opened(NamedTuple):
    pane: str
    pid: int
    window: str


class Label(NamedTuple):
    text: str
    color: int
    short: str  # for the name of its window


class _Window(NamedTuple):
    id: str
    size: Box
    members: dict[str, str | None]  # the member in each pane, in pane order, or None for a pane of the user's

    @property
    def with_lead(self) -> bool:
        return next(iter(self.members.values())) == LEAD


def _window_name(short_labels: list[str]) -> str:
    """A window is named after a member that needs attention, or else its first."""
    urgent = [label for label in short_labels if label.endswith(("waiting", "failed", "dead"))]
    name = (urgent or short_labels)[0]
    if len(short_labels) > 1:
        name += f" +{len(short_labels) - 1}"
    return name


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
            for window in windows:
                self._fill(window, waiting, commands, opened)
            size = windows[0].size
            while waiting:
                name = waiting.pop(0)
                [new] = self._start(["new-window", "-d", "-t", f"{self.id}:", *PRINT, "-c", "/", *commands[name]])
                opened[name] = new
                self.tmux.run(*_resize(new.window, size))
                self._fill(_Window(new.window, size, {new.pane: name}), waiting, commands, opened)
            tags = []
            for name, each in opened.items():
                tags += self._tags(name, each)
            self.tmux.run(*tags)
        except TeamError:
            close_panes(self.tmux, [each.pane for each in opened.values()])
            raise
        return opened

    def _start(self, *commands: Command) -> list[Opened]:
        return [Opened(pane, int(pid), window) for pane, pid, window in map(str.split, self.tmux.run(*commands))]

    def _create(self, command: Command) -> Opened:
        check_version(self.tmux.version())
        Path(self.tmux.socket).parent.mkdir(0o700, exist_ok=True)
        self.name = self._free_name()
        place = ("-x", str(self._size.width), "-y", str(self._size.height), "-c", literal(self._folder))
        printed = ("-P", "-F", f"{OPENED_FORMAT} #{{session_id}} #{{pid}}")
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

    def _free_name(self) -> str:
        taken = {pane.session_name for pane in panes_if_any(self.tmux)}
        name = self._run.team
        number = 1
        while name in taken:
            number += 1
            name = f"{self._run.team}-{number}"
        return name

    def _windows(self, untagged: dict[str, str]) -> list[_Window]:
        """The session's windows that hold a member. `untagged` names the members of panes that have no tag yet."""
        windows: dict[str, _Window] = {}
        for pane in list_panes(self.tmux):
            if pane.session == self.id:
                window = windows.setdefault(pane.window, _Window(pane.window, Box(pane.width, pane.height), {}))
                window.members[pane.id] = untagged.get(pane.id) or pane.member_of(self._run.token)
        return [window for window in windows.values() if any(window.members.values())]

    def _fill(
        self, window: _Window, waiting: list[str], commands: Mapping[str, Command], opened: dict[str, Opened]
    ) -> None:
        """Start as many of the waiting members as fit in a window, and move them from `waiting` to `opened`."""
        room = layout.capacity(window.size, window.with_lead) - len(window.members)
        if self._one_per_window or room <= 0 or not waiting:
            return
        # A split lands right after the pane that it splits, so the last member starts first.
        names = list(reversed(waiting[:room]))
        del waiting[:room]
        last_pane = list(window.members)[-1]
        steps = []
        for name in names:
            steps.append(["select-layout", "-t", window.id, "tiled"])  # this makes room for the split
            steps.append(["split-window", "-d", "-t", last_pane, *PRINT, "-c", "/", *commands[name]])
        final = layout.arrange(window.size, len(window.members) + len(names), window.with_lead)
        started = self._start(*steps, ["select-layout", "-t", window.id, final])
        opened.update(zip(names, started, strict=True))

    def _tags(self, name: str, opened: Opened) -> list[Command]:
        pane = ("set-option", "-p", "-t", opened.pane)
        window = ("set-option", "-w", "-t", opened.window)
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
                    ["display-message", "-p", "-t", pane.id, OPENED_FORMAT],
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
        if not self.id:
            return
        changed = {pane.window for pane in closing}
        for window in self._windows({}):
            if window.id in changed:
                arranged = layout.arrange(window.size, len(window.members), window.with_lead)
                self.tmux.run(["select-layout", "-t", window.id, arranged])

    def label(self, labels: dict[str, Label]) -> None:
        """Set borders, and the pane titles and window names that iTerm2 shows in their place."""
        if labels == self._labels:
            return
        commands: list[Command] = []
        windows: dict[str, list[str]] = defaultdict(list)
        for pane in self.panes():
            name = pane.member_of(self._run.token) or ""
            label = labels.get(name)
            if label:
                windows[pane.window].append(label.short)
                if label != self._labels.get(name):
                    commands += [
                        ["set-option", "-p", "-t", pane.id, "@tmuxteam_label", literal(label.text)],
                        ["set-option", "-p", "-t", pane.id, "@tmuxteam_color", f"colour{label.color}"],
                        ["select-pane", "-t", pane.id, "-T", literal(label.text)],
                    ]
        for window, short_labels in windows.items():
            commands.append(["rename-window", "-t", window, _window_name(short_labels)])
        self.tmux.run(*commands)
        self._labels = labels
