"""Plans from documents."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import PurePosixPath

from turnproof.formats.knowledge.contents import DocumentPassage, QuestionAndAnswer, pairs_in, passages_in
from turnproof.formats.knowledge.reading import read_document
from turnproof.generate import prompts
from turnproof.generate.likeness import wording
from turnproof.generate.request import Note, Request
from turnproof.generate.slots import Brief, DraftPlan, Ready, Slot, in_turn, spread
from turnproof.generate.sources import Sources
from turnproof.model.base import MAX_CASES, MAX_MESSAGE_CHARACTERS
from turnproof.model.errors import BadInput, TurnproofError
from turnproof.model.testset import Case, CheckSpec, Turn
from turnproof.model.text import count, quote

WRITTEN_BY_DEFAULT = 20
_CHARACTERS_A_QUESTION = 150


@dataclass(slots=True)
class _Document:
    lane: int
    name: str
    pairs: list[QuestionAndAnswer]
    passages: list[DocumentPassage]

    def slots(self, items: Sequence[QuestionAndAnswer | DocumentPassage]) -> Iterator[Slot]:
        """Each item once, spread over the document, before any passage gives a second question."""
        again = []
        for item in spread(items):
            if isinstance(item, QuestionAndAnswer):
                yield self.ready(item)
            else:
                yield (brief := self._brief(item))
                again.append(brief.slots(len(item.text) // _CHARACTERS_A_QUESTION))
        yield from in_turn(again)

    def ready(self, pair: QuestionAndAnswer) -> Ready:
        """The case for a question of the document's own."""
        source = f"{self.name}, {pair.place}: {pair.question}\n{pair.answer}"
        return Ready(
            (self.lane, pair.position), _case(source, [Turn(ask=pair.question, expected=pair.answer)])
        )

    def _brief(self, passage: DocumentPassage) -> Brief:
        label = f"{self.name}, {passage.place}"
        material = {
            "document": PurePosixPath(self.name).name,
            "section": passage.heading,
            "passage": passage.text,
        }
        as_case = partial(_case, f"{label}: {passage.text}")
        return Brief((self.lane, passage.position), label, prompts.KNOWLEDGE, material, as_case)


def _case(source: str, turns: list[Turn]) -> Case:
    checks: list[CheckSpec] = ["meaning"]
    return Case(source=source, turns=turns, checks=checks)


def plan_knowledge(sources: Sources, request: Request, has_judge: bool) -> DraftPlan:
    """Questions spread evenly over the documents, and over the length of each."""
    documents, notes = list(_read(sources, all_passages=bool(request.conversations))), sources.notes
    _drop_unusable_pairs(documents, notes)
    if not has_judge:
        for document in documents:
            if document.passages:
                prose = count(len(document.passages), "passage")
                notes.append(
                    Note("skipped", f"{document.name}: {prose} of prose left out, as there is no judge.")
                )
            document.passages = []
    pairs, writes = sum(len(each.pairs) for each in documents), any(each.passages for each in documents)
    slots: Iterator[Slot]
    if request.count:
        merged = (sorted(_items(each), key=lambda item: item.position) for each in documents)
        slots = in_turn(each.slots(items) for each, items in zip(documents, merged, strict=True))
    else:
        own = in_turn(map(each.ready, each.pairs) for each in documents)
        slots = chain(own, in_turn(each.slots(each.passages) for each in documents))
    wanted = request.count or pairs + WRITTEN_BY_DEFAULT * writes
    if wanted > MAX_CASES:
        notes.append(Note("fewer", f"The documents have {pairs:,} questions, and a set holds {MAX_CASES:,}."))
    title = PurePosixPath(documents[0].name).stem if len(documents) == 1 else "Knowledge"
    why = (
        "The documents give no more."
        if writes
        else f"The documents hold {count(pairs, 'answered question')}."
    )
    return DraftPlan("knowledge", title, slots, min(wanted, MAX_CASES), writes, notes, why)


def _items(document: _Document) -> list[QuestionAndAnswer | DocumentPassage]:
    return [*document.pairs, *document.passages]


def _read(sources: Sources, *, all_passages: bool) -> Iterator[_Document]:
    names = sources.chosen_files(sources.documents)
    if not names:
        pointers = ", ".join(quote(each.name, 80) for each in sources.agent.knowledge)
        elsewhere = (
            f" The agent's definition only points to {pointers}: download from there." if pointers else ""
        )
        raise TurnproofError(
            f"There is no document. Give text, Markdown, Word, Excel or PDF files.{elsewhere}"
        )
    sources.note_other_files()
    for lane, name in enumerate(names):
        try:
            blocks, remarks = read_document(sources.bundle, name)
        except BadInput as error:
            # One bad file in a folder need not stop the rest. One that was named must not go unnoticed.
            if "/" not in name or sources.bundle.is_overdrawn:
                raise
            sources.notes.append(Note("skipped", f"Left out {error.problems[0]}"))
            continue
        sources.notes += [Note("skipped", str(remark)) for remark in remarks]
        pairs, taken = ([], set[int]()) if all_passages else pairs_in(blocks)
        yield _Document(lane, name, pairs, list(passages_in(blocks, taken)))


def _drop_unusable_pairs(documents: Sequence[_Document], notes: list[Note]) -> None:
    """A question with two answers depends on the section that it stands in, which the agent is not told."""
    answers: defaultdict[str, set[str]] = defaultdict(set)
    keys = [[wording(pair.question) for pair in document.pairs] for document in documents]
    for document, questions in zip(documents, keys, strict=True):
        for pair, question in zip(document.pairs, questions, strict=True):
            answers[question].update([pair.answer] if pair.answer else [])
    doubtful = {key for key, own in answers.items() if len(own) > 1 and len(set(map(wording, own))) > 1}
    for document, questions in zip(documents, keys, strict=True):
        pairs, document.pairs = document.pairs, []
        for pair, question in zip(pairs, questions, strict=True):
            if fault := _fault(pair, is_doubtful=question in doubtful):
                what = f"{quote(pair.question, 100)} ({document.name}, {pair.place})"
                notes.append(Note("skipped", f"Left out {what}: {fault}."))
            else:
                document.pairs.append(pair)


def _fault(pair: QuestionAndAnswer, *, is_doubtful: bool) -> str | None:
    if not pair.answer:
        return "it has no answer"
    if max(len(pair.question), len(pair.answer)) > MAX_MESSAGE_CHARACTERS:
        return f"it is longer than {MAX_MESSAGE_CHARACTERS:,} characters"
    return "it has another answer elsewhere" if is_doubtful else None
