"""The policies that our own training saves, their search and their export. Begin with `snapshot.py`."""
