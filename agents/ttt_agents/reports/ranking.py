"""The order of a report's rows."""

import math
from statistics import fmean

from ttt_agents.reports.sections import Section, Setting
from ttt_agents.reports.statistics import all_logged, cost, median_of, spread

_DIGITS = 9  # returns are compared to so many decimals, since equal ones can differ by rounding errors


def ranked(section: Section) -> list[Setting]:
    """The settings, best first: by their share of certified seeds, and then by their return against `perfect`.

    That return comes before the count of losing positions, since a single bad opening loses every game. Ties go to the
    safer last policy, to the cheaper certificate, and lastly to the other figures.
    """
    compares_returns = all_logged(section.runs, "return_against_perfect")

    def merit(setting: Setting) -> list[float]:
        runs, last_checks = setting.runs, [run.last for run in setting.runs]
        flaws = None if setting.nothing_to_prove else median_of(last_checks, section.safety_column)
        figures = [
            fmean(run.certificate is not None for run in runs),
            fmean(run.ends_certified for run in runs),
            median_of(last_checks, "return_against_perfect") if compares_returns else None,
            None if flaws is None else -flaws,
            -spread([cost(run, section.clock) for run in runs]).median,
            median_of(last_checks, "expected_return"),
            median_of([run.best for run in runs], "mean_length") if setting.nothing_to_prove else None,
            median_of(last_checks, "optimal_move_rate"),
        ]
        return [-math.inf if figure is None else round(figure, _DIGITS) for figure in figures]

    return sorted(section.settings, key=merit, reverse=True)
