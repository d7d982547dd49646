"""Measure speed and memory beside whichever peers are installed. docs/benchmarks.md gives the method."""

import argparse
from importlib.util import find_spec

import torch
from benchmarks import commands, grading, large_boards, learning, stepping
from docs_tables import machine, markdown, publish

PEERS = {"pettingzoo": "pettingzoo", "pyspiel": "open_spiel", "pgx": "pgx", "jax": "jax"}


def main() -> None:
    parts = {
        "turns": stepping.turns,
        "single": stepping.single,
        "batches": stepping.batches,
        "large_batches": stepping.large_batches,
        "memory": stepping.memory,
        "scoring": learning.scoring,
        "commands": commands.evaluating,
        "searching": commands.searching,
        "grading": grading.classes,
        "training": learning.training,
        "vec_env": learning.vec_env,
        "learners": learning.learners,
        "large": large_boards.measure,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--write", action="store_true", help="put the tables into docs/benchmarks.md")
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    def show(name: str, text: str) -> None:
        print(text, end="\n\n", flush=True)
        if arguments.write:
            publish("benchmarks.md", name, text)

    show("machine", machine(*(package for module, package in PEERS.items() if find_spec(module))))
    for name in arguments.only:
        show(name, markdown(*parts[name]()))


if __name__ == "__main__":
    main()
