"""Time every command and tool, through each face, at the usual size, at ten times that, and at the limits."""

import asyncio
import itertools
import statistics
import sys
import time
from collections import defaultdict

import msgspec
from mcp import Client, StdioServerParameters

from scripts.bench import worktrees
from scripts.bench.measure import median_of, progress, table, timed
from tests.box import SLEEP, Box, until
from tmuxteam.base.environment import environment
from tmuxteam.demo.server import call, reply
from tmuxteam.recovery.finished import is_finished
from tmuxteam.store.board import Status, Task
from tmuxteam.store.events import Event
from tmuxteam.store.mailbox import Message
from tmuxteam.ui.dashboard import Dashboard

# members, tasks, messages. The last leaves room for what the benchmark adds.
SIZES = {"5, 30, 300": (5, 30, 300), "50, 300, 3,000": (50, 300, 3000), "64, 10,000, 100,000": (63, 9950, 100_000)}
WORKTREE_SIZES = {"200, 10, 5": (200, 10, 5), "20,000, 1,000, 5": (20_000, 1000, 5), "200, 10, 50": (200, 10, 50)}
RUNS = 5
BYPASS = ("--permission-mode", "bypassPermissions")


def fill(box, tasks, messages):
    """Half the tasks are completed. The mail is read, all in one mailbox, and each message is also an event."""
    team, encoder = box.team(), msgspec.json.Encoder()
    for number in range(1, tasks + 1):
        task = Task(str(number), f"Task {number}", "What to do. " * 20, owner=None if number > tasks // 2 else "w0")
        task.status = Status.COMPLETED if task.owner else Status.PENDING
        (team.board.folder / f"{number}.json").write_bytes(encoder.encode(task))
    mailbox, text = team.mailbox("w0"), "A finding, with its evidence. " * 6
    mailbox.journal.path.write_bytes(encoder.encode_lines(Message("w1", "w0", text) for _ in range(messages)))
    mailbox.mark_read(mailbox.journal.size())
    with team.events.path.open("ab") as events:
        events.write(encoder.encode_lines(Event("w1", "mail", text, "w0") for _ in range(messages)))


def cli_round(box):
    def task(*arguments):
        return "task " + arguments[0], ["task", *arguments]

    new = str(int(box.team().board.reserve_id()) + 1)
    steps = [
        ("send", ["send", "w0", "hi"]),
        ("send --all", ["send", "--all", "hi"]),
        ("inbox", ["inbox", "--as", "w0"]),
    ]
    steps += [task("add", "s"), task("show", new), task("edit", new, "--after", "1"), task("assign", new, "w0")]
    steps += [task("claim", "--as", "w0"), task("release", new), task("done", new), task("rm", new), task("list")]
    steps += [
        (line, line.split())
        for line in ("status", "ls", "logs", "report", "report --html", "cleanup --dry-run", "roles", "doctor")
    ]
    steps += [
        ("stop NAME", ["stop", "w1"]),
        ("resume NAME", ["resume", "w1"]),
        ("stop", ["stop"]),
        ("resume", ["resume"]),
    ]
    for name, arguments in steps:
        yield name, timed(lambda: box.run(*arguments))  # noqa: B023


def team_calls(number):
    return [
        ("SendMessage", {"to": "w0", "message": "hi"}),
        ("TaskCreate", {"subject": "s"}),
        ("TaskUpdate", {"taskId": "1", "subject": f"s{number}"}),
        ("TaskGet", {"taskId": "1"}),
        ("TaskList", {}),
    ]


async def over_mcp(box):
    server = StdioServerParameters(command="tmuxteam", args=["mcp", "--as", "w0"], env=box.env, cwd=box.project)
    results = []
    async with Client(server) as client:
        for number in range(RUNS):
            for tool, arguments in [*team_calls(number), ("Inbox", {}), ("TaskClaim", {})]:
                start = time.monotonic()
                assert not (await client.call_tool(tool, arguments)).is_error
                results.append((f"{tool}, over MCP", time.monotonic() - start))
    return results


def by_agent(box, name, calls):
    """From one request to the next, so each includes a call to the instant model."""
    first = len(box.requests(name))
    box.cast.parts[name].extend(reply(call(tool, **arguments)) for tool, arguments in calls)
    box.run("send", name, "go")
    box.request(name, first + len(calls))
    requests = box.requests(name)[first:]
    assert not any(block.get("is_error") for request in requests for block in request.fresh)
    return [after.at - before.at for before, after in itertools.pairwise(requests)][: len(calls)]


async def dashboard(box):
    start = time.monotonic()
    async with (app := Dashboard(box.team())).run_test(size=(160, 50)) as pilot:
        while not app.now:
            await pilot.pause(0.01)
        results = [("dashboard, first frame", time.monotonic() - start)]
        for _ in range(RUNS):
            start, seen = time.monotonic(), app.now
            box.team().log("w1", "mail", "hi", "w0")
            while app.now is seen:
                await asyncio.sleep(0.002)
            results.append(("dashboard, an event shown", time.monotonic() - start))
            await pilot.pause(0.3)
    return results


def at_size(members, tasks, messages):
    with Box() as box, environment(box.with_model().env):
        teammates = [f"-tw{number}" for number in range(members - 1)]
        yield "spawn", timed(lambda: box.spawn("--command", SLEEP, *teammates))
        fill(box, tasks, messages)
        yield "add", timed(lambda: box.run("add", "extra", "--command", SLEEP))
        for _ in range(RUNS):
            yield from cli_round(box)
        yield from asyncio.run(over_mcp(box))
        box.reaches("team-lead", "idle")
        until(lambda: not box.team().mailbox("team-lead").has_unread() and box.member("team-lead").state == "idle")
        calls = [each for number in range(RUNS) for each in team_calls(number)]
        yield from zip((f"{tool}, by an agent" for tool, _ in calls), by_agent(box, "team-lead", calls), strict=True)
        yield from asyncio.run(dashboard(box))


def large_repository():
    with Box() as box:
        for number in range(50_000):
            box.write(
                f"src/d{number // 100}/f{number}.py", f"def function_{number}(value):\n    return value + 1\n" * 40
            )
        box.write("long.txt", "".join(f"line {number}\n" for number in range(200_000)))
        box.repository()
        box.with_model().spawn("--no-lead", "-t", "alice", *BYPASS)
        calls = {
            "Glob, one match in 50,000 files": ("Glob", {"pattern": "**/f49999.py"}),
            "Glob, many matches": ("Glob", {"pattern": "**/*.py"}),
            "Grep, one match in 50,000 files (100 MB)": ("Grep", {"pattern": r"def function_49999\("}),
            "Grep, any case": ("Grep", {"pattern": r"FUNCTION_49999\b", "-i": True}),
            "Grep, many matches": ("Grep", {"pattern": "return"}),
            "Read, a file of 200,000 lines": ("Read", {"file_path": "long.txt", "offset": 199_990}),
            "Edit, the same file": (
                "Edit",
                {"file_path": "long.txt", "old_string": "line 199999", "new_string": "end"},
            ),
            "Write, 100 KB": ("Write", {"file_path": "new.txt", "content": "a line\n" * 14_000}),
            "Bash, `true`, the first time": ("Bash", {"command": "true"}),
            "Bash, `true`": ("Bash", {"command": "true"}),
            "Bash, 50 MB of output": ("Bash", {"command": "head -c 50000000 /dev/zero | tr '\\0' x"}),
        }
        yield from zip(calls, by_agent(box, "alice", list(calls.values())), strict=True)


def long_run():
    with Box() as box:
        turns = itertools.count()
        box.cast.otherwise = lambda request: (
            reply("notes")
            if "tool_choice" in request.body or next(turns) >= 2000
            else reply("Looking. " * 50, call("TaskList"))
        )
        box.with_model().run("spawn", "go", "--wait", "--team", "t", env={"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "50000"})
        times = [request.at for request in box.requests()]
        yield "A turn, of the first 500 of 2,000", (times[500] - times[1]) / 499
        yield "A turn, of the last 500", (times[-1] - times[-501]) / 500
        yield "`report` after them", *median_of(RUNS, lambda: timed(lambda: box.run("report")))
        yield "`resume` after them", timed(lambda: box.run("resume"))


def sixteen_streams():
    with Box() as box:
        box.cast.otherwise = lambda request: reply("Some **words** in a paragraph that goes on.\n\n" * 63, pace=0.02)
        box.with_model().spawn("--no-lead", *(f"-tm{number}" for number in range(16)))
        time.sleep(5)
        for label, recipients in (("One member", ["m0"]), ("16 members at once", ["--all"])):
            start = time.monotonic()
            box.run("send", *recipients, "go")
            until(lambda: time.sleep(0.05) or is_finished(box.team()), 120)
            yield f"{label}, streaming 504 words that take the model 10 s", time.monotonic() - start


def by_size(heading, sizes, measure):
    cells = defaultdict(lambda: defaultdict(list))
    for label, size in sizes.items():
        progress(label)
        for name, seconds in measure(*size):
            cells[name][label].append(seconds)
    rows = [
        [name, *(f"{statistics.median(each) * 1000:,.0f}" for each in taken.values())] for name, taken in cells.items()
    ]
    table([heading, *sizes], rows)


def team():
    by_size("ms, by members, tasks and messages", SIZES, at_size)


def checkouts():
    by_size("ms, by files, files that each changes, and teammates", WORKTREE_SIZES, worktrees.every_command)


def work():
    rows = []
    for part in (large_repository, long_run, sixteen_streams):
        progress(part.__name__)
        rows += [[name, f"{seconds * 1000:,.0f}"] for name, seconds in part()]
    table(["Work", "ms"], rows)


if __name__ == "__main__":
    for part in (team, checkouts, work):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
