"""The rules, positions, symmetries and solver."""
