"""Running a submission's agent, and turning its assessment into a grade."""

from dataclasses import replace
from statistics import fmean
from typing import Any

from ttt_agents.grading.finding import FOLLOW_THE_TEMPLATE, Agent
from ttt_agents.grading.flags import Flags
from ttt_agents.grading.grades import Grade, Terms
from ttt_agents.grading.sheet import SEAT_FIGURES
from ttt_agents.grading.timer import Timer
from ttt_agents.loading.importing import last_run_of
from ttt_agents.loading.load import PolicySource, open_source
from ttt_agents.loading.options import LoadOptions
from ttt_envs import Assessment, Game, InputError
from ttt_envs.adapters.as_policy import recorded_game
from ttt_envs.errors import PolicyError
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.scoring.assessment import Request
from ttt_envs.scoring.sampling import FEWEST_GAMES, has_too_few_games


def mark(agent: Agent, terms: Terms, timer: Timer, flags: Flags) -> Grade:
    """Run the agent's script in this process, and grade the agent. The current folder must be the agent's own."""
    result = _assessment(agent, terms, timer, flags)
    seats = result.seats.values()
    if not any(seat.verdict.was_asked for seat in seats):
        return Grade(problem=time_limit_message(terms, timer), function=agent.label)
    cautions = []
    if agent.passed_over:
        cautions.append(f"{agent.path.name} was graded, and not {' or '.join(agent.passed_over)}.")
    if timer.has_run_out:
        cautions.append(f"The grade holds what was found in time. {time_limit_message(terms, timer)}")
    if any(has_too_few_games(seat.lead) for seat in seats):
        cautions.append(f"Figures that would rest on fewer than {FEWEST_GAMES} games are left out.")
    return Grade(
        verdict=verdict_in_words(result),
        function=agent.label,
        cautions=cautions,
        doubts=[*result.warnings, *result.notes],
        figures=figures_of(result),
        text=str(result),
        html=result._repr_html_(),
    )


def time_limit_message(terms: Terms, timer: Timer) -> str:
    cause = f"The submission reached its limit of {terms.seconds:g} s"
    if timer.stuck_at:
        return (
            f"{cause}, in a call that never returned, at {timer.stuck_at}. "
            "Look for an endless loop, train beforehand, and open no window."
        )
    return f"{cause}. Cache any search, or grade with more --seconds."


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


def _assessment(agent: Agent, terms: Terms, timer: Timer, flags: Flags) -> Assessment:
    """The assessment in the layout that the agent states or, failing that, in the one in which it plays best."""
    game = Game(terms.variant)
    source = _read(agent, game)
    request = Request.of(game, None, "both", 0.0, games=terms.games, seed=0, mistakes=False, full=False, complete=True)

    def assess(source: PolicySource) -> Assessment:
        policy = source.policy(game)
        flags.note_agent(policy)
        return Assessment(policy, request, timer)

    try:
        return assess(source)
    except InputError as error:
        takes_batches = agent.name == "policy" and b"masks" in agent.path.read_bytes()
        if source.files_layout or takes_batches or not source.takes_layout:
            # Advice on a failed call in a named layout suits a student. Other advice names options that grading lacks.
            suits_a_student = source.files_layout and isinstance(error, PolicyError)
            raise InputError(error.cause, error.advice if suits_a_student else FOLLOW_THE_TEMPLATE) from error
    try:
        return assess(source.with_options(layout="auto"))
    except InputError as error:
        raise InputError(error.cause, FOLLOW_THE_TEMPLATE) from error


def _read(agent: Agent, game: Game) -> PolicySource:
    with seeded_globals(0):  # so that an agent that trains as it loads gets the same grade every time
        source = open_source(agent.label, LoadOptions(shows_notes=True))
    if (own_game := recorded_game(source.thing)) not in (None, game):
        raise InputError(
            f"{agent.label} was trained for the {own_game} game, but the {game} game is being graded.",
            "Check --variant, or hand in an agent for this game.",
        )
    if agent.name:  # a script has only one agent here, so its LAYOUT holds whatever that agent is called
        return replace(source, files_layout=getattr(last_run_of(agent.path), "LAYOUT", None))
    return source
