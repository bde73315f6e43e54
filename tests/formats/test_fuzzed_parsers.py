"""The parsers that Turnproof has of its own give a result or a refusal for any input, and soon.

Number formats are fuzzed in `test_number_formats.py`, and Studio's files in `test_damaged_files.py`.
"""

import asyncio
import json
import random
import re
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest

from tests.formats.test_damaged_files import damaged
from tests.formats.test_other_tools import SAMPLES
from turnproof.formats.tables.number_formats import shown
from turnproof.formats.yaml_json import Document
from turnproof.model.conversation import Message, Reply
from turnproof.model.errors import BadInput
from turnproof.net.sse import read_events

ROUNDS = 80
ODD_VALUES = [None, True, -1, 1e308, "", " ", "\ud800", "{{x}}", [], [[]], [None], ["a", 1], {}, {"role": {}}]
YAML_PIECES = [
    *"[]{},:?#|>'\"\t\n",
    "- ",
    ": ",
    "\n  ",
    "&a ",
    "*a",
    "<<: ",
    "!!set ",
    "---\n",
    "keywords",
    "1",
    "000",
]
MESSAGE_PIECES = [
    *"*_`~|[]()<>#\\\n &;:\u200b【】†",
    *(
        "<think>",
        "</think>",
        "<!--",
        "-->",
        "<![",
        "<a href='",
        "<script>",
        "```",
        "[1]",
        "[^1]",
        "[1]: ",
        "&#x",
    ),
    *("[doc1]", "\ue200", "cite", "%2", "\\u00", "9" * 30, "word"),
]


def mixture(pieces, chance):
    return "".join(chance.choices(pieces, k=chance.randint(1, 25)))


def with_an_odd_value(data, chance):
    if not (data and isinstance(data, dict | list)) or chance.random() < 0.15:
        return chance.choice(ODD_VALUES)
    changed = data.copy()
    key = chance.choice(list(data) if isinstance(data, dict) else range(len(data)))
    changed[key] = with_an_odd_value(data[key], chance)
    return changed


def read_and_store(read, content, name):
    with suppress(BadInput):
        imported = read(content, name)
        assert all(each.model_dump_json() for each in (*imported.sets, *imported.recorded))


def read_every_form(text):
    card = {"contentType": "application/vnd.microsoft.card.hero", "content": {"text": text}}
    reading = Reply(messages=[Message(text=text, attachments=[card])]).reading
    forms = [reading.written, reading.shown, reading.with_hidden_text, *reading.visible_forms()]
    return forms + [line for lines in reading.sent_lines() for line in lines]


@pytest.mark.parametrize("name", SAMPLES)
def test_another_tools_damaged_file_is_read_or_refused(read, name):
    chance = random.Random(name)
    for _ in range(ROUNDS):
        read_and_store(read, damaged(SAMPLES[name][0].encode(), chance), name)


@pytest.mark.parametrize("name", [name for name in SAMPLES if not name.endswith((".csv", ".txt"))])
def test_a_value_of_the_wrong_kind_is_read_or_refused(read, name):
    chance, text = random.Random(name), SAMPLES[name][0]
    data = Document(name, text.splitlines()[0] if name.endswith(".jsonl") else text).data
    for _ in range(ROUNDS):
        read_and_store(read, json.dumps(with_an_odd_value(data, chance)), "set.json")


def test_any_yaml_is_built_or_refused(read):
    chance = random.Random(1)
    for _ in range(10 * ROUNDS):
        read_and_store(read, chance.choice(("", "cases:\n- ")) + mixture(YAML_PIECES, chance), "set.yaml")


def test_any_message_can_be_read():
    chance = random.Random(2)
    for _ in range(10 * ROUNDS):
        assert all(isinstance(form, str) for form in read_every_form(mixture(MESSAGE_PIECES, chance)))


def test_an_event_stream_reads_the_same_however_it_is_cut():
    async def events(chunks):
        async def arriving():
            for chunk in chunks:
                yield chunk

        answer = SimpleNamespace(content=SimpleNamespace(iter_any=arriving))
        return [event async for event in read_events(answer)]

    async def compare():
        chance, pieces = (
            random.Random(3),
            ["data:", "event:", " ", ":", "\n", "\n\n", "\r", "\r\n", "é", "\x0b", "\0"],
        )
        for _ in range(10 * ROUNDS):
            stream = mixture(pieces, chance).encode() + chance.choice((b"", b"\xff\n\n"))
            chunks = re.findall(b"(?s).{1,%d}" % chance.randint(1, 5), stream)
            assert await events(chunks) == await events([stream])

    asyncio.run(compare())


def test_no_repeated_sign_takes_long(read):
    """A pattern that backtracks needs minutes for a text of this length, and a linear one milliseconds."""
    readers = [
        (MESSAGE_PIECES, read_every_form),
        (YAML_PIECES, lambda text: read_and_store(read, text, "set.yaml")),
        ([*'0#?,"[\\_*', "E+"], lambda code: shown(1234.5, code)),
        (
            ["{{", "A_", "a.", "*", "!", "|"],
            lambda text: read_and_store(read, f"#me\nHi\n#bot\n{text}", "a.txt"),
        ),
        (["{{", "a-", "[", "[{"], lambda text: read_and_store(read, f"input,__expected\nHi,{text}", "a.csv")),
    ]
    for pieces, reader in readers:
        for piece in pieces:
            started = time.process_time()
            reader(piece * (20_000 // len(piece)))
            assert time.process_time() - started < 2, piece
