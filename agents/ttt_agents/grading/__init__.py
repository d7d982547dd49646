"""Grading the submissions of students. Begin with `finding.py`."""
