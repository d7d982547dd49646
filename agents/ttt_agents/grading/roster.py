"""Listing the submissions in a folder, which may be the download of a course site."""

from pathlib import Path

import yaml

from ttt_agents.storage.files import contents, read_bytes
from ttt_envs.errors import InputError

_GRADESCOPE_NAMES = "submission_metadata.yml"
_MOODLE_TEXT, _MOODLE_FILE = "_assignsubmission_onlinetext", "_assignsubmission_file"


def students_in(folder: Path, ours: set[Path]) -> dict[Path, str]:
    """Each submission, in order, with its student's name. Hidden files and those that are `ours` are left out."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.", "Give the folder that holds the submissions, unzipped.")
    visible = [path for path in contents(folder) if not path.name.startswith((".", "__"))]
    paths = [path for path in visible if path.resolve() not in ours and path.name != _GRADESCOPE_NAMES]
    # Moodle exports what a student typed into its text box as if that were a second submission.
    with_files = {path.name.partition(_MOODLE_FILE)[0] for path in paths if _MOODLE_FILE in path.name}
    submissions = [
        path
        for path in paths
        if _MOODLE_TEXT not in path.name or path.name.partition(_MOODLE_TEXT)[0] not in with_files
    ]
    if not submissions:
        raise InputError(f"{folder} holds no submissions.", "Put one file or folder into it for each student.")
    names = _gradescope_names(folder / _GRADESCOPE_NAMES)
    return {path: names.get(path.name) or path.name for path in submissions}


def _gradescope_names(file: Path) -> dict[str, str]:
    """The names of those who handed in each submission, by its folder's name."""
    if not file.exists():
        return {}
    try:
        # The base loader reads every value as text, and ignores the tags of Ruby's classes.
        entries = yaml.load(read_bytes(file), yaml.BaseLoader)
        return {key: " & ".join(each[":name"] for each in entry[":submitters"]) for key, entry in entries.items()}
    except (yaml.YAMLError, AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"{file} does not list each submission's :submitters: by :name:, as Gradescope does.",
            "Export it again, or move it away to grade without the names.",
        ) from error
