"""Turn the API's token counts into dollars."""

from typing import Any

from tmuxteam.model.catalog import Provider
from tmuxteam.store.usage import Usage


def counted(counts: dict[str, Any]) -> Usage:
    """One call's tokens. Local servers leave the cache counters out."""
    usage = Usage(
        calls=1,
        input_tokens=counts.get("input_tokens") or 0,
        output_tokens=counts.get("output_tokens") or 0,
        cache_read_tokens=counts.get("cache_read_input_tokens") or 0,
        cache_write_tokens=counts.get("cache_creation_input_tokens") or 0,
        dollars=None,
    )
    usage.context_tokens = usage.tokens
    return usage


def priced(counts: dict[str, Any], model: str, provider: Provider) -> Usage:
    """One call's tokens and cost. Its `dollars` are None if the model has no known price."""
    import genai_prices  # it is slow to load, and a team's first request must not wait for it

    usage = counted(counts)
    billed = {
        "input_tokens": usage.prompt_tokens,
        "output_tokens": usage.output_tokens,
        "cache_read_tokens": usage.cache_read_tokens,
        "cache_write_tokens": usage.cache_write_tokens,
        "cache_write_1h_tokens": (counts.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"),
        "web_searches": (counts.get("server_tool_use") or {}).get("web_search_requests"),
    }
    try:
        price = genai_prices.calc_price(
            genai_prices.Usage(**{unit: number for unit, number in billed.items() if number}),
            model,
            provider_id=provider,
        )
    except LookupError:
        return usage
    usage.dollars = float(price.total_price)
    usage.context_window = price.model.context_window or 0
    return usage
