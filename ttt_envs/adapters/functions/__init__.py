"""A user's function as a policy.

Begin with `function_policy.py`. `parameters.py` tells from the names of a function's parameters what each is given,
and `per_game.py` handles a function that makes a new player for each game.
"""
