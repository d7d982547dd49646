"""A user's function, torch module or SB3 model as a policy.

Begin with `as_policy` in `agents.py`, through which every agent enters. `as_policy` reads the user's `Options`, and
hands the agent to `functions/`, `torch/` or `sb3/`. All three build on `agent_policy.py`, which reports a failure with
its position, and on `answers.py`, which checks each move. The `model*.py` files hold what torch and SB3 share.

A layout is the form in which an agent is shown a board, and a reading is an agent adapted in one layout.
`layout_choice.py` compares readings when the user asks for the layout "auto".
"""
