"""The one process of each team that starts, watches and stops its members."""
