"""Calls to the judge's chat completions endpoint.

Three things stand between a check and the endpoint. `JudgePacer` keeps all calls within the judge's rate.
`_RetryPolicy` tells tenacity when one call is worth repeating. `_Outage` is a circuit breaker: once
several calls in a row have failed for good, the rest fail at once instead of each waiting out its retries.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from tenacity import AsyncRetrying, RetryCallState, wait_exponential_jitter

from turnproof.judges.errors import JudgeError
from turnproof.judges.settings import JudgeSettings
from turnproof.judges.wire import complaint_of, completions_url, key_header, refusal_in, token_scope
from turnproof.model.advice import advise, joined
from turnproof.model.conversation import CallError, Cause
from turnproof.model.errors import TurnproofError
from turnproof.model.rate import Limit, parse_limit
from turnproof.model.text import quote
from turnproof.net.http import Http, Response
from turnproof.net.loose_json import error_in, is_throttling
from turnproof.net.secrets import Secrets

TokenSource = Callable[[str | None], Awaitable[str]]

_ATTEMPTS: dict[Cause | None, int] = {
    Cause.THROTTLED: 8,
    Cause.TIMEOUT: 2,
    Cause.UNAUTHORIZED: 1,
    Cause.MALFORMED: 1,
}
_OTHER_ATTEMPTS = 3
_BACK_OFF = wait_exponential_jitter(multiplier=0.5, jitter=0.25)
_BAD_REQUEST_CODES = ("400", "413", "422")
# Gemini's errors use the names of its own API, whose schemas cannot list the numbers that a field may have.
_FORMAT_WORDS = ("response_format", "json_schema", "response_schema", "responseSchema")
_LONGEST_WAIT_SECONDS = 90
# One failure may be the fault of one request, and must not cost the other cases their grades.
_FAILURES_UNTIL_DOWN = 3
_DOWN_SECONDS = 15
_ADVICE = {
    "401": "Check the judge's `api_key` or `profile`.",
    "403": "Check that the judge's `api_key` or `profile` may use this model.",
    "404": "Check the judge's `base_url`, which often ends in /v1, and its `model`.",
    "429": "Check the judge's quota, or set a lower `rate` for it.",
}


class JudgePacer:
    """Delays calls to stay within the rate limits, and during any pause that the judge has asked for."""

    def __init__(self, limits: Sequence[Limit]) -> None:
        self._limits = limits
        self._sent: deque[float] = deque(maxlen=max((limit.messages for limit in limits), default=0))
        self._turn = asyncio.Lock()
        self._paused_until = 0.0

    def pause(self, seconds: float) -> None:
        """Delays every call by at least this long."""
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    async def wait(self) -> None:
        """Returns when a call may go."""
        async with self._turn:
            while (delay := self._next_free() - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(delay)
            self._sent.append(time.monotonic())

    def _next_free(self) -> float:
        moment = self._paused_until
        for limit in self._limits:
            if len(self._sent) >= limit.messages:
                moment = max(moment, self._sent[-limit.messages] + limit.seconds)
        return moment


class _Outage:
    """Notices that call after call fails, and then lets only one through now and again."""

    def __init__(self) -> None:
        self.successes = 0
        self.hangs = False
        self._failures = 0
        self._message = ""
        self._until = 0.0

    @property
    def down(self) -> bool:
        return self._failures >= _FAILURES_UNTIL_DOWN

    def check(self) -> None:
        if self.down and time.monotonic() < self._until:
            raise JudgeError(self._message)

    def admit(self) -> None:
        self.check()
        self._until = time.monotonic() + _DOWN_SECONDS

    def note_success(self) -> None:
        self.successes += 1
        self._failures = 0

    def note_failure(self, message: str) -> JudgeError:
        self._failures += 1
        self._message, self._until = message, time.monotonic() + _DOWN_SECONDS
        return JudgeError(message)


def _failed_call(state: RetryCallState) -> CallError | None:
    error = state.outcome.exception() if state.outcome else None
    return error if isinstance(error, CallError) else None


class _RetryPolicy:
    """When one call is repeated, and after how long. Each method is one of tenacity's hooks."""

    def __init__(self, outage: _Outage, pacer: JudgePacer) -> None:
        self._outage, self._pacer = outage, pacer
        self._successes = outage.successes

    def should_retry(self, state: RetryCallState) -> bool:
        error = _failed_call(state)
        if error is None or self._outage.down:
            return False
        code, complaint = error.fault.code or "", complaint_of(error)
        if refusal_in(complaint) or complaint.get("code") == "insufficient_quota":
            return False
        return code in ("408", "409", "429") or not code.startswith(("3", "4"))

    def after_failure(self, state: RetryCallState) -> None:
        # If other calls get through, the judge is only busy, so throttling uses up no attempts.
        if self._cause(state) == Cause.THROTTLED and self._successes < self._outage.successes:
            state.attempt_number, self._successes = 1, self._outage.successes

    def seconds_to_wait(self, state: RetryCallState) -> float:
        error = _failed_call(state)
        asked_for = error.retry_after if error else None
        return asked_for or _BACK_OFF(state)

    def should_stop(self, state: RetryCallState) -> bool:
        attempts = _ATTEMPTS.get(self._cause(state), _OTHER_ATTEMPTS)
        return state.attempt_number >= attempts or state.upcoming_sleep > _LONGEST_WAIT_SECONDS

    def before_sleep(self, state: RetryCallState) -> None:
        if self._cause(state) == Cause.THROTTLED:
            self._pacer.pause(state.upcoming_sleep)

    def _cause(self, state: RetryCallState) -> Cause | None:
        error = _failed_call(state)
        return error.fault.cause if error else None


def _raise_if_throttled(answer: Response) -> None:
    """Gateways such as OpenRouter pass on a model's 429 inside an answer with HTTP 200."""
    try:
        error = error_in(answer.json())
    except CallError:
        return
    if is_throttling(error):
        message = f"It is over its rate limit: {quote(str(error.get('message')))}."
        raise CallError(Cause.THROTTLED, message, code="429", retry_after=answer.retry_after)


class JudgeEndpoint:
    """One chat completions endpoint, for the length of a run."""

    def __init__(
        self, settings: JudgeSettings, http: Http, token: TokenSource | None, secrets: Secrets
    ) -> None:
        self.settings = settings
        self.secrets = secrets
        self.secrets.add_settings(settings.model_dump())
        self._http, self._token = http, token
        self._url = completions_url(settings)
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._pacer = JudgePacer([parse_limit(limit) for limit in settings.rate])
        self._outage = _Outage()
        self._probe = asyncio.Lock()
        self._refused: set[str] = set()
        """What this model was found not to take: a temperature, or a kind of response format."""

    @property
    def identity(self) -> list[Any]:
        """The settings that bear on an answer."""
        return [
            str(self._url.with_user(None).with_query(None)),
            self.settings.model,
            self.settings.parameters,
        ]

    async def complete(
        self, messages: list[dict[str, str]], schema: dict[str, Any], *, varied: bool
    ) -> Response:
        """A successful answer. Raises `JudgeError`."""
        async with self._slots:
            # Calls wait for the one that tries whether the judge is back, unless that may hang too.
            if self._outage.down and not self._outage.hangs:
                async with self._probe:
                    if self._outage.down:
                        return await self._call_with_retries(messages, schema, varied)
            return await self._call_with_retries(messages, schema, varied)

    async def _call_with_retries(
        self, messages: list[dict[str, str]], schema: dict[str, Any], varied: bool
    ) -> Response:
        self._outage.check()
        policy = _RetryPolicy(self._outage, self._pacer)
        retrying = AsyncRetrying(
            retry=policy.should_retry,
            after=policy.after_failure,
            wait=policy.seconds_to_wait,
            stop=policy.should_stop,
            before_sleep=policy.before_sleep,
            reraise=True,
        )
        try:
            response: Response = await retrying(self._attempt, messages, schema, varied)
        except CallError as error:
            raise self._final_error(error) from None
        self._outage.note_success()
        return response

    async def _attempt(
        self, messages: list[dict[str, str]], schema: dict[str, Any], varied: bool
    ) -> Response:
        """Sends the request. If the model refuses an optional part, sends it again without that part."""
        await self._pacer.wait()
        self._outage.admit()
        request = self._request(messages, schema, varied)
        try:
            return await self._post(request)
        except CallError as error:
            self._outage.hangs = error.fault.cause == Cause.TIMEOUT
            if not self._learn_from(error, request):
                raise
        return await self._attempt(messages, schema, varied)

    def _request(
        self, messages: list[dict[str, str]], schema: dict[str, Any], varied: bool
    ) -> dict[str, Any]:
        request: dict[str, Any] = {"model": self.settings.model, "messages": messages}
        if not varied and "temperature" not in self._refused:
            request["temperature"] = 0
        if "json_schema" not in self._refused:
            form = {"name": "answer", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": form}
        elif "json_object" not in self._refused:
            request["response_format"] = {"type": "json_object"}
        return request

    async def _post(self, request: dict[str, Any]) -> Response:
        answer = await self._http.call(
            "POST",
            str(self._url),
            headers=await self._credentials() | self.settings.headers,
            json=request | self.settings.parameters,
            timeout=self.settings.timeout,
        )
        _raise_if_throttled(answer)
        return answer

    async def _credentials(self) -> dict[str, str]:
        if self.settings.profile is None:
            return key_header(self._url, self.settings.api_key) if self.settings.api_key else {}
        if self._token is None:
            raise JudgeError(f'The judge\'s profile "{self.settings.profile}" is not available here.')
        try:
            token = await self._token(token_scope(self.settings))
        except TurnproofError as error:
            raise self._outage.note_failure(joined("The judge could not sign in:", error)) from None
        self.secrets.add(token)
        return {"Authorization": f"Bearer {token}"}

    def _learn_from(self, error: CallError, request: dict[str, Any]) -> bool:
        """Whether the model refused something that the request can do without, as reasoning models do."""
        if error.fault.code not in ("400", "422"):
            return False
        complaint = complaint_of(error)
        # Only the opening: some servers go on to echo the request, in which any word may stand.
        words = f"{complaint.get('param')} {complaint.get('message')}"[:300]
        if "temperature" in words and "temperature" in request:
            self._refused.add("temperature")
        elif any(word in words for word in _FORMAT_WORDS) and "response_format" in request:
            self._refused.add(request["response_format"]["type"])
        else:
            return False
        return True

    def _explained(self, error: CallError, complaint: dict[str, Any]) -> str:
        code, said = error.fault.code or "", self.secrets.scrub(str(complaint.get("message") or "").strip())
        if said and code >= "400":
            failure = f"The judge answered HTTP {code}: {quote(said)}."
        else:
            failure = joined("The judge failed:", error)
        fix = _ADVICE.get(code)
        if error.fault.cause == Cause.UNREACHABLE:
            fix = "Check the judge's `base_url`, and that it is running."
        return self.secrets.scrub(joined(failure, fix and advise(fix, page="judge")))

    def _final_error(self, error: CallError) -> JudgeError:
        """The error for a call that is given up. It counts as an outage unless the request was at fault."""
        complaint = complaint_of(error)
        if refusal := refusal_in(complaint):
            return refusal
        message = self._explained(error, complaint)
        if error.fault.code in _BAD_REQUEST_CODES:
            return JudgeError(message)
        return self._outage.note_failure(message)
