"""Keeping a judge's paraphrases with their set.

A turn holds them in `vary.written`, so they go wherever its set goes. Turnproof never rewrites a person's own
file, so those of a set that is run from a file are kept beside it, in `FILE.paraphrases`: a JSON object from
each question to its paraphrases, to be committed with the set.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import TypeAdapter

from turnproof.formats.files import decode_text, read_bytes, refusal, write_atomically
from turnproof.model.testset import Case, Turn

Paraphrases = Mapping[str, list[str]]


def _beside(path: Path) -> Path:
    return path.with_name(f"{path.name}.paraphrases")


def read_beside(path: Path) -> dict[str, list[str]]:
    """The paraphrases that are kept beside a set's file."""
    file = _beside(path)
    if not file.exists():
        return {}
    try:
        return TypeAdapter(dict[str, list[str]]).validate_json(decode_text(read_bytes(file), str(file)))
    except ValueError:
        message = "this should be JSON with a list of texts for each question. Mend it, or delete it."
        raise refusal(str(file), message) from None


def write_beside(path: Path, paraphrases: Paraphrases) -> Path:
    """Adds paraphrases to those beside a set's file, and says where that is."""
    text = json.dumps({**read_beside(path), **paraphrases}, ensure_ascii=False, indent=2, sort_keys=True)
    write_atomically(_beside(path), [f"{text}\n".encode()])
    return _beside(path)


def lacking(cases: Iterable[Case]) -> list[Turn]:
    """The turns that ask for more paraphrases than they hold."""
    return [turn for case in cases for turn in case.turns if turn.lacks_paraphrases]


def give_paraphrases(cases: Iterable[Case], paraphrases: Paraphrases) -> None:
    """Gives each turn that lacks paraphrases those of its question, in place."""
    for turn in lacking(cases):
        if turn.vary and turn.ask and turn.ask in paraphrases:
            written = list(dict.fromkeys([*turn.paraphrases, *paraphrases[turn.ask]]))
            turn.vary = turn.vary.model_copy(update={"written": written, "written_for": turn.ask})
