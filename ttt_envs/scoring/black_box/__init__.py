"""What a user's code must show before it gets a verdict, since we cannot see inside it.

Begin with `state.py`, which finds out whether an agent's moves depend on earlier questions, on the copies that
`copies.py` makes. `confirmation.py` then repeats questions, to find out whether the agent can answer the same
question with different moves. Names in this folder call a random generator, or such randomness, "dice".
"""
