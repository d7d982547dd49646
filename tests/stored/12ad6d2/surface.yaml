# The public surface of commit 12ad6d2, written by that commit's code. tests/test_surface.py holds later ones to it.
# `positional` may grow at its end, `required` may only shrink, and every other list and mapping may only grow.
# Left out as internal: undocumented members that the released grader does not read, and the constructors of objects
# that only the package makes.
names:
  ttt_envs: [Assessment, Estimate, Game, InputError, Policy, Position, Score, TicTacToeAECEnv, TicTacToeEnv, TicTacToeParallelEnv,
    TicTacToeVectorEnv, act, as_policy, assess, best_response, env, estimate, evaluate, make_policy, parallel_env, play_against,
    play_game, refute]
  ttt_agents: [Check, ExactScoreCallback, Games, InputError, Learner, Run, TicTacToeVecEnv, load, make_vec_env, train]
signatures:
  Estimate:
    positional: [games, win, draw, loss, forfeit, expected_return, interval, refutation, mean_length, seat, opponent]
    keywords: [games, win, draw, loss, forfeit, expected_return, interval, refutation, mean_length, seat, opponent]
    required: [games, win, draw, loss, forfeit, expected_return, interval, refutation, mean_length]
    defaults: {seat: null, opponent: null}
  Game:
    positional: [variant, rows, cols, line]
    keywords: [variant, rows, cols, line]
    required: []
    defaults: {variant: normal, rows: 3, cols: 3, line: 3}
  Score:
    positional: [win, draw, loss, expected_return, mean_length, forfeit, regret, worst_case, exploitability, refutation,
      certified, optimal_move_rate, seat, opponent, losing_positions]
    keywords: [win, draw, loss, expected_return, mean_length, forfeit, regret, worst_case, exploitability, refutation,
      certified, optimal_move_rate, seat, opponent, losing_positions]
    required: [win, draw, loss, expected_return, mean_length, forfeit, regret, worst_case, exploitability, refutation,
      certified, optimal_move_rate]
    defaults: {seat: null, opponent: null, losing_positions: null}
  TicTacToeEnv:
    positional: [game, render_mode]
    keywords: [game, render_mode, opponent, seat, noise, exploring_starts, illegal, rows, cols, line, layout, dtype]
    required: []
    defaults: {game: normal, render_mode: null, opponent: null, seat: second, noise: 0.0, exploring_starts: 0.0, illegal: forfeit,
      rows: null, cols: null, line: null, layout: planes, dtype: int8}
  TicTacToeVectorEnv:
    positional: [game, num_envs, autoreset_mode, render_mode]
    keywords: [game, num_envs, autoreset_mode, render_mode, opponent, seat, noise, exploring_starts, illegal, rows, cols,
      line, layout, dtype, max_episode_steps]
    required: []
    defaults: {game: normal, num_envs: 1, autoreset_mode: AutoresetMode.NEXT_STEP, render_mode: null, opponent: null,
      seat: second, noise: 0.0, exploring_starts: 0.0, illegal: forfeit, rows: null, cols: null, line: null, layout: planes,
      dtype: int8, max_episode_steps: null}
  act:
    positional: [policy, observation, rng]
    keywords: [policy, observation, rng]
    required: [policy, observation]
    defaults: {rng: null}
  as_policy:
    positional: [thing, game, deterministic, mask, batched, layout]
    keywords: [thing, game, deterministic, mask, batched, layout, per_game, wrapper]
    required: [thing]
    defaults: {game: normal, deterministic: true, mask: null, batched: null, layout: null, per_game: false, wrapper: null}
  assess:
    positional: [policy, game, opponent, seat, noise]
    keywords: [policy, game, opponent, seat, noise, layout, batched, mistakes, games, seed, full]
    required: [policy]
    defaults: {game: normal, opponent: null, seat: both, noise: 0.0, layout: null, batched: null, mistakes: false, games: null,
      seed: 0, full: false}
  best_response:
    positional: [policy, game, temperature]
    keywords: [policy, game, temperature, layout, batched]
    required: [policy]
    defaults: {game: normal, temperature: 0.2, layout: null, batched: null}
  env:
    positional: [game, render_mode]
    keywords: [game, render_mode, illegal, rows, cols, line, opponent, seat, noise, layout, dtype]
    required: []
    defaults: {game: normal, render_mode: null, illegal: forfeit, rows: null, cols: null, line: null, opponent: null,
      seat: null, noise: 0.0, layout: planes, dtype: int8}
  estimate:
    positional: [policy, game, opponent, seat, noise, games, seed]
    keywords: [policy, game, opponent, seat, noise, games, seed, layout, batched]
    required: [policy]
    defaults: {game: normal, opponent: null, seat: second, noise: 0.0, games: 1000, seed: null, layout: null, batched: null}
  evaluate:
    positional: [policy, game, opponent, seat, noise]
    keywords: [policy, game, opponent, seat, noise, layout, batched]
    required: [policy]
    defaults: {game: normal, opponent: null, seat: second, noise: 0.0, layout: null, batched: null}
  make_policy:
    positional: [name, game, noise]
    keywords: [name, game, noise]
    required: [name]
    defaults: {game: normal, noise: 0.0}
  parallel_env:
    positional: [game, render_mode]
    keywords: [game, render_mode, illegal, rows, cols, line, opponent, seat, noise, layout, dtype]
    required: []
    defaults: {game: normal, render_mode: null, illegal: forfeit, rows: null, cols: null, line: null, opponent: null,
      seat: null, noise: 0.0, layout: planes, dtype: int8}
  play_against:
    positional: [policy, game, seat, text]
    keywords: [policy, game, seat, text, seed, layout, batched]
    required: [policy]
    defaults: {game: normal, seat: second, text: false, seed: null, layout: null, batched: null}
  play_game:
    positional: [first, second, game, seed]
    keywords: [first, second, game, seed, layout, batched]
    required: [first, second]
    defaults: {game: normal, seed: null, layout: null, batched: null}
  refute:
    positional: [policy, game, seat]
    keywords: [policy, game, seat, layout, batched]
    required: [policy]
    defaults: {game: normal, seat: second, layout: null, batched: null}
  Check:
    positional: [steps, certified, exploitability, optimal_move_rate, expected_return, return_first, return_second, exploitability_first,
      exploitability_second, losing_positions]
    keywords: [steps, certified, exploitability, optimal_move_rate, expected_return, return_first, return_second, exploitability_first,
      exploitability_second, losing_positions]
    required: [steps, certified, exploitability, optimal_move_rate, expected_return]
    defaults: {return_first: null, return_second: null, exploitability_first: null, exploitability_second: null, losing_positions: null}
  ExactScoreCallback:
    positional: [game]
    keywords: [game, every, stop_at, best_model_path, seat, opponent, mask, layout, wrapper]
    required: []
    defaults: {game: null, every: null, stop_at: null, best_model_path: null, seat: both, opponent: null, mask: null,
      layout: null, wrapper: null}
  Learner:
    positional: [settings, games, seed]
    keywords: [settings, games, seed]
    required: [settings, games, seed]
  Run:
    positional: [folder, policy, goal, stopped, steps, seconds, scores, track, certified_at_end, later_checks_certified]
    keywords: [folder, policy, goal, stopped, steps, seconds, scores, track, certified_at_end, later_checks_certified]
    required: [folder, policy, goal, stopped, steps, seconds, scores]
    defaults: {track: null, certified_at_end: null, later_checks_certified: null}
  load:
    positional: [source, game]
    keywords: [source, game, deterministic, mask, batched, trust, layout, normalize, search, wrapper, per_game, last]
    required: [source]
    defaults: {game: null, deterministic: true, mask: null, batched: null, trust: false, layout: null, normalize: null,
      search: 0, wrapper: null, per_game: false, last: false}
  make_vec_env:
    positional: [game, n_envs]
    keywords: [game, n_envs, seed, render_mode, opponent, seat, noise, exploring_starts, illegal, rows, cols, line, layout,
      dtype]
    required: []
    defaults: {game: normal, n_envs: 1024, seed: null, render_mode: null, opponent: null, seat: second, noise: 0.0, exploring_starts: 0.0,
      illegal: forfeit, rows: null, cols: null, line: null, layout: planes, dtype: int8}
  train:
    positional: [config, out]
    keywords: [config, out, resume, progress, learner, trust, on_check]
    required: []
    defaults: {config: null, out: null, resume: false, progress: false, learner: null, trust: false, on_check: null}
members:
  Assessment:
    is_a: [Assessment]
    attributes: [certified, notes, policy, seats, verdict, warnings]
    methods:
      _repr_html_:
        required: []
  Assessment.seats[seat]:
    attributes: [agreement, lead, mistakes, noise_curve, results, verdict]
  Assessment.seats[seat].agreement[0]:
    attributes: [agreement, by_chance, module, positions, reached_agreement, reached_positions]
  Assessment.seats[seat].mistakes[0]:
    attributes: [board, chance, error_rate, plays, right_moves, value]
  Assessment.seats[seat].noise_curve[0]:
    attributes: [best_return, expected_return, mean_length, noise, random_return]
  Check:
    is_a: [Check]
    attributes: [certified, expected_return, exploitability, exploitability_first, exploitability_second, losing_positions,
      optimal_move_rate, return_first, return_second, steps]
  Estimate:
    is_a: [Estimate]
    attributes: [draw, expected_return, forfeit, games, interval, loss, mean_length, opponent, refutation, seat, win]
    methods:
      _repr_html_:
        required: []
  ExactScoreCallback:
    is_a: [ExactScoreCallback, BaseCallback]
    attributes: [best, checks]
  Game:
    is_a: [Game]
    attributes: [cells, cols, is_classic, line, rows, variant]
    methods:
      move_values:
        positional: [position]
        keywords: [position]
        required: [position]
      position:
        positional: [moves, board, observation]
        keywords: [moves, board, observation]
        required: []
        defaults: {moves: null, board: null, observation: null}
      positions:
        required: []
      replay:
        positional: [moves]
        keywords: [moves]
        required: [moves]
  Games:
    is_a: [Games]
    attributes: [game, size, steps, symmetries]
    methods:
      masks:
        required: []
      observations:
        required: []
      positions:
        required: []
      step:
        positional: [cells]
        keywords: [cells]
        required: [cells]
  InputError:
    is_a: [InputError, ValueError]
    attributes: [advice, cause]
  Learner:
    is_a: [Learner]
    attributes: [Settings, both_seats, game, games, rng, settings]
    methods:
      learn:
        required: []
      policy:
        required: []
      restore:
        positional: [state]
        keywords: [state]
        required: [state]
      start_from:
        positional: [policy, state]
        keywords: [policy, state]
        required: [policy, state]
      state:
        required: []
  Position:
    is_a: [Position]
    attributes: [board, game, legal_moves, result, to_move]
    methods:
      _repr_html_:
        required: []
      mask:
        required: []
      observation:
        positional: [player]
        keywords: [player]
        required: []
        defaults: {player: null}
      play:
        positional: [cell]
        keywords: [cell]
        required: [cell]
  Run:
    is_a: [Run]
    attributes: [certified_at_end, folder, goal, later_checks_certified, policy, scores, seconds, steps, stopped, track]
    methods:
      __fspath__:
        required: []
  Score:
    is_a: [Score]
    attributes: [certified, draw, expected_return, exploitability, forfeit, losing_positions, loss, mean_length, opponent,
      optimal_move_rate, refutation, regret, seat, win, worst_case]
    methods:
      _repr_html_:
        required: []
  TicTacToeAECEnv:
    is_a: [TicTacToeAECEnv, AECEnv]
    attributes: [action_spaces, agent_selection, agents, game, infos, metadata, observation_spaces, possible_agents, render_mode,
      rewards, state_space, terminations, truncations]
    methods:
      action_space:
        positional: [agent]
        keywords: [agent]
        required: [agent]
      agent_iter:
        positional: [max_iter]
        keywords: [max_iter]
        required: []
        defaults: {max_iter: 9223372036854775808}
      close:
        required: []
      last:
        positional: [observe]
        keywords: [observe]
        required: []
        defaults: {observe: true}
      observation_space:
        positional: [agent]
        keywords: [agent]
        required: [agent]
      observe:
        positional: [agent]
        keywords: [agent]
        required: [agent]
      render:
        required: []
      reset:
        positional: [seed, options]
        keywords: [seed, options]
        required: []
        defaults: {seed: null, options: null}
      state:
        required: []
      step:
        positional: [action]
        keywords: [action]
        required: [action]
  TicTacToeEnv:
    is_a: [TicTacToeEnv, Env]
    attributes: [action_space, game, metadata, observation_space, render_mode]
    methods:
      action_masks:
        required: []
      close:
        required: []
      render:
        required: []
      reset:
        keywords: [seed, options]
        required: []
        defaults: {seed: null, options: null}
      set_opponent:
        positional: [policy]
        keywords: [policy]
        required: [policy]
      step:
        positional: [action]
        keywords: [action]
        required: [action]
  TicTacToeParallelEnv:
    is_a: [TicTacToeParallelEnv, ParallelEnv]
    attributes: [action_spaces, agents, game, metadata, observation_spaces, possible_agents, render_mode, state_space]
    methods:
      action_space:
        positional: [agent]
        keywords: [agent]
        required: [agent]
      close:
        required: []
      observation_space:
        positional: [agent]
        keywords: [agent]
        required: [agent]
      render:
        required: []
      reset:
        positional: [seed, options]
        keywords: [seed, options]
        required: []
        defaults: {seed: null, options: null}
      set_opponent:
        positional: [policy]
        keywords: [policy]
        required: [policy]
      state:
        required: []
      step:
        positional: [actions]
        keywords: [actions]
        required: [actions]
  TicTacToeVecEnv:
    is_a: [TicTacToeVecEnv, VecEnv]
    attributes: [action_space, game, metadata, num_envs, observation_space, render_mode, reset_infos]
    methods:
      action_masks:
        required: []
      close:
        required: []
      env_is_wrapped:
        positional: [wrapper_class, indices]
        keywords: [wrapper_class, indices]
        required: [wrapper_class]
        defaults: {indices: null}
      env_method:
        positional: [method_name]
        keywords: [method_name, indices]
        required: [method_name]
        defaults: {indices: null}
      get_attr:
        positional: [attr_name, indices]
        keywords: [attr_name, indices]
        required: [attr_name]
        defaults: {indices: null}
      get_images:
        required: []
      reset:
        required: []
      set_attr:
        positional: [attr_name, value, indices]
        keywords: [attr_name, value, indices]
        required: [attr_name, value]
        defaults: {indices: null}
      set_opponent:
        positional: [policy]
        keywords: [policy]
        required: [policy]
      step_async:
        positional: [actions]
        keywords: [actions]
        required: [actions]
      step_wait:
        required: []
  TicTacToeVectorEnv:
    is_a: [TicTacToeVectorEnv, VectorEnv]
    attributes: [action_space, autoreset_mode, game, metadata, num_envs, observation_space, render_mode, single_action_space,
      single_observation_space]
    methods:
      action_masks:
        required: []
      close_extras:
        required: []
      render:
        required: []
      reset:
        keywords: [seed, options]
        required: []
        defaults: {seed: null, options: null}
      set_opponent:
        positional: [policy]
        keywords: [policy]
        required: [policy]
      step:
        positional: [actions]
        keywords: [actions]
        required: [actions]
environment_ids:
  gymnasium: [ttt_envs/Normal-v0, ttt_envs/Misere-v0, ttt_envs/Notakto-v0]
  gymnasium_vector: [ttt_envs/Normal-v0, ttt_envs/Misere-v0, ttt_envs/Notakto-v0]
  pettingzoo_aec: [ttt_envs/normal-v0, ttt_envs/misere-v0, ttt_envs/notakto-v0]
  pettingzoo_parallel: [ttt_envs/normal-v0, ttt_envs/misere-v0, ttt_envs/notakto-v0]
commands:
  ttt:
    required: []
    switches: [--version]
  train:
    positional: [one]
    required: []
    switches: [--resume, --trust]
    with_a_value: [--variant, --algo, --seed, --steps, --out, --init, --set, --rows, --cols, --line]
    repeatable: [--set]
  evaluate:
    positional: [many]
    required: [argument 1]
    switches: [--full, --json, --mistakes, --last, --per-game, --sample, --mask, --no-mask, --unbatched, --trust]
    with_a_value: [--variant, --opponent, --noise, --seat, --plot, --layout, --games, --seed, --search, --normalize, --wrapper,
      --rows, --cols, --line]
    repeatable: [--layout, --normalize, --wrapper]
    defaults: {--noise: 0.0, --seat: both, --seed: 0, --search: 0}
  play:
    positional: [one]
    required: []
    switches: [--text, --fullscreen, --last, --per-game, --sample, --mask, --no-mask, --unbatched, --trust]
    with_a_value: [--opponent, --variant, --seat, --seed, --layout, --search, --normalize, --wrapper, --rows, --cols,
      --line]
    repeatable: [--layout, --normalize, --wrapper]
    defaults: {--seat: second, --search: 0}
  watch:
    positional: [one, one, one]
    required: []
    switches: [--refutation, --fullscreen, --last, --per-game, --sample, --mask, --no-mask, --unbatched, --trust]
    with_a_value: [--variant, --moves, --seat, --out, --seed, --layout, --search, --normalize, --wrapper, --rows, --cols,
      --line]
    repeatable: [--layout, --normalize, --wrapper]
    defaults: {--search: 0}
  solve:
    positional: [one]
    required: []
    switches: [--json]
    with_a_value: [--variant, --moves, --board, --rows, --cols, --line]
  paper:
    required: []
    switches: [--full, --json]
  sweep:
    positional: [one]
    required: [argument 1]
    switches: [--trust]
    with_a_value: [--out, --scheduler, --workers, --set]
    repeatable: [--set]
  report:
    positional: [many]
    required: [argument 1]
    with_a_value: [--out, --plot]
config_keys:
  run: [variant, rows, cols, line, algo, format, label, seed, goal, steps, seat, games, exploring_starts, symmetries,
    opponents, init, check_every, checkpoint_seconds, threads, learner, ppo, dqn, tabular, alphazero]
  ppo: [hidden, activation, learning_rate, half_life, batch_size, gamma, rollout_steps, epochs, entropy, clip_range, gae_lambda,
    value_hidden, vf_coef, clip_range_vf, normalize_advantage, target_kl, max_grad_norm]
  dqn: [exploration_steps, final_epsilon, initial_epsilon, hidden, activation, learning_rate, half_life, batch_size, gamma,
    buffer_size, gradient_steps, target_update_steps, learning_starts, train_freq, n_steps, tau, max_grad_norm]
  tabular: [exploration_steps, final_epsilon, initial_epsilon, learning_rate, gamma]
  alphazero: [hidden, activation, learning_rate, half_life, batch_size, buffer_size, gradient_steps, simulations, inertia,
    sharpness, logit_range, averaging, hunt_every, hunt_width, safe_straying]
  opponent: [name, weight, noise, temperature, refresh_every, layout, sample, mask, batched, normalize, search, wrapper,
    per_game]
  sweep: [format, base, grid, seeds]
  aliases: {n_envs: games, total_timesteps: steps, n_timesteps: steps, ppo.net_arch: ppo.hidden, ppo.activation_fn: ppo.activation,
    ppo.policy_kwargs.net_arch: ppo.hidden, ppo.policy_kwargs.activation_fn: ppo.activation, ppo.net_arch.pi: ppo.hidden,
    ppo.policy_kwargs.net_arch.pi: ppo.hidden, ppo.net_arch.vf: ppo.value_hidden, ppo.policy_kwargs.net_arch.vf: ppo.value_hidden,
    ppo.ent_coef: ppo.entropy, ppo.n_steps: ppo.rollout_steps, ppo.n_epochs: ppo.epochs, dqn.net_arch: dqn.hidden, dqn.activation_fn: dqn.activation,
    dqn.policy_kwargs.net_arch: dqn.hidden, dqn.policy_kwargs.activation_fn: dqn.activation, dqn.exploration_final_eps: dqn.final_epsilon,
    dqn.exploration_initial_eps: dqn.initial_epsilon, dqn.target_update_interval: dqn.target_update_steps, tabular.exploration_final_eps: tabular.final_epsilon,
    tabular.exploration_initial_eps: tabular.initial_epsilon, alphazero.net_arch: alphazero.hidden, alphazero.activation_fn: alphazero.activation,
    alphazero.policy_kwargs.net_arch: alphazero.hidden, alphazero.policy_kwargs.activation_fn: alphazero.activation}
  converted: {'dqn.exploration_fraction: 0.5, of 100 steps': 50}
printed_keys:
  evaluate: [agreement, agreement.agreement, agreement.by_chance, agreement.module, agreement.policy, agreement.positions,
    agreement.reached_agreement, agreement.reached_positions, agreement.seat, cross_table, cross_table.draw, cross_table.expected_return,
    cross_table.first, cross_table.games, cross_table.interval, cross_table.loss, cross_table.second, cross_table.win,
    estimates, estimates.cols, estimates.draw, estimates.expected_return, estimates.forfeit, estimates.games, estimates.interval,
    estimates.line, estimates.loss, estimates.mean_length, estimates.noise, estimates.opponent, estimates.policy, estimates.refutation,
    estimates.rows, estimates.seat, estimates.variant, estimates.win, format, mistakes, mistakes.board, mistakes.chance,
    mistakes.error_rate, mistakes.plays, mistakes.policy, mistakes.right_moves, mistakes.seat, mistakes.value, noise_curves,
    noise_curves.best_return, noise_curves.expected_return, noise_curves.mean_length, noise_curves.noise, noise_curves.opponent,
    noise_curves.policy, noise_curves.random_return, noise_curves.seat, policies, policies.basis, policies.layout, policies.masked,
    policies.notes, policies.policy, policies.samples, policies.verdict, scores, scores.certified, scores.cols, scores.draw,
    scores.expected_return, scores.exploitability, scores.forfeit, scores.line, scores.losing_positions, scores.loss,
    scores.mean_length, scores.noise, scores.opponent, scores.optimal_move_rate, scores.policy, scores.refutation, scores.regret,
    scores.rows, scores.seat, scores.variant, scores.win, scores.worst_case, survival, survival.longest, survival.mean_length,
    survival.opponent, survival.policy, survival.seat]
  solve: [board, cols, format, line, move_values, move_values.0, move_values.1, move_values.2, move_values.3, move_values.4,
    move_values.5, move_values.6, move_values.7, move_values.8, result, rows, to_move, value, variant]
  paper: [claims, claims.claim, claims.counterexample, claims.counts, claims.counts.draw chance, claims.counts.drawn for
      the first player, claims.counts.games drawn, claims.counts.games lost, claims.counts.games lost without, claims.counts.games
      won, claims.counts.lines through centre, claims.counts.lines through corner, claims.counts.lines through edge, claims.counts.loss
      chance, claims.counts.lost for the first player, claims.counts.openings, claims.counts.return with it, claims.counts.return
      without, claims.counts.win chance, claims.counts.win chance after centre, claims.counts.win chance after corner,
    claims.counts.win chance after edge, claims.counts.won for the first player, claims.holds, claims.id, claims.section,
    claims.summary, claims.variant, format]
stored_keys:
  score.json: [checks, checks.best, checks.best.certified, checks.best.expected_return, checks.best.exploitability, checks.best.exploitability_first,
    checks.best.exploitability_second, checks.best.losing_positions, checks.best.optimal_move_rate, checks.best.return_first,
    checks.best.return_second, checks.best.steps, checks.last, checks.last.certified, checks.last.expected_return, checks.last.exploitability,
    checks.last.exploitability_first, checks.last.exploitability_second, checks.last.losing_positions, checks.last.optimal_move_rate,
    checks.last.return_first, checks.last.return_second, checks.last.steps, checksum, files, files.last-policy.safetensors,
    files.policy.safetensors, files.progress.csv, format, run, run.certified_at_end, run.goal, run.later_checks_certified,
    run.moves, run.policy_steps, run.seconds, run.steps, run.stopped, run.track, scores, scores.certified, scores.cols,
    scores.draw, scores.expected_return, scores.exploitability, scores.forfeit, scores.line, scores.losing_positions,
    scores.loss, scores.mean_length, scores.noise, scores.opponent, scores.optimal_move_rate, scores.policy, scores.refutation,
    scores.regret, scores.rows, scores.seat, scores.variant, scores.win, scores.worst_case, versions, versions.numpy,
    versions.sb3-contrib, versions.stable-baselines3, versions.torch, versions.ttt-envs]
  progress.csv: [steps, moves, seconds, certified, exploitability, optimal_move_rate, expected_return, return_first, return_second,
    exploitability_first, exploitability_second, losing_positions, time, train/td_error, format]
  report.csv: [setting, folder, seed, status, certified, steps_to_certificate, moves_to_certificate, seconds_to_certificate,
    exploitability, optimal_move_rate, problem, format, track, losing_positions, certified_at_end, later_checks, later_checks_certified,
    best_steps, expected_return, mean_length, last_steps, last_losing_positions, last_exploitability, last_optimal_move_rate,
    last_expected_return, trained_on, nothing_to_prove]
