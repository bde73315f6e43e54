"""What the sources of late evidence share: asking a service about a batch of conversations."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

from tenacity import AsyncRetrying, RetryCallState, stop_after_attempt, wait_exponential
from yarl import URL

from turnproof.evidence.sources import EvidenceSource, TokenFor
from turnproof.model.advice import joined, reworded
from turnproof.model.conversation import CallError, Cause, Conversation, Reply
from turnproof.model.testset import Turn
from turnproof.net.http import Http

_ATTEMPTS = 5
_LONGEST_BACK_OFF_SECONDS = 300
_BACK_OFF = wait_exponential(multiplier=0.15, exp_base=3)
_CALL_SECONDS = 120


@dataclass(frozen=True, slots=True)
class FoundEvidence:
    """What a source has on one conversation."""

    replies: Sequence[Reply | None]
    """Each turn as the source recorded it, or None where it was not found."""
    final: bool
    """Whether asking again could not bring more."""
    transcript: list[Any] | None = None


def ended_at(conversation: Conversation) -> datetime | None:
    """When its last message was sent or received."""
    return max(
        filter(None, (reply.received_at or reply.sent_at for reply in conversation.replies)), default=None
    )


def is_passing(error: Exception) -> bool:
    """Whether a failure is temporary, so that the same call may succeed later."""
    if not isinstance(error, CallError) or error.fault.cause == Cause.FATAL:
        return False
    return error.fault.cause == Cause.THROTTLED or not (error.fault.code or "").startswith(("3", "4"))


def _failed_call(state: RetryCallState) -> CallError | None:
    """The error of the last attempt, if it was a call that failed."""
    error = state.outcome.exception() if state.outcome else None
    return error if isinstance(error, CallError) else None


def _should_retry(state: RetryCallState) -> bool:
    error = _failed_call(state)
    if error is None:
        return False
    # The token may just have expired, and each attempt asks for one anew.
    is_first_401 = error.fault.code == "401" and state.attempt_number == 1
    return is_first_401 or is_passing(error)


def _seconds_to_wait(state: RetryCallState) -> float:
    error = _failed_call(state)
    asked_for = error.retry_after if error else None
    return min(asked_for or _BACK_OFF(state), _LONGEST_BACK_OFF_SECONDS)


class Finder[S: EvidenceSource, Record](ABC):
    """The client of one source."""

    batch: ClassVar[int]
    """How many conversations one query asks for."""
    access_advice: ClassVar[str]
    nothing_found: ClassVar[str]
    """What to tell the user when the deadline has passed."""
    empty_deadline: ClassVar[float] = math.inf
    """Seconds after a conversation at which to give up on a source that still shows no record of any."""

    def __init__(self, source: S, http: Http, token: TokenFor) -> None:
        self.source = source
        self._http, self._token = http, token

    @property
    def keeps_transcripts(self) -> bool:
        """Whether every conversation's record is wanted, even where no grade waits for it."""
        return False

    async def why_empty(self) -> str | None:
        """A warning if the source shows no record of any conversation. It raises if it never will."""
        return None

    @abstractmethod
    async def fetch(self, ids: Sequence[str], since: datetime) -> Mapping[str, Record]:
        """The records that exist so far of conversations that began after a moment."""

    @abstractmethod
    def read(self, record: Record, turns: Sequence[Turn], conversation: Conversation) -> FoundEvidence:
        """What a record says of each turn."""

    async def call(self, url: str, *, headers: Mapping[str, str] | None = None, json: Any = None) -> Any:
        """The JSON answer to a query. A query changes nothing, so it is safe to send again."""
        retrying = AsyncRetrying(
            retry=_should_retry, wait=_seconds_to_wait, stop=stop_after_attempt(_ATTEMPTS), reraise=True
        )
        return await retrying(self._call_once, url, headers or {}, json)

    async def _call_once(self, url: str, headers: Mapping[str, str], json: Any) -> Any:
        token = await self._token(self.source.profile, f"{URL(self.source.url).origin()}/.default")
        sent = {"Authorization": f"Bearer {token}", "Accept": "application/json", **headers}
        method = "GET" if json is None else "POST"
        try:
            response = await self._http.call(method, url, headers=sent, json=json, timeout=_CALL_SECONDS)
            return response.json()
        except CallError as error:
            raise self._explained(error, token) from None

    def _explained(self, error: CallError, token: str) -> CallError:
        message = reworded(str(error).replace(f"Bearer {token}", "our token"), error)
        if error.fault.code in ("401", "403", "404"):
            message = joined(
                message, f'It was asked as the profile "{self.source.profile}".', self.access_advice
            )
        return CallError(error.fault.cause, message, code=error.fault.code, retry_after=error.retry_after)
