"""A user's function, torch module or SB3 model as a policy.

Every agent is one thing: a way to get a new *player*, and a player answers turns. To follow an agent to its answer,
read three files:

1. `as_policy.py` tells which kind of agent the user has, and settles its game and its layout.
2. `functions.py`, `modules.py` or `sb3/players.py` makes the players of that kind.
3. `agent.py` holds the one class that asks a player, checks its answers and reports its errors.

A *layout* is the form in which an agent is shown a board, and a *reading* is an agent adapted in one layout.
`layout_choice.py` compares readings where nobody has said which is right.
"""
