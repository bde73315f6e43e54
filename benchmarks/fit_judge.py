"""Fits the built-in judge's probes, and their weights against the small models, and writes probes.json.

    python benchmarks/fit_judge.py LABELS_FOLDER CACHE_FOLDER

It reads only the rows that judge_rows.py leaves for fitting. The first run takes about 25 CPU-minutes.
All probes are one ridge regression, with a part that they share and a part for each, because "yes" lies in
much the same direction whatever is asked. Scales and blends are fitted to leave-one-group-out predictions.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
from judge_rows import Example, RememberingModel, digest, own_examples, read_examples
from scipy.optimize import minimize

from turnproof.judges.builtin import questions
from turnproof.judges.builtin.download import locate_judge
from turnproof.judges.builtin.grader import UNSURE
from turnproof.judges.builtin.probes import log_odds_of, log_odds_of_yes, unit_state
from turnproof.judges.builtin.requirements import requirements_in
from turnproof.judges.local.downloads import named_folder
from turnproof.judges.local.expectations import PLACEHOLDER
from turnproof.judges.local.grader import LocalGrader
from turnproof.judges.local.grounding import assess_grounding
from turnproof.judges.local.prose import read_sentences

RIDGE = 1.0
OWN_PART = 2.0


class Asked(NamedTuple):
    question: questions.Question
    answer: bool
    example: Example


def in_sample(row: Example) -> bool:
    """Whether the odds of "Yes" are read for it. They take twice as long as a state, and need few rows."""
    return digest(f"judge {row.question}") % (5 if row.source.startswith("own") else 14) < 2


def rows_to_fit(labels: Path) -> Iterator[Asked]:
    def seen(name):
        return [example for example in read_examples(labels / f"{name}.jsonl") if not example.unseen]

    own = [example for example in own_examples() if not example.unseen]
    for row in seen("behaviour") + [row for row in own if row.source == "own described"]:
        exchanges, wanted = [(row.question, row.reply)], requirements_in(row.expected)
        if PLACEHOLDER.search(row.expected):
            yield Asked(questions.fills_in(exchanges, row.expected), row.label, row)
        elif row.label or len(wanted) == 1:  # of several, it is not known which is unmet
            for each in wanted:
                yield Asked(questions.meets(exchanges, each.asked), row.label != each.forbidden, row)
    for row in seen("contrast") + seen("meaning")[:300] + [row for row in own if row.source == "own meaning"]:
        yield Asked(questions.conveys([(row.question, row.reply)], row.expected), row.label, row)
    described = [row for row in own if row.source == "own described" and not PLACEHOLDER.search(row.expected)]
    terse = [row for row in described + seen("behaviour")[:30] if "agent" not in row.expected.lower()]
    for row in sorted(terse, key=lambda row: digest(row.expected))[:70]:
        yield Asked(questions.is_a_description(row.question, row.expected), True, row)
    samples = [replace(row, expected=row.reply) for row in own if row.source == "own answered"]
    for row in [row for row in samples if len(row.expected) < 70][:30] + seen("meaning")[:40]:
        yield Asked(questions.is_a_description(row.question, row.expected), False, row)
    for row in seen("grounded")[:100]:
        yield Asked(questions.is_supported(row.sources, row.reply), row.label, row)
    short = [row for row in seen("abstention") if len(row.reply) < 350][:60]
    for row in short + [row for row in own if row.source == "own answered"]:
        yield Asked(questions.answers([(row.question, row.reply)]), row.label, row)


def small_score(small: LocalGrader, asked: Asked) -> float | None:
    row = asked.example
    if asked.question.probe == "meaning":
        return small.meaning(row.question, row.expected, row.reply).score
    if asked.question.probe == "answered":
        return small.answered(row.question, row.reply).score
    found = assess_grounding(row.question, read_sentences(row.reply), row.sources, small.models)
    return found and found.score


def logistic(features: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Weights, none below zero, and then a constant. Both answers count equally."""
    signs, table = np.where(answers, 1, -1), np.column_stack([features, np.ones(len(answers))])
    shares = np.where(answers, 0.5 / answers.mean(), 0.5 / (1 - answers.mean()))

    def loss(weights):
        return shares @ np.logaddexp(0, -signs * (table @ weights)) + 0.1 * weights @ weights

    bounds = [(0, None)] * (table.shape[1] - 1) + [(None, None)]
    return minimize(loss, np.zeros(table.shape[1]), bounds=bounds).x


def main(labels: Path, cache: Path) -> None:
    model, small = RememberingModel(locate_judge(named_folder()), cache), LocalGrader()
    rows = list(rows_to_fit(labels))
    states = np.array([unit_state(model, row.question) for row in rows], np.float64)
    probes, answers = np.array([row.question.probe for row in rows]), np.array([row.answer for row in rows])
    centres = {name: states[probes == name].mean(axis=0) for name in set(probes)}
    states -= [centres[name] for name in probes]
    spread = states.std(axis=0) * np.sqrt(states.shape[1])
    states /= spread
    kernel = states @ states.T * (1 + OWN_PART * (probes[:, None] == probes))
    inverse, targets = np.linalg.inv(kernel + RIDGE * np.eye(len(rows))), np.where(answers, 1.0, -1.0)
    duals = inverse @ targets
    held_out, groups = (
        np.zeros(len(rows)),
        np.array([row.example.question or row.example.expected for row in rows]),
    )
    for group in set(groups):
        at = groups == group
        held_out[at] = targets[at] - np.linalg.solve(inverse[np.ix_(at, at)], duals[at])

    fitted = {}
    for name in sorted(centres):
        at = probes == name
        scale, constant = logistic(held_out[at], answers[at])
        direction = scale * (duals * (1 + OWN_PART * at)) @ states / spread
        log_odds = scale * held_out + constant
        fitted[name] = {"offset": round(constant - direction @ centres[name], 4)}
        print(f"{name}: {at.sum()} rows, {((log_odds > 0) == answers)[at].mean():.1%} right when held out")
        sample = [
            i for i in np.flatnonzero(at) if rows[i].question.in_other_words and in_sample(rows[i].example)
        ]
        if sample:
            both = np.array(
                [(log_odds[i], log_odds_of_yes(model, rows[i].question.in_other_words)) for i in sample]
            )
            fitted[name]["with_odds"] = logistic(both, answers[sample]).round(3).tolist()
        if name in UNSURE:
            scores = {index: small_score(small, rows[index]) for index in np.flatnonzero(at)}
            scored = [index for index, score in scores.items() if score is not None]
            both = np.array([(log_odds_of(scores[index]), log_odds[index]) for index in scored])
            fitted[name]["blend"] = logistic(both, answers[scored]).round(3).tolist()
        fitted[name]["direction"] = direction.round(3).tolist()
    lines = [f'"{name}": {json.dumps(probe)}' for name, probe in fitted.items()]
    target = Path(str(files("turnproof.judges.builtin") / "probes.json"))
    target.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
