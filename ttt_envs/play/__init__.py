"""Playing and watching: the window and the terminal game."""
