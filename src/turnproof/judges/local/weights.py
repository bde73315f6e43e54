"""The weights of a claim's signals, which benchmarks/fit_graders.py fits."""

import json
from importlib.resources import files

Weights = dict[str, dict[str, float]]


def load_weights() -> Weights:
    """For each kind of claim, the log-odds that a unit of each signal adds."""
    weights: Weights = json.loads((files(__package__) / "weights.json").read_text(encoding="utf-8"))
    return weights
