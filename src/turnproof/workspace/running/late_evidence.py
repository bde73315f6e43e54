"""Fetching the evidence that arrives after a run's conversations, and deciding the grades that await it."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from turnproof.checks.base import Grading
from turnproof.evidence.app_insights import AppInsightsFinder
from turnproof.evidence.dataverse import DataverseFinder
from turnproof.evidence.finder import Finder, FoundEvidence, is_passing
from turnproof.evidence.sources import EvidenceSources, TokenFor
from turnproof.model.advice import advice_in, advise, joined
from turnproof.model.base import now
from turnproof.model.errors import TurnproofError
from turnproof.model.run import Result, Run, Stage
from turnproof.model.text import count
from turnproof.net.http import Http
from turnproof.net.secrets import Secrets
from turnproof.store.store import Store
from turnproof.workspace.running.pending_evidence import Ledger, Want

FINDERS: dict[str, type[Finder[Any, Any]]] = {
    "dataverse": DataverseFinder,
    "app_insights": AppInsightsFinder,
}
_STOP_POLL_SECONDS = 0.25
log = logging.getLogger(__name__)


async def fetch_late_evidence(
    store: Store,
    run: Run,
    sources: EvidenceSources,
    grading: Grading,
    http: Http,
    token: TokenFor,
    *,
    wait: bool,
    on_waiting: Callable[[int], None],
    stopped: Callable[[], bool],
    secrets: Secrets,
    again: bool = False,
) -> None:
    """Asks each source once or, with `wait`, until its deadline. Each source is a stage, and fails alone.

    `on_waiting` is told how many results still wait. Calling this again retries whatever is undecided.
    With `again` the caller will do so, and a source that is busy or down has not failed yet.
    """
    finders = {name: FINDERS[name](source, http, token) for name, source in sources.configured().items()}
    if not finders:
        return
    ledger = Ledger(store, run, finders, grading, secrets)
    await asyncio.to_thread(ledger.load)
    stages = [_Stage(name, finder, ledger, on_waiting) for name, finder in finders.items()]
    tasks = [asyncio.create_task(stage.work(wait=wait, again=again)) for stage in stages]
    try:
        while not all(task.done() for task in tasks) and not stopped():
            await asyncio.wait(tasks, timeout=_STOP_POLL_SECONDS)
    finally:
        for task in tasks:
            task.cancel()
        endings = await asyncio.gather(*tasks, return_exceptions=True)
        for stage in stages:
            store.runs.set_stage(run.id, stage.name, stage.standing())
    if crash := next((ending for ending in endings if isinstance(ending, Exception)), None):
        raise crash


class _Stage:
    """The work of one source."""

    def __init__(
        self, name: str, finder: Finder[Any, Any], ledger: Ledger, on_waiting: Callable[[int], None]
    ) -> None:
        self.name = name
        self._finder, self._ledger, self._on_waiting = finder, ledger, on_waiting
        self._failure: str | None = None
        self._overdue: set[Want] = set()
        self._has_records = False
        """Whether the source has shown a record, of this run or any other."""
        self._warning: str | None = None

    def standing(self) -> Stage:
        """Its status, now that it is not at work."""
        overdue = sum(bool(want.fields) for want in self._overdue)
        if self._failure:
            return Stage(status="error", message=self._failure, advice=advice_in(self._failure))
        if waiting := len(self._ledger.open_for(self.name)):
            message = joined(f"Waiting for {count(waiting, 'conversation')}.", self._warning)
            return Stage(status="pending", message=message, advice=advice_in(message))
        if overdue:
            return Stage(
                status="error", message=f"{count(overdue, 'conversation')}: {self._finder.nothing_found}"
            )
        return Stage(status="completed")

    async def work(self, *, wait: bool, again: bool) -> None:
        """Looks for every conversation, again and again if it is to wait."""
        ledger = self._ledger
        await asyncio.to_thread(
            ledger.store.runs.set_stage, ledger.run.id, self.name, Stage(status="running")
        )
        while wants := ledger.open_for(self.name):
            self._on_waiting(ledger.waiting())
            await self._look_for_all(wants, again=wait or again)
            self._on_waiting(ledger.waiting())
            if not wait:
                break
            await self._pause()
        await asyncio.to_thread(ledger.store.runs.set_stage, ledger.run.id, self.name, self.standing())

    async def _pause(self) -> None:
        """Until the next look or the last deadline, unless the other stage decides all that is left."""
        due = time.monotonic() + self._finder.source.interval
        while wants := self._ledger.open_for(self.name):
            seconds = min(due - time.monotonic(), self._seconds_left(wants))
            if seconds <= 0:
                return
            await asyncio.sleep(min(seconds, 1))

    def _seconds_left(self, wants: Sequence[Want]) -> float:
        """Until the last of their deadlines."""
        age = now() - max(want.ended_at for want in wants)
        return float(self._finder.source.deadline - age.total_seconds())

    async def _look_for_all(self, wants: Sequence[Want], *, again: bool) -> None:
        size = self._finder.batch
        for start in range(0, len(wants), size):
            batch = wants[start : start + size]
            overdue = {want for want in batch if self._seconds_left([want]) <= 0}
            ids = [want.conversation_id for want in batch if want.conversation_id]
            try:
                records = await self._finder.fetch(ids, self._ledger.run.started_at) if ids else {}
                if records:
                    self._has_records, self._warning = True, None
                elif ids and start == 0 and not self._has_records:
                    await self._explain_emptiness(batch)
            except TurnproofError as error:
                if not (again and is_passing(error) and self._seconds_left(wants) > 0):
                    await self._fail(joined(f"{self._finder.source.title} failed:", error))
                return
            await self._take(batch, records, overdue)

    async def _explain_emptiness(self, batch: Sequence[Want]) -> None:
        """Warns if the source shows nothing at all, and raises once waiting is of no use."""
        warning = await self._finder.why_empty()
        age = now() - min(want.ended_at for want in batch)
        if warning and age.total_seconds() > self._finder.empty_deadline:
            raise TurnproofError(warning)
        if warning and not self._warning:
            log.warning("%s: %s", self._finder.source.title, warning)
        if warning != self._warning:
            stage = Stage(status="running", message=warning, advice=advice_in(warning or ""))
            await asyncio.to_thread(self._ledger.store.runs.set_stage, self._ledger.run.id, self.name, stage)
        self._has_records, self._warning = warning is None, warning

    async def _take(self, batch: Sequence[Want], records: Mapping[str, Any], overdue: set[Want]) -> None:
        title = self._finder.source.title
        for want in batch:
            if not want.conversation_id:
                want.closed[self.name] = "The conversation has no id to look it up by."
            elif want in overdue:
                want.closed[self.name] = self._finder.nothing_found
                self._overdue.add(want)

        def finding_for(want: Want, result: Result) -> FoundEvidence | None:
            if not want.conversation_id or want.conversation_id not in records:
                return None
            exchanges = result.conversation.exchanges(result.case.script())
            sent = [exchange.turn for exchange in exchanges if exchange.reply]
            finding = self._finder.read(records[want.conversation_id], sent, result.conversation)
            if finding.final:
                want.closed[self.name] = f"{title} has the conversation, but does not show this."
                self._overdue.discard(want)
            return finding

        await self._ledger.update(
            batch, finding_for, {want for want in batch if want.conversation_id in records}
        )

    async def _fail(self, message: str) -> None:
        self._failure = message = self._ledger.secrets.scrub(message)
        wants, size = self._ledger.open_for(self.name), self._finder.batch
        advice = advise("Then fetch the evidence again.", command=f"turnproof resume {self._ledger.run.id}")
        for want in wants:
            want.closed[self.name] = joined(message, advice)
        for start in range(0, len(wants), size):
            await self._ledger.update(wants[start : start + size], lambda _want, _result: None, set())
