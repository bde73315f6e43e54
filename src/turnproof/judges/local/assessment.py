"""What the local models conclude."""

from dataclasses import dataclass

PASS_SCORE = 50.0


@dataclass(frozen=True)
class Assessment:
    """A score from 0 to 100 with its reason. No score means that the local models cannot judge."""

    score: float | None
    reason: str


def needs_judge(why: str) -> Assessment:
    """No score, and what to set up."""
    return Assessment(None, f"{why} The local models cannot grade this: a judge is needed.")
