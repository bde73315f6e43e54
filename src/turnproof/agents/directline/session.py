"""An agent behind Direct Line, and its conversations: each activity is sent once.

Direct Line does not say when a reply is complete, so a session keeps listening between turns and updates
replies that it has already returned. `feed.py` receives the activities, `inbox.py` assigns each to a turn,
and `silence.py` decides when a turn is over.
"""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from turnproof.agents.base import AgentTraits, Context, Opener, SendGate
from turnproof.agents.botframework.calls import TOKEN_EXCHANGE, before_delivery, restated, was_refused
from turnproof.agents.botframework.session import BotSession
from turnproof.agents.directline.client import TOKEN_REFUSED, ConversationClient, Service
from turnproof.agents.directline.feed import Feed
from turnproof.agents.directline.inbox import Inbox
from turnproof.agents.directline.settings import DirectLineSettings
from turnproof.agents.directline.silence import Habits, Listening
from turnproof.evidence.shapes import Activity, mapping
from turnproof.model.attachments import Attachment
from turnproof.model.conversation import CallError, Cause, Reply
from turnproof.model.plugins import FormHints
from turnproof.model.testset import Turn

_NO_LAST_LOOK = "So the last look for late messages failed, and the reply may not be whole."


class DirectLineSession(BotSession[Listening]):
    """It goes on listening between turns, and amends the replies that it has given."""

    hears_late = True

    _line: ConversationClient
    _feed: Feed
    _inbox: Inbox

    def __init__(
        self, agent: DirectLineSettings, context: Context, service: Service, habits: Habits, gate: SendGate
    ) -> None:
        super().__init__(agent, context, gate)
        self._agent, self._service, self._habits = agent, service, habits
        self._may_sign_in = context.token is not None
        self._tasks: list[asyncio.Task[None]] = []
        self._news = asyncio.Event()
        self._lost: CallError | None = None
        self._filed_when_amended = 0

    async def send(self, turn: Turn) -> Reply:
        try:
            return await super().send(turn)
        except CallError as error:
            if self._turns or error.fault.code != TOKEN_REFUSED:
                raise
            # No turn was delivered, so a new conversation with a new token can take this one's place.
            await self.close()
            self.id, self._lost, self._opening, self._greeted = None, None, None, False
            self._may_sign_in = self._context.token is not None
            raise restated(error, cause=Cause.UNREACHABLE) from None

    @property
    def settled(self) -> bool:
        return super().settled and all(exchange.ended_by for exchange in self._turns)

    async def settle(self) -> None:
        while self._turns:
            await self._listen(lambda: max(exchange.whole_at for exchange in self._turns))
            prompted = [exchange for exchange in self._turns if self._prompt_in(exchange)]
            if not prompted or not self._tasks:  # a closed conversation only listens
                break
            await self._answer_prompts(prompted[0])
        await super().settle()

    async def close(self) -> None:
        tasks, self._tasks = self._tasks, []
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    @property
    def is_beyond_doubt(self) -> bool:
        return all(each.fault or each.is_beyond_doubt(self._feed.heard_until) for each in self._turns)

    async def stay_reachable(self, on_look: Callable[[bool], Awaitable[object]]) -> None:
        async def look_once_the_time_is_up() -> None:
            # After this look, the verdict no longer depends on the conversation outliving a long run.
            await asyncio.sleep(max((exchange.seconds for exchange in self._turns), default=0))
            if not self.is_beyond_doubt:
                with suppress(CallError):
                    await self._feed.catch_up()
            await on_look(self._inbox.filed > self._filed_when_amended)

        if self._turns:
            await asyncio.gather(self._line.renew_token(), look_once_the_time_is_up())

    async def look_again(self, give_up: float) -> bool:
        if not self._turns:
            return False
        try:
            if not all(exchange.fault for exchange in self._turns):
                # From the start, since a watermark hides what is new if the ids have started again.
                await self._feed.catch_up(from_the_start=True, give_up=give_up)
                self._lost = None
        except CallError as error:
            self._lose(error)
            if self._fail_unconfirmed(error):
                return True
        return self._inbox.filed > self._filed_when_amended

    def _fail_unconfirmed(self, error: CallError) -> bool:
        """Fails the turns that needed the last look, and says whether there were any."""
        heard_until = self._feed.heard_until
        unconfirmed = [each for each in self._turns if not (each.fault or each.is_beyond_doubt(heard_until))]
        for exchange in unconfirmed:
            exchange.fail(restated(error, _NO_LAST_LOOK, Cause.CHANNEL))
        return bool(unconfirmed)

    def _exchange(self, turn: Turn, *, opening: bool) -> Listening:
        # An event need not be answered, and a turn that is not critical has said that it can do without.
        optional = opening or (turn.event is not None and not turn.critical)
        wait = 0 if opening else turn.wait or 0
        return Listening(
            self._agent, self._habits, self._agent.seconds_for(turn), wait=wait, optional=optional
        )

    async def _start(self, opening: Listening, *, greet: bool) -> bool:
        try:
            self._line = await self._service.start(self._secrets)
        except CallError as error:
            raise before_delivery(error) from None
        self.id = self._line.id
        self._feed = Feed(self._line, self._agent.timeout, self._habits, self._hear)
        self._inbox = Inbox(self._line.user["id"], opening, self._feed)
        self._tasks = [
            asyncio.create_task(work) for work in (self._keep_listening(), self._line.renew_token())
        ]
        await self._feed.listening.wait()
        return False

    async def _keep_listening(self) -> None:
        try:
            await self._feed.listen()
        except CallError as error:
            self._lose(error)
        except Exception as error:  # nobody awaits this task, so the turn would wait for it in vain
            self._lose(CallError(Cause.CHANNEL, f"Listening failed: {type(error).__name__}."))

    def _hear(self, activity: Activity, polled: bool) -> None:
        masked = self._secrets.scrub(activity)
        if activity.get("type") == "message" and masked != activity:
            # Checks must see a token that the agent shows to the user. The run masks it after grading.
            self._context.secrets.include(self._secrets)
            masked = activity
        self._inbox.file(masked, polled=polled)
        self._news.set()

    def _lose(self, error: CallError) -> None:
        """Notes that the connection is lost, so silence no longer shows that a reply is whole."""
        cause = Cause.MALFORMED if error.fault.cause is Cause.MALFORMED else Cause.CHANNEL
        self._lost = restated(error, "The reply could not be heard to its end.", cause)
        self._feed.listening.set()
        self._news.set()

    async def _post(self, exchange: Listening, activity: Activity, files: Sequence[Attachment] = ()) -> None:
        if self._lost:
            raise self._lost
        tag = uuid.uuid4().hex
        marks = mapping(activity.get("channelData")) | {"clientActivityID": tag}
        self._inbox.expect(exchange, tag, activity)
        exchange.sending(self._secrets.scrub(activity))
        try:
            body = activity | {"from": self._line.user | {"role": "user"}, "channelData": marks}
            self._inbox.name(tag, await self._line.post(body, exchange.seconds, files))
        except CallError as error:
            if was_refused(error) or error.fault.code == TOKEN_REFUSED:
                self._inbox.forget(tag)
                raise
            await self._look_for(exchange, tag, error, is_token=activity.get("name") == TOKEN_EXCHANGE)
        self._feed.hurry()

    async def _look_for(self, exchange: Listening, tag: str, failure: CallError, *, is_token: bool) -> None:
        """Finds out whether a failed POST was delivered, from its echo or its answer.

        It is never sent again.
        """
        give_up = time.monotonic() + self._agent.patience / 4

        def got_through() -> bool:
            return exchange.last_message is not None or (self._inbox.echoed(tag) and not is_token)

        await self._listen(lambda: 0 if got_through() else give_up)
        if got_through():
            exchange.post_failure = failure
        elif is_token:
            advice = "The agent refused the profile's token. Check its token exchange URL and the profile."
            exchange.fail(restated(failure, advice, Cause.SIGN_IN))
        else:
            exchange.fail(restated(failure, "The message may have been delivered, so it was not sent again."))

    async def _hear_out(self, exchange: Listening) -> None:
        def ready_at() -> float:
            if exchange.last_message:
                self._gate.release()
            return exchange.ready_at

        await self._listen(ready_at)

    async def _listen(self, until: Callable[[], float]) -> None:
        """Listens until a deadline that moves with each activity.

        Silence counts only after a poll has confirmed it.
        """
        while (due := until()) > self._feed.heard_until:
            if self._lost:
                return self._inbox.fail_unfinished(self._lost)
            self._news.clear()
            with suppress(TimeoutError):
                # A socket can die without a word, so even a long wait is checked now and then.
                async with asyncio.timeout(min(due - time.monotonic(), self._agent.patience)):
                    await self._news.wait()
                continue
            try:
                # A post that never shows may lie behind our watermark, if the ids have started again.
                await self._feed.catch_up(from_the_start=self._inbox.lacks_last_echo)
            except CallError as error:
                self._lose(error)
        return None

    def _amend(self) -> list[Reply]:
        for exchange in self._turns:
            exchange.conclude(self._feed.heard_until)
        replies, may_go_on = super()._amend(), False
        for exchange in self._turns:
            if may_go_on:
                exchange.reply.unplaced += exchange.unnamed_messages()
            may_go_on |= not exchange.was_signalled
        if self._turns:
            self._filed_when_amended = self._inbox.filed
        return replies


class DirectLineAgent(DirectLineSettings):
    """A Copilot Studio agent, or any Bot Framework bot, behind Direct Line."""

    safe_to_enter = True
    traits = AgentTraits(
        title="Direct Line",
        icon="radio-tower",
        position=20,
        form=FormHints(
            common=("token_endpoint", "secret", "description"),
            advice={"token_endpoint": "In Copilot Studio, under Channels. Give this or the secret."},
        ),
        addresses=("url", "token_endpoint"),
        not_addresses=("allow_consent", "locale", "patience", "pause", "end_marker"),
        greets=True,
    )

    async def connect(self, context: Context) -> Opener:
        context.secrets.add(self.secret or "")
        return partial(DirectLineSession, self, context, Service(self, context.http), Habits())
