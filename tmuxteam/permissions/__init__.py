"""What a member may do: rules, paths and the shell's grammar."""
