"""A user's function, torch module or SB3 model as a policy.

Begin with `as_policy` in `agents.py`, the only way in. It reads the user's `Options`, and hands the agent to
`functions/`, `torch/` or `sb3/`. All three build on `agent_policy.py`, which reports a failure with its position, and
on `answers.py`, which checks each move. `layout_choice.py` finds the layout when the user asks for "auto".
"""
