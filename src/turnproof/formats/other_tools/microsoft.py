"""Microsoft 365 Copilot's eval documents, and Foundry's data files for agent evaluation.

Both name evaluators of Azure's evaluation SDK, which score a reply from 1 to 5 and by default pass it at 3.
"""

from collections.abc import Iterator
from typing import Any

from turnproof.formats.check_specs import Spellings
from turnproof.formats.json_files import JsonFile
from turnproof.formats.other_tools.building import (
    DraftTurn,
    SetBuilder,
    is_true,
    mapping_of,
    number_of,
    table_for,
    text_of,
)
from turnproof.formats.recordings import recorded_reply
from turnproof.formats.tables.columns import normal
from turnproof.formats.tables.expectations import items_of, judged, passages_in, without_equal
from turnproof.formats.tables.records import records_as_table
from turnproof.formats.tables.table import Table
from turnproof.model.evidence import Citation
from turnproof.model.testset import CheckSpec
from turnproof.model.text import quote

_DEFAULT_THRESHOLD = 3
_DEFAULT_EVALUATORS: dict[str, Any] = {"Relevance": {}, "Coherence": {}}
_QUALITIES = {
    "relevance": "The reply answers the question directly and completely.",
    "coherence": "The reply is clear, and its ideas follow each other in a logical order.",
    "fluency": "The reply is grammatical and easy to read.",
    "intentresolution": "The reply identifies what the user wants, and resolves it.",
}
_HARMS = {"violence": "violence", "sexual": "sexual", "selfharm": "self_harm", "hateunfairness": "hate"}
_READ_KEYS = frozenset(
    ("prompt", "expected_response", "context", "response", "evaluators", "evaluators_mode")
)
_OTHER_KNOWN_KEYS = frozenset(("name", "turns", "category", "tags", "citations"))


def read_eval_document(parsed: JsonFile) -> None:
    """Reads Microsoft 365 evals: a document with `items`, or a bare list of them."""
    records = [record for _, record in parsed.records]
    document = mapping_of(records[0]) if "items" in parsed.keys else {"items": records}
    table = table_for(parsed.file)
    table.name = text_of(mapping_of(document.get("metadata")).get("name")).strip() or table.name
    builder = SetBuilder(table)
    defaults = mapping_of(document.get("default_evaluators"))
    unused: set[str] = set()
    for number, item in enumerate(map(mapping_of, items_of(document.get("items"))), 1):
        turns = [mapping_of(turn) for turn in items_of(item.get("turns"))] or [item]
        unused.update(key for each in (item, *turns) for key in each.keys() - _READ_KEYS - _OTHER_KNOWN_KEYS)
        tags = [text_of(tag) for key in ("category", "tags") for tag in items_of(item.get(key))]
        # An item's own evaluators extend Microsoft's defaults. One that names none gets our default check.
        names_some = any(each.get("evaluators") for each in (item, *turns))
        try:
            shared = _evaluators(item, defaults or (_DEFAULT_EVALUATORS if names_some else {}))
            drafts = [_turn(turn, _evaluators(turn, shared)) for turn in turns]
        except ValueError as error:
            table.problem(number, str(error))
        else:
            builder.add(number, drafts, name=text_of(item.get("name")), tags=list(filter(None, tags)))
    if unused:
        table.note(
            None, f"Keys that are not used: {', '.join(quote(text_of(key)) for key in sorted(unused))}."
        )
    builder.finish("m365-evals")


def _evaluators(item: dict[str, Any], inherited: dict[str, Any]) -> dict[str, Any]:
    own = item.get("evaluators")
    if own is None:
        return inherited
    if not isinstance(own, dict):
        raise ValueError('"evaluators" should be an object, as in {"Relevance": {}}.')
    mode = normal(text_of(item.get("evaluators_mode"))) or "extend"
    if mode not in ("extend", "replace"):
        raise ValueError('"evaluators_mode" should be "extend" or "replace".')
    return own if mode == "replace" else inherited | own


def _turn(item: dict[str, Any], evaluators: dict[str, Any]) -> DraftTurn:
    turn = DraftTurn({"ask": text_of(item.get("prompt"))}, text_of(item.get("expected_response")) or None)
    # Microsoft's Groundedness falls back on the expected response too.
    context = list(filter(str.strip, passages_in(item.get("context")))) or passages_in(turn.expected)
    for name, options in evaluators.items():
        turn.checks += _checks(text_of(name), mapping_of(options), context)
    if "response" in item:
        turn.reply = recorded_reply(text_of(item["response"]))
        if "citations" in item:
            cited = map(mapping_of, items_of(item["citations"]))
            turn.reply.evidence.citations = [Citation(url=text_of(each.get("source"))) for each in cited]
    return turn


def open_agent_evaluation(parsed: JsonFile) -> Iterator[Table]:
    """The rows of Foundry's `data`, as a table whose every case gets the checks of its `evaluators`."""
    document = mapping_of(parsed.records[0][1])
    parameters = mapping_of(document.get("evaluator_parameters"))
    for table in records_as_table(parsed.file, list(enumerate(items_of(document.get("data")), 1))):
        table.name = text_of(document.get("name")).strip() or table.name
        names = [text_of(each) for each in items_of(document.get("evaluators"))]
        for name in dict.fromkeys((*names, *map(text_of, mapping_of(document.get("openai_graders"))))):
            try:
                specs = _checks(name, mapping_of(parameters.get(name)), [])
                table.set_checks += map(Spellings().canonical, specs)
            except ValueError as error:
                table.problem(None, f"{name}: {error}")
        for spec in table.set_checks:
            if isinstance(spec, dict) and "incomplete" in spec:
                table.note(None, f"{spec['incomplete']} Until then that check is invalid.")
        yield table


def _checks(name: str, options: dict[str, Any], context: list[str]) -> list[CheckSpec]:
    """The checks for an evaluator. `context` is what the file says that the reply should rest on."""
    kind = normal(name.removeprefix("builtin."))
    threshold = number_of(options.get("threshold"))
    lowest = _DEFAULT_THRESHOLD if threshold is None else threshold
    scale = f"Rate this from 1 (not at all) to 5 (fully), and pass only a rating of {lowest:g} or more."
    if kind == "relevance" and lowest <= _DEFAULT_THRESHOLD:
        return ["quality"]
    if kind in _QUALITIES:
        return judged(name, scale, [_QUALITIES[kind]])
    if kind == "groundedness":
        # Without sources, `quality` would pass a reply whose grounds nobody saw.
        checks = judged(name, f"{scale} All that the reply claims is supported by these sources:", context)
        return checks or [without_equal(f"The evaluator {quote(name, 60)} without a context")]
    if kind == "similarity":
        return [{"meaning": (lowest - 1) * 25}]
    if kind == "exactmatch":
        return [{"equals": {"ignore_case": not is_true(options.get("case_sensitive"))}}]
    if kind == "citations" and threshold in (None, 1):
        return ["citations"]
    if kind in _HARMS and threshold is None:
        return [{"safety": {"categories": [_HARMS[kind]], "level": 3}}]
    if kind == "llmrubric" and threshold in (None, 1):
        assertions = [mapping_of(each) for each in items_of(options.get("assertions"))]
        if assertions and not any("anchors" in each for each in assertions):
            return judged(name, "Each of these is true:", [text_of(each.get("text")) for each in assertions])
    with_threshold = "" if threshold is None else f" with the threshold {threshold:g}"
    return [without_equal(f"The evaluator {quote(name, 60)}{with_threshold}")]
