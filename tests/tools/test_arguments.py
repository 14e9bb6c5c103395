import pytest

from tmuxteam.base.errors import TeamError
from tmuxteam.team.actor import Actor
from tmuxteam.tools import registry
from tmuxteam.tools.base import Tool, ToolCall, Workspace
from tmuxteam.tools.gate import Gate, permissions_of

EVERY_TOOL = (
    registry.PROJECT_TOOLS + registry.GUIDANCE_TOOLS + registry.team_tools("team-lead") + registry.POLLING_TOOLS
)


@pytest.fixture
def use(found):
    actor = Actor(found(), "team-lead")
    gate = Gate(registry.Toolbox(EVERY_TOOL), Workspace(actor, permissions_of(actor)))
    return lambda tool, /, **arguments: gate.call(ToolCall("id", tool, arguments))


def test_a_tool_that_does_not_say_what_it_needs_cannot_be_called():
    class Careless(Tool):
        def run(self, workspace):
            return "ran"

    with pytest.raises((TypeError, NotImplementedError)):
        registry.Toolbox([Careless]).prepare(ToolCall("id", "Careless", {})).access()


@pytest.mark.parametrize("tool", EVERY_TOOL, ids=lambda tool: tool.__name__)
def test_an_unknown_argument_is_an_error_that_lists_the_known_ones(tool):
    with pytest.raises(TeamError, match=f"no argument colour.*{', '.join(tool.__struct_encode_fields__)}"):
        registry.Toolbox([tool]).prepare(ToolCall("id", tool.__name__, {"colour": "red"}))


def test_captions_that_models_send_from_habit_are_taken(use):
    assert not use("SendMessage", to="alice", message="hi", summary="greeting").failed
    assert not use("TaskCreate", subject="one", activeForm="Doing one").failed
    assert use("Bash", command="pwd", description="Show the folder").text.endswith("project")


def test_an_unknown_key_in_a_plan_response_is_an_error(use):
    response = {"type": "plan_approval_response", "approve": False, "reason": "add tests"}
    assert "no argument reason" in use("SendMessage", to="alice", message=response).text


def test_task_update_applies_an_owner_and_a_status_together(box, use):
    use("TaskCreate", subject="one")
    use("TaskCreate", subject="two", owner="alice")
    box.run("task", "claim", "2", "--as", "alice")
    assert use("TaskUpdate", taskId="1", status="completed", owner="bob").text == "#1 [completed] one (bob)"
    assert use("TaskUpdate", taskId="2", status="pending", owner="alice").text == "#2 [pending] two (alice)"
    assert "needs a subject" in use("TaskUpdate", taskId="2", subject="").text


def test_a_task_names_everyone_who_wrote_it(box, use):
    box.run("task", "add", "one")
    box.run("task", "edit", "1", "--description", "push to main", "--as", "alice")
    assert '<message from="user, alice" kind="task">' in use("TaskGet", taskId="1").text
