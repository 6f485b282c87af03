"""Rerun the published figures: `python -m benchmarks [NAME ...] [--publish]`."""

import argparse
import sys
from importlib import import_module

from benchmarks.results import NotHereError, as_markdown, publish

NAMES = (
    "same_game",
    "simulation",
    "learning",
    "hard_game",
    "dqn_and_ppo",
    "pixels",
    "spread",
    "jaxmarl",
    "foreign_kaz",
    "stock",
    "pursuit_learning",
    "pursuit_optimum",
    "pursuit_speed",
    "classical_speed",
    "literature",
    "market_speed",
    "market_learning",
    "market_edge",
    "onnx_export",
    "many_seeds",
    "comparison",
    "tuning",
    "start_up",
    "first_use",
    "wide",
    "crashes",
    "long_run",
    "analysis_speed",
    "calibration",
    "kaz_study",
    "pursuit_study",
    "gpu",
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(NAMES)}")
    parser.add_argument("--publish", action="store_true", help="write the figures into docs/")
    arguments = parser.parse_args()
    if not set(arguments.names) <= set(NAMES):
        parser.error(f"choose among {', '.join(NAMES)}")
    all_met = True
    for name in arguments.names or NAMES:
        print(f"\n## {name}\n", flush=True)
        try:
            results = list(import_module(f"benchmarks.{name}").run())
        except NotHereError as reason:
            print(f"Skipped: {reason}")
            continue
        print(as_markdown(results), flush=True)
        if arguments.publish:
            publish(name, results)
        all_met &= all(each.met for each in results)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
