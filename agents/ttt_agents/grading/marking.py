"""Running a submission's agent, and turning its assessment into a grade."""

import warnings
from collections.abc import Callable
from statistics import fmean
from typing import Any

from ttt_agents.grading.finding import FOLLOW_THE_TEMPLATE, Agent
from ttt_agents.grading.flags import flag_for
from ttt_agents.grading.grades import Grade, Terms
from ttt_agents.grading.sheet import SEAT_FIGURES
from ttt_agents.loading.importing import run_file
from ttt_agents.loading.load import load
from ttt_envs import Assessment, Game, InputError, act, assess, make_policy
from ttt_envs.adapters.as_policy import as_policy
from ttt_envs.adapters.options import Options
from ttt_envs.errors import PolicyError
from ttt_envs.game.layouts import LayoutChoice
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.sampling import FEWEST_GAMES, has_too_few_games

_LATE = 5  # a late position has at most this many empty cells, so even a slow search answers quickly
_SAMPLE_STEP = 7  # every seventh late position is tried


def mark(agent: Agent, terms: Terms) -> Grade:
    """Run the agent's script in this process, and grade the agent. The current folder must be the agent's own."""
    result = _assessment(agent, terms)
    too_few_games = any(has_too_few_games(seat.lead) for seat in result.seats.values())
    cautions = []
    if agent.passed_over:
        cautions.append(f"{agent.path.name} was graded, and not {' or '.join(agent.passed_over)}.")
    if too_few_games:
        cautions.append(
            f"The agent is too slow to play {FEWEST_GAMES} games against each opponent in a minute, so some figures "
            f"are left out. Grading with --games {FEWEST_GAMES} and more --seconds gives them."
        )
    return Grade(
        verdict=verdict_in_words(result),
        function=agent.label,
        flag=flag_for(agent.path, agent.name) if agent.name else "",
        cautions=cautions,
        doubts=result.warnings,
        figures=figures_of(result),
        text=str(result),
        html=result._repr_html_(),
        lacked_time=too_few_games,
    )


def verdict_in_words(result: Assessment) -> str:
    """A few words for the sheet. In alphabetical order, the verdicts run from worst to best."""
    beaten = [name for name, seat in result.seats.items() if seat.verdict.refutation]
    if beaten:
        return "can be beaten in both seats" if len(beaten) == 2 else f"can be beaten moving {beaten[0]}"
    if not result.certified:
        return "not proved either way"
    proved = [name for name, seat in result.seats.items() if seat.verdict.certified]
    # Notakto's second seat is lost with best play, so no agent is unbeatable there.
    return "unbeatable" if len(proved) == 2 else f"unbeatable moving {proved[0]}"


def figures_of(result: Assessment) -> dict[str, Any]:
    """The sheet's figures, by column. A figure that would rest on too few games is left out."""
    figures: dict[str, Any] = {
        "layout": result.policy.layout,
        "exact": all(seat.verdict.exact for seat in result.seats.values()),
    }
    against_random = [seat.results["random"] for seat in result.seats.values()]
    if not any(map(has_too_few_games, against_random)):
        figures["return_against_random"] = round(fmean(each.expected_return for each in against_random), 4)
        figures["forfeits_against_random"] = round(fmean(each.forfeit for each in against_random), 4)
    for name, seat in result.seats.items():
        shown = ("games", "refutation") if has_too_few_games(seat.lead) else ("games", *SEAT_FIGURES)
        # A score has no `games`, and an estimate lacks the figures that need all possible games.
        figures |= {f"{name}_{figure}": getattr(seat.lead, figure, None) for figure in shown}
    return figures


def _assessment(agent: Agent, terms: Terms) -> Assessment:
    game = Game(terms.variant)
    names = vars(run_file(agent.path)) if agent.name else {}

    def read(layout: LayoutChoice) -> GamePolicy:
        if not agent.name:
            return load(agent.path.name, game, layout=layout)
        return as_policy(names.get(agent.name), game, Options(layout=layout, name=agent.label))

    layout, layout_is_clear = names.get("LAYOUT"), True
    try:
        result = assess(read(layout=layout), game, games=terms.games)
    except InputError as error:
        takes_batches = agent.name == "policy" and b"masks" in agent.path.read_bytes()
        if layout or takes_batches:
            # Advice on a failed call in a named layout suits a student. Other advice names options that grading lacks.
            suits_a_student = layout and isinstance(error, PolicyError)
            raise InputError(error.cause, error.advice if suits_a_student else FOLLOW_THE_TEMPLATE) from None
        result = _in_best_layout(read, game, terms)
        layout_is_clear = result.certified or _sees_lines(result.policy, game)
    if not layout_is_clear:
        cause = f"It is not clear how {agent.label} reads the board, or which mark it plays."
        raise InputError(cause, FOLLOW_THE_TEMPLATE)
    return result


def _in_best_layout(read: Callable[..., GamePolicy], game: Game, terms: Terms) -> Assessment:
    try:
        with warnings.catch_warnings(action="ignore"):  # the assessment names the chosen layout too
            policy = read(layout="auto")
        return assess(policy, game, games=terms.games)
    except InputError as error:
        raise InputError(error.cause, FOLLOW_THE_TEMPLATE) from None


def _sees_lines(policy: GamePolicy, game: Game) -> bool:
    """Whether the policy plays as well as one that looks a move ahead, in both seats. A misread agent does not."""
    lookahead = make_policy("lookahead", game)
    late_positions = [each for each in game.positions() if len(each.legal_moves) <= _LATE]
    for position in late_positions[::_SAMPLE_STEP]:
        board, mask, values = position.observation(), position.mask(), game.move_values(position)
        cell = act(policy, {"observation": board, "action_mask": mask})
        if not lookahead(board[None], mask[None])[0, cell] and values.get(cell) != max(values.values()):
            return False
    return True
