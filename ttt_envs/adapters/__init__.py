"""A user's function, torch module or SB3 model as a policy.

Every agent is one thing: a way to get a new *player*, and a player answers turns. To follow an agent to its answer,
read three files:

1. `as_policy.py` tells which kind of agent the user has.
2. `functions.py`, `modules.py` or `sb3/players.py` says how to call an agent of that kind.
3. `agent.py` holds the one class that asks a player, checks its answers and reports its errors.

A network gives a score for each cell, and `scores.py` picks the move from those. A *layout* is the form in which an
agent is shown a board, and a *reading* is an agent adapted in one layout. `layout_choice.py` settles which reading of a
network to use. A *doubt* is a reason to think that an agent was misread; it turns a refutation into an error.
"""
