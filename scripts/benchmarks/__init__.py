"""The parts of scripts/benchmark.py. Each returns a table's header and rows."""
