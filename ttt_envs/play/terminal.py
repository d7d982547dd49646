"""Playing in the terminal."""

from ttt_envs.game.console import say
from ttt_envs.play.sessions import Session
from ttt_envs.render.text.boards import board_lines, side_by_side


def play_in_terminal(session: Session) -> None:
    """Show the boards and read moves and commands, until the person quits or the input ends."""
    labels = {command.key: command.label for command in session.commands} | {"q": "quit"}
    say("Type a cell's number to play there, or one of these letters. Then press Enter.")
    print(*(f"  {key}  {label}" for key, label in labels.items()), sep="\n")
    match = None
    while True:
        if session.match is not match:
            match = session.match
            say(f"\n{match.history.rule}.\n{session.seating}\n{session.notice}".rstrip())
        while match.moves_by_itself:
            match.play_out()
            say(match.caption)
        _show(session)
        if not _obey(session):
            say(f"{session.tally}.")
            return


def _show(session: Session) -> None:
    history = session.match.history
    numbers = {cell: str(cell) if mark == "." else "" for cell, mark in enumerate(history.position.board)}
    boards = [[*board_lines(history.position, dict(enumerate(history.board))), " board"]]
    if not history.over:
        boards.append([*board_lines(history.position, numbers), " empty cells"])
    print("", *side_by_side([[line + "    " for line in board] for board in boards]), "", sep="\n")
    if history.over:
        say(f"{session.status}. {session.ending}. {session.tally}.")


def _obey(session: Session) -> bool:
    """Prompt until the person types a valid move or command, and carry it out. Return False if the person quits."""
    history, commands = session.match.history, {command.key: command.run for command in session.commands}
    cells = [] if history.over else [str(cell) for cell in history.position.legal_moves]
    prompt = "Type n for a new game, or q to quit: " if history.over else f"{session.status}: "
    while True:
        try:
            typed = input(prompt).strip().lower()
        except EOFError:
            print()
            return False
        if typed in ("q", "quit"):
            return False
        if typed in commands:
            commands[typed]()
            return True
        if typed in cells:
            session.offer(int(typed))
            return True
        is_taken = not history.over and typed in map(str, range(history.position.game.cells))
        fault = f"Cell {typed} is taken" if is_taken else f"{typed!r} is not an option"
        a_cell = "an empty cell, or " if cells else ""
        say(f"{fault}. Type {a_cell}{', '.join(commands)} or q.")
