"""Where each setting stands in a figure, and its colour, dashes and marker, which are the same in every row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from ttt_agents.reports.sections import Section, Setting, as_number, traits_text, values_of

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", ":", "-.", (0, (6, 1.5)), (0, (4, 1, 1, 1, 1, 1)))
_MARKERS = "osD^vP"


@dataclass(frozen=True)
class Style:
    """Where a setting stands in the figures, and how it is drawn."""

    setting: Setting
    tick: str  # the setting's value of the trait that serves as the axis
    series: str  # the setting's other traits, as the legend shows them
    colour: str
    dashes: Any
    marker: str


@dataclass(frozen=True)
class Arrangement:
    """A figure's settings along one axis, in one or more series."""

    axis: str
    ticks: list[str]
    series: list[str]
    styles: list[Style]

    def styles_in(self, section: Section) -> list[Style]:
        return [style for style in self.styles if any(style.setting is setting for setting in section.settings)]


def arrange(sections: Sequence[Section]) -> Arrangement:
    """Choose a trait as the axis, and give each setting its tick, colour, dashes and marker.

    The axis is a trait that all the settings have. Numeric traits are preferred, and then the one with most values.
    """
    settings = [setting for section in sections for setting in section.settings]
    shared = [key for key in settings[0].traits if all(key in setting.traits for setting in settings)]
    numeric = [key for key in shared if None not in map(as_number, values_of(settings, key))]
    axis = max(numeric or shared, key=lambda key: len(values_of(settings, key)), default=None)
    if axis is None:
        ticks = list(dict.fromkeys(setting.name for setting in settings))
        positions = [(setting.name, "") for setting in settings]
    else:
        ticks = values_of(settings, axis)
        others = [{key: value for key, value in each.traits.items() if key != axis} for each in settings]
        positions = [
            (each.traits[axis], traits_text(rest) or each.runs[0].learner)
            for each, rest in zip(settings, others, strict=True)
        ]
    series = list(dict.fromkeys(name for _, name in positions))
    shades = [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 0.8, len(ticks)))]
    styles = []
    for setting, (tick, name) in zip(settings, positions, strict=True):
        if len(series) > 1:
            cycle, index = divmod(series.index(name), len(_COLOURS))
            colour, dashes = _COLOURS[index], ticks.index(tick)
        elif numeric:
            cycle, colour, dashes = 0, shades[ticks.index(tick)], ticks.index(tick)
        else:
            cycle, index = divmod(ticks.index(tick), len(_COLOURS))
            colour, dashes = _COLOURS[index], cycle
        styles.append(
            Style(setting, tick, name, colour, _DASHES[dashes % len(_DASHES)], _MARKERS[cycle % len(_MARKERS)])
        )
    label = axis or ""
    if all(len(run.settings.get("opponents") or ()) == 1 for setting in settings for run in setting.runs):
        label = label.replace("opponents.0.", "training opponent's ")
    return Arrangement(label, ticks, series, styles)
