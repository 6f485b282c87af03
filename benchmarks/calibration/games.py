"""Registry lines for the suite's games, which are no part of the product."""

CALIBRATION_GAMES = {
    "lab": "benchmarks.calibration.lab:Lab",
    "duel": "benchmarks.calibration.duels:RockPaperScissors",
}
