"""Each teammate's own git worktree: making it, keeping it current, landing its work and removing it."""
