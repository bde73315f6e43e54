"""Measures how often a simulated user gives the fact that was asked for.

    python benchmarks/simulated_user.py asked.jsonl [--judge] [--part seen]

Each line has `group`, `facts`, `agent` (the question) and `asks_for` (the facts that it requests).
Groups are split in two by hash. The rules were made from the part `seen`, so only `unseen` counts.
"""

import argparse
import asyncio
import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

from turnproof.judges.judges import Judges
from turnproof.judges.settings import BuiltInSettings
from turnproof.model.conversation import Message, Reply
from turnproof.model.simulation import Simulation
from turnproof.workspace.running.simulation.answering import Answerer, UserMove


def part_of(row: dict[str, Any]) -> str:
    """The half that a row is in."""
    return "unseen" if hashlib.sha256(row["group"].encode()).digest()[0] % 2 else "seen"


async def outcome_of(row: dict[str, Any], judges: Judges) -> str:
    """Whether the user gave what was asked for (or nothing, where nothing fits), another fact, or none."""
    answerer = Answerer(Simulation(facts=row["facts"], until=["not_empty"]), judges)
    answer = await answerer.answer(Reply(messages=[Message(text=row["agent"])]), [], may_insist=False)
    given = {fact.name for fact in answer.facts} if isinstance(answer, UserMove) else set()
    if not given.issubset(row["asks_for"]):
        return "wrong"
    return "right" if given or not row["asks_for"] else "no answer"


async def measure(rows: list[dict[str, Any]], *, with_judge: bool) -> Counter[str]:
    """How many rows had each outcome."""
    async with Judges(BuiltInSettings(model="local") if with_judge else None) as judges:
        return Counter([await outcome_of(row, judges) for row in rows])


def main() -> None:
    """Prints the shares."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--judge", action="store_true", help="use the built-in judge")
    parser.add_argument("--part", choices=("seen", "unseen"), default="unseen")
    arguments = parser.parse_args()
    rows = [json.loads(line) for line in arguments.file.read_text(encoding="utf-8").splitlines()]
    rows = [row for row in rows if part_of(row) == arguments.part]
    for outcome, number in asyncio.run(measure(rows, with_judge=arguments.judge)).most_common():
        print(f"{outcome}: {number} of {len(rows)} ({number / len(rows):.1%})")


if __name__ == "__main__":
    main()
