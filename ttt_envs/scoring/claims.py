"""The claims of Pan's paper, in our words, each checked over all games."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from ttt_envs.game.game import Game
from ttt_envs.game.graph import Graph, Weights
from ttt_envs.game.position import Position, key_of
from ttt_envs.game.rules import holds
from ttt_envs.policies import paper
from ttt_envs.policies.named import RulePolicy, make_policy
from ttt_envs.policies.paper import CENTRE, CORNERS, EDGES, Strategy, View
from ttt_envs.scoring.exact.passes import Outcome, outcome, shortest_game_below
from ttt_envs.scoring.exact.tables import PolicyTable

Opening = tuple[int, ...]
NORMAL, MISERE, NOTAKTO = Game("normal"), Game("misere"), Game("notakto")
WIN, DRAW, LOSS = 1, 0, -1
_RESULTS = {WIN: "won", DRAW: "drawn", LOSS: "lost"}
_OFF_CENTRE = [(cell,) for cell in sorted(CORNERS + EDGES)]


@dataclass(frozen=True)
class ClaimResult:
    holds: bool
    counts: dict[str, float]
    counterexample: list[int] | None = None


@dataclass(frozen=True)
class Claim:
    id: str
    variant: str
    section: str
    claim: str
    summary: str  # short enough for one line of a terminal
    holds: bool
    counts: dict[str, float]
    counterexample: list[int] | None


_CHECKS: list[tuple[Game, str, str, Callable[[], ClaimResult]]] = []


def check_claims() -> list[Claim]:
    return [
        Claim(check.__name__.replace("_", "-"), game.variant, section, words, check.__doc__ or words, **vars(check()))
        for game, section, words, check in _CHECKS
    ]


def _claim(game: Game, section: str, words: str) -> Callable[[Callable[[], ClaimResult]], None]:
    return lambda check: _CHECKS.append((game, section, words, check))


@_claim(NORMAL, "2.1", "With best play the game is drawn, whatever the opening.")
def normal_is_a_draw() -> ClaimResult:
    """Every opening draws with best play."""
    return _solved_as(NORMAL, [(CENTRE,), *_OFF_CENTRE], DRAW)


@_claim(NORMAL, "2.1", "The centre gives the first player the best chance of a line (both playing at random).")
def centre_wins_most() -> ClaimResult:
    """The centre wins most often in random play."""
    openings = {"centre": CENTRE, "corner": CORNERS[0], "edge": EDGES[0]}
    chances = {name: _against_random(make_policy("random", NORMAL), 0, (cell,)).win for name, cell in openings.items()}
    best = max(chances, key=chances.__getitem__)
    return ClaimResult(best == "centre", {f"win chance after {name}": chance for name, chance in chances.items()})


@_claim(NORMAL, "2.1", "If the centre is answered on an edge, the strategy forces a win.")
def forced_win_after_edge() -> ClaimResult:
    """An edge reply to the centre loses by force."""
    return _always_gets(WIN, make_policy("paper", NORMAL), 0, [(CENTRE, edge) for edge in EDGES])


@_claim(NORMAL, "2.1", "If the centre is answered in a corner, best play only draws.")
def corner_reply_draws() -> ClaimResult:
    """A corner reply to the centre holds the draw."""
    return _solved_as(NORMAL, [(CENTRE, corner) for corner in CORNERS], DRAW)


@_claim(NORMAL, "2.1", "After a corner reply, the good choice (a corner on the same side) never loses.")
def good_choice() -> ClaimResult:
    """After a corner reply, the good choice never loses."""
    return _always_gets(DRAW, make_policy("paper", NORMAL), 0, [(CENTRE, corner) for corner in CORNERS])


@_claim(NORMAL, "2.1", "The other choice (the edge beside that corner) is worse: the strategy can then lose.")
def other_choice() -> ClaimResult:
    """After a corner reply, the edge beside it can lose."""
    beside = [(CENTRE, corner, edge) for corner in CORNERS for edge in EDGES if paper.offset(corner, edge) == (0, 1)]
    return _falls_short(_always_gets(DRAW, make_policy("paper", NORMAL), 0, beside))


@_claim(NORMAL, "3.2", "The first player's whole strategy never loses.")
def normal_unbeatable() -> ClaimResult:
    """The first player's strategy never loses."""
    return _always_gets(DRAW, make_policy("paper", NORMAL), 0)


@_claim(NORMAL, "3.2", "Clever choice does better than choosing any empty cell (against a random opponent).")
def clever_choice() -> ClaimResult:
    """Clever choice beats choosing any cell."""
    careless = _playing(NORMAL, paper.centre, paper.good_choice, paper.emergency, _any_cell)
    clever, plain = (_against_random(policy, 0).expected_return for policy in (make_policy("paper", NORMAL), careless))
    without = _always_gets(DRAW, careless, 0)
    counts = {"return with it": clever, "return without": plain, "games lost without": without.counts["games lost"]}
    return ClaimResult(clever > plain, counts)


@_claim(MISERE, "2.2", "The centre lies on 4 lines, a corner on 3 and an edge on 2.")
def lines_through_cells() -> ClaimResult:
    """The centre is on 4 lines, a corner on 3, an edge on 2."""
    cells = {"centre": CENTRE, "corner": CORNERS[0], "edge": EDGES[0]}
    lines = {f"lines through {name}": sum(cell in line for line in MISERE.rules.lines) for name, cell in cells.items()}
    return ClaimResult(list(lines.values()) == [4, 3, 2], dict(lines))


@_claim(MISERE, "2.2, 3.3", "Taking the centre and then mirroring never loses.")
def mirror() -> ClaimResult:
    """Taking the centre and mirroring never loses."""
    return _always_gets(DRAW, make_policy("paper", MISERE), 0)


@_claim(MISERE, "2.2", "Mirroring needs no care: the opposite cell never completes the first player's line.")
def mirror_boldly() -> ClaimResult:
    """The mirrored cell never completes a line."""
    return _always_gets(DRAW, _playing(MISERE, paper.centre, _bold_mirror, _any_cell), 0)


@_claim(MISERE, "2.2", "Opening on an edge or in a corner loses against best play.")
def losing_openings() -> ClaimResult:
    """Any opening but the centre loses."""
    return _solved_as(MISERE, _OFF_CENTRE, LOSS)


@_claim(MISERE, "2.2", "After such an opening, the labelled graph always wins for the second player.")
def labelled_graph() -> ClaimResult:
    """The labelled graph punishes every such opening."""
    return _always_gets(WIN, make_policy("paper", MISERE), 1, _OFF_CENTRE)


@_claim(MISERE, "2.2", "With our two tie-breaks (paper-repaired), the labelled graph does always win.")
def repaired_graph() -> ClaimResult:
    """With our two tie-breaks, it does."""
    return _always_gets(WIN, make_policy("paper-repaired", MISERE), 1, _OFF_CENTRE)


@_claim(MISERE, "2.2", "A casual second player (any safe cell) usually wins (against a random opponent).")
def casual_second_player() -> ClaimResult:
    """A casual second player usually beats random play."""
    match = _against_random(_playing(MISERE, paper.safe_cell), 1)
    return ClaimResult(match.win > 0.5, {"win chance": match.win, "draw chance": match.draw, "loss chance": match.loss})


@_claim(NOTAKTO, "2.3", "The first player can force a win from the centre.")
def notakto_is_a_win() -> ClaimResult:
    """The first player can force a win from the centre."""
    return _solved_as(NOTAKTO, [(CENTRE,)], WIN)


@_claim(NOTAKTO, "2.3", "After the centre, each of the four colours can be used once: its other cell then loses.")
def colours_used_once() -> ClaimResult:
    """Each of the four colours can be used only once."""
    return _solved_as(NOTAKTO, [(CENTRE, cell, paper.opposite(cell)) for (cell,) in _OFF_CENTRE], LOSS)


@_claim(NOTAKTO, "2.3", "Taking the four colours in turn is not enough to win.")
def four_colours() -> ClaimResult:
    """Taking the four colours in turn is not enough."""
    return _falls_short(_always_gets(WIN, make_policy("paper-basic", NOTAKTO), 0))


@_claim(NOTAKTO, "2.3, 3.4", "Keeping a knight's move away, then playing any safe cell, always wins.")
def keep_distance() -> ClaimResult:
    """Keeping a knight's move away always wins."""
    return _always_gets(WIN, make_policy("paper", NOTAKTO), 0)


def _always_gets(least: int, policy: RulePolicy, side: int, openings: Iterable[Opening] = ((),)) -> ClaimResult:
    """Count every game that `policy` might play against anyone, and find a worst one below `least`."""
    counts = dict.fromkeys(_RESULTS, 0)
    failures = []
    for opening in openings:
        table = _from(opening, policy, side)
        games: Weights = table.against_anyone()
        tally = outcome(table.graph, games, side)
        for result, count in zip(_RESULTS, (tally.win, tally.draw, tally.loss), strict=True):
            counts[result] += round(count)
        for bar in range(DRAW, least + 1):
            if rest := shortest_game_below(table.graph, games, side, bar, table.games_through):
                failures.append((bar, len(opening) + len(rest), [*opening, *rest]))
    named = {f"games {_RESULTS[result]}": count for result, count in counts.items()}
    return ClaimResult(not failures, dict(named), min(failures)[2] if failures else None)


def _falls_short(idea: ClaimResult) -> ClaimResult:
    """For an idea that the paper itself rejects, the claim holds if a counterexample to the idea is found."""
    return replace(idea, holds=not idea.holds)


def _solved_as(game: Game, openings: Sequence[Opening], expected: int) -> ClaimResult:
    values = [_first_players_value(game.position(opening)) for opening in openings]
    wrong = [list(opening) for opening, value in zip(openings, values, strict=True) if value != expected]
    counts = {"openings": len(openings), f"{_RESULTS[expected]} for the first player": values.count(expected)}
    return ClaimResult(not wrong, dict(counts), wrong[0] if wrong else None)


def _first_players_value(position: Position) -> int:
    if position.result is not None:
        return position.result
    return max(position.game.move_values(position).values()) * (1 if position.to_move == 1 else -1)


def _against_random(policy: RulePolicy, side: int, opening: Opening = ()) -> Outcome:
    table, random_play = _from(opening, policy, side), make_policy("random", policy.game)
    return outcome(table.graph, table.against(lambda block: random_play.answer(block.keys)), side)


def _from(opening: Opening, policy: RulePolicy, side: int) -> PolicyTable:
    return PolicyTable(policy, side, Graph(policy.game.rules, root=key_of(policy.game.position(opening))), None)


def _playing(game: Game, *modules: paper.Module) -> RulePolicy:
    return RulePolicy(game, "a variation", Strategy(*modules))


def _any_cell(view: View) -> list[int]:
    return list(view.empty)


def _bold_mirror(view: View) -> list[int]:
    return [cell for cell in view.empty if holds(view.other, paper.opposite(cell))]
