"""The built-in agent: its loop, conversation and prompts."""
