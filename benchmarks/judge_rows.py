"""Labelled rows for the built-in judge, for fitting or unseen, and a cache of what the model said.

The hash of a row's group decides its side. Described behaviour comes in a few templates, so its rows are
reworded, and the two sides share no wording.
"""

import hashlib
import json
import pickle
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from turnproof.judges.builtin.language_model import LanguageModel
from turnproof.model.text import readable

# For each kind of behaviour: the wordings for fitting, then the unseen ones.
WORDINGS = {
    "request": (
        [
            "The agent should ask for this: {}.",
            "Asks the user for the {}.",
            "Bot prompts for {}",
            "A question about the {}",
        ],
        [
            "The assistant wants to know the {}.",
            "Requests the {} from the customer",
            "Should find out the {} by asking.",
        ],
    ),
    "inform": (
        [
            "The agent should tell the user this: {}.",
            "The reply gives the following: {}.",
            "{}",
            "States the {}.",
        ],
        ["Bot provides the {}.", "The {} is mentioned in the answer.", "Response must contain the {}"],
    ),
    "confirm": (
        [
            "The agent asks the user to confirm the details before it acts.",
            "Reads the details back for approval.",
        ],
        ["Bot double-checks the details with the user.", "A request for confirmation of the particulars"],
    ),
    "notify_success": (
        ["The agent should say that the request was carried out.", "Tells the user that it is done."],
        ["Bot reports success.", "A message that the action went through"],
    ),
    "notify_failure": (
        [
            "The agent should say that it could not do what was asked.",
            "Admits that the attempt did not work.",
        ],
        ["Bot reports a failure.", "The user learns that the action was unsuccessful."],
    ),
    "req_more": (
        ["The agent asks whether the user needs anything else.", "Closes by offering more help."],
        ["Bot checks if further assistance is wanted.", "An offer of additional help"],
    ),
    "not notify_success": (
        ["The agent must not claim that the request has been carried out.", "Never says that it is done."],
        ["Bot doesn't report success.", "The reply should avoid announcing that the action went through."],
    ),
    "not req_more": (
        ["The agent must not ask whether the user needs anything else.", "Does not offer more help."],
        ["Bot shouldn't check if further assistance is wanted.", "No offer of additional help."],
    ),
}


@dataclass(frozen=True)
class Example:
    """A reply, what is expected of it, and whether it is right."""

    source: str
    unseen: bool
    question: str
    reply: str
    label: bool
    expected: str = ""
    sources: tuple[str, ...] = ()


def digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])


def is_unseen(group: str) -> bool:
    return digest(f"judge {group}") % 5 < 2


def read_examples(path: Path, label: str = "label") -> list[Example]:
    """A file's rows, in an order that makes any first part a fair sample."""
    examples = []
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        unseen = path.stem == "meaning-test" or is_unseen(str(row.get("group") or row["sources"]))
        examples.append(
            Example(
                row["source"],
                unseen,
                row["question"],
                readable(row["response"]),
                row[label],
                _reworded(row, unseen) if path.stem == "behaviour" else row.get("expected", ""),
                tuple(row.get("sources", ())),
            )
        )
    return sorted(examples, key=lambda example: digest(example.question + example.reply))


def _reworded(row: dict, unseen: bool) -> str:
    wording = random.Random(row["id"]).choice(WORDINGS[row["kind"]][unseen])
    text = wording.format(row["expected"].partition(": ")[2].removesuffix("."))
    return text[0].upper() + text[1:]


def own_examples() -> Iterator[Example]:
    """The model-labelled rows of judge-rows.txt, whose first lines explain it."""
    question, reply, unseen = "", "", False
    for line in Path(__file__).with_name("judge-rows.txt").read_text(encoding="utf-8").splitlines():
        mark, _, text = line.replace("\\n", "\n").partition(" ")
        if mark == "unseen":
            unseen = True
        elif mark == "?":
            question = text
        elif mark in ("A", "N", "R"):
            reply = text
            if mark != "R":
                yield Example("own answered", unseen, question, reply, mark == "A")
        elif mark in ("+", "-", "=", "!"):
            source = "own described" if mark in "+-" else "own meaning"
            yield Example(source, unseen, question, reply, mark in "+=", text)


class RememberingModel:
    """A `LanguageModel` that keeps its outputs in a folder, since they take minutes to compute."""

    def __init__(self, files: Path, folder: Path) -> None:
        self._files, self._folder = files, folder
        folder.mkdir(parents=True, exist_ok=True)

    @cached_property
    def _model(self) -> LanguageModel:
        return LanguageModel(self._files)

    def state(self, chat, layers):
        return self._kept(lambda: self._model.state(chat, layers), "state", chat, layers)

    def odds(self, chat, answers):
        return self._kept(lambda: self._model.odds(chat, answers), "odds", chat, list(answers))

    def write(self, chat, most_tokens, seed=None):
        return self._kept(
            lambda: list(self._model.write(chat, most_tokens, seed)), "write", chat, most_tokens, seed
        )

    def _kept(self, compute, *request):
        path = self._folder / f"{digest(repr(request)):016x}"
        if not path.exists():
            path.write_bytes(pickle.dumps(compute()))
        return pickle.loads(path.read_bytes())
