"""WebSearch and WebFetch, which run at the provider. Nobody can be asked there, so only a rule turns them on."""

import os
from collections.abc import Iterator

from tmuxteam.model.catalog import WEB_TOOLS, provider
from tmuxteam.model.frames import Block
from tmuxteam.permissions.policy import Permissions

SERVER_TOOLS = {
    "WebSearch": {"type": "web_search_20250305", "name": "web_search"},
    "WebFetch": {"type": "web_fetch_20250910", "name": "web_fetch"},
}


def web_tools(permissions: Permissions) -> Iterator[Block]:
    for tool, definition in SERVER_TOOLS.items():
        allowed, barred = permissions.specs(tool)
        if not allowed or None in barred:  # None stands for a rule about the whole tool
            continue
        if not permissions.offers(tool) or tool not in WEB_TOOLS[provider(os.environ)]:
            continue
        blocked = [_domain(spec) for spec in barred if spec]
        if None not in allowed:
            # The API takes one list or the other, and a domain covers its subdomains.
            domains = [_domain(spec) for spec in allowed if spec and not _overlaps(_domain(spec), blocked)]
            if domains:
                yield {**definition, "allowed_domains": domains}
        elif blocked:
            yield {**definition, "blocked_domains": blocked}
        else:
            yield definition


def _domain(spec: str) -> str:
    return spec.removeprefix("domain:").strip().removeprefix("*.")


def _overlaps(domain: str, blocked: list[str]) -> bool:
    return any(f".{domain}".endswith(f".{other}") or other.endswith(f".{domain}") for other in blocked)
