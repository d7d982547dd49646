"""The summary that is printed after training: each run's verdict and why it stopped, and then its exact scores."""

from collections.abc import Sequence

from ttt_agents.runs.folder import RunFolder
from ttt_agents.runs.tracks import SELF_PLAY
from ttt_agents.storage.files import shell_word
from ttt_agents.training.run import Run
from ttt_envs.game.game import seat_value
from ttt_envs.game.seats import side_of
from ttt_envs.policies.named import default_opponent
from ttt_envs.render.text.boards import wrapped
from ttt_envs.render.text.words import best_return, percent, signed, table
from ttt_envs.scoring.verdicts import Verdict, overall_verdict

_STOPS = {
    "certified": "Training stopped at the proof",
    "optimal": "Training stopped once the agent made a right move in every position",
    "budget": "Training reached its step limit",
    "on_check": "The function on_check stopped training",
}


def scorecard(runs: Sequence[Run]) -> str:
    blocks = [*map(_outcome, runs), _scores(runs)]
    if len(runs) == 1:
        blocks.append(_next_steps(runs[0]))
    return "\n\n".join("\n".join(lines) for lines in blocks)


def _outcome(run: Run) -> list[str]:
    game = run.policy.game
    verdicts = {seat: Verdict(seat_value(game, side_of(seat)), score.refutation) for seat, score in run.scores.items()}
    paragraphs = [
        overall_verdict(f"The agent in {run.folder}", game, verdicts),
        f"{_STOPS[run.stopped]}, after {run.steps:,} steps and {run.seconds:.1f} s.",
    ]
    if run.goal == "optimal" and run.stopped != run.goal:
        paragraphs.append("The goal, a right move in every position, was not reached.")
    if run.later_checks_certified is not None:
        last = "The last was too." if run.certified_at_end else "The last was not, so an earlier policy is saved."
        share = percent(run.later_checks_certified)
        paragraphs.append(f"After the first proof, {share} of the policies that were checked were unbeatable. {last}")
    if run.track == SELF_PLAY:
        paragraphs.append(f"The agent learned by {SELF_PLAY}, with no help but the rules.")
    return [line for paragraph in (*paragraphs, *run.notes) for line in wrapped(paragraph)]


def _scores(runs: Sequence[Run]) -> list[str]:
    names = {default_opponent(run.policy.game) for run in runs}
    opponent = "the paper's first player" if names == {"paper"} else "a perfect first player"
    rows = []
    for run in runs:
        score = run.scores["second"]
        chances = map(percent, (score.win, score.draw, score.loss))
        returns = map(signed, (score.expected_return, best_return(score)))
        rows.append([run.policy.game, *chances, *returns, f"{score.mean_length:.1f}"])
    header = ["game", "win", "draw", "loss", "return", "best possible", "moves"]
    return [f"As second player against {opponent}, over all games:", "", *table(header, rows)]


def _next_steps(run: Run) -> list[str]:
    folder = shell_word(run.folder)
    if not any(score.refutation for score in run.scores.values()):
        return [f"To play against the agent: ttt play {folder}"]
    lines = [f"To see the agent's mistake: ttt evaluate {folder}"]
    if run.stopped == "budget":
        lines.append(f"To train for longer: {RunFolder(run.folder).resume_command} --steps {10 * run.steps}")
    return lines
