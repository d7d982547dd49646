"""An `Assessment` as the text that `ttt evaluate` prints: the verdict first, and what was assumed last."""

from collections.abc import Sequence

from ttt_envs.game.console import CODE_INDENT
from ttt_envs.game.printing import as_text
from ttt_envs.render.strips import lesson
from ttt_envs.render.text import details, summary
from ttt_envs.render.text.blocks import Block, LostGame, Table
from ttt_envs.render.text.boards import strip_lines, wrapped, wrapped_with_code
from ttt_envs.render.text.words import table
from ttt_envs.scoring.assessment import Assessment

_SCREEN_LINES = 22  # a terminal has 24 lines, and the command and the next prompt take two


def assessments_text(assessments: Sequence[Assessment], crossed: details.CrossTable, hint: str = "") -> str:
    """The report on one or more agents.

    :param assessments: one for each agent
    :param crossed: the results of several agents against each other
    :param hint: the caller's advice on its own options, which ends the report
    """
    if len(assessments) > 1:
        return _text([*_several(assessments, crossed), hint])
    (assessment,) = assessments
    cautions, last_line = summary.cautions(assessment), f"{summary.assumption(assessment)} {hint}"
    mistakes = details.mistakes(assessment)
    if assessment.request.full:
        blocks = [*summary.lost_games(assessment), *details.figures(assessment), *details.comparisons(assessment)]
        return _text([assessment.verdict, *blocks, *mistakes, *cautions, last_line], whole_games=True)
    opening = [assessment.verdict, *summary.grounds(assessment)]
    everything = _text([*opening, summary.results(assessment), *mistakes, *cautions, last_line])
    if mistakes or _fits(everything):
        return everything
    # A doubt about the verdict matters more than the results or a routine assumption, so those make room for it.
    without_results = _text([*opening, *cautions, last_line])
    return without_results if _fits(without_results) else _text([*opening, *cautions])


def _fits(text: str) -> bool:
    return len(text.splitlines()) <= _SCREEN_LINES


@as_text.register
def _one_assessment(assessment: Assessment) -> str:
    return assessments_text([assessment], [])


def _several(assessments: Sequence[Assessment], crossed: details.CrossTable) -> list[Block]:
    blocks: list[Block] = ["\n".join(each.verdict for each in assessments), *details.cross_table(assessments, crossed)]
    for each in assessments:
        figures = details.figures(each) if each.request.full else [summary.results(each)]
        blocks += [f"{each.policy.name}:", *figures, *details.mistakes(each)]
        blocks += [*summary.cautions(each), summary.assumption(each)]
    return blocks


def _text(blocks: Sequence[Block], whole_games: bool = False) -> str:
    """The blocks with a blank line between them. Unless `whole_games` is true, a game gets one row of boards."""
    paragraphs = (_lines(block, whole_games) for block in blocks)
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _lines(block: Block, whole_games: bool) -> list[str]:
    if isinstance(block, Table):
        return [*wrapped(block.title), *table(block.header, block.rows, block.text_columns)]
    if isinstance(block, LostGame):
        boards = strip_lines(block.history, one_row=not whole_games)
        call, *planes = block.call.split("\n")
        explanation = [*wrapped(lesson(block.history)), *wrapped(call, CODE_INDENT)]
        explanation += [CODE_INDENT + line for line in planes]
        return [*wrapped(block.title), "", *boards, "", *explanation]
    return wrapped_with_code(block.strip())
