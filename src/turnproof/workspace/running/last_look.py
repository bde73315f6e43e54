"""The last look: asking each conversation, before the run ends, whether a message came after it was graded.

On a channel such as Direct Line a turn ends by silence, and the agent may speak again afterwards. Results are
stored as they arrive all the same, so that a crash loses none. Their closed sessions are kept here. When
every case has a result, each session is asked once more, and a case whose reply has changed is graded again
and stored in place of the old result. That takes time in which more can come, so the look is repeated until
it finds nothing. The run is still open meanwhile, so gates, reports and webhooks see the last verdict.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from turnproof.agents.base import Session
from turnproof.checks.base import Grading
from turnproof.grading.grader import Grader, with_reviews
from turnproof.model.advice import advice_in, advise, joined
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import Grade, Status
from turnproof.model.run import Result
from turnproof.net.secrets import Secrets
from turnproof.store.database import StoreError
from turnproof.store.results import StoredResults
from turnproof.workspace.results.unconfirmed import confirm
from turnproof.workspace.running.redaction import redacted

_LOOKS_AT_ONCE = 32
_MOST_ROUNDS = 5
"""An agent that never stops talking must not keep the run from ending."""
_OUTAGE_SECONDS = 30
_STORE_OUTAGE_SECONDS = 600
_RETRY_SECONDS = 0.5
_STILL_TALKING = "But the agent was still adding to its reply when the run ended."
_ENDED_TOO_SOON = joined(
    "Not reached: an earlier turn seemed to have failed, and the rest of its reply came after the "
    "conversation had ended.",
    advise("Give that turn a `wait`."),
)


@dataclass(slots=True)
class _OpenConversation:
    session: Session
    result: Result
    """Unmasked. The session amends its replies in place."""
    in_use: asyncio.Lock = field(default_factory=asyncio.Lock)
    had_early_look: bool = False
    is_outdated: bool = False
    """Whether the session has heard something that the stored result lacks."""


class LastLook:
    """One runner's finished conversations that can still get a message."""

    def __init__(
        self,
        results: StoredResults,
        run_id: str,
        secrets: Secrets,
        grading: Grading,
        *,
        on_changed: Callable[[Status, Result], None] = lambda _before, _result: None,
    ) -> None:
        """`on_changed` gets a case's earlier status and its new result, once that is stored."""
        self._results, self._run_id, self._secrets, self._grading = results, run_id, secrets, grading
        self._on_changed = on_changed
        self.wait_for_others: Callable[[], Awaitable[None]] | None = None
        """Returns when the run's other workers have their results too."""
        self._kept: list[_OpenConversation] = []
        self._staying_reachable: list[asyncio.Task[None]] = []
        self._regraded = 0
        self._looks = asyncio.Semaphore(_LOOKS_AT_ONCE)

    def keep(self, session: Session | None, result: Result) -> None:
        """Remembers a closed conversation that can get a late message. Call it before storing the result."""
        if not (session and session.hears_late) or result.unfinished:
            return
        result.awaits_last_look = not session.is_beyond_doubt
        self._kept.append(kept := _OpenConversation(session, result))
        staying = session.stay_reachable(lambda found_more: self._store_early_look(kept, found_more))
        self._staying_reachable.append(asyncio.create_task(staying))

    @property
    def is_awaited(self) -> bool:
        """Whether a stored result still waits for its early look."""
        return any(kept.result.awaits_last_look and not kept.had_early_look for kept in self._kept)

    async def take(self) -> None:
        """Looks until nothing more comes. The kept results must have been stored."""
        if not self._kept:
            return
        if self.wait_for_others:
            await self.wait_for_others()
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            regraded_before = self._regraded
            await self._look_at_all(_OUTAGE_SECONDS, listen=rounds_left > 0)
            if self._regraded == regraded_before:
                break
        await self._confirm(self._kept)
        await self.close()

    async def take_quickly(self) -> None:
        """Looks once and waits for nothing, as the run is being stopped. After `take` it does nothing."""
        await self._stop_staying_reachable()
        await self._look_at_all(0, listen=False)
        await self._confirm(self._kept)

    async def close(self) -> None:
        """Forgets the conversations."""
        self._kept = []
        await self._stop_staying_reachable()

    async def _stop_staying_reachable(self) -> None:
        tasks, self._staying_reachable = self._staying_reachable, []
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _look_at_all(self, outage_seconds: float, *, listen: bool) -> None:
        give_up = time.monotonic() + outage_seconds
        looks = [asyncio.create_task(self._look_at(kept, give_up, listen=listen)) for kept in self._kept]
        try:
            await asyncio.gather(*looks)
        finally:
            for look in looks:
                look.cancel()

    async def _look_at(self, kept: _OpenConversation, give_up: float, *, listen: bool) -> None:
        async with kept.in_use:
            async with self._looks:
                kept.is_outdated |= await kept.session.look_again(give_up)
            if kept.is_outdated:
                await self._regrade(kept, listen=listen)

    async def _store_early_look(self, kept: _OpenConversation, found_more: bool) -> None:
        """Stores what a session found by itself, so that a crash later in a long run does not lose it."""
        async with kept.in_use:
            kept.is_outdated |= found_more
            with suppress(TurnproofError):  # the last look tries again
                if kept.is_outdated:
                    await self._regrade(kept, listen=True)
                if kept.session.is_beyond_doubt:
                    await self._confirm([kept])
            kept.had_early_look = True

    async def _confirm(self, looked_at: list[_OpenConversation]) -> None:
        """Lets these results stand, whatever becomes of this process."""
        marked = [kept.result for kept in looked_at if kept.result.awaits_last_look]
        positions = [result.position for result in marked]
        await _write_with_retries(lambda: confirm(self._results, self._run_id, positions))
        for result in marked:
            result.awaits_last_look = False

    async def _regrade(self, kept: _OpenConversation, *, listen: bool) -> None:
        if listen:
            await kept.session.settle()  # the late message may not be the last
        for reply in kept.session.so_far():
            if not reply.ended_by:
                reply.doubt = _STILL_TALKING
        before = kept.result.status
        grades = await Grader(kept.result.case, kept.result.conversation, self._grading).grade()
        result = kept.result.model_copy(update={"grades": grades})
        if result.status == Status.SKIPPED:
            result.grades = list(map(_skipped_as_error, grades))
        stored = await self._store(result)
        kept.result, kept.is_outdated = result, False
        self._regraded += 1
        if result.status != before:
            self._on_changed(before, stored)

    async def _store(self, result: Result) -> Result:
        masked, _ = redacted(self._run_id, result, self._secrets)

        def keeping_reviews(stored: Result) -> Result:
            return masked.model_copy(update={"grades": with_reviews(masked.grades, stored.grades)})

        await _write_with_retries(
            lambda: self._results.amend(self._run_id, [result.position], keeping_reviews)
        )
        return masked


async def _write_with_retries(write: Callable[[], object]) -> None:
    """Writes to the store, and waits out an outage."""
    give_up = time.monotonic() + _STORE_OUTAGE_SECONDS
    while True:
        try:
            await asyncio.to_thread(write)
            return
        except StoreError as error:
            if not error.passing or time.monotonic() > give_up:
                raise
            await asyncio.sleep(_RETRY_SECONDS)


def _skipped_as_error(grade: Grade) -> Grade:
    if grade.status != Status.SKIPPED:
        return grade
    return grade.model_copy(
        update={"status": Status.ERROR, "reason": _ENDED_TOO_SOON, "advice": advice_in(_ENDED_TOO_SOON)}
    )
