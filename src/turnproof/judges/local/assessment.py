"""What the local models conclude, and the fitted weights that they conclude it with."""

import json
from dataclasses import dataclass
from importlib.resources import files

PASS_SCORE = 50.0
Weights = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Assessment:
    """A score from 0 to 100 with its reason. No score means that the local models cannot judge."""

    score: float | None
    reason: str


def needs_judge(why: str) -> Assessment:
    """No score, and what to set up."""
    return Assessment(None, f"{why} The local models cannot grade this: a judge is needed.")


def load_weights() -> Weights:
    """For each kind of claim, the log-odds that a unit of each signal adds."""
    weights: Weights = json.loads((files(__package__) / "weights.json").read_text(encoding="utf-8"))
    return weights
