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
