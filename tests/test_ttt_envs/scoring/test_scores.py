import numpy as np
import pytest
import reference
from helpers import always_zero, linear_policy, lowest_cell, make, make_vec, replay, slow_except
from hypothesis import given
from hypothesis import strategies as st
from reference import VARIANTS

import ttt_envs
from ttt_envs import Game, evaluate, make_policy, refute
from ttt_envs.game import graph as graph_module
from ttt_envs.scoring.best_response import BestResponsePolicy
from ttt_envs.scoring.checks import Checker
from ttt_envs.scoring.judge import judge_exactly

SEATS = ("first", "second")
policies = st.builds(linear_policy, st.integers(0, 999), st.floats(0.1, 3), st.booleans(), st.booleans())
settings = {"policy": policies, "variant": st.sampled_from(VARIANTS), "seat": st.sampled_from(SEATS)}
opponents = {
    "opponent": st.sampled_from(["paper", "perfect", "lookahead", "random"]),
    "noise": st.sampled_from([0, 0.3]),
}


@given(**settings, **opponents)
def test_every_field_matches_the_reference(policy, variant, seat, opponent, noise):
    score, player = evaluate(policy, variant, opponent, seat, noise), SEATS.index(seat) + 1
    every = reference.unfinished(variant)
    ours, theirs = (
        {board: {cell: p for cell, p in enumerate(row) if p} for board, row in zip(every, rows.tolist(), strict=True)}
        for rows in (
            answers if answers.ndim == 2 else np.eye(9)[answers]
            for answers in (
                reference.ask(each, variant, every) for each in (policy, make_policy(opponent, variant, noise))
            )
        )
    )
    expected = reference.tally(variant, ours, theirs) if player == 1 else reference.tally(variant, theirs, ours)[::-1]
    assert (score.win, score.draw, score.loss) == pytest.approx(expected, abs=1e-9)
    assert score.expected_return == pytest.approx(score.win - score.loss)
    best_return = -reference.against_best_reply(variant, theirs, 3 - player)
    assert score.regret == pytest.approx(best_return - score.expected_return, abs=1e-9)
    value = max(reference.move_values(variant, reference.EMPTY).values()) * (3 - 2 * player)
    assert score.worst_case == pytest.approx(reference.against_best_reply(variant, ours, player), abs=1e-9)
    assert score.exploitability == pytest.approx(value - score.worst_case)
    rates = [
        sum(ours[board].get(cell, 0) for cell in values if values[cell] == max(values.values()))
        for board in reference.unfinished(variant, player)
        if len(set((values := reference.move_values(variant, board)).values())) > 1
    ]
    assert score.optimal_move_rate == pytest.approx(np.mean(rates))
    assert len(score.refutation or ()) == (reference.shortest_bad_game(variant, ours, player) or 0)
    assert score.certified == (None if value < 0 else score.refutation is None)
    assert refute(policy, variant, seat) == score.refutation
    if moves := score.refutation:
        assert replay(variant, moves)[f"player_{player}"] < value
        assert all(moves[n] in ours[Game(variant).position(moves[:n]).board] for n in range(player - 1, len(moves), 2))


def assert_within_sampling_error(score, rewards):
    for reward, chance in ((1, score.win), (0, score.draw), (-1, score.loss)):
        error = 4.5 * np.sqrt(chance * (1 - chance) / len(rewards)) + 2 / len(rewards) * (0 < chance < 1)
        assert abs(np.mean(np.equal(rewards, reward)) - chance) <= error


@pytest.mark.slow
@given(**settings, **opponents)
def test_scores_agree_with_games_in_pettingzoo(policy, variant, seat, opponent, noise):
    env, rng, agent = ttt_envs.env(variant), np.random.default_rng(0), f"player_{SEATS.index(seat) + 1}"
    own, rival = ttt_envs.as_policy(policy, variant), make_policy(opponent, variant, noise)
    rewards, lengths = [], []
    for _ in range(300):
        env.reset()
        lengths.append(0)
        while not env.terminations[agent]:
            env.step(ttt_envs.act(own if env.agent_selection == agent else rival, env.last()[0], rng))
            lengths[-1] += 1
        rewards.append(env.rewards[agent])
    score = evaluate(policy, variant, opponent, seat, noise)
    assert_within_sampling_error(score, rewards)
    assert np.mean(lengths) == pytest.approx(score.mean_length, abs=0.4)


@pytest.mark.slow
@given(**settings, **opponents)
def test_scores_agree_with_games_in_gymnasium(policy, variant, seat, opponent, noise):
    env, rng = make(variant, opponent=opponent, seat=seat, noise=noise), np.random.default_rng(0)
    own, rewards = ttt_envs.as_policy(policy, variant), []
    for seed in range(300):
        (observation, info), over = env.reset(seed=seed), False
        while not over:
            cell = ttt_envs.act(own, {"observation": observation, "action_mask": info["action_mask"]}, rng)
            observation, reward, over, _, info = env.step(cell)
        rewards.append(reward)
    assert_within_sampling_error(evaluate(policy, variant, opponent, seat, noise), rewards)


@pytest.mark.parametrize(
    "game",
    slow_except(
        [Game("normal"), Game("misere", 3, 4), Game("notakto", 4, 4, 4), Game("normal", 2, 2, 2)],
        quick=[Game("normal"), Game("misere", 3, 4)],
    ),
    ids=str,
)
@pytest.mark.parametrize("seat", SEATS)
@pytest.mark.parametrize("opponent", ["perfect", "lookahead", "live"])
def test_scores_agree_with_many_games_in_a_batch(game, seat, opponent):
    policy = linear_policy(1, deterministic=True, cells=game.cells)
    opponent = linear_policy(2, masked=False, cells=game.cells) if opponent == "live" else opponent
    envs = make_vec(
        game.variant, 20_000, rows=game.rows, cols=game.cols, line=game.line, opponent=opponent, seat=seat, noise=0.3
    )
    (observations, info), rewards, playing = envs.reset(seed=0), np.zeros(20_000), np.ones(20_000, dtype=bool)
    while playing.any():
        observations, reward, over, _, info = envs.step(policy(observations, info["action_mask"]))
        rewards, playing = rewards + reward * playing, playing & ~over
    assert_within_sampling_error(evaluate(policy, game, opponent, seat, 0.3), rewards)


def test_illegal_moves_are_scored_as_forfeits():
    score = evaluate(always_zero, opponent="random", seat="first")
    assert (score.forfeit, score.loss, score.mean_length) == (1, 1, 3)
    assert score.refutation == [0, 1, 0]
    beneficiary = evaluate("random", opponent=always_zero, seat="second")
    assert (beneficiary.win, beneficiary.forfeit) == (1, 0)


@pytest.mark.parametrize("variant", VARIANTS)
def test_perfect_play_is_certified_wherever_that_is_possible(variant):
    scores = [evaluate("perfect", variant, seat=seat) for seat in SEATS]
    assert [score.certified for score in scores] == [True, None if variant == "notakto" else True]
    assert [(score.exploitability, score.optimal_move_rate, score.refutation) for score in scores] == [(0, 1, None)] * 2


def test_one_bad_game_refutes_however_unlikely():
    score = evaluate(make_policy("perfect", "normal", noise=1e-300))
    assert (score.exploitability, score.certified) == (0, False)


def test_refute_asks_only_about_positions_that_the_policy_can_reach(capsys):
    def counting(observations, masks):
        print(*(board.tobytes().hex() for board in observations))
        return lowest_cell(observations, masks)

    assert replay(Game("normal", 3, 4), refute(counting, Game("normal", 3, 4), "first"))["player_1"] < 1
    assert 10 < len(set(capsys.readouterr().out.split())) < 1000  # of about 40,000


def test_the_path_for_large_boards_gives_the_same_scores(monkeypatch):
    policy, opponent = linear_policy(3, masked=False), linear_policy(4, deterministic=True)
    expected = evaluate(policy, "misere", opponent, noise=0.1)
    monkeypatch.setattr(graph_module, "_LARGE", 0)
    monkeypatch.setattr(graph_module, "CHUNK", 100)
    graph = graph_module.Graph(Game("misere").rules)
    monkeypatch.setattr("ttt_envs.scoring.exact.tables.full_graph", lambda rules: graph)
    assert graph.large and len(graph.keys) == 5478
    for name, figure in vars(evaluate(policy, "misere", opponent, noise=0.1)).items():
        assert figure == pytest.approx(getattr(expected, name)), name


@pytest.mark.parametrize("seat", SEATS)
@pytest.mark.parametrize("large", [False, True])
def test_a_sharp_adversary_inflicts_the_worst_case(seat, large, monkeypatch):
    policy = ttt_envs.as_policy(linear_policy(5, deterministic=True), "misere")
    monkeypatch.setattr("ttt_envs.scoring.best_response.is_large", lambda rules: large)
    score = evaluate(policy, "misere", BestResponsePolicy(policy, (0, 1), 0.001), seat)
    assert score.expected_return == pytest.approx(score.worst_case)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"seat": "secnd"}, "Did you mean 'second'"), ({"opponent": "x"}, "Unknown opponent"), ({"noise": -1}, "0 to 1")],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate("random", **options)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("seat", SEATS)
def test_best_response_serves_anyones_loop(variant, seat):
    policy, player = linear_policy(6), SEATS.index(seat) + 1
    rival = ttt_envs.best_response(policy, variant, temperature=0)
    worst_case = reference.against_best_reply(variant, reference.table(policy, variant), player)
    assert evaluate(policy, variant, rival, seat).expected_return == pytest.approx(float(worst_case), abs=1e-6)
    games = make_vec(variant, 8, opponent=ttt_envs.best_response(policy, variant), seat=seat, illegal="raise")
    observations, info = games.reset(seed=0)
    for _ in range(12):
        observations, *_, info = games.step(rival(observations, info["action_mask"]).argmax(axis=1))
    with pytest.raises(ValueError, match="from 0 up"):
        ttt_envs.best_response(policy, variant, temperature=-1)


@pytest.mark.slow
@given(**settings)
def test_losing_positions_are_counted_and_vanish_exactly_at_a_certificate(policy, variant, seat):
    side, table = SEATS.index(seat), reference.table(policy, variant)
    value = max(reference.move_values(variant, reference.EMPTY).values()) * (1 - 2 * side)
    reached, losing = {reference.EMPTY}, 0
    for board in reference.unfinished(variant):
        if board in reached:
            values, own_turn = reference.move_values(variant, board), reference.to_move(board) == side + 1
            cells = table[board] if own_turn else values
            reached |= {reference.play(variant, board, cell) for cell in cells if cell in values}
            losing += own_turn and max(values.values()) >= value > min(values.get(cell, -1) for cell in cells)
    checker = Checker(Game(variant), (side,), make_policy("paper", variant), None, None)
    check = checker.check(ttt_envs.as_policy(policy, variant), 0)
    score = evaluate(policy, variant, seat=seat)
    assert score.losing_positions == check.losing_positions == (None if value < 0 else losing)
    reachable = judge_exactly(ttt_envs.as_policy(policy, variant), side, complete=False)  # as on a large board
    assert reachable.losing_positions == score.losing_positions
    assert check.certified == bool(score.certified) == (check.losing_positions == 0)


@pytest.mark.parametrize(("variant", "seat", "count"), [("misere", "second", 0), ("notakto", "second", None)])
def test_a_perfect_player_has_no_losing_position_unless_its_seat_is_lost(variant, seat, count):
    assert evaluate("perfect", variant, seat=seat).losing_positions == count


def test_one_bad_opening_is_one_losing_position():
    perfect = make_policy("perfect", "misere")

    def opens_in_a_corner(observations, masks):
        return np.where(masks.all(axis=1, keepdims=True), np.eye(9)[0], perfect(observations, masks))

    assert evaluate(opens_in_a_corner, "misere", seat="first").losing_positions == 1
