"""Runs `ttt grade` with the same arguments. See docs/grading.md."""

import sys

from ttt_agents.cli import main

if __name__ == "__main__":
    main(["grade", *sys.argv[1:]])
