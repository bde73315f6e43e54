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
    judged_by: str | None = None
    """The model that decided, if it was not one of the small ones."""
    is_doubtful: bool = False
    """It is a close call, however far the score is from the pass score."""

    @property
    def passes(self) -> bool:
        return self.score is not None and self.score >= PASS_SCORE

    @property
    def rank(self) -> float:
        """Orders assessments from the worst: one that fails, then one with no score, then one that passes."""
        return PASS_SCORE - 0.01 if self.score is None else self.score


def needs_judge(why: str) -> Assessment:
    """No score, and what to set up."""
    return Assessment(None, f"{why} The local models cannot grade this: a judge is needed.")


def load_weights() -> Weights:
    """For each kind of claim, the log-odds that a unit of each signal adds."""
    weights: Weights = json.loads((files(__package__) / "weights.json").read_text(encoding="utf-8"))
    return weights
