"""A calibration as lines of text."""

import time
from collections.abc import Iterator

from turnproof.cli.screen import bold, coloured, columns, dim, note, safe
from turnproof.grading.calibration import Calibration, Disagreement, Share, Suggestion
from turnproof.model.summary import percent
from turnproof.model.text import count, shorten

_SECONDS_BETWEEN_COUNTS = 5


class Ticker:
    """Says now and then how far the grading is."""

    def __init__(self) -> None:
        self._said_at = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() - self._said_at > _SECONDS_BETWEEN_COUNTS:
            self._said_at = time.monotonic()
            note(f"Graded {done:,} of {total:,}.")


def calibration_lines(calibration: Calibration, most: int | None) -> Iterator[str]:
    """The figures, then up to so many disagreements."""
    judges = f"judged by {', '.join(calibration.judged_by)}" if calibration.judged_by else ""
    yield from ("", f"{bold(calibration.check)}  {dim(judges)}".rstrip(), "")
    yield from columns(
        [
            ["", "replies", "share", "95% interval"],
            _row("Agrees with the label", calibration.agreement),
            _row("Wrong replies that passed", calibration.false_passes),
            _row("Right replies that failed", calibration.false_fails),
        ],
        right=(1, 2, 3),
    )
    kappa = "n/a" if calibration.kappa is None else f"{calibration.kappa:.2f}"
    yield from ("", f"Cohen's kappa: {kappa} (1 is perfect, 0 is chance).")
    if calibration.undecided:
        yield f"{count(calibration.undecided, 'grade')} gave no verdict, which counts as disagreeing."
    if calibration.agreement.count == 0 and not calibration.undecided:
        yield "If only mistakes were marked, these figures mean little. Mark good grades too, with --up."
    if calibration.suggestion:
        yield _advice(calibration.suggestion)
    shown = calibration.disagreements[:most]
    for disagreement in shown:
        yield from _disagreement_lines(disagreement)
    if more := len(calibration.disagreements) - len(shown):
        yield from ("", dim(f"And {more:,} more; --all lists them."))


def _row(name: str, share: Share) -> list[str]:
    interval = "{:.0f} to {:.0f}".format(*share.interval) if share.interval else "n/a"
    return [name, f"{share.count:,} of {share.total:,}", percent(share.percent), interval]


def _advice(suggestion: Suggestion) -> str:
    setting = f"{suggestion.option}: {suggestion.pass_score:g}"
    if suggestion.is_current:
        return f"Keep {setting}. No other does better on these labels."
    gain = "is beyond noise" if suggestion.beyond_noise else "could be noise: label more replies first"
    return f"Suggested {setting}, at which {suggestion.mistakes}. The gain {gain}."


def _disagreement_lines(found: Disagreement) -> Iterator[str]:
    turn = f", turn {found.turn + 1}" if found.turn else ""
    score = "" if found.score is None else f" with {found.score:g}"
    yield from ("", bold(f"{found.position + 1}. {shorten(found.case, 80)}{turn}"))
    yield f"  labelled {coloured(found.label)}, graded {coloured(found.status)}{score}"
    for name, text in (("Reply", found.reply), ("Reason", found.reason)):
        yield f"    {dim(name.ljust(9))}{safe(shorten(text, 300))}"
