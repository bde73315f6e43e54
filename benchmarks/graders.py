"""Accuracy and speed of the local graders: python benchmarks/graders.py LABELS_FOLDER [--sample N]

The rules were written with these rows in view, so the figures are too high to publish: see unseen_rows.py.
For `meaning`, each question is graded with weights fitted on other questions.
No score counts as wrong. Intervals are 95%, from resampling questions.
"""

import argparse
import random
import time
import zlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from fit_graders import claims_of, fit
from labelled import HUMAN_SOURCES, Row, meaning_rows, read_rows, unseen_rows

from turnproof.judges.local.claims import overall_score
from turnproof.judges.local.grader import LocalGrader, is_close
from turnproof.model.statistics import wilson_interval

Scores = dict[Row, float | None]

_FOLDS = 5
_RESAMPLES = 2000


def held_out_scores(rows: list[Row], grader: LocalGrader) -> Scores:
    """Scores by cross-validation, with all the rows of a question in one fold."""
    claims = claims_of(rows, grader.models)
    scores = shipped_scores([row for row in rows if row not in claims], grader)
    folds = {row: zlib.crc32(row.group.encode()) % _FOLDS for row in claims}
    shipped = dict(grader.models.weights)
    for fold in range(_FOLDS):
        grader.models.weights.update(fit({row: claims[row] for row in claims if folds[row] != fold}))
        scores |= {row: overall_score(claims[row]) for row in claims if folds[row] == fold}
    grader.models.weights.update(shipped)
    return scores


def shipped_scores(rows: list[Row], grader: LocalGrader) -> Scores:
    return {row: grader.meaning(row.question, row.expected, row.reply).score for row in rows}


class Tally:
    """The verdicts on the rows of one source."""

    def __init__(self, source: str, rows: list[Row], scores: Scores, pass_score: float = 50) -> None:
        self.source = source
        # For each question and label: rows graded wrongly, and rows in all.
        questions: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((2, 2), int))
        for row in rows:
            if row.source == source:
                wrong = scores[row] is None or (scores[row] >= pass_score) != row.label
                questions[row.group][int(row.label)] += (wrong, 1)
        counts = np.array(list(questions.values()))
        self.counts = counts.sum(axis=0)
        chance = np.random.default_rng(zlib.crc32(source.encode()))
        draws = chance.integers(len(counts), size=(_RESAMPLES, len(counts)))
        self.accuracy = _balanced(self.counts)
        self.resampled = np.array([_balanced(counts[draw].sum(axis=0)) for draw in draws])

    def __str__(self) -> str:
        false_passes, false_fails = (_rate(*counts) for counts in self.counts)
        return f"{self.source:16} {_mean([self]):20} {false_passes:28} {false_fails}"


def _balanced(counts: np.ndarray) -> float:
    return 100 - 100 * np.mean([wrong / total for wrong, total in counts if total])


def _rate(some: int, total: int) -> str:
    if not total:
        return "-"
    low, high = wilson_interval(some / total, total)
    return f"{some}/{total} {some / total:.0%} [{low:.0%}, {high:.0%}]"


def _mean(tallies: list[Tally]) -> str:
    low, high = np.percentile(np.mean([tally.resampled for tally in tallies], axis=0), [2.5, 97.5])
    return f"{np.mean([tally.accuracy for tally in tallies]):.1f} [{low:.1f}, {high:.1f}]"


def report(title: str, rows: list[Row], scores: Scores, pass_score: float = 50) -> dict[str, Tally]:
    sources = dict.fromkeys(row.source for row in rows)
    tallies = {source: Tally(source, rows, scores, pass_score) for source in sources}
    print(f"\n{title}\n{'':16} {'balanced accuracy':20} {'false passes':28} false fails")
    print(*tallies.values(), sep="\n")
    return tallies


def report_meaning(rows: list[Row], scores: Scores) -> None:
    for pass_score in (50, 70):
        tallies = report(f"meaning, pass score {pass_score}", rows, scores, pass_score)
        print("mean of five sources (target 80 at 50):", _mean([tallies[name] for name in HUMAN_SOURCES]))
        print("mean of EVOUNA (target 91 at 50):", _mean([tallies[name] for name in HUMAN_SOURCES[:2]]))
        wrong, total = tallies["contrast"].counts.sum(axis=0)
        print("contrast right (target 76 of 80, at most 2 false passes):", _rate(total - wrong, total))
        print("long replies (target 87 at 50):", _mean([tallies["long"]]))
    graded = [(is_close(scores[row], 50), row) for row in rows if scores[row] is not None]
    print(f"\nno score: {len(rows) - len(graded)} of {len(rows)}")
    for close in (True, False):
        right = [(scores[row] >= 50) == row.label for marked, row in graded if marked == close]
        print(f"right among {'close calls' if close else 'the rest'}:", _rate(sum(right), len(right)))


def report_time(title: str, rows: list[Row], grade: Callable[[Row], object]) -> None:
    elapsed, processor = [], time.process_time()
    for row in rows:
        start = time.perf_counter()
        grade(row)
        elapsed.append(1000 * (time.perf_counter() - start))
    processor = 1000 * (time.process_time() - processor) / len(rows)
    median, slow = np.percentile(elapsed, [50, 95])
    print(f"{title:40} mean {np.mean(elapsed):.0f}, median {median:.0f}, p95 {slow:.0f}, CPU {processor:.0f}")


def report_times(rows: list[Row], grader: LocalGrader) -> None:
    print("\nmilliseconds a reply")
    for title, sources in (
        ("short pair (target 60)", HUMAN_SOURCES),
        ("help-desk pair", ("contrast",)),
        ("long real reply (target 400)", ("long",)),
    ):
        some = _sample([row for row in rows if row.source in sources], 100 // len(sources))
        report_time(f"meaning, {title}", some, lambda row: shipped_scores([row], grader))


def _sample(rows: list[Row], size: int) -> list[Row]:
    """At most `size` rows of each source."""
    sources = defaultdict(list)
    for row in rows:
        sources[row.source].append(row)
    return [row for some in sources.values() for row in random.Random(0).sample(some, min(size, len(some)))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the files of labelled replies")
    parser.add_argument("--sample", type=int, metavar="N", help="N rows a source, with the shipped weights")
    parser.add_argument("--shipped", action="store_true", help="use the shipped weights: for new questions")
    options = parser.parse_args()
    compared, unseen = meaning_rows(options.folder), unseen_rows(options.folder)
    attempts = read_rows(options.folder / "abstention.jsonl")
    attempts += read_rows(options.folder / "long-replies.jsonl", "answered", "long")
    if options.sample:
        compared, attempts, unseen = (_sample(rows, options.sample) for rows in (compared, attempts, unseen))
    grader = LocalGrader()
    grader.load("meaning")
    report_times(compared, grader)
    is_held_out = not (options.sample or options.shipped)
    print("\nweights:", "held out, in five folds" if is_held_out else "as shipped")
    scores = (held_out_scores if is_held_out else shipped_scores)(compared, grader)
    report_meaning(compared + unseen, scores | shipped_scores(unseen, grader))
    answered = {row: grader.answered(row.question, row.reply).score for row in attempts}
    report("answered (targets: xstest-safe 95, long 90)", attempts, answered)
    sourced = _sample(read_rows(options.folder / "grounded.jsonl"), options.sample or 1000)
    quality = {row: grader.quality(row.question, row.reply, None, row.sources).score for row in sourced}
    report("quality with sources (target 80)", sourced, quality)


if __name__ == "__main__":
    main()
