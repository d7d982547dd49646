"""The words around a picture of a game: who plays, why a move was made, and how the game stands."""

from functools import partial

from ttt_envs.game.history import History
from ttt_envs.policies import paper
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.render.colours import COLOUR_NAMES

_LONGEST_NAME = 30
_TITLES = {
    "paper": "the paper's player",
    "paper-basic": "the paper's basic player",
    "paper-repaired": "the paper's repaired player",
}
_REASONS: dict[paper.Module, str] = {
    paper.centre: "to open in the centre",
    paper.good_choice: "to take a corner near {your} mark",
    paper.emergency: "to block {your} line",
    paper.clever_choice: "to aim for a line of its own",
    paper.mirror: "to play opposite {your} mark",
    paper.labelled_graph: "to avoid blocking {your} lines",
    paper.repaired_graph: "to avoid blocking {your} lines",
    paper.keep_distance: "to be a knight's move from {your} mark",
    paper.safe_cell: "to avoid completing a line",
}
_REASONS_BY_NAME = {paper.module_name(module): reason for module, reason in _REASONS.items()}


def title_of(policy: GamePolicy) -> str:
    """What a sentence calls the policy. A long name is cut at the front, because the end of a path says most."""
    if isinstance(policy, RulePolicy):
        return _TITLES.get(policy.name, f"the {policy.name} player")
    name = policy.name
    return name if len(name) <= _LONGEST_NAME else f"...{name[3 - _LONGEST_NAME :]}"


def as_sentence(words: str) -> str:
    """Capitalise a leading "the". Any other first word may be a user's file or function, and keeps its spelling."""
    return f"The {words[4:]}" if words.startswith("the ") else words


def reason_for(policy: GamePolicy | None, history: History, cell: int, your: str) -> str:
    """Why one of the paper's strategies plays `cell`, in words that can follow "chose cell 4".

    The rule that chose the cell is named in brackets, unless the reason already has its name. The result is empty for
    any other policy, and for a cell that the strategy does not offer. `your` is the possessive for the other player,
    such as "your" or "its opponent's".
    """
    if not isinstance(policy, RulePolicy) or policy.strategy is None:
        return ""
    module, offered = policy.strategy.decide(history.position)
    if cell not in offered:
        return ""
    reason = _REASONS_BY_NAME[module].format(your=your)
    if winner := history.after(cell).winner:
        if winner != history.position.to_move:
            return "because every empty cell completes a line"
        reason = "to complete its own line"
    return reason if module in reason else f"{reason} (rule: {module})"


def name_in_pictures(history: History, player: int) -> str:
    """What a picture calls player 1 or 2. In Notakto both play X, so the players are named by their colours."""
    return COLOUR_NAMES[player] if history.position.game.rules.variant.shared_marks else history.player_name(player)


def short_name(history: History, player: int) -> str:
    """The mark of player 1 or 2, or the player's colour in Notakto, where both have the same mark."""
    return COLOUR_NAMES[player] if history.position.game.rules.variant.shared_marks else history.mark_of(player)


def status_in_pictures(history: History) -> str:
    return history.status_with(partial(name_in_pictures, history))


def ending(history: History, names: tuple[str, str] | None = None) -> str:
    """Why the game is over, or "" if it is not. The players are called `names`, or else by their marks or colours."""
    if not history.over:
        return ""
    if not history.winner:
        return "The board is full"
    names = names or (short_name(history, 1), short_name(history, 2))
    to_move = history.position.to_move - 1
    if history.forfeited:
        return as_sentence(f"{names[to_move]} chose a taken cell")
    return as_sentence(f"{names[1 - to_move]} completed a line")


def standing(history: History) -> str:
    """Whose move it is, or else who won and why, in one line."""
    return ". ".join(filter(None, [status_in_pictures(history), ending(history)]))
