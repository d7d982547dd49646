"""The two tracks on which runs are compared."""

from collections.abc import Mapping
from typing import Any

ASSISTED, SELF_PLAY = "assisted", "self-play"


def track_of(settings: Mapping[str, Any]) -> str:
    """From a run's stored settings. It is self-play only if the learner had nothing but the rules and itself."""
    opponents = settings.get("opponents")
    plays_only_itself = isinstance(opponents, list) and all(
        isinstance(opponent, Mapping) and opponent.get("name") == "self" for opponent in opponents
    )
    starts_from_nothing = str(settings.get("exploring_starts")) in ("0", "0.0") and not settings.get("init")
    return SELF_PLAY if plays_only_itself and starts_from_nothing else ASSISTED
