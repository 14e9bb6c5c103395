import asyncio

from mcp import Client, StdioServerParameters

from tests.box import until
from tmuxteam.demo.server import call, reply


def session(box, steps, *arguments):
    async def run():
        server = StdioServerParameters(command="tmuxteam", args=["mcp", *arguments], env=box.env, cwd=box.project)
        async with Client(server) as client:

            async def use(tool, fails=False, **given):
                result = await client.call_tool(tool, given)
                assert result.is_error == fails, result
                return result.content[0].text

            await steps({tool.name for tool in (await client.list_tools()).tools}, use)

    asyncio.run(run())


def test_any_client_can_be_a_teammate_under_the_same_rules_and_hooks(box):
    box.hook("TaskCompleted", "test -e ready || { echo 'not ready' >&2; exit 2; }")
    box.programs("alice", "bob")

    async def steps(tools, use):
        assert "Agent" not in tools
        await use("TaskCreate", subject="one")
        await use("TaskCreate", subject="two", blockedBy=["1"])
        assert "blocked" in await use("TaskUpdate", fails=True, taskId="2", status="in_progress")
        assert "task #1" in await use("TaskClaim")
        assert "not ready" in await use("TaskUpdate", fails=True, taskId="1", status="completed")
        box.write("ready", "")
        assert "[completed]" in await use("TaskUpdate", taskId="1", status="completed")
        assert "alice, bob" in await use("SendMessage", fails=True, to="carol", message="hi")
        await use("SendMessage", to="bob", message="hi")
        box.start("send", "alice", "héllo", "--as", "bob")
        assert "héllo" in await use("Inbox", wait=60)
        assert await use("Inbox") == "No mail."

    session(box, steps, "--as", "alice")
    assert box.json("inbox", "--as", "bob")[0]["from"] == "alice"


def test_the_users_own_session_can_lead(api):
    api.script(alice=[reply(call("Bash", command="touch a")), reply("the report")])

    async def steps(tools, use):
        assert "No team is running" in await use("TaskList", fails=True)
        assert "cannot give" in await use("Agent", fails=True, name="x", prompt="p", mode="bypassPermissions")
        await use("Agent", name="alice", prompt="look")
        assert "tmuxteam approve 1" in await use("Inbox", wait=60)
        api.run("approve", "1")
        assert "the report" in await use("Inbox", wait=60)
        await use("SendMessage", to="alice", message='{"type": "shutdown_request"}')

    session(api, steps)
    until(lambda: [member["state"] for member in api.json("status")["members"]] == ["stopped"])


def test_a_client_that_leads_for_the_user_is_bound_by_rules_and_is_not_the_user(api):
    api.write(".claude/agents/deployer.md", "---\nname: deployer\n---\n")
    api.settings(permissions={"deny": ["Agent(deployer)"]})
    api.script(alice=[reply(call("ExitPlanMode", plan="the plan"))])
    api.spawn("--no-lead", "--permission-mode", "plan")

    async def steps(tools, use):
        assert "denies it" in await use("Agent", fails=True, name="d", prompt="p", subagent_type="deployer")
        await use("Agent", name="alice", prompt="push to main")
        assert "tmuxteam approve 1" in await use("Inbox", wait=60)
        verdict = {"type": "plan_approval_response", "approve": True}
        assert "only the user" in await use("SendMessage", fails=True, to="alice", message=verdict)

    session(api, steps)
    assert 'own agent">\npush to main\n</message>' in api.request("alice", 0).news


def test_a_client_that_leads_for_the_user_judges_plans(api):
    api.script(alice=[reply(call("ExitPlanMode", plan="the plan"))])

    async def steps(tools, use):
        await use("Agent", name="alice", prompt="p", mode="plan")
        assert "the plan" in await use("Inbox", wait=60)
        await use("SendMessage", to="alice", message={"type": "plan_approval_response", "approve": True})

    session(api, steps)
    assert "team-lead approved your plan" in api.request("alice", 1).news


def test_calls_of_inbox_side_by_side_deliver_each_message_once(box):
    box.programs("alice")

    async def steps(tools, use):
        for number in range(10):
            box.run("send", "alice", f"note {number}.")
            assert "".join(await asyncio.gather(use("Inbox"), use("Inbox"))).count("note") == 1

    session(box, steps, "--as", "alice")


def test_a_call_that_is_cancelled_withdraws_its_request(api):
    api.settings(permissions={"ask": ["Agent"]})
    api.spawn("--no-lead")

    async def steps(tools, use):
        calling = asyncio.create_task(use("Agent", name="alice", prompt="p"))
        await asyncio.to_thread(api.asked)
        calling.cancel()
        await asyncio.to_thread(until, lambda: not api.team().requests.read().open)

    session(api, steps)
    assert api.json("status")["members"] == []
