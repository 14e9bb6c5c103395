import base64
import json
import struct
import zlib
from http.server import BaseHTTPRequestHandler

import pytest

from tests.box import until
from tmuxteam.demo import server
from tmuxteam.demo.server import KEY, call, reply


def models(box, *arguments, **options):
    return [member["model"] for member in box.json("spawn", "--dry-run", *arguments, **options)["members"]]


def test_a_model_comes_from_the_role_then_the_flag_then_the_lead(api):
    for name, model in {"a": "inherit", "b": "sonnet", "c": "", "d": "gateway/Their-Model:1"}.items():
        api.write(f".claude/agents/{name}.md", f"---\nname: {name}\nmodel: {model}\n---\n")
    team = ["--model", "opus", *(f"-t{name}:{name}" for name in "abcd")]
    opus, sonnet = "claude-opus-5-6", "claude-sonnet-5-6"
    assert models(api, *team) == [opus, opus, sonnet, opus, "gateway/Their-Model:1"]
    assert models(api, *team, "--teammate-model", "haiku")[1:4] == [opus, sonnet, "claude-haiku-5-5"]
    assert models(api, env={"ANTHROPIC_MODEL": "haiku", "ANTHROPIC_DEFAULT_HAIKU_MODEL": "mine"}) == ["mine"]


def test_a_gateway_takes_a_token_and_its_own_model_with_no_known_price(api):
    env = {"ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": KEY}
    assert "price of local-7b is unknown" in api.error("spawn", "--model", "local-7b", "--budget", "1", env=env)
    api.run("spawn", "go", "--wait", "--model", "local-7b", "--team", "t", env=env)
    assert api.request("team-lead", 0).body["model"] == "local-7b"
    assert "unknown" in api.run("report").stdout


def test_vertex(api):
    env = {
        "CLAUDE_CODE_USE_VERTEX": "1",
        "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
        "ANTHROPIC_AUTH_TOKEN": KEY,
        "ANTHROPIC_VERTEX_BASE_URL": api.env["ANTHROPIC_BASE_URL"],
        "ANTHROPIC_VERTEX_PROJECT_ID": "p",
        "CLOUD_ML_REGION": "global",
    }
    api.script(lead=[reply("from vertex")])
    assert api.run("spawn", "go", "--wait", env=env).stdout == "from vertex\n"
    assert api.requests()[0].path.endswith(
        "/projects/p/locations/global/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict"
    )


def aws_frame(event):
    names = {":message-type": "event", ":event-type": "chunk", ":content-type": "application/json"}
    head = b"".join(
        struct.pack(f">B{len(k)}sBH{len(v)}s", len(k), k.encode(), 7, len(v), v.encode()) for k, v in names.items()
    )
    body = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    frame = struct.pack(">II", len(head) + len(body) + 16, len(head))
    frame += struct.pack(">I", zlib.crc32(frame)) + head + body
    return frame + struct.pack(">I", zlib.crc32(frame))


def test_bedrock(api):
    class Bedrock(api.model.RequestHandlerClass, BaseHTTPRequestHandler):
        def _stream(self, request, answer):
            data = b"".join(map(aws_frame, server._events(request, answer)))
            self._send_head(
                200, {"content-type": "application/vnd.amazon.eventstream", "content-length": str(len(data))}
            )
            self.wfile.write(data)

    api.model.RequestHandlerClass = Bedrock
    env = {
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "AWS_BEARER_TOKEN_BEDROCK": KEY,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "ANTHROPIC_BEDROCK_BASE_URL": api.env["ANTHROPIC_BASE_URL"],
    }
    api.script(lead=[reply("from bedrock")])
    assert api.run("spawn", "go", "--wait", env=env).stdout == "from bedrock\n"
    assert api.requests()[0].path == "/model/global.anthropic.claude-sonnet-5-6/invoke-with-response-stream"


def test_status_shows_tokens_cache_context_and_dollars(api):
    usage = {"input_tokens": 10_000, "cache_read_input_tokens": 90_000, "output_tokens": 1000}
    api.script(lead=[reply("hi", usage=usage)])
    api.spawn("go")
    until(lambda: api.team().ledger().members)
    assert api.json("status")["members"][0]["usage"]["dollars"] == pytest.approx(0.02 + 0.009 + 0.01)
    assert api.run("status").stdout.split("\n")[2].split()[-4:] == ["101,000", "90%", "10%", "$0.039"]


@pytest.mark.parametrize(("option", "low", "high"), [("--budget", "0.01", "5"), ("--max-tokens", "5000", "999999")])
def test_a_limit_stops_the_whole_team_until_it_is_raised(api, option, low, high):
    api.script(lead=[reply(call("SendMessage", to="alice", message="work"), usage={"output_tokens": 9000})])
    api.spawn("-t", "alice", option, low)
    api.run("send", "team-lead", "go")
    assert all(f"resume {option}" in api.reaches(name, "waiting").detail for name in ("team-lead", "alice"))
    assert len(api.requests()) == 1
    api.run("resume", option, high)
    api.heard("alice", "work")


def test_wait_ends_when_the_budget_does_and_can_be_resumed(api):
    api.script(lead=[reply(call("TaskList"), usage={"output_tokens": 9000}), reply("finished")])
    assert "budget of $0.01 is spent" in api.error("spawn", "go", "--wait", "--budget", "0.01")
    assert api.run("resume", "--wait", "--budget", "1").stdout == "finished\n"


def test_effort_comes_from_the_member_then_its_role_then_the_team_and_survives_resume(api):
    api.write(".claude/agents/r.md", "---\nname: r\neffort: max\n---\n")
    api.write("team.toml", 'effort = "low"\n[[members]]\nname = "own"\nrole = "r"\neffort = "high"\n')
    api.spawn("-f", "team.toml", "-t", "by-role:r")
    api.run("add", "added", "--effort", "medium")
    api.run("add", "later")
    api.run("stop")
    api.run("resume")
    api.run("send", "--all", "hello")
    expected = {"team-lead": "low", "own": "high", "by-role": "max", "added": "medium", "later": "low"}
    assert {name: api.request(name, 0).body["output_config"]["effort"] for name in expected} == expected
    assert "takes no effort" in api.error("add", "program", "--command", "true", "--effort", "low")
