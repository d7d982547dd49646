"""The two tracks, self-play and assisted. Runs are labelled by track so that a comparison between them is fair."""

from collections.abc import Mapping
from typing import Any

ASSISTED, SELF_PLAY = "assisted", "self-play"


def track_of(settings: Mapping[str, Any]) -> str:
    """The track of a run with these stored settings.

    A run is self-play only if its learner had nothing but the rules: no opponent but itself, no exploring starts, and
    no earlier run to start from. The learner must also be built in, since a user's own code could consult the solver.
    """
    opponents = settings.get("opponents")
    plays_only_itself = isinstance(opponents, list) and all(
        isinstance(opponent, Mapping) and opponent.get("name") == "self" for opponent in opponents
    )
    starts_from_nothing = str(settings.get("exploring_starts")) in ("0", "0.0") and not settings.get("init")
    is_built_in = ":" not in str(settings.get("algo"))  # a user's learner is named as file.py:Class or module:Class
    return SELF_PLAY if is_built_in and plays_only_itself and starts_from_nothing else ASSISTED
