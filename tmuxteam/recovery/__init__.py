"""A team's health, taking a team down, and finding what dead teams left."""
