"""When does PPO's first player come to mirror in misère, and to keep its distance in Notakto?

    python examples/study.py

The learner is shown neither strategy. The paper's player is among its opponents, but only as second player, where that
player uses neither strategy. At each check, `on_check` measures how often the policy plays the paper's move.

The runs and the figure go to runs/study, and a second call goes on from the runs there. docs/study.md has the results.
Another machine rounds differently, so its runs may differ a little.
"""

import argparse
import csv
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

import ttt_agents
import ttt_envs

MODULES = {"misere": "mirror", "notakto": "keep distance"}  # the part of the paper's strategy to look for in each game
BASELINES = {  # each with the look of its line
    "perfect": {"color": "black", "dashes": (5, 4)},
    "random": {"color": "grey", "dashes": (1, 2)},
    "best against random": {"color": "C3", "dashes": (2, 2.5)},
}
CHECK_EVERY = 8192  # one update of PPO at its defaults


def agreement_of(policy, variant):
    """How often a first player makes the module's move, over the positions in which that module decides."""
    rows = ttt_envs.assess(policy, variant, seat="first").seats["first"].agreement
    return next(row for row in rows if row.module == MODULES[variant])


def watch(variant, check):
    """The figures to log with a check. The last two count only positions that can arise in the policy's own games."""
    row = agreement_of(check.policy, variant)
    return {
        MODULES[variant].replace(" ", "_"): row.agreement,
        "reached_agreement": row.reached_agreement,
        "reached_by_perfect": row.reached_by_perfect,
    }


def train(variant, seed, steps, out):
    """Train one run, and return its log with an array for each column."""
    folder = out / variant / f"seed-{seed}"
    config = {"variant": variant, "algo": "ppo", "seat": "first", "seed": seed, "check_every": CHECK_EVERY}
    config |= {"goal": "budget", "steps": steps}  # train on after a certificate, to see what changes afterwards
    ttt_agents.train(config, folder, resume=folder.exists(), on_check=partial(watch, variant))
    with (folder / "progress.csv").open(encoding="utf-8") as sheet:
        rows = list(csv.DictReader(sheet))
    log = {column: np.array([float(row[column] or "nan") for row in rows]) for column in rows[0]}
    return log | {"agreement": log[MODULES[variant].replace(" ", "_")]}


def baseline(name, variant):
    """The figures of a player that has learned nothing, under the names that they have in a log."""
    player = ttt_envs.best_response("random", variant, temperature=0) if name == "best against random" else name
    score = ttt_envs.evaluate(player, variant, "perfect", seat="first")
    return {"agreement": agreement_of(player, variant).agreement, "return_against_perfect": score.expected_return}


def first_certificate(log):
    """The index of the first certified check, or None."""
    return int(log["certified"].argmax()) if log["certified"].any() else None


def describe(seed, log):
    """One line about a run: its first certificate, and its mean agreement over the certified checks."""
    first = first_certificate(log)
    if first is None:
        return f"  seed {seed}: no certificate; agreement {log['agreement'][-1]:.0%} at the end"
    certified = {column: figures[log["certified"] == 1] for column, figures in log.items()}
    return (
        f"  seed {seed}: certified at {log['steps'][first]:,.0f} steps; "
        f"agreement {log['agreement'][first]:.0%} then, and {certified['agreement'].mean():.0%} while certified; "
        f"in its own games {certified['reached_agreement'].mean():.0%} "
        f"(perfect {certified['reached_by_perfect'].mean():.0%})"
    )


def draw_panel(axes, column, logs, baselines):
    steps = logs[0]["steps"]
    for log in logs:
        axes.plot(steps, log[column], color="C0", alpha=0.3, linewidth=0.8, label="PPO, one seed")
    axes.plot(steps, np.mean([log[column] for log in logs], axis=0), color="C0", linewidth=2, label="PPO, mean")
    for log in logs:
        if (first := first_certificate(log)) is not None:
            axes.plot(
                steps[first], log[column][first], "o", color="C1", markersize=4, zorder=3, label="first certificate"
            )
    for name, look in BASELINES.items():
        axes.axhline(baselines[name][column], linewidth=1.1, label=name, **look)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)


def draw(logs, baselines, path):
    """A row for each game, with the agreement on the left and the strength of play on the right."""
    figure = Figure(figsize=(8, 5.8), layout="constrained")
    rows = figure.subplots(len(MODULES), 2, sharex=True, sharey="col")
    for (left, right), (variant, module) in zip(rows, MODULES.items(), strict=True):
        draw_panel(left, "agreement", logs[variant], baselines[variant])
        draw_panel(right, "return_against_perfect", logs[variant], baselines[variant])
        left.set(title=f"{variant}: agreement with {module}", ylim=(-0.04, 1.04))
        left.yaxis.set_major_formatter(PercentFormatter(1))
        right.set(title=f"{variant}: return against perfect", ylim=(-1.08, 1.08))
    figure.supxlabel("training steps", fontsize="medium")
    marks = {line.get_label(): line for axes in rows.flat for line in axes.lines}  # one of each kind
    figure.legend(marks.values(), marks.keys(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5, help="how many runs to train in each game")
    parser.add_argument("--steps", type=int, default=30 * CHECK_EVERY, help="each run's budget")
    parser.add_argument("--out", type=Path, default=Path("runs/study"), help="the folder for the runs and the figure")
    options = parser.parse_args()
    logs, baselines = {}, {}
    for variant, module in MODULES.items():
        baselines[variant] = {name: baseline(name, variant) for name in BASELINES}
        shares = ", ".join(f"{name} {figures['agreement']:.0%}" for name, figures in baselines[variant].items())
        print(f"{variant}: agreement with {module} in {agreement_of('paper', variant).positions} positions ({shares})")
        logs[variant] = []
        for seed in range(options.seeds):
            logs[variant].append(log := train(variant, seed, options.steps, options.out))
            print(describe(seed, log), flush=True)
    draw(logs, baselines, options.out / "study.png")
    print(f"The figure is {options.out / 'study.png'}")


if __name__ == "__main__":
    main()
