"""Filing each activity under the turn that it answers.

An activity that names one of our posts in `replyToId` belongs to that post's turn. One that names none
belongs to the turn that was the latest when the service took it in. Where that may be wrong, because an
earlier turn had not been heard to its end, neither turn gets a verdict.
"""

import math
import time
from dataclasses import dataclass

from turnproof.agents.directline.feed import Feed
from turnproof.agents.directline.order import Heard, precedes
from turnproof.agents.directline.silence import Listening
from turnproof.evidence.activities import is_message
from turnproof.evidence.shapes import Activity, at, text
from turnproof.evidence.turns import moment_of
from turnproof.model.advice import advise, joined
from turnproof.model.conversation import CallError, Cause

_OVERTAKEN = joined(
    "But this turn was sent before the agent had finished an earlier one.",
    advise("Give that turn a `wait`, or raise the agent's `pause`.", page="agent"),
)
_AMBIGUOUS = joined(
    "A late message did not say which turn it answers.",
    advise("Give the slow turn a `wait`, or raise the agent's `pause` to its `patience`.", page="agent"),
)
_REPEATED_IDS = (
    "Direct Line gave two turns the same id, so a reply to it may answer either. Run the case again."
)


@dataclass(slots=True)
class _Post:
    exchange: Listening
    sent: Activity
    id: str = ""
    echo: Activity | None = None
    named_at: float = -math.inf
    """When the last message that replies to it came."""

    def follows(self, activity: Activity) -> bool:
        """Whether the service is known to have had the activity before this post."""
        return self.echo is not None and precedes(activity, self.echo)


class Inbox:
    """One conversation's activities, less echoes and duplicates."""

    def __init__(self, user_id: str, opening: Listening, feed: Feed) -> None:
        self.filed = 0
        """How many of the agent's activities it has taken in, typing aside."""
        self._user_id = user_id
        self._feed = feed
        self._opening = opening
        self._posts: dict[str, _Post] = {}  # by their tags, in order
        self._heard = Heard()

    def expect(self, exchange: Listening, tag: str, activity: Activity) -> None:
        """Notes an activity that is about to be posted. Its answer can come before its id does."""
        self._posts[tag] = _Post(exchange, activity)

    def forget(self, tag: str) -> None:
        """The activity was refused."""
        del self._posts[tag]

    def name(self, tag: str, activity_id: str | None) -> None:
        """Notes the id that the service gave a posted activity."""
        post = self._posts[tag]
        if post.id or not activity_id:
            return
        for namesake in self._with_id(activity_id):
            post.exchange.reused_ids.add(activity_id)
            if namesake.named_at > post.exchange.sent:
                for exchange in (namesake.exchange, post.exchange):
                    exchange.fail(CallError(Cause.CHANNEL, _REPEATED_IDS))
        post.id = activity_id
        post.exchange.ids.add(activity_id)

    def echoed(self, tag: str) -> bool:
        """Whether the service has shown the activity to be in the conversation."""
        return self._posts[tag].echo is not None

    @property
    def lacks_last_echo(self) -> bool:
        """Whether the service has yet to show the latest post."""
        return bool(self._posts) and next(reversed(self._posts.values())).echo is None

    def fail_unfinished(self, error: CallError) -> None:
        """Fails each exchange that was not yet known to be whole."""
        for post in self._posts.values():
            if post.exchange.whole_at > self._feed.heard_until:
                post.exchange.fail(error)

    def file(self, activity: Activity, *, polled: bool) -> None:
        """Takes in an activity from the feed."""
        if self._is_echo(activity) or self._is_duplicate(activity, polled=polled):
            return None
        self.filed += activity.get("type") != "typing"
        if not self._posts:
            return self._opening.hear(activity, time.monotonic())
        named = self._with_id(text(activity.get("replyToId")))
        post = _latest_before(activity, named or list(self._posts.values()))
        exchange, live_since = post.exchange, self._feed.live_since
        exchange.missed_typing |= polled or live_since is None or live_since > exchange.sent
        if is_message(activity):
            if named:
                post.named_at = time.monotonic()
                self._note_overtaking(exchange, activity)
            elif post.id or not activity.get("replyToId"):  # or else it may name the id that is yet to come
                self._note_ambiguity(post)
            self._set_welcome_apart(exchange, activity)
        if polled:
            return exchange.hear(activity, self._feed.heard_until, _seconds_between(post.echo, activity))
        return exchange.hear(activity, time.monotonic())

    def _with_id(self, identity: str) -> list[_Post]:
        """Several posts have one id if the service has started its ids again."""
        return [post for post in self._posts.values() if identity and post.id == identity]

    def _is_echo(self, activity: Activity) -> bool:
        tag, identity = text(at(activity, "channelData", "clientActivityID")), text(activity.get("id"))
        if at(activity, "from", "role") != "bot" and not activity.get("replyToId"):
            # A token can carry a user id of its own, which then replaces ours. So the sender proves nothing.
            if tag in self._posts:
                self.name(tag, identity)
                self._posts[tag].echo = activity
                return True
            for post in reversed(self._with_id(identity)):
                if text(post.sent.get("text")) == text(activity.get("text")):
                    post.echo = post.echo or activity
                    return True
        return bool(at(activity, "from", "id") == self._user_id)

    def _is_duplicate(self, activity: Activity, *, polled: bool) -> bool:
        is_new = self._heard.add(activity, (post.echo for post in self._posts.values() if post.echo))
        # Typing on a socket repeats its ids, and is never delivered again.
        return not is_new and (polled or activity.get("type") != "typing")

    def _note_overtaking(self, exchange: Listening, message: Activity) -> None:
        for post in reversed(self._posts.values()):
            if post.exchange is exchange:
                return
            if not post.follows(message):
                post.exchange.doubt = _OVERTAKEN
                exchange.went_on_late()

    def _note_ambiguity(self, filed_under: _Post) -> None:
        """Notes that a message names no turn, so it may answer any earlier turn that was still open."""
        unfinished = []
        for post in self._posts.values():
            if post.exchange is filed_under.exchange:
                break
            if post.exchange.opening and post.exchange.whole_at > time.monotonic():
                unfinished.append(post.exchange)
        if unfinished:
            for exchange in (*unfinished, filed_under.exchange):
                exchange.cannot_be_told_apart(CallError(Cause.CHANNEL, _AMBIGUOUS))

    def _set_welcome_apart(self, exchange: Listening, answer: Activity) -> None:
        """Keeps a welcome message out of the reply. A bot may send one unasked to a new user."""
        if exchange.opening is not self._opening or text(answer.get("replyToId")) not in exchange.ids:
            return
        for earlier in exchange.activities:
            replies_to = text(earlier.get("replyToId"))
            if precedes(answer, earlier) or (replies_to in exchange.ids and is_message(earlier)):
                return
            if replies_to and replies_to not in exchange.ids and replies_to not in self._heard.ids:
                exchange.withdraw(earlier)
                self._opening.keep(earlier)


def _latest_before(activity: Activity, posts: list[_Post]) -> _Post:
    return next((post for post in reversed(posts) if not post.follows(activity)), posts[0])


def _seconds_between(echo: Activity | None, answer: Activity) -> float | None:
    """The time between two activities by the service's clock, which leaves out our polling delay."""
    sent, answered = moment_of(echo or {}), moment_of(answer)
    return (answered - sent).total_seconds() if sent and answered and answered >= sent else None
