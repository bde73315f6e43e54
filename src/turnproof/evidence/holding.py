"""Telling a holding message, such as "One moment…", from an answer."""

import re

from turnproof.model.conversation import Message
from turnproof.model.reading.messages import Reading
from turnproof.model.text import folded

# Wording never shortens a wait, so a language that is missing here still gets the full patience.
_HOLDING = re.compile(
    r"(\.\.\.|…)\W*$"
    r"|\b(one|a|un|einen|um|een|ett) (moment|instant|attimo|ögonblick|second\b(?! \w)|sec\b|minute\b(?! \w))"
    r"|\b(please wait|hold on|hang on|bear with|still working|working on (it|that))\b"
    r"|\b(give me|just|wait) (a|one) (second|minute) (while|please|to (check|look|find))\b"
    r"|\blet me (check|look|find|see)\b"
    r"|(^|\b(i['’]m|i am|now|still) )(checking|fetching|looking|retrieving|searching)"
    r" (the|your|that|for|up)\b"
    r"|\b(patientez|patienter|bitte warten|espere|aguarde|attendere|attendi|segundito|segundinho)\b"
    r"|\b(секундочку|минуточку|минутку|подождите|один момент)\b|お待ち|稍[等候]|잠시"
)
# The same words in an answer: "It takes a moment to arrive", "Please wait 3 days", "Hold on to the receipt".
_ADVICE = re.compile(
    r"\btakes? (a|one) (moment|minute|second) (to|for)\b(?! (me|us|check|look|find|fetch|search)\b)"
    r"|\bplease wait (for |up to |about )?\d+ (\w+ )?(minutes|hours?|days?|weeks?)\b"
    r"|\b(hold|hang) on to\b"
    r"|\bat (a|one) moment\b|\b(a|one) moment (of (?!your|patience)|ago\b|later\b)"
    r"|\b(thanks|thank you) for waiting (a|one) moment\b"
    r"|^(checking|searching) (the|your) \w+ (is (free|easy|simple)|costs)\b"
)
_LONGEST_HOLDING_MESSAGE = 160
_CONTROLS = re.compile(r"'(Action\.|Input\.|buttons')")

STILL_HOLDING = (
    "But the last message sounds as if more was to come. If the agent is slow, give the turn a `wait`. "
    "If that was its whole answer, give the agent an `end_marker`."
)


def asks(message: Message) -> bool:
    """Whether the message leaves the next word to the user."""
    question = message.text.rstrip("*_ \n").endswith(("?", "？", "؟"))
    return question or bool(message.attachments or message.suggested_actions)


def sounds_like_holding(message: Message) -> bool:
    """Whether the message says that the answer is still to come."""
    if message.attachments and not _CONTROLS.search(repr(message.attachments)):
        # A card with nothing to press or fill in is only another way to show words.
        words = Reading([message]).shown
        message = Message(text=words, suggested_actions=message.suggested_actions)
    if len(message.text) > _LONGEST_HOLDING_MESSAGE or asks(message):
        return False
    words = folded(message.text.replace("_", " "))
    return bool(_HOLDING.search(_ADVICE.sub("", words)))
