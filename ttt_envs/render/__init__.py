"""Pictures of positions, games and results."""
