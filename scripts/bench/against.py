"""Run our side of every row of the benchmark on this checkout and on another build, in turns.

The first argument is the folder that holds the other build's `tmuxteam`. Name parts after it to run only those.
"""

import statistics
import sys
from pathlib import Path

from scripts.bench import agents, alone, commands
from scripts.bench.measure import progress, table
from tests.box import Box

MS = (1000, "ms")
# For each part: how many runs, what to measure, and the name and unit of each figure that it returns.
PARTS = {
    "message": (3, lambda: [agents.message("ours")], {"A teammate's message to an idle teammate's request": MS}),
    "add": (11, lambda: [agents.add_five("ours")], {"A running lead adds 5": MS}),
    "cold": (11, lambda: [agents.cold_launch("ours")], {"Cold launch": MS}),
    "idle": (3, lambda: agents.idle("ours"), {"Idle PSS": (1, "MB"), "Idle CPU": (10, "‰")}),
    "tokens": (3, lambda: [agents.job_bytes("ours")], {"Sent to the model": (0.001, "KB")}),
    "cli": (5, commands.ours_alone, {"`send`": MS, "`task add`": MS, "`task claim`": MS}),
    "programs": (15, lambda: [commands.start_sixteen("ours")], {"Start 16 programs": MS}),
    "prompt": (15, lambda: [alone.first_prompt()], {"Launch, until the lead's prompt shows": MS}),
    "death": (7, lambda: [alone.death()], {"A killed member shows as dead": MS}),
    "orphans": (3, alone.hundred_dead_teams, {"`ls` with 100 dead teams": MS, "`cleanup --dry-run`, the same": MS}),
}


def compare(runs, measure, figures, builds):
    results = {build: [] for build in builds}
    for _ in range(runs):
        for build in builds:
            Box.scripts = build
            results[build].append(measure())
    for index, (name, unit) in enumerate(figures.items()):
        yield row(name, unit, *([result[index] for result in results[build]] for build in builds))


def compare_wakes(builds):
    ours, theirs = alone.claude_wakes(*builds)
    yield row("Mail to `claude`, 1 to 20", MS, ours[:20], theirs[:20])
    yield row("The same, 181 to 200", MS, ours[-20:], theirs[-20:])
    yield row("The same, all 200", MS, ours, theirs)


def row(name, unit, *samples):
    scale, symbol = unit
    ours, theirs = map(statistics.median, samples)
    return [name, f"{ours * scale:,.2f} {symbol}", f"{theirs * scale:,.2f} {symbol}", f"{ours / theirs:.2f}"]


if __name__ == "__main__":
    other, *wanted = sys.argv[1:]
    builds = [Box.scripts, Path(other).resolve()]
    rows = []
    for part in wanted or [*PARTS, "wakes"]:
        progress(part)
        rows += compare_wakes(builds) if part == "wakes" else compare(*PARTS[part], builds)
    table(["Work", "This checkout", "The other build", "Ratio"], rows)
