"""rliable's figures for the normalised scores in a JSON file, by method, task and seed."""

import json
import sys
from pathlib import Path

import numpy as np
from rliable import library, metrics

given = json.loads(Path(sys.argv[1]).read_text())
scores = {name: np.array(table).T for name, table in given["scores"].items()}
kinds = ("iqm", "mean", "median", "optimality_gap")
points, ends = library.get_interval_estimates(
    scores, lambda x: np.array([getattr(metrics, f"aggregate_{k}")(x) for k in kinds]), reps=5000
)
profiles, _ = library.create_performance_profile(scores, given["thresholds"], reps=2)
found = {
    "points": {name: [*points[name], *profiles[name]] for name in scores},
    "ends": {name: ends[name].T.tolist() for name in scores},
    "improvements": [
        metrics.probability_of_improvement(scores[a], scores[b]) for a, b in given["pairs"]
    ],
}
print(json.dumps(found))
