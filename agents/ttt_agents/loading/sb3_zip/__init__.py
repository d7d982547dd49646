"""Reading what Stable-Baselines3 saves, without running code from it."""
