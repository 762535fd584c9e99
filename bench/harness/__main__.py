"""Runs the parts of the benchmark that are named, and prints each figure as it comes."""

import argparse
from collections.abc import Callable

from . import breadth, loads, slices, stress
from .machine import Machine

PARTS: dict[str, Callable[[Machine], None]] = {
    "headline": loads.headline,
    "shapes": loads.shapes,
    "lifecycle": slices.lifecycle,
    "neighbours": loads.neighbours,
    "expiry": loads.expiry,
    "options": loads.options,
    "reads": loads.reads,
    "feeds": stress.feeds,
    "slow-commit": stress.slow_commit,
    "overload": stress.overload,
    "outage": stress.outage,
    "soak": stress.soak,
    "idle": stress.idle,
    "growth-postgres": lambda machine: breadth.growth(machine, sqlite=False),
    "growth-sqlite": lambda machine: breadth.growth(machine, sqlite=True),
    "files": breadth.files,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} [all]")
    parser.add_argument("--seconds", type=int, default=10, help="of each load [10]")
    parser.add_argument("--rounds", type=int, default=3, help="of each comparison [3]")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    with Machine(args.seconds, args.rounds) as machine:
        for name in args.parts or PARTS:
            print(f"\n== {name}", flush=True)
            PARTS[name](machine)


main()
