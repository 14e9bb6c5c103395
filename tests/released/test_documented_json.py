"""The JSON that docs/scripting.md promised in version 0.1.0. Keys may be added, and none may go or change its type."""

import json

from tests.box import SLEEP, kill
from tmuxteam.demo.server import call, reply

TEXT_OR_NULL = str | None
MEMBER = {"name": str, "state": str, "pid": int | None, "pane": TEXT_OR_NULL, "model": TEXT_OR_NULL, "cwd": str}
TEAM = {
    "name": str,
    "state": str,
    "supervisor_pid": int | None,
    "tmux": {"socket": TEXT_OR_NULL, "session": TEXT_OR_NULL},
    "members": [MEMBER],
    "requests": list,
}
TASK = {
    "id": str,
    "subject": str,
    "description": str,
    "status": str,
    "owner": TEXT_OR_NULL,
    "blockedBy": list,
    "waitingOn": list,
}
FINDING = {"name": str, "kind": str, "state": str, "evidence": str, "removed": bool}
FINDING |= {"processes": [str], "panes": [str], "files": [str], "kept": list}
REPORT = {"name": str, "state": str, "goal": str, "answer": str, "seconds": float}
REPORT |= {"members": [dict], "tasks": list, "files": list}


def assert_shape(value, shape):
    if isinstance(shape, dict):
        for key, inner in shape.items():
            assert_shape(value[key], inner)
    elif isinstance(shape, list):
        assert value and isinstance(value, list)
        for item in value:
            assert_shape(item, shape[0])
    else:
        assert isinstance(value, shape)


def test_a_teams_life(api):
    api.script(lead=[reply(call("Bash", command="touch a")), reply("done")])
    assert_shape(api.spawn("go"), TEAM)
    api.asked()
    assert_shape(api.json("status"), TEAM | {"requests": [{"id": str, "from": str, "kind": str}]})
    assert_shape(api.json("add", "worker", "--command", SLEEP), MEMBER)
    assert api.json("stop", "worker") == {"name": "worker", "state": "stopped"}
    assert_shape(api.json("ls"), [{"name": str, "state": str, "kind": str}])
    assert api.json("stop") == {"name": "t", "state": "ended"}
    assert_shape(api.json("resume", "--wait"), TEAM | {"answer": str})
    assert_shape(api.json("report"), REPORT)
    events = [json.loads(line) for line in api.run("logs", "--json").stdout.splitlines()]
    assert_shape(events, [{"who": str, "kind": str, "text": str, "detail": str, "at": float}])


def test_mail_and_tasks(box):
    box.programs("a")
    assert_shape(box.json("send", "a", "hi"), {"team": str, "accepted": bool, "notes": list})
    assert_shape(box.json("inbox", "--as", "a"), [{"id": str, "from": str, "to": str, "text": str, "timestamp": str}])
    for command in ("add one", "show 1", "edit 1 --subject two", "claim", "release 1", "assign 1 a", "done 1"):
        assert_shape(box.json("task", *command.split()), TASK)
    assert_shape(box.json("task", "list"), [TASK])
    assert_shape(box.json("task", "rm", "1"), TASK)


def test_roles_doctor_merge_and_cleanup(api):
    api.repository(**{".claude/agents/r.md": "---\nname: r\n---\n"})
    role = {"name": str, "description": str, "tools": list | None, "model": TEXT_OR_NULL, "path": str}
    assert_shape(api.json("roles"), [role])
    assert_shape(api.json("doctor"), [{"check": str, "result": str, "detail": str}])
    team = api.programs("a", extra=["--worktrees"])
    assert_shape(api.json("merge"), {"merged": list})
    kill(team["supervisor_pid"])
    assert_shape(api.json("cleanup", "--dry-run"), [FINDING])
