"""The dashboard's view of unmerged work."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Footer

from tmuxteam.base.text import printable
from tmuxteam.render.plain import diff_color
from tmuxteam.store.team import Team
from tmuxteam.ui.widgets import Lines
from tmuxteam.worktrees.diffs import diffs


def diff_lines(team: Team, chosen: str | None) -> list[str]:
    """The chosen member's work, or everyone's if it has no worktree."""
    names = [member.name for member in team.roster().members if member.name == chosen and member.worktree]
    text = "\n\n".join(diff.render() for diff in diffs(team, names, stat=False))
    return printable(text).expandtabs(4).split("\n")


class DiffScreen(Screen[None]):
    BINDINGS = [Binding("escape,q", "dismiss", "Back")]

    def __init__(self, lines: list[str]) -> None:
        super().__init__()
        self._lines = lines

    def compose(self) -> ComposeResult:
        yield Lines[str]("diff")
        yield Footer()

    def on_mount(self) -> None:
        view = self.query_one(Lines)
        view.show(self._lines, lambda line: Text.assemble((line, diff_color(line) or "")))
        view.can_focus = True
        view.focus()
