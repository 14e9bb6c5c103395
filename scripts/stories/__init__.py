"""Play seeded random stories against real git, and check that no work is ever lost or misreported."""
