"""Tools that change what the agent knows or may do, and nothing in the project."""

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import Mode
from tmuxteam.permissions.policy import Access
from tmuxteam.team.approvals import submit_plan
from tmuxteam.tools.base import Tool, Workspace


class ExitPlanMode(Tool):
    """Only in plan mode: submit your plan, and wait until it is approved or rejected."""

    plan: str

    def access(self) -> Access:
        return Access("ExitPlanMode", "nothing")

    def title(self) -> str:
        return self.plan

    def run(self, workspace: Workspace) -> str:
        team = workspace.actor.team
        name = workspace.actor.name
        if team.roster().get(name).acting_mode != Mode.PLAN:
            return "You are not in plan mode, or your plan is already approved. Go ahead."
        approved, words = submit_plan(team, name, self.plan, workspace.call)
        if not approved:
            raise TeamError(words)
        return words


class Skill(Tool):
    """Load the instructions of one of the listed skills."""

    skill: str
    args: str = ""

    def access(self) -> Access:
        return Access("Skill", "nothing", self.skill)

    def run(self, workspace: Workspace) -> str:
        skill = workspace.skills.get(self.skill)
        if not skill:
            raise TeamError(f"There is no such skill. Skills: {', '.join(workspace.skills)}.")
        text = f"The skill's files are in {skill.path.parent}.\n\n{skill.body}"
        if self.args:
            text += f"\n\nArguments: {self.args}"
        return text
