"""A released surface may grow, and never shrinks. An addition needs no edit here or in the stored files."""

import pytest
import surface
import yaml
from helpers import ROOT

RELEASES = {
    path.parent.name: yaml.safe_load(path.read_text(encoding="utf-8"))
    for path in (ROOT / "tests" / "stored").glob("*/surface.yaml")
}
PARTS = sorted({part for released in RELEASES.values() for part in released})


def breaks(released, today, path=()):
    """Each way in which a program that was written against `released` could fail."""
    place = " > ".join(path)
    if isinstance(released, dict):
        for key, inner in released.items():
            yield from breaks(inner, today[key], (*path, key)) if key in today else [f"{place} lacks {key}"]
    elif not isinstance(released, list):
        if today != released:
            yield f"{place} was {released}, and is {today}"
    elif path[-1] == "positional":
        if today[: len(released)] != released:
            yield f"{place} must begin with {released}, and is {today}"
    elif path[-1] == "required":
        yield from (f"{place} now includes {name}" for name in today if name not in released)
    else:
        yield from (f"{place} lacks {name}" for name in released if name not in today)


@pytest.mark.parametrize("part", PARTS)
def test_every_released_surface_is_kept(part, ttt):
    today = getattr(surface, part)(ttt)
    for release, released in RELEASES.items():
        assert list(breaks(released.get(part, {}), today, (release, part))) == []


@pytest.mark.parametrize(
    ("today", "is_kept"),
    [
        (lambda policy, seat="second", noise=0.0, *, layout=None: None, True),
        (lambda policy=None, seat="second", noise=0.0, layout=None, new=1, *, newer=2: None, True),
        (lambda agent, seat="second", noise=0.0, *, layout=None: None, False),
        (lambda policy, noise=0.0, seat="second", *, layout=None: None, False),
        (lambda policy, seat="second", *, noise=0.0, layout=None: None, False),
        (lambda policy, /, seat="second", noise=0.0, *, layout=None: None, False),
        (lambda policy, seat="first", noise=0.0, *, layout=None: None, False),
        (lambda policy, seat="second", noise=0.0: None, False),
        (lambda policy, seat="second", noise=0.0, *, layout=None, new: None, False),
    ],
)
def test_growth_is_told_from_a_break(today, is_kept):
    released = surface.arguments(lambda policy, seat="second", noise=0.0, *, layout=None: None)
    assert (not list(breaks(released, surface.arguments(today)))) == is_kept
