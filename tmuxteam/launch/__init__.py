"""From options to a running team: merging, validating, planning and starting."""
