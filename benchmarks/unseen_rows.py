"""The published accuracy of the local graders: python benchmarks/unseen_rows.py LABELS_FOLDER

No weight, threshold or rule was fitted to these rows. To keep it so, do not read their failures: work with
graders.py instead. No score counts as wrong, except for descriptions, where it is the right grade.
"""

import argparse
from pathlib import Path

from graders import report, shipped_scores
from labelled import is_held_out, read_rows, written_pairs

from turnproof.judges.local.grader import LocalGrader


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds meaning-test.jsonl and behaviour.jsonl")
    folder, grader = parser.parse_args().folder, LocalGrader()

    rows = read_rows(folder / "meaning-test.jsonl") + list(written_pairs("unseen"))
    scores = shipped_scores(rows, grader)
    for pass_score in (50, 70):
        report(f"meaning, pass score {pass_score}", rows, scores, pass_score)
    print("no score:", sum(scores[row] is None for row in rows), "of", len(rows))

    rows = [row for row in read_rows(folder / "behaviour.jsonl") if is_held_out(row.kind)]
    scores = shipped_scores(rows, grader)
    wrong = sum(scores[row] is not None and (scores[row] >= 50) != row.label for row in rows)
    wordings = len({row.expected for row in rows})
    print(f"\ndescriptions: {wrong} wrong verdicts in {len(rows)} rows of {wordings} wordings")


if __name__ == "__main__":
    main()
