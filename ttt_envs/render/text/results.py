"""A score or an estimate as a few rounded figures, for the terminal and for notebooks alike."""

from ttt_envs.game.printing import as_text
from ttt_envs.render.text.words import best_return, percent, signed
from ttt_envs.scoring.sampling import Estimate
from ttt_envs.scoring.score import Score
from ttt_envs.scoring.verdicts import move_list


def figures(result: Score | Estimate) -> dict[str, str]:
    """The rows to show for a result: each row's label, and its figures in words. The verdict is first."""
    chances = f"win {percent(result.win)}, draw {percent(result.draw)}, loss {percent(result.loss)}"
    chances += f" ({percent(result.forfeit)} by illegal moves)" if result.forfeit else ""
    refuted = result.refutation and f"refuted by the game {move_list(result.refutation)}"
    against = f"against {result.opponent or 'its opponent'}"
    in_seat = f"as {result.seat} player" if result.seat else "verdict"
    if isinstance(result, Estimate):
        return {
            in_seat: refuted or "neither refuted nor proved",
            against: f"in {result.games:,} games, {chances}",
            "return": f"{signed(result.expected_return)} (95% interval {' to '.join(map(signed, result.interval))})",
        }
    return {
        in_seat: refuted or ("certified unbeatable" if result.certified else "this seat is lost with best play"),
        against: f"exactly: {chances}",
        "return": f"{signed(result.expected_return)} (the best possible is {signed(best_return(result))})",
        "worst case": f"{signed(result.worst_case)} (exploitability {result.exploitability:.3f})",
        "optimal moves": percent(result.optimal_move_rate),
    }


@as_text.register
def _result(result: Score | Estimate) -> str:
    rows = figures(result)
    return "\n".join(f"{name:{max(map(len, rows))}}  {words}" for name, words in rows.items())
