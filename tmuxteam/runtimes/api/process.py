"""The process of an `api` member: the agent on the main thread, and its pane on others."""

import os
import signal
import sys

from tmuxteam.base import startup
from tmuxteam.runtimes.api.terminal import take_input


def main() -> None:
    startup.begin_loading()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    on_screen = os.isatty(0)
    if on_screen:
        take_input()
    # The prompt is on the screen before the rest loads.
    from tmuxteam.agent.loop import AgentLoop
    from tmuxteam.agent.presence import Unseen
    from tmuxteam.base.errors import EXPECTED, explain
    from tmuxteam.model.client import ModelClient
    from tmuxteam.runtimes.api.pane import PaneView
    from tmuxteam.store.team import Team
    from tmuxteam.team.actor import Actor, has_ended

    name, _, team_name = sys.argv[1].partition("@")
    try:
        team = Team(team_name)
        run = team.run()
        if not run:
            raise has_ended(team)
        agent = AgentLoop(
            team, name, ModelClient(run.address, name), PaneView(Actor(team, name)) if on_screen else Unseen()
        )
        startup.end_loading()
        startup.switch_threads_quickly(0.001)
        agent.run()
    except EXPECTED as error:
        print(f"\r{explain(error)}", file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main()
