"""Networks and functions in other people's layouts and habits."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
import reference
import torch
from agents_as_written import encoded, imitator, perfect_layers
from gymnasium import spaces
from helpers import lowest_cell, make
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import ttt_agents
from ttt_envs import Game, InputError, as_policy, assess, evaluate, refute

BOARDS = reference.unfinished("normal")[::15]
OBSERVATIONS = np.array([reference.observation("normal", board) for board in BOARDS])
MASKS = np.array([reference.mask(board) for board in BOARDS])


class Declared(gym.Env):
    """Only its spaces matter."""

    def __init__(self, observations, actions=None):
        self.observation_space, self.action_space = observations, actions or spaces.Discrete(9)


def model_with(layers, space):
    first, second = layers
    options = {"net_arch": {"pi": [first.out_features], "vf": []}, "activation_fn": nn.ReLU, "ortho_init": False}
    model = MaskablePPO("MlpPolicy", Declared(space), policy_kwargs=options, n_steps=2, batch_size=2)
    model.policy.mlp_extractor.policy_net[0].load_state_dict(first.state_dict())
    model.policy.action_net.load_state_dict(second.state_dict())
    return model


@pytest.mark.parametrize(
    ("layout", "shape"), [("one-hot", (27,)), ("channels", (18,)), ("planes-fixed", (3, 3, 2)), ("planes-fixed", (18,))]
)
def test_a_certified_model_in_another_layout_of_our_size_is_not_refuted_and_the_error_names_it(layout, shape, ttt):
    layers = perfect_layers(lambda board: encoded(layout, "normal", board))
    model = model_with(layers, spaces.Box(0, 1, shape, np.int8))
    for judge in (evaluate, refute, assess, lambda model: evaluate("random", opponent=model, seat="first")):
        with pytest.raises(InputError, match=f"--layout {layout} "):
            judge(model)
    assert evaluate(model, layout=layout).certified
    model.save("model")
    assert f"--layout {layout}" in ttt("evaluate", "model.zip", status=2).err
    assert f"--layout {layout}" in ttt("watch", "model.zip", "--refutation", "--out", "game.gif", status=2).err
    assert "unbeatable in both seats" in ttt("evaluate", "model.zip", "--layout", layout).out


@pytest.mark.slow
def test_models_in_the_right_layout_or_poor_in_all_are_offered_no_other():
    with warnings.catch_warnings(action="error"):
        evaluate(imitator("planes"))
        for seed in range(40):
            torch.manual_seed(seed)
            evaluate(nn.Sequential(nn.Linear(18, 32), nn.ReLU(), nn.Linear(32, 9)), reference.VARIANTS[seed % 3])


@pytest.mark.parametrize(
    ("layout", "space"),
    [
        ("signed", spaces.Box(-1, 1, (9,))),
        ("signed-fixed", spaces.Box(-1, 1, (3, 3))),
        ("digits", spaces.Box(0, 2, (9,), np.int8)),
        ("channels", spaces.Box(0, 1, (2, 3, 3))),
    ],
)
def test_a_model_that_rules_out_our_layout_gets_its_best(layout, space, ttt):
    model = model_with(imitator(layout)[::2], space)
    model.save("model")
    with pytest.raises(ValueError, match=f"(?s)These layouts fit: .*{layout}.*layout='auto'.*xo-grid"):
        evaluate(model)
    with pytest.warns(UserWarning, match=f"in the layout {layout}, in which it plays best"):
        policy = ttt_agents.load("model.zip", layout="auto")
    inputs = np.array([encoded(layout, "normal", board) for board in BOARDS]).reshape(-1, *space.shape)
    assert np.array_equal(policy(OBSERVATIONS, MASKS), model.predict(inputs, None, None, True, MASKS)[0])
    assert f"in the layout {layout}," in " ".join(ttt("evaluate", "model.zip").out.split())
    assert f"in the layout {layout}," in ttt("watch", "model.zip", "--out", "game.gif").err


@pytest.mark.parametrize("layout", ["signed", "signed-fixed", "digits"])
def test_a_module_of_another_size_than_ours_gets_its_best_layout(layout):
    assessment = assess(imitator(layout), seat="first")
    assert assessment.policy.layout == layout
    assert assessment.seats["first"].lead == evaluate(imitator(layout), seat="first", layout=layout)
    assert assessment.warnings == []


@pytest.mark.parametrize("layout", ["channels", "planes-fixed"])
def test_a_module_of_our_size_is_not_refuted_in_our_layout_while_another_plays_far_better(layout):
    """A module declares no space, and 18 flat inputs fit our planes as well as they fit these."""
    with pytest.raises(InputError, match=f"layout='{layout}'"):
        assess(imitator(layout))
    assert not assess(imitator(layout), layout=layout).warnings


def test_a_network_on_planes_for_x_o_and_the_turn_is_not_refuted_in_a_guessed_layout():
    def encode(board):
        return [[cell == "O" for cell in board], [cell == "X" for cell in board], [board.count(".") % 2] * 9]

    first, second = perfect_layers(encode)
    network = nn.Sequential(first, nn.ReLU(), second)
    with pytest.raises(InputError, match=r"only a guess.*layout="):
        assess(network, layout="auto")
    with pytest.raises(InputError, match="layout="):
        assess(network)
    assert assess(network, layout=lambda position: encode(position.board)).certified


def test_discrete_cells_and_actions_by_row_and_column():
    model = PPO("MlpPolicy", Declared(spaces.MultiDiscrete([3] * 9), spaces.MultiDiscrete([3, 3])), seed=0)
    model.save("model")
    digits = np.array([encoded("digits", "normal", board) for board in BOARDS])
    expected = model.predict(digits, deterministic=True)[0] @ [3, 1]
    assert np.array_equal(ttt_agents.load("model.zip", layout="digits")(OBSERVATIONS, MASKS), expected)
    with pytest.raises(ValueError, match="These layouts fit: digits, digits-fixed"):
        as_policy(model, layout="signed")


def test_digits_as_three_flags_a_cell():
    network = nn.Sequential(*perfect_layers(lambda board: np.eye(3)[encoded("digits", "normal", board)]))
    network.insert(1, nn.ReLU())
    assessment = assess(network)
    assert assessment.certified
    assert assessment.policy.layout == "digits"


def test_a_flattened_dict_whose_mask_comes_last():
    board, mask = spaces.Box(0, 1, (3, 3, 2), np.int8), spaces.Box(0, 1, (9,), np.int8)
    env = gym.wrappers.TransformObservation(
        make("normal"),
        lambda planes: {"observation": planes, "action_mask": 1 - planes.sum(axis=2, dtype=np.int8).ravel()},
        spaces.Dict(observation=board, action_mask=mask),
    )
    model = PPO("MlpPolicy", gym.wrappers.FlattenObservation(env), n_steps=64, seed=0).learn(64)
    model.save("model")
    expected = model.predict(np.hstack([OBSERVATIONS.reshape(-1, 18), MASKS]), deterministic=True)[0]
    for policy in (as_policy(model), ttt_agents.load("model.zip")):
        assert np.array_equal(policy(OBSERVATIONS, MASKS), expected)


def test_a_models_own_statistics_are_applied(ttt):
    games = VecNormalize(ttt_agents.make_vec_env(n_envs=16, opponent="random", dtype="float32"))
    callback = ttt_agents.ExactScoreCallback(opponent="random", seat="second")
    model = MaskablePPO("MlpPolicy", games, n_steps=8, seed=0).learn(256, callback)
    expected = model.predict(games.normalize_obs(OBSERVATIONS), None, None, True, MASKS)[0]
    model.save("model")
    games.save("statistics.pkl")
    for policy in (as_policy(model), ttt_agents.load("model.zip", normalize="statistics.pkl")):
        assert np.array_equal(policy(OBSERVATIONS, MASKS), expected)
        assert evaluate(policy, opponent="random").expected_return == pytest.approx(callback.checks[-1].expected_return)
    assert "--normalize" in ttt("evaluate", "model.zip", status=2).err
    ttt("evaluate", "model.zip", "--normalize", "statistics.pkl")


def test_a_compiled_policy_is_still_masked():
    model = MaskablePPO("MlpPolicy", make("normal"), seed=0)
    expected = evaluate(model)
    model.policy = torch.compile(model.policy, backend="eager")
    assert evaluate(model) == evaluate(model.policy) == expected
    assert expected.forfeit == 0


class Around(nn.Module):
    def __init__(self, network, finish):
        super().__init__()
        self.network, self.finish = network, finish

    def forward(self, boards):
        return self.finish(self.network(boards))


def tianshou_net(network):
    from tianshou.utils.net.common import Net

    net = Net(state_shape=(3, 3, 2), action_shape=9, hidden_sizes=[96])
    net.model.model.load_state_dict(network.state_dict())
    return net


HABITS = {
    "with a value": lambda network: Around(network, lambda logits: (logits, logits.sum(-1, keepdim=True))),
    "value first": lambda network: Around(network, lambda logits: (logits.sum(-1), logits)),
    "with a state": lambda network: Around(network, lambda logits: (logits, None)),
    "softmax": lambda network: nn.Sequential(network, nn.Softmax(-1)),
    "log softmax": lambda network: nn.Sequential(network, nn.LogSoftmax(-1)),
    "softmax of one board": lambda network: nn.Sequential(network, nn.Softmax(0)),
    "float64": lambda network: deepcopy(network).double(),
    "frozen": lambda network: torch.jit.freeze(torch.jit.script(deepcopy(network).eval())),
    "frozen float64": lambda network: torch.jit.freeze(torch.jit.script(deepcopy(network).double().eval())),
    "tianshou": tianshou_net,
}


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("deterministic", [True, False])
def test_modules_of_any_habit_score_as_the_plain_one(habit, deterministic):
    if habit.startswith("frozen") and not hasattr(torch.jit, "freeze"):
        pytest.skip("this release of torch has no TorchScript")
    network = imitator("planes")
    expected, score = (
        evaluate(as_policy(module, deterministic=deterministic), opponent="random")
        for module in (network, HABITS[habit](network))
    )
    assert (score.win, score.loss) == pytest.approx((expected.win, expected.loss), abs=1e-4)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_short_floats_play_as_they_do_on_one_board(dtype):
    network = deepcopy(imitator("planes")).to(dtype)
    logits = torch.stack([network(torch.tensor(board).flatten().to(dtype)[None])[0] for board in OBSERVATIONS])
    expected = logits.masked_fill(torch.tensor(MASKS == 0), -torch.inf).argmax(1)
    assert np.array_equal(as_policy(network)(OBSERVATIONS, MASKS), expected)
    short, plain = (
        evaluate(as_policy(module, deterministic=False), opponent="random").loss
        for module in (nn.Sequential(network, nn.Softmax(1)), imitator("planes"))
    )
    assert short == pytest.approx(plain, abs=0.005)


def test_convolutions_take_a_grid_on_a_board_that_is_not_square():
    game = Game("notakto", 3, 4)
    for layout, planes in (("signed", 1), ("channels", 2), ("one-hot", 3)):
        network = nn.Sequential(nn.Conv2d(planes, 1, 3, padding=1), nn.Flatten())
        position = game.position([1, 6])
        board = torch.tensor(encoded(layout, "notakto", position.board, (3, 4))).float().reshape(1, planes, 3, 4)
        policy = as_policy(network, game, mask=False, layout=layout)
        assert policy(position.observation()[None], position.mask()[None]) == network(board).argmax().item()


@pytest.mark.parametrize(
    "answer",
    [
        lambda cell: divmod(cell, 4),
        lambda cell: np.array(divmod(cell, 4)),
        lambda cell: torch.tensor([[cell]]),
        lambda cell: np.eye(8)[cell].reshape(2, 4),
        lambda cell: {cell: 1.0},
        lambda cell: cell if cell % 2 else divmod(cell, 4),
    ],
)
def test_forms_of_an_answer(answer):
    game = Game("misere", 2, 4)
    assert evaluate(lambda board: answer(board.index(" ")), game, layout="xo") == evaluate(lowest_cell, game)


def test_a_second_parameter_gets_what_its_name_asks_for():
    def by_player(board, player="O"):
        assert player == "XO"[board.count("X") - board.count("O")]
        return board.index(" ")

    def by_depth(board, depth=2):
        return board.index(" ") * (depth == 2)

    for function in (by_player, by_depth, lambda board, legal_moves: legal_moves[0], lambda board, mask: mask.argmax()):
        assert evaluate(function, seat="first", layout="xo") == evaluate(lowest_cell, seat="first")


def test_advice_is_given_only_where_it_works():
    def of_one_board(observation, mask):
        return int(np.flatnonzero(observation[:, :, 0] + observation[:, :, 1] == 0)[0])

    with pytest.raises(ValueError, match="batched=False"):
        evaluate(of_one_board)
    assert evaluate(of_one_board, batched=False) == evaluate(lowest_cell)
    for unrelated in (lambda boards, masks: 1 / 0, lambda boards, masks: exit()):
        with pytest.raises(ValueError) as refusal:
            evaluate(unrelated)
        assert "batched" not in str(refusal.value)
    with pytest.raises(ValueError, match="given the layout signed"):
        evaluate(lambda board: board.index(" "), layout="signed")
    with pytest.raises(ValueError, match=r"no cell.*\(row, col\)"):
        evaluate(lambda board: (0, 3), layout="xo")


def test_the_position_that_gets_none_is_the_one_named():
    def one(position):
        return None if position.board == "X...O...O" else position.legal_moves[0]

    def listed(positions):
        return [*map(one, positions)]

    for function, batched in (
        (one, None),
        (listed, True),
        (lambda each: None if None in listed(each) else listed(each), True),
    ):
        with pytest.raises(ValueError, match=r"returned None.*'X\.\.\.O\.\.\.O'"):
            evaluate(function, layout="position", batched=batched)


def test_threads_share_one_torch_opponent():
    modes = []

    class Slow(nn.Module):
        def forward(self, boards):
            threading.Event().wait(0.002)  # time for another thread to switch the module back
            modes.append(self.training)
            return torch.zeros(len(boards), 9)

    network = Slow()
    envs = [make("normal", opponent=network) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda env: [env.reset() for _ in range(5)], envs))
    assert network.training
    assert not any(modes)
