"""A grade as people read it: the student's page, the student's own check, and the teacher's line."""

from html import escape

from ttt_agents.grading.grades import Grade
from ttt_envs.game.console import CODE_INDENT, as_line

_PRINTED_LINES = 20


def page_text(student: str, grade: Grade) -> str:
    """The page to send to a student. It leaves out the flag, which the teacher should check first."""
    if grade.problem:
        body = _paragraph(f"Not graded. {grade.problem}")
    else:
        body = grade.html + "".join(map(_paragraph, grade.cautions))
    name = escape(student)
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{name}</title></head>
<body style="font-family: sans-serif; max-width: 50em; margin: 2em auto; padding: 0 1em">
<h1>{name}</h1>
{body}
</body></html>
"""


def own_result(grade: Grade) -> str:
    """What a student sees before handing in: what the submission printed, and then its result."""
    parts = [_printed(grade.printed)] if grade.printed.strip() else []
    if grade.problem:
        parts.append(f"Not graded. {grade.problem}")
    else:
        closing = [f'The sheet of grades will say "{grade.verdict}" for {grade.function}.', *grade.cautions]
        if grade.flag:
            closing.append(f"Your teacher will see a flag, because the code {grade.flag}.")
        parts += [grade.text, "\n".join(closing)]
    return "\n\n".join(parts)


def summary_line(student: str, grade: Grade) -> str:
    remarks = [grade.problem, f"Flag: {grade.flag}." if grade.flag else "", *grade.cautions]
    if grade.doubts:
        remarks.append("See its warning in the sheet.")
    return as_line(" ".join(filter(None, [f"{student}: {grade.verdict}.", *remarks])))


def _printed(text: str) -> str:
    """Only the first lines are shown, because scoring calls a student's `move` many thousands of times."""
    lines = text.splitlines()
    heading = "Printed while grading:"
    if len(lines) > _PRINTED_LINES:
        heading = f"The first {_PRINTED_LINES} lines that were printed while grading:"
    return "\n".join([heading, *(CODE_INDENT + line for line in lines[:_PRINTED_LINES])])


def _paragraph(text: str) -> str:
    return f'<p style="white-space: pre-wrap">{escape(text)}</p>'
