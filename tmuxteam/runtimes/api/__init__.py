"""The built-in agent as a member: its process and its pane."""
