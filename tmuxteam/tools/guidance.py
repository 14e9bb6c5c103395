"""Tools that change what the agent knows or may do, and nothing in the project."""

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import Mode
from tmuxteam.permissions.policy import Access
from tmuxteam.team.approvals import submit_plan
from tmuxteam.tools.base import Tool, Workspace


class ExitPlanMode(Tool):
    """Only in plan mode: submit your plan, and wait until it is approved or rejected."""

    plan: str

    def title(self) -> str:
        return self.plan

    def run(self, workspace: Workspace) -> str:
        team, name = workspace.actor.team, workspace.actor.name
        if team.roster().get(name).acting_mode != Mode.PLAN:
            return "You are not in plan mode, or your plan is already approved. Go ahead."
        approved, words = submit_plan(team, name, self.plan, workspace.call)
        if not approved:
            raise TeamError(words)
        return words


class Skill(Tool):
    """Load the instructions of one of the listed skills."""

    skill: str

    def need(self) -> Access:
        return Access("Skill", "nothing", self.skill)

    def run(self, workspace: Workspace) -> str:
        if not (skill := workspace.skills.get(self.skill)):
            raise TeamError(f"There is no such skill. Skills: {', '.join(workspace.skills)}.")
        return f"The skill's files are in {skill.path.parent}.\n\n{skill.body}"
