"""Configs: their settings, and reading them as people save them."""
