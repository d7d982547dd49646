"""Train an agent for each variant, print one scorecard, and record each against the paper's player."""

import sys
from pathlib import Path

import numpy as np

import ttt_agents
import ttt_envs
from ttt_agents.reports.scorecard import scorecard
from ttt_agents.storage.files import shell_word, write_atomically
from ttt_agents.training.run import Run
from ttt_envs.game.variants import VARIANTS
from ttt_envs.render.match import Match, Player
from ttt_envs.render.pictures.recording import record

CONFIGS = Path(__file__).parents[1] / "configs"


def record_against_paper(run: Run) -> Path:
    """Save a GIF of the run's agent, as second player, against the paper's player. Returns the GIF's path."""
    game, path = run.policy.game, run.folder / "against-paper.gif"
    players = [Player.of(ttt_envs.make_policy("paper", game)), Player("the agent", run.policy)]
    match = Match(game, players, np.random.default_rng(0))
    match.play_out()
    write_atomically(path, record(match, path.suffix))
    return path


def main() -> None:
    runs = [ttt_agents.train(CONFIGS / f"{variant}.yaml", progress=True) for variant in VARIANTS]
    print(f"\n{scorecard(runs)}\n\nEach agent's game against the paper's player:")
    for run in runs:
        print(f"  {record_against_paper(run)}")
    command = Path(sys.executable).with_name("ttt")  # a full path, as make does not activate the environment
    print(f"\nPlay one yourself: {shell_word(command)} play {shell_word(runs[0].folder)}")


if __name__ == "__main__":
    main()
