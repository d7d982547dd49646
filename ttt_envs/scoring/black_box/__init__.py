"""What a user's code must show before it gets a verdict, since we cannot see inside it.

Begin with `state.py`, which finds out whether an agent's moves depend on earlier questions, on the copies that
`copies.py` makes. `confirmation.py` then repeats questions, to find out whether the agent "rolls dice":
whether it can answer the same question with different moves.
"""
