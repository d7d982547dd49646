"""`ttt grade`: grade a class, show one student their own result, or print the template."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ttt_agents.cli import options, output

_A_DAY = 86_400  # seconds


def grade(
    submissions: Annotated[
        Path | None,
        Argument(
            metavar="SUBMISSIONS",
            help="The folder with a file, folder or zip for each student. With no SHEET, your own submission. "
            "A submission is the filled-in template, a run of ttt train, an SB3 .zip, or a script with just one "
            "function or model named policy, move, play, agent, get_move, best_move, choose_move, make_move, "
            "next_move, get_action, network or minimax. A helper of another function does not count. A function "
            "policy(observations, masks) gets a batch. A script's LAYOUT is used as stated. In a class, each runs in a "
            "private copy of its own files.",
        ),
    ] = None,
    sheet: Annotated[
        Path | None,
        Argument(
            metavar="SHEET",
            help="The CSV to write. The students' pages go into a folder beside it, and show none of your paths.",
        ),
    ] = None,
    variant: options.Variant = "normal",
    seconds: Annotated[
        float,
        Option(
            metavar="N",
            help="The time limit for each submission. Time spent waiting for a busy processor does not count.",
        ),
    ] = 300,
    memory: Annotated[
        int, Option(metavar="MB", min=1, help="The limit of memory for each submission, with any processes it starts.")
    ] = 2000,
    games: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="Games per opponent and seat, for an agent that moves at random. The default is 1,000, or fewer if "
            "the agent is slow.",
        ),
    ] = None,
    workers: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="How many submissions run at once; one for each core, up to 8, as far as memory allows.",
        ),
    ] = None,
    template: Annotated[
        bool,
        Option(
            "--template",
            help="Print the agent.py that students fill in. Windows PowerShell 5 saves the output as UTF-16, so "
            "save it again as UTF-8 there.",
        ),
    ] = False,
) -> None:
    """Grade a class, or check your own submission. Submissions run with your rights."""
    from ttt_agents.grading.classroom import grade_alone, grade_class, pages_folder
    from ttt_agents.grading.feedback import own_result, summary_line
    from ttt_agents.grading.grades import Terms
    from ttt_agents.grading.template import template_text
    from ttt_agents.training.interrupts import Interrupts
    from ttt_envs.errors import InputError
    from ttt_envs.game.variants import variant_name
    from ttt_envs.scoring.sampling import FEWEST_GAMES

    terms = Terms(variant_name(variant), seconds, memory, games)
    if template:
        if submissions:
            raise InputError("--template takes no file. To save the template, run: ttt grade --template > agent.py")
        print(template_text(terms.variant), end="")
        return
    if submissions is None:
        raise InputError("Name your own submission, or a class's folder and a sheet: ttt grade submissions grades.csv")
    if not submissions.exists():
        raise InputError(f"{submissions} does not exist. Check the path.")
    if not 0 < seconds <= _A_DAY:
        raise InputError(f"--seconds is more than 0 and at most {_A_DAY:,}, not {seconds:g}.")
    if games is not None and games < FEWEST_GAMES:
        raise InputError(f"--games is at least {FEWEST_GAMES}, because a figure from fewer would be mostly luck.")
    if sheet is None:
        with Interrupts().caught("Nothing was graded."):
            own_grade = grade_alone(submissions, terms)
        output.say(own_result(own_grade))
        if submissions.is_dir():
            output.say("The folder was read as one submission. For a class, add a sheet's name, such as grades.csv.")
        return
    with Interrupts().caught("The finished grades are kept, and the same command goes on from there."):
        rows = grade_class(submissions, sheet, terms, workers)
    for row in rows:
        output.say(summary_line(row.student, row.grade))
    output.say(f"\nWrote {sheet} for the {terms.variant} game, and a page for each student in {pages_folder(sheet)}")
