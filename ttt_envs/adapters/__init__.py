"""A user's function, torch module or SB3 model as a policy."""
