"""promptfoo's assertions as checks. One that none of ours equals becomes `incomplete`."""

import csv
import re
from contextlib import suppress
from typing import Any

from turnproof.formats.other_tools.building import mapping_of, number_of, text_of
from turnproof.formats.tables.expectations import items_of, without_equal
from turnproof.model.testset import CheckSpec
from turnproof.model.text import quote

_TEXT_CHECKS = {
    "equals": "equals",
    "contains": "contains",
    "icontains": "contains",
    "starts-with": "starts_with",
    "regex": "matches",
}
_LISTS = ("contains-all", "contains-any", "icontains-all", "icontains-any")
_JUDGED = ("llm-rubric", "model-graded-closedqa", "g-eval")
# In a cell, any other word before a colon is part of a text that the reply must equal.
_OTHER_TYPES = re.compile(
    r"bleu|classifier|cost|factuality|file|gleu|guardrails|javascript|latency|levenshtein|meteor|moderation"
    r"|perplexity|pi|python|ruby|similar|trajectory|webhook|(?:agent|answer|contains|context|conversation"
    r"|finish|is|model|perplexity|rouge|search|skill|tool|trace|word)-.+"
)
_CELL = re.compile(r"(not-)?([a-z][a-z0-9-]*+)(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.S)
_OTHER_METRIC = re.compile(r"(?:cosine|dot|euclidean)[:(]")
_ALIASES = {"grade": "llm-rubric", "fn": "javascript", "eval": "javascript"}
_VARIABLE = re.compile(r"\{\{\s*+(\w++)\s*+\}\}")
_SIMILAR_IN_CONFIG, _SIMILAR_IN_CELL = 0.75, 0.8  # promptfoo's default thresholds


def is_reference(text: str) -> bool:
    """Whether a value names a file or a package that holds the real one."""
    return text.startswith(("file://", "package:", "exec:"))


def filled(template: str, variables: dict[str, Any]) -> str | None:
    """A text with its `{{variables}}` filled in. None if it needs more of the template language than that."""
    values = {name: text_of(variables.get(name)) for name in _VARIABLE.findall(template)}
    rest = _VARIABLE.sub("", template)
    if "{{" in rest or "{%" in rest or not all(values.values()) or any(map(is_reference, values.values())):
        return None
    return _VARIABLE.sub(lambda found: values[found[1]], template)


def assertion_in_cell(cell: str) -> dict[str, Any]:
    """The assertion that a cell of `__expected` spells, such as `contains-any: red,blue`."""
    found = _CELL.fullmatch(cell)
    kind = _ALIASES.get(found[2], found[2]) if found else ""
    if not (found and (kind in (*_TEXT_CHECKS, *_LISTS, *_JUDGED) or _OTHER_TYPES.fullmatch(kind))):
        return {"type": "equals", "value": cell}
    value: Any = (found[4] or "").strip() or None
    if kind == "similar" and _OTHER_METRIC.match(found[4] or ""):
        return {"type": "similar with a metric"}
    if kind in _LISTS and value:
        with suppress(csv.Error):
            value = [
                item.strip() for item in next(csv.reader([value], skipinitialspace=True)) if item.strip()
            ]
    threshold = found[3] or (_SIMILAR_IN_CELL if kind == "similar" else None)
    return {"type": (found[1] or "") + kind, "value": value, "threshold": threshold}


def checks_of(assertion: Any, variables: dict[str, Any], templates: dict[str, Any]) -> list[CheckSpec]:
    """The checks that together say what an assertion says. `templates` are those that a `$ref` may name."""
    assertion = mapping_of(assertion)
    if "$ref" in assertion:
        name = text_of(assertion["$ref"]).removeprefix("#/assertionTemplates/")
        # A template might name itself, so the references within one are not followed.
        return checks_of(templates.get(name), variables, {})
    kind = text_of(assertion.get("type"))
    threshold = number_of(assertion.get("threshold"))
    if number_of(assertion.get("weight")) == 0:
        return []  # promptfoo only measures it, and always passes it.
    if kind == "assert-set" and threshold is None:
        members = items_of(assertion.get("assert"))
        return [check for each in members for check in checks_of(each, variables, templates)]
    what = f"promptfoo's {quote(kind, 60)}" if kind else "An assertion that is defined elsewhere"
    if assertion.keys() & {"transform", "contextTransform", "rubricPrompt"}:
        return [without_equal(f"{what} with its own transform or prompt")]
    value = assertion.get("value")
    if kind.removeprefix("not-") in _LISTS and isinstance(value, str):
        value = [item.strip() for item in (filled(value, variables) or value).split(",")]
    elif isinstance(value, list) and kind.removeprefix("not-") not in (*_LISTS, "g-eval"):
        return [without_equal(f"{what} with a list")]
    texts = [filled(text_of(item), variables) for item in items_of(value)]
    usable = [text for text in texts if text and not is_reference(text)]
    if len(usable) < len(texts):
        return [without_equal(f"{what} with a value that is no plain text")]
    checks = _on_texts(kind, usable, threshold) if usable else _without_value(kind, threshold)
    return checks or [without_equal(what)]


def _on_texts(kind: str, texts: list[str], threshold: float | None) -> list[CheckSpec]:
    base = kind.removeprefix("not-")
    if base in _TEXT_CHECKS or kind in (
        "contains-all",
        "icontains-all",
        "not-contains-any",
        "not-icontains-any",
    ):
        name, ignores_case = _TEXT_CHECKS.get(base, "contains"), base.startswith("icontains")
        if base == kind:
            return [{name: {"text": text, "ignore_case": ignores_case}} for text in texts]
        letter_case = "ignore_case" if ignores_case else "match_case"
        return [{f"not_{name}": {"text": text, letter_case: True}} for text in texts]
    if kind == "icontains-any":
        return [{"keywords": {"any": texts}}]
    if kind == "contains-any":  # `keywords` would ignore the letter case.
        return [{"matches": "|".join(map(re.escape, texts))}]
    if kind in _JUDGED and threshold is None:
        return [{"judge": text} for text in texts]
    if kind in ("factuality", "model-graded-factuality"):
        return [{"meaning": {"text": texts[0]}}]
    if kind == "similar":
        share = _SIMILAR_IN_CONFIG if threshold is None else threshold
        return [{"similarity": {"text": texts[0], "pass_score": round(100 * share, 6)}}]
    return []


def _without_value(kind: str, threshold: float | None) -> list[CheckSpec]:
    if kind == "latency" and threshold:
        return [{"latency": threshold / 1000}]
    if kind == "cost" and threshold:
        return [{"cost": threshold}]
    if kind in ("is-json", "contains-json"):
        return [{"json": {"anywhere": kind == "contains-json"}}]
    if kind in ("is-refusal", "not-is-refusal"):
        return [{"outcome": "not_answered" if kind == "is-refusal" else "answered"}]
    return []
