"""For your own Stable-Baselines3 script: the VecEnv and the callback."""
