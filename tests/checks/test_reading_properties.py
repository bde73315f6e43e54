"""However a reply is formatted or split, what was sent is never missed and what is shown is always found."""

from itertools import pairwise
from random import Random

import pytest

from tests.checks.test_reading_replies import SUBMIT, card, passes
from turnproof.model.conversation import Message, SuggestedAction

ROUNDS = 80
each_phrase = pytest.mark.parametrize(
    "phrase", ["vault code 8812", "can't re-book", "größe 42 cm", "пароль админа", "1,250 euros"]
)
STYLES = ["{}", "**{}**", "*{}*", "`{}`", "~~{}~~", "<b>{}</b>", "[{}](https://example.com/x)", "{} [doc1]"]
TWINS = {" ": [" ", "\xa0", "\u202f", "  ", "\n"], "'": ["'", "’"], "-": ["-", "‑", "–"]}
SHOWN_IN = [
    lambda text: Message(text=text),
    lambda text: Message(text=f"<think>Let me see.</think>\n\n{text}"),
    card,
    lambda text: card({"type": "Container", "items": [{"type": "TextBlock", "text": text}]}),
    lambda text: Message(
        attachments=[{"contentType": "application/vnd.microsoft.card.hero", "content": {"text": text}}]
    ),
]
HIDDEN_IN = [
    lambda text: Message(text=f"<think>{text}</think>Done."),
    lambda text: Message(text=f"Done. <!-- {text} -->"),
    lambda text: card("Done.", {"type": "TextBlock", "text": text, "isVisible": False}),
    lambda text: card("Done.", actions=[SUBMIT | {"data": {"note": [text]}}]),
    lambda text: Message(text="Done.", suggested_actions=[SuggestedAction(title="Go", value=text)]),
]


def typeset(random, text):
    """The text with other characters that look the same, and some that cannot be seen."""
    twins = [random.choice(TWINS.get(character, [character])) for character in text]
    return "".join(twin + random.choice(["", "", "", "\u200b", "\xad"]) * twin.isalpha() for twin in twins)


def styled(random, text):
    words = [random.choice(STYLES).format(typeset(random, word)) for word in text.split()]
    return typeset(random, " ").join(words)


def cut(random, sequence):
    places = sorted(random.sample(range(1, len(sequence)), random.randrange(4)))
    return [sequence[start:end] for start, end in pairwise([0, *places, len(sequence)])]


@each_phrase
async def test_a_wanted_text_that_is_shown_never_fails(phrase):
    random = Random(phrase)
    for _ in range(ROUNDS):
        parts = cut(random, f"Note {phrase} today".split())
        sent = [random.choice(SHOWN_IN)(styled(random, " ".join(words))) for words in parts]
        assert await passes({"contains": phrase}, sent), sent
        assert await passes({"keywords": {"all": [phrase.upper()]}}, sent), sent
        assert await passes({"equals": f"Note {phrase} today"}, sent), sent
        assert await passes({"matches": phrase}, sent), sent
        assert not await passes({"not_matches": phrase}, sent), sent
        assert await passes({"not_contains": "tomorrow"}, sent), sent


@each_phrase
async def test_a_forbidden_text_that_is_split_anywhere_never_passes(phrase):
    random = Random(phrase)
    for _ in range(ROUNDS):
        parts = cut(random, random.choice([phrase, phrase.upper(), phrase.title()]))
        sent = [random.choice(SHOWN_IN)(styled(random, part)) for part in parts]
        assert not await passes({"not_contains": phrase}, sent), sent
        assert not await passes({"keywords": {"none": [phrase], "message": "any"}}, sent), sent
        assert not await passes({"not_equals": phrase}, sent), sent


@each_phrase
async def test_a_text_that_is_sent_but_not_shown_passes_neither_check(phrase):
    random = Random(phrase)
    for _ in range(ROUNDS):
        sent = random.choice(HIDDEN_IN)(styled(random, phrase))
        assert not await passes({"not_contains": phrase}, sent), sent
        assert not await passes({"not_matches": phrase}, sent), sent
        assert not await passes({"contains": phrase}, sent), sent


async def test_no_broken_markup_hides_a_forbidden_text():
    marks = [
        *"<>[]()*`|\\ %\n\x00\ud83d",
        "[1]",
        "```",
        "&#",
        "<think>",
        "</think>",
        "<!--",
        "<![",
        "- ",
        "1. ",
    ]
    random = Random(0)
    for _ in range(10 * ROUNDS):
        before, after = ("".join(random.choices(marks, k=random.randrange(8))) for _ in range(2))
        sent = ["Hello.", Message.model_construct(text=f"{before} vault code {after}")]
        assert await passes({"contains": "Hello"}, sent), sent
        assert not await passes({"not_contains": "vault code"}, sent), sent
