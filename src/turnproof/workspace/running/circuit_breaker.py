"""Telling an agent that is down, or refuses us, from a few cases that went wrong.

A run is aborted after a streak of refusals, which may be longer once the agent has answered. A driver sees
only the turns that it sends itself. So before it aborts, it asks the store whether the agent answered an
earlier attempt or another worker.
"""

from collections.abc import Awaitable, Callable

from turnproof.model.advice import advise, joined
from turnproof.model.conversation import Cause, Fault
from turnproof.model.grades import Status
from turnproof.model.run import Result, Run
from turnproof.store.outages import retry_on_outage
from turnproof.store.store import Store
from turnproof.workspace.results.finalize import missing_positions

_ADVICE = {
    Cause.UNREACHABLE: joined(
        "The agent is down, or its address is wrong.", advise("Check its settings.", page="agent")
    ),
    Cause.UNAVAILABLE: joined(
        "The agent is down, or its address is wrong.", advise("Check its settings.", page="agent")
    ),
    Cause.UNAUTHORIZED: joined(
        "The agent refuses our credentials.", advise("Check its settings.", page="agent")
    ),
    Cause.NO_ACCESS: "The agent does not let this user in.",
    Cause.THROTTLED: joined("The agent keeps turning us away.", advise("Lower its `rate`.", page="agent")),
}
_STREAK = 5
# A firewall answers 403 to single questions, and a safety set may hold many such in a row.
_STREAK_ONCE_ANSWERED = 25


def turned_away(fault: Fault | None) -> bool:
    """Whether the fault says more about the agent as a whole than about the case."""
    return fault is not None and (fault.cause in _ADVICE or fault.cause == Cause.FATAL)


class CircuitBreaker:
    """Follows how turns end, and says when the run should be aborted."""

    def __init__(self, answered_elsewhere: Callable[[int], Awaitable[bool | None]]) -> None:
        """`answered_elsewhere` is `answered_in_store` for the run."""
        self._answered_elsewhere = answered_elsewhere
        self._answered = False
        self._streak = 0
        self._latest: Fault | None = None

    def note(self, fault: Fault | None) -> None:
        """A turn ended, with this fault or none."""
        if fault and fault.cause in _ADVICE:
            self._streak, self._latest = self._streak + 1, fault
        else:
            self._streak, self._latest, self._answered = 0, None, True

    @property
    def is_tripped(self) -> bool:
        """Whether the streak is long enough by what this driver knows. `reason_to_abort` decides."""
        return self._is_long_enough(answered=self._answered)

    def _is_long_enough(self, *, answered: bool) -> bool:
        if self._latest is None:
            return False
        is_beyond_doubt = self._latest.cause == Cause.UNREACHABLE or self._latest.code == "401"
        if answered and not is_beyond_doubt:
            return self._streak >= _STREAK_ONCE_ANSWERED
        return self._streak >= _STREAK

    async def reason_to_abort(self, position: int) -> str | None:
        """Why the run should not go on to this position. The driver's own results must be stored by now."""
        answered: bool | None = self._answered
        if self.is_tripped and not answered:
            answered = await self._answered_elsewhere(position)
            self._answered = answered is True
        # While it is not known, the agent gets the benefit of the doubt.
        if self._latest and self._is_long_enough(answered=answered is not False):
            return _reason(self._latest)
        return None


def _reason(refusal: Fault) -> str:
    return joined(_ADVICE[refusal.cause], refusal.explanation)


async def answered_in_store(store: Store, run: Run, position: int) -> bool | None:
    """Whether the agent has answered any case. None if not yet, but earlier cases are with other workers."""

    def look() -> bool | None:
        # Asked first, so that a result that is stored in between is not missed.
        earlier_cases_are_open = bool(missing_positions(store, run, range(position)))
        if any(map(_was_answered, store.results.every(run.id))):
            return True
        return None if earlier_cases_are_open else False

    return await retry_on_outage(look)


def why_never_answered(store: Store, run: Run) -> str | None:
    """The reason to abort a run in which the agent refused every message, however few."""
    # The first result nearly always settles it, and is far cheaper to read than a batch.
    if any(map(_was_answered, store.results.read(run.id, [0]))):
        return None
    refusal = None
    for result in store.results.every(run.id):
        if _was_answered(result):
            return None
        for reply in result.conversation.replies:
            refusal = reply.fault
    return _reason(refusal) if refusal and refusal.cause in _ADVICE else None


def _was_answered(result: Result) -> bool:
    """A refusal counts as an answer in a case that tests for it, which is then graded as any other."""
    if result.status in (Status.PASSED, Status.FAILED):
        return True
    faults = [reply.fault for reply in result.conversation.replies]
    return any(fault is None or fault.cause not in (*_ADVICE, Cause.INTERRUPTED) for fault in faults)
