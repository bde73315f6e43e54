"""Fits the weights of the local `meaning` grader: python benchmarks/fit_graders.py LABELS_FOLDER"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
from labelled import Row, meaning_rows

from turnproof.judges.local import assessment
from turnproof.judges.local.claims import Models, Statement
from turnproof.judges.local.grader import LocalGrader
from turnproof.judges.local.meaning import MeaningComparison
from turnproof.judges.local.prose import read_sentences

# What each label of a source weighs in all. Sources whose labels say "means the same" count for more.
_MASS = {"nq301": 150, "truthfulqa": 150, "stsb-mt": 150, "long": 150, "off-topic": 100}
# Near-misses count for most, because a changed word in a fluent reply is what a user is least likely to spot.
_MASS |= dict.fromkeys(("contrast", "helpdesk", "buried"), 600)
_USUAL_MASS = 225


def claims_of(rows: list[Row], models: Models) -> dict[Row, list[Statement]]:
    """The claims of each row that is graded by its claims."""
    comparisons = {
        row: MeaningComparison(row.question, row.expected, read_sentences(row.reply), models) for row in rows
    }
    return {row: comparison.claims() for row, comparison in comparisons.items() if comparison.is_factual}


def fit(claims: dict[Row, list[Statement]]) -> assessment.Weights:
    """One logistic regression for each kind of claim; a claim takes the label of its row."""
    sizes = Counter((row.source, row.label) for row in claims)
    fitted = {}
    for kind in ("fact", "statement"):
        examples = [(row, c) for row in claims for c in claims[row] if c.kind == kind and not c.is_decided]
        signals = np.array([list(claim.signals.values()) for _, claim in examples])
        labels = np.array([row.label for row, _ in examples])
        mass = np.array(
            [
                _MASS.get(r.source, _USUAL_MASS) / sizes[r.source, r.label] / len(claims[r])
                for r, _ in examples
            ]
        )
        fitted[kind] = dict(zip(examples[0][1].signals, _regress(signals, labels, mass), strict=True))
    return fitted


def _regress(signals: np.ndarray, labels: np.ndarray, mass: np.ndarray) -> list[float]:
    """Newton's method, with a unit ridge penalty."""
    found = np.zeros(signals.shape[1])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-signals @ found))
        curvature = (signals.T * mass * chance * (1 - chance)) @ signals + np.eye(len(found))
        found -= np.linalg.solve(curvature, signals.T @ (mass * (chance - labels)) + found)
    return found.round(2).tolist()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds meaning.jsonl, contrast.jsonl and long-replies.jsonl"
    )
    text = json.dumps(
        fit(claims_of(meaning_rows(parser.parse_args().folder), LocalGrader().models)), indent=2
    )
    Path(assessment.__file__).with_suffix(".json").write_text(text + "\n", encoding="utf-8")
    print(text)
