import json
import sys

from tmuxteam.config.context import Context
from tmuxteam.demo.server import call, reply

SERVER = """
from mcp.server import MCPServer
import os
server = MCPServer("sums")
@server.tool()
def add(a: int, b: int) -> str:
    "Add two numbers."
    return f"{os.environ['UNIT']} {a + b}"
server.run()
"""


def test_claude_md_files_load_from_the_user_down_with_imports_four_deep(box):
    box.repository(
        **{"CLAUDE.md": "root @d1.md `@code.md` me@example.com", "sub/CLAUDE.local.md": "local", "code.md": "CODE"}
    )
    box.write(box.root / "CLAUDE.md", "\ufeffuser\r\n")
    for depth in range(1, 6):
        box.write(f"d{depth}.md", f"depth{depth} @d{depth + 1}.md @CLAUDE.md")
    text = Context(box.project / "sub", trusted=False).instructions()
    order = [text.index(part) for part in ("\nuser\n", "root", "depth1", "depth4", "\nlocal")]
    assert order == sorted(order) and "depth5" not in text and "CODE" not in text and text.count("root") == 1


def test_an_untrusted_project_cannot_import_the_users_other_files(box):
    box.write(box.home / "key", "PRIVATE")
    box.write("CLAUDE.md", "@~/key")
    (box.project / "CLAUDE.local.md").symlink_to(box.home / "key")
    assert "PRIVATE" not in Context(box.project, trusted=False).instructions()
    assert "PRIVATE" in Context(box.project, trusted=True).instructions()


def test_instructions_reach_teammates_and_skills_load_on_demand(api):
    api.write("CLAUDE.md", "Use tabs.")
    api.write(".claude/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: When: shipping\n---\nPush the button.")
    api.script(alice=[reply(call("Skill", skill="deploy"))])
    api.run("spawn", "go", "--no-lead", "-t", "alice", "--wait")
    first = json.dumps(api.request("alice", 0).body)
    assert "Use tabs." in first and "deploy: When: shipping" in first and "Push the button" not in first
    assert "Push the button." in api.request("alice", 1).news


def test_a_trusted_projects_mcp_servers_give_tools(api):
    sums = {"command": sys.executable, "args": ["-c", SERVER], "env": {"UNIT": "${UNIT:-total}"}}
    api.write(".mcp.json", {"mcpServers": {"sums": sums, "broken": {"command": "no-such-program"}}})
    api.script(lead=[reply(call("mcp__sums__add", a=2, b=3))])
    said = api.run("spawn", "go", "--wait", "--trust", "--allow", "mcp__sums").stderr
    assert api.request("team-lead", 1).news == "total 5" and "MCP server broken did not start" in said


def test_a_member_loads_neither_the_sdk_nor_mcp(box):
    probe = "import sys, tmuxteam.agent.loop, tmuxteam.runtimes.api.pane\n"
    probe += "print(*{'anthropic', 'mcp', 'rich', 'yaml'} & set(sys.modules))"
    assert box.run("-c", probe, program=sys.executable).stdout == "\n"


def test_web_tools_are_offered_only_where_a_rule_allows_them(api):
    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "q"}}
    api.script(lead=[reply(search, stop_reason="pause_turn"), reply("found")])
    rules = ["--allow", "WebSearch", "--allow", "WebFetch(domain:python.org)"]
    assert api.run("spawn", "go", "--wait", *rules).stdout == "found\n"
    api.run("spawn", "go", "--wait", "--permission-mode", "bypassPermissions")
    allowed, _, unruled = (
        {tool["name"]: tool for tool in each.body["tools"] if "type" in tool} for each in api.requests()
    )
    assert allowed["web_fetch"]["allowed_domains"] == ["python.org"] and "web_search" in allowed and not unruled
