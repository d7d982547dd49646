"""Lets `python -m ttt_agents` do the same as the `ttt` command."""

from ttt_agents.cli import main

if __name__ == "__main__":
    main()
