"""Text, pictures, the window and recordings. pygame loads on first use."""
