import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from helpers import highest_cell, linear_policy, lowest_cell, make_vec, random_legal, slow_except
from reference import VARIANTS


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert set(ours) == set(theirs)
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, tuple | list) or getattr(theirs, "dtype", None) == np.dtype(object):
        for mine, other in zip(ours, theirs, strict=True):
            assert_same(mine, other)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("variant", slow_except(VARIANTS, quick=["misere"]))
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("seat", ["first", "second", "both"])
@pytest.mark.parametrize("cols", slow_except([3, 4], quick=[3]))
def test_it_equals_gymnasiums_sync_vector_env(variant, mode, seat, cols):
    opponent = None if seat == "both" else linear_policy(0, masked=False, deterministic=True, cells=3 * cols)
    options = {"seat": seat, "opponent": opponent, "cols": cols, "render_mode": "ansi"}
    ours = make_vec(variant, 6, autoreset_mode=mode, **options)
    sync = make_vec(variant, 6, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert (ours.observation_space, ours.action_space) == (sync.observation_space, sync.action_space)
    assert ours.metadata["autoreset_mode"] is mode and type(ours) is not type(sync)
    assert_same(ours.reset(seed=0), sync.reset(seed=0))
    rng = np.random.default_rng(0)
    for _ in range(40):
        actions = random_legal(ours.action_masks() | (rng.random((6, 1)) < 0.1), rng)
        assert_same(step := ours.step(actions), sync.step(actions))
        assert ours.render() == sync.render()
        if mode is AutoresetMode.DISABLED and step[2].any():
            assert_same(*(envs.reset(options={"reset_mask": step[2]}) for envs in (ours, sync)))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_every_mode_gives_equal_returns_and_masks_the_new_opening(mode):
    envs, returns = make_vec("notakto", 1, autoreset_mode=mode, opponent=lowest_cell), []
    info = envs.reset(seed=0)[1]
    while len(returns) < 3:
        _, rewards, over, _, info = envs.step(lowest_cell(None, info["action_mask"]))
        returns += rewards[over].tolist()
        if over[0] and mode is AutoresetMode.NEXT_STEP:
            info = envs.step([-1])[-1]  # this action is ignored
        elif over[0] and mode is AutoresetMode.DISABLED:
            with pytest.raises(ValueError, match="reset_mask"):
                envs.step([5])
            info = envs.reset(options={"reset_mask": over})[1]
        assert info["action_mask"].tolist() == [[0] + [1] * 8]
    assert returns == [1, 1, 1]


def test_a_live_opponent_is_asked_once_per_step_and_its_new_weights_count():
    network, calls = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(18, 9)), []
    network[1].weight.data.zero_()
    network[1].bias.data = torch.arange(9.0)
    envs = make_vec("misere", 50, opponent=network)
    assert envs.reset()[0][:, 2, 2, 1].all()
    network.register_forward_hook(lambda module, inputs, output: calls.append(len(output)))
    network[1].bias.data *= -1
    assert envs.step(np.full(50, 4))[0][:, 0, 0, 1].all()
    assert calls == [50]


def test_each_game_keeps_its_opponent_until_its_own_reset():
    envs = make_vec("misere", 2, opponent=lowest_cell)
    envs.reset()
    envs.set_opponent(highest_cell)
    envs.step([0, 4])  # the first game forfeits
    observations = envs.step([0, 5])[0]
    assert [np.flatnonzero(board[..., 1]).tolist() for board in observations] == [[8], [0, 1, 2]]


@pytest.mark.parametrize("actions", [[0, 9], [-1, 0], [0, 1.5], [0, None], [True, False], [0], [[0], [1]]])
def test_bad_actions_raise_and_change_nothing(actions):
    envs = make_vec("normal", 2)
    masks = envs.reset(seed=0)[1]["action_mask"]
    with pytest.raises(ValueError, match="cell"):
        envs.step(actions)
    assert np.array_equal(envs.action_masks(), masks)


def test_arrays_are_fresh_and_seeds_repeat():
    def run(seed, scribble):
        envs, steps = make_vec("normal", 8, opponent="random"), []
        envs.reset(seed=seed)
        for _ in range(12):
            *arrays, info = envs.step(lowest_cell(None, envs.action_masks()).astype(np.int8))
            steps.append([array.tolist() for array in (*arrays, *info.values())])
            for array in (*arrays, *info.values()) * scribble:
                array[:] = 0
        return steps

    assert run(1, False) == run(1, True) != run(2, False)
    assert run(list(range(8)), False) == run(list(range(8)), False)


def test_gymnasiums_statistics_wrapper_and_rendering():
    envs = RecordEpisodeStatistics(make_vec("normal", 3, render_mode="rgb_array"))
    envs.reset(seed=0)
    assert envs.step([4, 0, 2])[-1]["episode"]["r"].tolist() == [-1, 0, 0]
    assert len({frame.tobytes() for frame in envs.render()}) == 3


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [(0, {}, "from 1 to"), (10**9, {}, "from 1 to"), (2, {"autoreset_mode": "x"}, "NextStep")],
)
def test_refusals(size, options, message):
    with pytest.raises(ValueError, match=message):
        make_vec("normal", size, **options)


@pytest.mark.parametrize("source", [np.random.PCG64, np.random.MT19937])
def test_replies_are_even_under_any_generator(source):
    env = make_vec("normal", 9001, opponent="random")
    env.np_random = np.random.Generator(source(0))
    openings = env.reset()[0][..., 1].reshape(-1, 9).sum(axis=0)
    assert openings.tolist() == pytest.approx([1000] * 9, abs=120)


def test_a_mistyped_argument_gets_the_nearest_one():
    with pytest.raises(TypeError, match="Did you mean 'opponent'"):
        make_vec("normal", 2, oponent="random")


@pytest.mark.parametrize(("seat", "longest"), [("first", 5), ("second", 4), ("random", 5), ("both", 9)])
def test_a_step_limit_is_taken_unless_it_would_cut_a_game_short(seat, longest):
    options = {"seat": seat, "opponent": None if seat == "both" else "random"}
    games, rng = (
        RecordEpisodeStatistics(make_vec("normal", 256, max_episode_steps=longest, **options)),
        np.random.default_rng(0),
    )
    _, infos = games.reset(seed=0)
    for _ in range(10):
        *_, truncated, infos = games.step(random_legal(infos["action_mask"], rng))
        assert not truncated.any()
    assert max(games.length_queue) == longest
    with pytest.raises(ValueError, match=f"up to {longest} steps.*vectorization_mode='sync'"):
        make_vec("normal", 2, max_episode_steps=longest - 1, **options)
    advised = make_vec("normal", 2, max_episode_steps=1, vectorization_mode="sync", **options)
    assert advised.step(advised.reset(seed=0)[1]["action_mask"].argmax(axis=1))[3].all()
