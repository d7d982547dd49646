import pickle

import pytest
from agents_as_written import random_ties

from ttt_envs import InputError, evaluate


@pytest.mark.parametrize(("agent", "advice"), [(random_ties, "estimate"), (lambda board: board.tolist(), "layout=")])
def test_an_error_keeps_its_cause_and_its_advice_apart_across_processes(agent, advice):
    with pytest.raises(InputError) as caught:
        evaluate(agent, layout="xo")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert advice in error.advice and advice not in error.cause
        assert str(error) == f"{error.cause} {error.advice}"
