"""Files that are written whole or not at all, tensors, and format versions."""
