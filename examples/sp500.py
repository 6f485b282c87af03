"""Twenty years of the S&P 500, with the VIX and three macro series, from the `arch` package.

    pip install arch
    python examples/sp500.py runs/sp500

The package took the prices from Yahoo Finance, and the rest from FRED.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from arch.data import core_cpi, default, sp500, vix

import teamlens


def main(out, steps=None):
    with tempfile.TemporaryDirectory() as folder:  # the run keeps its own copies
        prices, macro = Path(folder, "sp500.csv"), Path(folder, "macro.csv")
        sp500.load().to_csv(prices)
        # None has a release date, so each waits for the usual lag of a daily or a monthly series.
        series = [vix.load(), core_cpi.load(), default.load()]
        pd.concat(series, axis=1, sort=True).to_csv(macro, index_label="date")
        settings = {"env.prices": prices, "env.macro": macro}
        return teamlens.train("market", steps=steps, settings=settings, out=out)


if __name__ == "__main__":
    run = main(sys.argv[1] if len(sys.argv) > 1 else None)
    print(run.evaluation.backtest.edge.sentence)
    print("Report:", run.report)
