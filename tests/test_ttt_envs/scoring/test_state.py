"""An agent with state is judged as it was handed over, and is never written to.

The oracle runs an agent's source afresh for every game, and plays all its games by the rules in reference.py.
"""

import random
import sys
import threading
import warnings
from fractions import Fraction
from functools import cache
from textwrap import dedent
from types import ModuleType

import numpy as np
import pytest
import reference
import torch
from agents_as_written import best_cells, board_of_letters
from helpers import slow_except

from ttt_envs import InputError, as_policy, assess, best_response, estimate, evaluate, refute


@cache
def best(board):
    return best_cells(board_of_letters(board))[0]


def poor_if(is_poor, board):
    """The second empty cell loses as a first reply, and does no harm as an opening."""
    empty = [cell for cell in range(9) if board[cell] == " "]
    return empty[1] if is_poor and len(empty) > 1 else best(tuple(board))


NEIGHBOUR = """
moves = 0
def count():
    global moves
    moves += 1
"""
MINIMAX = """
def value_for(mark, board, value):
    result = reference.result("normal", board)
    if result is not None:
        return result if mark == 1 else -result
    values = [value(reference.play("normal", board, cell)) for cell in reference.empty_cells(board)]
    return max(values) if reference.to_move(board) == mark else min(values)
def by_value(letters, value):
    if letters.count(" ") > 4:  # it searches only the endings, which keeps the oracle quick
        return best(tuple(letters))
    board = board_of_letters(letters)
    return max(reference.empty_cells(board), key=lambda cell: value(reference.play("normal", board, cell)))
"""
WITH_STATE = {
    "attribute": """
        class Agent:
            def __init__(self): self.moves = 0
            def __call__(self, board):
                self.moves += 1
                return poor_if(self.moves == 1, board)
        move = Agent()""",
    "slots": """
        class Agent:
            __slots__ = ("boards",)
            def __init__(self): self.boards = []
            def move(self, board):
                self.boards.append(board)
                return poor_if(len(self.boards) == 1, board)
        move = Agent().move""",
    "flag that flips": """
        def move(board, flags=[False]):
            flags[0] = not flags[0]
            return poor_if(flags[0] and board.count(" ") == 8, board)""",
    "two closures": """
        def make():
            moves = 0
            def count():
                nonlocal moves
                moves += 1
            def move(board):
                count()
                return poor_if(moves == 1, board)
            return move
        move = make()""",
    "global": """
        moves = 0
        def move(board):
            global moves
            moves += 1
            return poor_if(moves == 1, board)""",
    "global that is named by a string": """
        def move(board):
            globals()["moves"] = globals().get("moves", 0) + 1
            return poor_if(globals()["moves"] == 1, board)""",
    "class, beside a lock": """
        import abc, threading
        class Base(abc.ABC):
            moves = 0
            @classmethod
            def count(cls): Base.moves += 1
        class Agent(Base):
            lock = threading.Lock()
            def move(self, board):
                with self.lock: super().count()
                return poor_if(self.moves == 1, board)
        move = Agent().move""",
    "neighbouring module": """
        import neighbour
        def move(board):
            neighbour.count()
            return poor_if(neighbour.moves == 1, board)""",
    "array": """
        import functools, numpy
        def counting(board, count):
            count[0] += 1
            return poor_if(count[0] == 1, board)
        move = functools.partial(counting, count=numpy.zeros(1))""",
    "tensor, behind a library's decorator": """
        import torch
        class Agent(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("moves", torch.zeros(()))
            @torch.no_grad()
            def move(self, board):
                self.moves += 1
                return poor_if(self.moves == 1, board)
        move = Agent().move""",
    "array of objects": """
        import numpy
        grudges = numpy.full(1, None)
        def move(board):
            if board == list("OX  X    "): grudges[0] = "held"
            return poor_if(board.count(" ") == 4 and grudges[0], board)""",
    "iterator": """
        book = iter([1, 7])
        def move(board):
            cell = next(book, None)
            return cell if cell is not None and board[cell] == " " else best(tuple(board))""",
    "table keyed by its own class": """
        class Key:
            def __init__(self, board): self.text = "".join(board)
            def __hash__(self): return hash(self.text)
            def __eq__(self, other): return self.text == other.text
            def is_booked(self): return book.pop(self, False)
        book = {Key("    X    "): True}
        def move(board): return poor_if(Key(board).is_booked(), board)""",
    "named tuples": """
        import collections
        Step = collections.namedtuple("Step", "board")
        steps = [Step("")]
        def move(board):
            steps.append(Step(board))
            return poor_if(len(steps) == 2, board)""",
    "learner": """
        table = {}
        def move(board):
            cell = table.get(tuple(board), board.index(" "))
            table[tuple(board)] = best(tuple(board))
            return cell""",
    "grudge that one game makes and uses up": """
        grudges = []
        def move(board):
            if board == list("OX  X    "): grudges.append(board)
            return poor_if(board.count(" ") == 4 and bool(grudges) and bool(grudges.pop()), board)""",
    "mark of its first question": """
        marks = []
        def move(board, player):
            marks.append(player)
            return poor_if(player != marks[0], board)""",
    "order of play": """
        seen = [0]
        def move(board):
            assert 9 - board.count(" ") - seen[0] in (0, 1), "that is not the next board of this game"
            seen[0] = 10 - board.count(" ")
            return best(tuple(board))""",
    "cached method": """
        import functools
        class Agent:
            @functools.lru_cache(None)
            def value(self, board): return value_for(self.mark, board, self.value)
            def move(self, board, player):
                self.mark = 1 + (player == "O")
                return by_value(board, self.value)
        move = Agent().move""",
    "cached function that reads a global": """
        import functools
        @functools.cache
        def value(board): return value_for(mark, board, value)
        def move(board, player):
            global mark
            mark = 1 + (player == "O")
            return by_value(board, value)""",
}


def fresh_start(source, monkeypatch):
    """A function that runs the source again, neighbouring module and all, and gives its `move`."""
    neighbour_code, code = (
        compile(NEIGHBOUR, "neighbour.py", "exec"),
        compile(MINIMAX + dedent(source), "mine.py", "exec"),
    )
    monkeypatch.setitem(sys.modules, "neighbour", None)

    def start():
        sys.modules["neighbour"] = ModuleType("neighbour")
        exec(neighbour_code, vars(sys.modules["neighbour"]))
        names = {"__name__": "mine", "best": best, "poor_if": poor_if, "reference": reference}
        names["board_of_letters"] = board_of_letters
        exec(code, names)
        return names["move"]

    return start


def play(move, side, replies):
    """One game, as far as the opponent's replies go: the board and the moves."""
    letters, moves, replies = [" "] * 9, [], list(replies)
    while reference.result("normal", board_of_letters(letters)) is None:
        mark = "XO"[len(moves) % 2]
        if len(moves) % 2 != side and not replies:
            break
        if len(moves) % 2 != side:
            moves.append(replies.pop(0))
        else:
            takes_mark = getattr(move, "__code__", None) and "player" in move.__code__.co_varnames
            moves.append(move(list(letters), mark) if takes_mark else move(list(letters)))
        letters[moves[-1]] = mark
    return board_of_letters(letters), moves


def chance_of_losing(start, side, replies=()):
    """To random play, which can play any game. So it is 0 exactly for an unbeatable agent."""
    board, _ = play(start(), side, replies)
    if (result := reference.result("normal", board)) is not None:
        return Fraction(result == (1 if side else -1))
    cells = reference.empty_cells(board)
    return sum(chance_of_losing(start, side, (*replies, cell)) for cell in cells) / len(cells)


QUICK = ["two closures", "neighbouring module", "iterator", "mark of its first question"]


@pytest.mark.parametrize("kind", slow_except(WITH_STATE, QUICK))
def test_the_verdict_is_that_of_games_from_a_fresh_start(kind, monkeypatch):
    start = fresh_start(WITH_STATE[kind], monkeypatch)
    losses = [chance_of_losing(start, side) for side in (0, 1)]
    agent = start()
    assessment = assess(agent, opponent="random", layout="xo")
    for side, seat in enumerate(("first", "second")):
        score = assessment.seats[seat].lead
        assert score.certified == (losses[side] == 0)
        assert score.loss == pytest.approx(float(losses[side]))
    # The user's agent is still as it was handed over, so judging it again gives the same.
    assert evaluate(agent, "normal", "random", "second", layout="xo") == assessment.seats["second"].lead
    if refutation := assessment.seats["second"].lead.refutation:
        assert play(agent, 1, refutation[::2])[1] == refutation


class CountsMoves:
    def __init__(self):
        self.moves = 0

    def move(self, board):
        self.moves += 1
        return poor_if(self.moves == 1, board)


@pytest.mark.parametrize(
    "use",
    [
        lambda move: refute(move, seat="both", layout="xo"),
        lambda move: estimate(move, layout="xo", games=5),
        lambda move: evaluate("perfect", opponent=move, seat="first", layout="xo"),
        lambda move: assess("perfect", opponent=move, seat="first", layout="xo"),
        lambda move: assess({"first": "perfect", "second": move}, seat="second", layout="xo"),
        lambda move: assess(move, seat="second", layout="auto"),
    ],
    ids=["refute", "estimate", "opponent", "opponent in assess", "pair", "auto"],
)
def test_no_way_of_judging_changes_an_agent_whose_moves_depend_on_its_state(use):
    agent = CountsMoves()
    use(agent.move)
    assert agent.moves == 0


def test_an_estimate_of_an_agent_with_a_memory_is_that_of_a_new_player_for_each_game():
    afresh = as_policy(lambda: CountsMoves().move, layout="xo", per_game=True)
    assert estimate(CountsMoves().move, layout="xo", games=100, seed=0) == estimate(afresh, games=100, seed=0)


def test_a_refutation_shows_what_a_copy_answered_at_its_mistake():
    seat = assess(CountsMoves().move, seat="second", layout="xo").seats["second"]
    assert seat.losing_call.endswith(f"returned {seat.lead.refutation[1]}")


def test_an_agent_with_state_has_no_best_response():
    with pytest.raises(InputError, match="has a memory"):
        best_response(CountsMoves().move, layout="xo")


class Explores:
    def __init__(self, dice):
        self.epsilon, self.dice = 0.3, dice

    def new_game(self):
        return self.move

    def move(self, board):
        self.epsilon *= 0.995
        return poor_if(self.dice.random() < self.epsilon, board)


@pytest.mark.parametrize("per_game", [False, True])
@pytest.mark.parametrize(
    "dice", [random, random.Random(0), np.random.default_rng(0), np.random.RandomState(0), random.SystemRandom()]
)
def test_our_questions_do_not_decay_its_exploration(dice, per_game):
    agent = Explores(dice)
    policy = as_policy(agent.new_game if per_game else agent.move, layout="xo", per_game=per_game)
    assert assess(policy, opponent="perfect", seat="second", games=60).seats["second"].lead.refutation
    assert agent.epsilon == 0.3


class Bookkeeper:
    """A cache, a count and a log, none of which changes a move."""

    def __init__(self, choose=min):
        self.cache, self.calls, self.log, self.choose = {}, 0, [], choose

    def move(self, board):
        self.calls += 1
        self.log.append(tuple(board))
        return self.choose(self.cache.setdefault(tuple(board), best_cells(board_of_letters(board))))


def test_an_agent_whose_state_changes_no_move_has_no_memory_and_is_not_asked_itself():
    agent = Bookkeeper()
    assessment = assess(agent.move, layout="xo")
    assert assessment.certified
    assert assessment.notes == []
    assert (agent.cache, agent.calls, agent.log) == ({}, 0, [])


@pytest.mark.slow
@pytest.mark.parametrize("dice", [random, np.random.default_rng(0)])
def test_dice_beside_harmless_state_are_only_dice(dice):
    assert "memory" not in " ".join(assess(Bookkeeper(dice.choice).move, seat="second", layout="xo", games=10).notes)


def test_each_seat_is_exact_or_estimated_on_its_own():
    def move(board):
        return random.randrange(9) if board.count(" ") == 9 else best(tuple(board))

    seats = assess(move, layout="xo", games=10).seats
    assert seats["second"].lead.certified
    assert seats["first"].lead.games == 10


def test_an_agent_that_is_trained_in_another_thread_loses_nothing():
    agent, stop, episodes = Bookkeeper(), threading.Event(), []
    agent.episodes = 0

    def train():
        while not stop.wait(0.001):
            agent.episodes += 1
            episodes.append(agent.episodes)

    trainer = threading.Thread(target=train)
    trainer.start()
    try:
        assert refute(agent.move, seat="first", layout="xo") is None
    finally:
        stop.set()
        trainer.join()
    assert episodes == list(range(1, len(episodes) + 1))


class Remembers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(18, 9)
        self.register_buffer("memory", torch.zeros(9))

    def forward(self, boards):
        logits = self.layer(boards) + 5 * self.memory
        self.memory = logits.reshape(-1, 9)[-1].roll(1).tanh()
        return logits


def test_a_module_with_a_memory_in_a_buffer_is_refuted_by_a_game_that_it_really_plays():
    torch.manual_seed(0)
    module = Remembers()
    refutation = refute(module, seat="first", layout="planes")
    assert not module.memory.any()
    game = as_policy(module).game
    for made in range(0, len(refutation), 2):
        position = game.position(refutation[:made])
        logits = module(torch.tensor(position.observation(), dtype=torch.float32).reshape(1, 18))[0]
        assert max(position.legal_moves, key=lambda cell: logits[cell]) == refutation[made]


def holding(thing):
    agent = CountsMoves()
    agent.thing = thing
    return agent


class WillNotLoad:
    def __reduce__(self):
        return int, ("no number",)


@pytest.mark.parametrize(
    "make",
    [lambda: dict.fromkeys(range(100_000)), lambda: torch.nn.Linear(600, 600), WillNotLoad, threading.Lock],
    ids=["table", "network", "own pickling", "lock"],
)
def test_neither_size_nor_pickling_keeps_an_agent_from_being_copied(make):
    agent = holding(make())
    assert refute(agent.move, seat="first", layout="xo") is None
    assert refute(agent.move, seat="second", layout="xo")
    assert agent.moves == 0


def test_state_that_cannot_be_copied_allows_a_refutation_but_no_proof():
    assessment = assess(holding(each for each in "ab").move, opponent="perfect", layout="xo", games=2)
    assert assessment.seats["second"].verdict.refutation
    assert assessment.seats["first"].verdict.certified is False
    assert "per_game" in " ".join(assessment.notes)


def test_a_player_that_makes_its_own_generator_is_proved_with_per_game():
    def new_player():
        turns = (turn for turn in range(9))
        return lambda board: poor_if(next(turns) > 4, board)

    assert assess(as_policy(new_player, layout="xo", per_game=True)).certified


@pytest.mark.parametrize("learns", [False, True])
def test_weights_that_are_too_large_to_copy_leave_a_proof_only_if_they_do_not_change(learns, monkeypatch):
    monkeypatch.setattr("ttt_envs.scoring.copying.arrays.MOST_WEIGHTS", 0)
    network = torch.nn.Linear(300, 300)

    def move(board):
        network.weight.data[0, 0] += learns
        return best(tuple(board))

    assert assess(move, seat="first", layout="xo", games=1).certified != learns


def test_a_tensor_and_an_array_of_one_memory_stay_joined():
    cells = np.zeros(9, dtype=np.int64)
    seen = torch.from_numpy(cells).reshape(3, 3)

    def move(board):
        cells[:] = [" XO".index(mark) for mark in board]
        return best(tuple(" XO"[digit] for digit in seen.flatten().tolist()))

    assert refute(move, seat="first", layout="xo") is None
    assert not cells.any()


def test_an_agent_for_one_seat_is_judged_there_without_a_word():
    def moves_first(board):
        assert board.count(" ") % 2
        return best(tuple(board))

    with warnings.catch_warnings(action="error"):
        assert refute(moves_first, seat="first", layout="xo") is None
