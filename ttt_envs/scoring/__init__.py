"""Exact scores, explanations of them, and the paper's claims."""
