"""The provider that the environment names, its credentials and its model names. This never imports the SDK."""

import importlib.util
from collections.abc import Mapping
from typing import Literal

from tmuxteam.base.errors import TeamError
from tmuxteam.base.paths import expand_home

Provider = Literal["anthropic", "aws", "google"]

ALIASES = {
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
    "haiku": "claude-haiku-5-5",
    "fable": "claude-fable-5-2",
}
DEFAULT_MODEL = "sonnet"
STANDS_FOR = {"default": DEFAULT_MODEL, "opusplan": "opus", "best": "opus"}  # names that only Claude Code acts on
WEB_TOOLS = {"anthropic": {"WebSearch", "WebFetch"}, "google": {"WebSearch"}, "aws": set()}
SDK_EXTRAS = {"aws": ("bedrock", "botocore"), "google": ("vertex", "google")}  # each extra, and a module of it
CREDENTIAL_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_PROFILE",
    "ANTHROPIC_FEDERATION_RULE_ID",
)
SECRETS = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_IDENTITY_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLAUDE_CODE_OAUTH_TOKEN",
)


def is_on(env: Mapping[str, str], name: str) -> bool:
    return env.get(name, "").lower() in ("1", "true", "yes", "on")


def provider(env: Mapping[str, str]) -> Provider:
    if is_on(env, "CLAUDE_CODE_USE_BEDROCK"):
        return "aws"
    if is_on(env, "CLAUDE_CODE_USE_VERTEX"):
        return "google"
    return "anthropic"


def has_credentials(env: Mapping[str, str]) -> bool:
    """Whether the SDK will find credentials, judged by the variables and files that it looks for."""
    if provider(env) != "anthropic" or any(env.get(name) for name in CREDENTIAL_VARIABLES):
        return True
    try:
        profiles = expand_home(env.get("ANTHROPIC_CONFIG_DIR") or "~/.config/anthropic")
    except TeamError as error:
        raise TeamError(f"ANTHROPIC_CONFIG_DIR: {error}") from None
    return (profiles / "active_config").is_file() or (profiles / "configs/default.json").is_file()


def check_provider(env: Mapping[str, str]) -> None:
    if is_on(env, "CLAUDE_CODE_USE_FOUNDRY"):
        raise TeamError("The api runtime does not speak to Foundry. Use --runtime claude.")
    if not has_credentials(env):
        raise TeamError("The api runtime has no credentials. Set ANTHROPIC_API_KEY, or use --runtime claude.")
    if provider(env) in SDK_EXTRAS:
        extra, module = SDK_EXTRAS[provider(env)]
        if not importlib.util.find_spec(module):
            raise TeamError(f"The SDK needs an extra for {extra.title()}: pip install 'anthropic[{extra}]'.")


def resolve_model(name: str, env: Mapping[str, str]) -> str:
    """The model id to send. Anything that is not an alias passes unchanged."""
    alias = name.lower().removesuffix("[1m]")
    alias = STANDS_FOR.get(alias, alias)
    if alias not in ALIASES:
        return name.removesuffix("[1m]")
    prefix = "global.anthropic." if provider(env) == "aws" else ""
    return env.get(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL") or prefix + ALIASES[alias]


def without_secrets(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in SECRETS}
