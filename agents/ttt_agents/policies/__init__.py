"""Saved policies, SB3 zips and users' code, and `load`."""
