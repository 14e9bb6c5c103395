"""The tools for work in worktrees: the lead sees and lands it, and a teammate takes in the work of others."""

from typing import Annotated

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import Mode, Progress
from tmuxteam.base.text import clip, some, valid_unicode
from tmuxteam.permissions.policy import Access, Level
from tmuxteam.store.team import Team
from tmuxteam.tools.base import Tool, Workspace, about

DIFF_CHARACTERS = 60_000
Teammates = Annotated[list[str], about("By default, all that have a worktree")]

# Most teams have no worktree, so each tool imports its work when it runs, and their members start sooner.


class Diff(Tool):
    """Show the unmerged work in teammates' worktrees, uncommitted changes included."""

    teammates: Teammates = []
    stat: Annotated[bool, about("Only list the files")] = False

    def access(self) -> Access:
        return Access("Diff", "nothing")

    def title(self) -> str:
        return ", ".join(self.teammates)

    def run(self, workspace: Workspace) -> str:
        from tmuxteam.worktrees.diffs import diffs

        found = diffs(workspace.actor.team, self.teammates, self.stat, workspace.permissions.hides)
        text = "\n\n".join(diff.render() for diff in found)
        if len(text) > DIFF_CHARACTERS:
            text = clip(text, DIFF_CHARACTERS) + "\n[Ask for one teammate or for stat, or read files in its worktree.]"
        return valid_unicode(text)


class Merge(Tool):
    """Ask the user to land the work in teammates' worktrees on their branch: all of it, or none.
    At a conflict the teammate is told to resolve it, so wait for its report and call this again."""

    teammates: Teammates = []
    squash: Annotated[bool, about("As one commit")] = False
    to: Annotated[str | None, about("Another branch, made if need be. Only if the user asked for one")] = None
    check: Annotated[str, about("A command, such as the tests, that must pass on the merged result")] = ""

    def access(self) -> Access:
        return Access("Merge", "nothing")  # it makes a request of its own, which no rule can answer

    def title(self) -> str:
        return ", ".join(self.teammates)

    def run(self, workspace: Workspace) -> str:
        from tmuxteam.team.merging import checks_for, merge
        from tmuxteam.worktrees.landing import MergeOptions

        actor = workspace.actor
        options = MergeOptions(self.to or None, self.squash, checks_for(actor, self.check))
        must_ask = self._check_needs_asking(workspace)
        try:
            outcome = merge(actor, self.teammates, options, _logger(actor.team, actor.name), workspace.call, must_ask)
        except TeamError as error:
            raise TeamError(valid_unicode(str(error))) from None
        return valid_unicode("\n".join([outcome.summary, *outcome.notes]))

    def _check_needs_asking(self, workspace: Workspace) -> bool:
        """The rules for commands hold for a check too, even in the mode in which nobody is asked about a merge."""
        if not self.check:
            return False
        decision = workspace.permissions.judge(Access("Bash", "shell", self.check), Mode.BYPASS)
        if decision.level == Level.DENY:
            raise TeamError(f"Permission denied for the check: {decision.reason}.")
        return decision.level != Level.ALLOW


class Sync(Tool):
    """Merge the new commits of the user's branch into your worktree, or else a teammate's committed work.
    Conflicts are marked in the files for you to edit."""

    teammate: str | None = None

    def access(self) -> Access:
        return Access("Sync", "edit", ".")

    def title(self) -> str:
        return self.teammate or ""

    def preview(self, workspace: Workspace) -> str:
        return f"Merge {self.teammate or 'your branch'} into the worktree of {workspace.actor.name}."

    def run(self, workspace: Workspace) -> str:
        from tmuxteam.team.syncing import take_in

        update = take_in(workspace.actor, self.teammate)
        files = valid_unicode(some(update.files, 200))
        if update.state == "current":
            return "Your worktree has that already."
        if update.state == "updated":
            return f"Merged. Changed: {files or 'no file'}."
        if update.state == "blocked":
            raise TeamError(
                f"Nothing was merged, since it would overwrite {files}. Move or delete that, and try again."
            )
        return (
            f"These conflict: {files}. Edit each so that both changes hold and no marker is left. One that has no "
            "markers was deleted or is binary on one side: write it anew, or delete it. The merge is committed when "
            "you complete a task or end your turn."
        )


def _logger(team: Team, name: str) -> Progress:
    return lambda text: team.log(name, "note", text)
