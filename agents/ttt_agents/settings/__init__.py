"""Settings in YAML, read as people save them."""
