"""The columns that evaluation data sets add to a question: facts, forbidden texts, sources, tools, context.

Ragas, DeepEval, Foundry and many home-made tables share these columns under slightly different names. Some
say what a reply must be like, and become checks. Others say what the agent did, and become evidence.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from turnproof.formats.tables.cells import read_list
from turnproof.model.base import as_data
from turnproof.model.evidence import Evidence, ToolCall
from turnproof.model.testset import CheckSpec
from turnproof.model.text import quote

_NOTHING = frozenset(("n/a", "na", "none", "-", "–", "—"))
_ARGUMENT_KEYS = ("arguments", "args", "input_parameters", "inputParameters", "input", "parameters")
_TEXT_KEYS = ("text", "content", "context", "page_content", "citations")
_FILE_OR_ADDRESS = re.compile(r"https?://\S+|.+\.[A-Za-z]{2,5}")
_ITEM_END = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|\})(\s++(?=['"{]))?""", re.S)


def structured(cell: str) -> Any:
    """The list or mapping in a cell, as JSON or as Python prints it. Any other cell stays a text."""
    if not cell.startswith(("[", "{")):
        return cell
    with suppress(ValueError, RecursionError):
        return as_data(json.loads(cell))
    # pandas and Ragas save a list as Python prints it. `literal_eval` reads values and runs nothing.
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # NumPy prints no commas, and Python would read ['a' 'b'] as ['ab'].
        parted = _ITEM_END.sub(lambda found: found[1] + ("," if found[2] else ""), cell)
        return as_data(json.loads(json.dumps(ast.literal_eval(parted))))
    return cell


def read_ground_truths(cell: str) -> str | None:
    """The expected response in Ragas's older column, whose every cell is a list."""
    texts = _filled(structured(cell)) if cell.startswith(("['", '["', "[]")) else [cell]
    if len(texts) > 1:
        raise ValueError("it lists several texts. Give one.")
    return texts[0] if texts else None


def items_of(value: Any) -> list[Any]:
    """A list, of which a file may write a single item without its brackets."""
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def whole_characters(text: str) -> str:
    """The text without the half of an emoji that a cut log may hold, which nothing can store."""
    return str(text) if text.isascii() else text.encode(errors="replace").decode()


def passages_in(value: Any) -> list[str]:
    """The retrieved texts in one text, in a list of them, or in objects that each hold one."""
    if isinstance(value, list):
        return [passage for item in value for passage in passages_in(item)]
    if value and isinstance(value, dict):
        holder = next((key for key in _TEXT_KEYS if key in value), None)
        return passages_in(value[holder] if holder else json.dumps(value, ensure_ascii=False))
    return [whole_characters(str(value))] if value else []


def tool_call(item: Any) -> ToolCall:
    """A call from its name, or from an object as OpenAI, Anthropic, Foundry, DeepEval or Ragas write it."""
    if isinstance(item, str | int):
        return ToolCall(name=whole_characters(str(item)))
    call = item
    for wrapper in ("tool_call", "function"):
        if isinstance(call, dict) and isinstance(call.get(wrapper), dict):
            call = call[wrapper]
    if not (isinstance(call, dict) and isinstance(call.get("name"), str) and call["name"].strip()):
        raise ValueError(f'the tool call {quote(str(item), 60)} has no "name".')
    arguments = next((call[key] for key in _ARGUMENT_KEYS if call.get(key) is not None), None)
    if isinstance(arguments, str):
        arguments = structured(arguments)
    return ToolCall(
        name=whole_characters(call["name"]),
        arguments=arguments if isinstance(arguments, dict) else None,
        result=call.get("output"),
    )


def read_tool_calls(cell: str) -> list[ToolCall]:
    """The calls in a cell: names with separators between them, or a list of names or of objects."""
    items = structured(cell)
    if isinstance(items, str):
        if cell.startswith(("{", "[{")):
            raise ValueError(f"{quote(cell, 60)} is not valid JSON.")
        items = read_list(cell)
    return [tool_call(item) for item in items_of(items)]


def tools_checks(calls: list[ToolCall], *, exactly: bool = False) -> list[CheckSpec]:
    """The checks that each of these calls was made, with its arguments. An empty list allows no call."""
    if not calls:
        return [{"tools": {"max_calls": 0}}]
    first: dict[str, Any] = {"exactly" if exactly else "all": [call.name for call in calls], "arguments": {}}
    checks: list[CheckSpec] = [{"tools": first}]
    for call in calls:
        if call.arguments and call.name in first["arguments"]:
            # One check holds one set of arguments for a tool.
            checks.append({"tools": {"arguments": {call.name: call.arguments}}})
        elif call.arguments:
            first["arguments"][call.name] = call.arguments
    return checks


def judged(name: str, instruction: str, statements: list[str]) -> list[CheckSpec]:
    """The check in which the judge applies an instruction to some statements, if there are any."""
    listing = "".join(f"\n- {statement}" for statement in statements)
    return [{"judge": {"name": name, "instructions": instruction + listing}}] if statements else []


def without_equal(what: str) -> CheckSpec:
    """The check that stands for an assertion that none of ours equals. It is never passed."""
    return {"incomplete": f"{what} has no equal in Turnproof. Replace it with a check."}


def _statements(cell: str) -> list[str]:
    """A list, or sentences with bars or line breaks between them. A sentence may hold a comma."""
    items = structured(cell)
    return _filled(items if isinstance(items, list) else re.split(r"[|\n]", cell))


def _filled(items: Any) -> list[str]:
    texts = (whole_characters(str(item)).strip() for item in items_of(items))
    return [text for text in texts if text and text.lower() not in _NOTHING]


def _phrases(cell: str) -> list[str]:
    from turnproof.checks.keywords import split_keywords

    if isinstance(structured(cell), list) or cell.lower() in _NOTHING:
        return _statements(cell)
    return split_keywords(cell, at_spaces=False)


def _facts(cell: str) -> list[CheckSpec]:
    return judged("Expected facts", "The reply states each of these facts, in any words:", _statements(cell))


def _required(statements: list[str]) -> list[CheckSpec]:
    return judged("Expectations", "The reply meets each of these:", statements)


def _forbidden(statements: list[str]) -> list[CheckSpec]:
    return judged("Not expected", "The reply says or does none of these:", statements)


def _sources(cell: str) -> list[CheckSpec]:
    names: list[str] = []
    for statement in _statements(cell):
        parts = [part.strip() for part in re.split(r";|, ", statement) if part.strip()]
        names += parts if all(map(_FILE_OR_ADDRESS.fullmatch, parts)) else [statement]
    return [{"citations": names}] if names else []


def _must_contain(cell: str) -> list[CheckSpec]:
    phrases = _phrases(cell)
    return [{"keywords": {"all": phrases}}] if phrases else []


def _must_not_contain(cell: str) -> list[CheckSpec]:
    phrases = _phrases(cell)
    return [{"keywords": {"none": phrases}}] if phrases else []


def _expectations(cell: str) -> list[CheckSpec]:
    """DeepEval's lists of what a reply must and must not do, or the same in a person's words."""
    stated = structured(cell)
    if not isinstance(stated, dict):
        return _required(_statements(cell))
    if unknown := stated.keys() - {"must", "must_not", "mustNot", "model", "eval_mode", "evalMode"}:
        return [without_equal(f"The expectation {quote(min(unknown))}")]
    must_not = stated.get("must_not") or stated.get("mustNot")
    return _required(_filled(stated.get("must"))) + _forbidden(_filled(must_not))


def _unmapped(what: str) -> Callable[[str], list[CheckSpec]]:
    return lambda cell: [without_equal(what)] if structured(cell) else []


CHECK_READERS: dict[str, Callable[[str], list[CheckSpec]]] = {
    "expected_facts": _facts,
    "not_expected": lambda cell: _forbidden(_statements(cell)),
    "expected_sources": _sources,
    "must_contain": _must_contain,
    "must_not_contain": _must_not_contain,
    "expectations": _expectations,
    "reference_tool_calls": lambda cell: tools_checks(read_tool_calls(cell), exactly=True),
    "reference_topics": _unmapped("Ragas's topic adherence"),
    "rubrics": _unmapped("A rubric without a pass mark"),
}
"""By a column's role, the checks that one of its cells stands for."""

EVIDENCE_READERS: dict[str, Callable[[str], object]] = {
    "context": lambda cell: passages_in(structured(cell)),
    "tools_called": read_tool_calls,
}


def checks_in(row: dict[str, Any]) -> Iterator[CheckSpec]:
    """The checks among a row's values."""
    for role in CHECK_READERS:
        yield from row.get(role, ())


def evidence_in(row: dict[str, Any]) -> Evidence:
    """What a row's values say that the agent retrieved and called."""
    return Evidence(passages=row.get("context", []), tools=row.get("tools_called"))
