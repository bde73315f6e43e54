"""A run as it happens, on standard error."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import typer

from turnproof.cli.screen import coloured, note, safe
from turnproof.model.grades import Status
from turnproof.model.run import Result, Run
from turnproof.model.text import count
from turnproof.workspace.running.driver import Observer

if TYPE_CHECKING:
    from rich.progress import Progress

# Past this many, a line for each result would scroll by unread.
_MOST_LINES = 200
_SECONDS_BETWEEN_COUNTS = 5


class LiveProgress(Observer):
    """Prints a line for each result. A terminal also gets a progress bar, and a log an occasional count."""

    def __init__(self, *, lines: bool = True) -> None:
        self.run: Run | None = None
        self._bar: Progress | None = None
        self._cases = 0
        self._lines_left = _MOST_LINES if lines else 0
        self._counts: Counter[Status] = Counter()
        self._counted_at = time.monotonic()
        self._waiting = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def notice(self, text: str) -> None:
        note(text)

    def started(self, run: Run, cases: int, messages: int) -> None:
        self.run, self._cases = run, cases
        work = count(cases, "case" if run.settings.repeat == 1 else "conversation")
        if messages:
            work += f", {count(messages, 'message')} to {run.agent}"
        note(f"Run {run.id} of {run.set_name}: {work}.")
        if messages and (estimate := run.settings.estimate):
            note(f"{estimate.sentence} If its quota has room, raise `rate` in the settings of {run.agent}.")
        if sys.stderr.isatty():
            self._bar = _start_bar(cases)

    def stored(self, results: Sequence[Result]) -> None:
        lines = []
        for result in results:
            status = result.status
            self._counts[status] += 1
            if self._lines_left and (
                self._cases <= _MOST_LINES or status not in (Status.PASSED, Status.SKIPPED)
            ):
                self._lines_left -= 1
                lines.append(
                    f"{coloured(status, f'{status:<8}')} {result.position + 1:>4}  {safe(result.case.label)}"
                )
        self._show(
            lines,
            ", ".join(f"{self._counts[status]:,} {status}" for status in Status if self._counts[status]),
        )

    def regraded(self, before: Status, result: Result) -> None:
        self._counts.subtract([before])
        self._counts.update([result.status])
        note(f"The last look changed case {result.position + 1} from {before} to {result.status}.")

    def _show(self, lines: list[str], counts: str) -> None:
        if self._bar:
            from rich.text import Text

            if lines:
                self._bar.console.print(Text.from_ansi("\n".join(lines)), no_wrap=True, overflow="ellipsis")
            self._bar.update(self._bar.task_ids[0], completed=self._counts.total(), description=counts)
            return
        if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            self._counted_at = time.monotonic()
            lines.append(f"{self._counts.total():,} of {self._cases:,}: {counts}")
        if lines:
            typer.echo("\n".join(lines), err=True)

    def retrying(self, retry: Run) -> None:
        note(f"Retrying {count(retry.cases, 'case')} that flipped, as run {retry.id}.")

    def stopping(self) -> None:
        note("Stopping: waiting a moment for replies that are on their way.")

    def waiting(self, cases: int) -> None:
        if cases and cases != self._waiting:
            note(f"Waiting for evidence on {count(cases, 'case')}. Ctrl-C leaves it to `turnproof resume`.")
        self._waiting = cases


def _start_bar(cases: int) -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    parts = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "{task.description}")
    bar = Progress(*parts, console=Console(stderr=True), transient=True, refresh_per_second=5)
    bar.add_task("", total=cases)
    bar.start()
    return bar
