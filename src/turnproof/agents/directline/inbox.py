"""Filing each activity under the turn that it answers."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from turnproof.agents.directline.feed import Feed
from turnproof.agents.directline.silence import Listening
from turnproof.evidence.activities import is_message
from turnproof.evidence.shapes import Activity, at, text
from turnproof.model.conversation import CallError, Cause

_OVERTAKEN = (
    "But this turn was sent before the agent had finished an earlier one. Give that turn a `wait`, "
    "or raise the agent's `pause`."
)
_AMBIGUOUS = (
    "A late message did not say which turn it answers. Give the slow turn a `wait`, "
    "or raise the agent's `pause` to its `patience`."
)


@dataclass(slots=True)
class _Post:
    exchange: Listening
    echo: Activity | None = None


class Inbox:
    """It drops echoes and duplicates. What names no turn belongs to the latest."""

    def __init__(self, user_id: str, opening: Listening, feed: Feed) -> None:
        self._user_id = user_id
        self._feed = feed
        self._opening = opening
        self._posts: dict[str, _Post] = {}  # by their tags, in order
        self._by_id: dict[str, _Post] = {}
        self._seen: set[str] = set()

    def expect(self, exchange: Listening, tag: str) -> None:
        """Notes an activity that is about to be posted. Its answer can come before its id does."""
        self._posts[tag] = _Post(exchange)

    def forget(self, tag: str) -> None:
        """The activity was refused."""
        del self._posts[tag]

    def name(self, tag: str, activity_id: str | None) -> None:
        """Notes the id that the service gave a posted activity."""
        if activity_id:
            self._by_id[activity_id] = self._posts[tag]
            self._posts[tag].exchange.ids.add(activity_id)

    def echoed(self, tag: str) -> bool:
        """Whether the service has shown the activity to be in the conversation."""
        return self._posts[tag].echo is not None

    def fail_unfinished(self, error: CallError) -> None:
        """Fails each exchange that was not yet known to be whole."""
        for post in self._posts.values():
            if post.exchange.whole_at > self._feed.heard_until:
                post.exchange.fail(error)

    def file(self, activity: Activity, *, polled: bool) -> None:
        """Takes in an activity from the feed."""
        if self._is_echo(activity) or self._is_duplicate(activity):
            return None
        if not self._posts:
            return self._opening.hear(activity, time.monotonic())
        latest = next(reversed(self._posts.values()))
        post = self._by_id.get(text(activity.get("replyToId")), latest)
        exchange, live_since = post.exchange, self._feed.live_since
        exchange.missed_typing |= polled or live_since is None or live_since > exchange.sent
        if is_message(activity):
            self._note_overtaking(exchange)
            if exchange.is_named and text(activity.get("replyToId")) not in self._by_id:
                self._note_ambiguity(exchange)
            self._set_welcome_apart(exchange, activity)
        if polled:
            return exchange.hear(activity, self._feed.heard_until, _seconds_between(post.echo, activity))
        return exchange.hear(activity, time.monotonic())

    def _is_echo(self, activity: Activity) -> bool:
        # A token can carry a user id of its own, which then replaces ours.
        sender, tag = at(activity, "from", "id"), text(at(activity, "channelData", "clientActivityID"))
        identity = text(activity.get("id"))
        if tag in self._posts and at(activity, "from", "role") != "bot" and not activity.get("replyToId"):
            self.name(tag, identity)
        elif identity not in self._by_id:
            return bool(sender == self._user_id)
        if post := self._by_id.get(identity):
            post.echo = activity
        return True

    def _is_duplicate(self, activity: Activity) -> bool:
        identity = text(activity.get("id"))
        if not identity or activity.get("type") == "typing":  # typing repeats its ids
            return False
        seen = identity in self._seen
        self._seen.add(identity)
        return seen

    def _note_overtaking(self, exchange: Listening) -> None:
        for post in reversed(self._posts.values()):
            if post.exchange is exchange:
                return
            post.exchange.doubt = _OVERTAKEN
            exchange.went_on_late()

    def _note_ambiguity(self, latest: Listening) -> None:
        """A message names no turn, although the latest turn's own have named it."""
        earlier = {post.exchange for post in self._posts.values() if post.exchange.opening} - {latest}
        unfinished = [exchange for exchange in earlier if exchange.whole_at > time.monotonic()]
        for exchange in (*unfinished, latest) if unfinished else ():
            exchange.cannot_be_told_apart(CallError(Cause.CHANNEL, _AMBIGUOUS))

    def _set_welcome_apart(self, exchange: Listening, answer: Activity) -> None:
        """A bot may welcome a new user unasked, in reply to an activity that no client sees."""
        if exchange.opening is not self._opening or text(answer.get("replyToId")) not in exchange.ids:
            return
        for earlier in exchange.activities:
            replies_to = text(earlier.get("replyToId"))
            if replies_to in exchange.ids and is_message(earlier):
                return
            if replies_to and replies_to not in exchange.ids and replies_to not in self._seen:
                exchange.withdraw(earlier)
                self._opening.keep(earlier)


def _seconds_between(echo: Activity | None, answer: Activity) -> float | None:
    """By the service's clock, which knows nothing of our waits between polls."""
    with suppress(ValueError, TypeError):
        sent, answered = (datetime.fromisoformat(at(each, "timestamp")) for each in (echo, answer))
        if answered >= sent:
            return (answered - sent).total_seconds()
    return None
