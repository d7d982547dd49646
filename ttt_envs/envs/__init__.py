"""PettingZoo, Gymnasium and batched environments: thin adapters over the game."""
