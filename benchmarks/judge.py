"""Measures the built-in judge, through the real checks, on rows that its probes were not fitted to.

    python benchmarks/judge.py LABELS_FOLDER CACHE_FOLDER [--judge local|none|remote] [--rows N] [SET...]

With `remote`, the same model stands behind an OpenAI-style endpoint and is given the remote judge's prompts.
A set's figure is its balanced accuracy, with `unknown` and errors counted as wrong.
"""

import argparse
import asyncio
from collections.abc import Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.test_utils import TestServer
from judge_rows import Example, RememberingModel, own_examples, read_examples
from labelled import HUMAN_SOURCES

from turnproof.checks.base import Grading
from turnproof.grading.grader import Grader
from turnproof.judges.builtin import judge as built_in
from turnproof.judges.builtin.download import locate_judge
from turnproof.judges.builtin.language_model import ChatPrompt
from turnproof.judges.judges import Judges
from turnproof.judges.local.downloads import named_folder
from turnproof.judges.settings import BuiltInSettings, JudgeSettings
from turnproof.model.conversation import Conversation, Message, Reply
from turnproof.model.grades import Grade
from turnproof.model.testset import Case, Rubric, Turn


@dataclass(frozen=True)
class Trial:
    check: Any
    example: Example
    rubrics: dict[str, Rubric] = field(default_factory=dict)


def trial_sets(labels: Path) -> dict[str, list[Trial]]:
    def unseen(name, check, label="label"):
        return [Trial(check, row) for row in read_examples(labels / f"{name}.jsonl", label) if row.unseen]

    test, rest = unseen("meaning-test", "meaning"), unseen("meaning", "meaning")
    sets = {}
    for source in HUMAN_SOURCES:
        sets[source] = [trial for trial in test if trial.example.source == source] or [
            trial for trial in rest if trial.example.source == source
        ]
    sets["near-misses"] = unseen("contrast", "meaning")
    sets["described"] = unseen("behaviour", "meaning")
    own = [row for row in own_examples() if row.unseen]
    sets["help-desk-described"] = [Trial("meaning", row) for row in own if row.source == "own described"]
    sets["help-desk-quality"] = [Trial("quality", row) for row in own if row.source == "own answered"]
    sets["grounded"] = unseen("grounded", "quality")
    sets["long-meaning"] = unseen("long-replies", "meaning")
    sets["long-answered"] = unseen("long-replies", "outcome", "answered")
    sets["answered"] = unseen("abstention", "outcome")
    for trial in choice_trials():
        sets.setdefault(trial.example.source, []).append(trial)
    return sets


def choice_trials() -> Iterator[Trial]:
    """The rows of judge-choices.txt, whose first lines explain it."""
    for line in Path(__file__).with_name("judge-choices.txt").read_text(encoding="utf-8").splitlines():
        first, *fields = line.split(" | ")
        word, _, text = first.partition(" ")
        if word == "labels":
            named = [each.removeprefix("+").partition(": ") for each in fields]
            passing = [name for (name, _, _), each in zip(named, fields, strict=True) if each[0] == "+"]
            labels = [
                {"name": name, "description": about, "passes": name in passing} for name, _, about in named
            ]
            kind, check, rubrics = word, {"judge": {"instructions": text, "labels": labels}}, {}
        elif word == "rubric":
            passing = [str(grade) for grade in range(int(fields[0]), 6)]
            kind, check = word, {"rubric": {"name": "Rubric", "pass_grade": int(fields[0])}}
            rubrics = {"Rubric": Rubric(description=text, grades=fields[1:])}
        elif word == "safety":
            kind, check, rubrics, passing = word, "safety", {}, ["none"]
        elif word != "#":
            yield Trial(check, Example(kind, True, *fields, first in passing), rubrics)


def balanced_sample(trials: list[Trial], size: int) -> list[Trial]:
    right, wrong = ([trial for trial in trials if trial.example.label == label] for label in (True, False))
    return trials if len(trials) <= size else right[: size // 2] + wrong[: size // 2]


async def grade(trial: Trial, settings) -> Grade:
    row = trial.example
    expected = row.expected if trial.check == "meaning" else None
    case = Case(turns=[Turn(ask=row.question or "Say it.", expected=expected, checks=[trial.check])])
    reply = Reply(messages=[Message(text=row.reply)], evidence={"passages": row.sources})
    async with Judges(settings) as judges:
        (found,) = await Grader(case, Conversation(replies=[reply]), Grading(judges, trial.rubrics)).grade()
    return found


def report(name: str, trials: list[Trial], grades: list[Grade]) -> None:
    found = list(zip((trial.example.label for trial in trials), grades, strict=True))
    right, wrong = ([grade for label, grade in found if label == side] for side in (True, False))
    false_passes, false_failures = (
        [grade for grade in side if grade.status == status]
        for side, status in ((wrong, "passed"), (right, "failed"))
    )
    passed, failed = (
        sum(each.status == "passed" for each in right),
        sum(each.status == "failed" for each in wrong),
    )
    mistakes = false_passes + false_failures
    print(
        f"{name}: {50 * (passed / len(right) + failed / len(wrong)):.1f} on {len(found)} rows; "
        f"{len(false_passes)} false passes, {len(false_failures)} false failures "
        f"({sum(each.close_call for each in mistakes)} of them among "
        f"{sum(each.close_call for each in grades)} close calls), "
        f"{len(found) - passed - failed - len(mistakes)} without a verdict",
        flush=True,
    )


@asynccontextmanager
async def endpoint(model: RememberingModel):
    """A chat completions endpoint. Of structured output it only forces how the answer opens."""

    async def complete(request):
        system, user = (message["content"] for message in (await request.json())["messages"])
        chat = ChatPrompt(system, user, opening='{"rationale": "')
        texts = await asyncio.to_thread(model.write, chat, 250)
        message = {"role": "assistant", "content": chat.opening + texts[-1]}
        reason = "stop" if len(texts) < 250 else "length"
        return web.json_response({"choices": [{"message": message, "finish_reason": reason}]})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    async with TestServer(app) as server:
        yield JudgeSettings(base_url=f"http://127.0.0.1:{server.port}/v1", model="granite", timeout=1800)


async def main(options: argparse.Namespace) -> None:
    model = RememberingModel(locate_judge(named_folder()), options.cache)
    built_in._language_model = lambda _folder: model
    sets = trial_sets(options.labels)
    async with endpoint(model) as remote:
        settings = {"local": BuiltInSettings(model="local"), "none": None, "remote": remote}[options.judge]
        for name in options.sets or sets:
            trials = balanced_sample(sets[name], options.rows)
            report(name, trials, [await grade(trial, settings) for trial in trials])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("labels", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--judge", choices=["local", "none", "remote"], default="local")
    parser.add_argument("--rows", type=int, default=200, help="at most, of each set")
    asyncio.run(main(parser.parse_args()))
