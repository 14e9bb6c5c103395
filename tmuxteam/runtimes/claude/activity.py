"""What a Claude Code member has said, done and spent, taken from its session's log into the team's."""

from msgspec.structs import replace

from tmuxteam.base.text import one_line
from tmuxteam.model.catalog import Provider
from tmuxteam.model.prices import priced
from tmuxteam.runtimes.claude.command_line import SERVER
from tmuxteam.runtimes.claude.session import LogEntry
from tmuxteam.runtimes.interface import Services
from tmuxteam.store.roster import Member


def plain_name(tool: object) -> str:
    """A team tool's name as the rest of the team knows it."""
    return str(tool).removeprefix(f"mcp__{SERVER}__")


class Activity:
    def __init__(self, member: Member, services: Services, provider: Provider) -> None:
        self.last_said = ""
        self.last_call: object = None  # its id
        self._member = member
        self._services = services
        self._provider = provider
        self._counted_reply = ""  # the last one whose usage is in the ledger
        self._counted_output = 0

    def note(self, entry: LogEntry) -> None:
        team = self._services.team
        name = self._member.name
        if entry.changed_file:
            team.log(name, "edit", entry.changed_file.removeprefix(f"{self._member.cwd}/"))
        if entry.type != "assistant" or entry.message.model == "<synthetic>":
            return
        self._count(entry)
        if isinstance(entry.message.content, str):
            return
        for block in entry.message.content:
            if block.get("type") == "text":
                self.last_said = str(block.get("text"))
                team.log(name, "text", self.last_said)
            elif block.get("type") == "tool_use":
                self.last_call = block.get("id")
                arguments = " ".join(map(str, (block.get("input") or {}).values()))
                team.log(name, "tool", one_line(f"{plain_name(block.get('name'))} {arguments}", 200))

    def _count(self, entry: LogEntry) -> None:
        """A reply takes an entry for each of its blocks, and each repeats the usage so far."""
        message = entry.message
        usage = priced(message.usage, message.model, self._provider)
        output = usage.output_tokens
        if message.id == self._counted_reply:
            extra = priced({"output_tokens": max(output - self._counted_output, 0)}, message.model, self._provider)
            usage = replace(extra, calls=0, context_tokens=usage.context_tokens)
        self._counted_reply = message.id
        self._counted_output = output
        self._services.spending.add(self._member.name, usage)
