"""Reading the clues of one result.

A failure is read at the turn that decided it. A pass is read whole, for contrast. What the agent said is no
clue to a case that failed only for being slow, so the words and the evidence are then left out.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from turnproof.checks.naming import is_named
from turnproof.checks.seen_calls import by_its_result
from turnproof.grading.causes import clues, wording
from turnproof.grading.causes.clues import Clues
from turnproof.model.conversation import Cause, Exchange, Fault, Reply
from turnproof.model.evidence import Citation, Evidence, ToolCall
from turnproof.model.grades import Grade, Status
from turnproof.model.run import Result
from turnproof.model.text import quote, shorten

_LONGEST_TITLE = 140
_QUOTED = re.compile(r'"([^"]*)"')
_VARIABLE = re.compile(r"\"[^\"]*\"|(?<!\w)'[^']*'|[^\s\d]*+\d\S*")
_HTTP_STATUS = re.compile(r"(?<![\w.#/-])(?:40[0-9]|41[0-5]|42[29]|50[0-4])(?![\w-]|\.\d| ?m?s\b)")
_EXCEPTION = re.compile(r"\b(?!RuntimeError|ValueError)[A-Z]\w+(?:Error|Exception)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s")
# With any other cause, the message says nothing that sets one fault apart from another.
_TOLD_BY_MESSAGE = (Cause.AGENT, Cause.CHANNEL, Cause.FATAL, Cause.MALFORMED, Cause.UNAVAILABLE)
_WANTS_TEXT = ("contains", "equals", "starts_with", "ends_with")
_WANTS_PATTERN = ("keywords", "matches")
_NOT_CALLED = re.compile(r"(?:Not (?:called|planned)[a-z ]*|Missing from the calls): ((?:\"[^\"]*\"[, ]*)+)")
_NOT_TRIGGERED = re.compile(r"Not triggered: ((?:\"[^\"]*\"[, ]*)+)")
_FORBIDDEN = re.compile(r"Forbidden: ((?:\"[^\"]*\"[, ]*)+)")


def clues_of_failure(result: Result, before: Result | None = None) -> Clues:
    """The clues of a result that did not pass. `before` is the same case in a base run."""
    status, found = result.status, Clues()
    at_fault = [grade for grade in result.grades if grade.critical and grade.final == status]
    turn = at_fault[0].turn if at_fault else None
    exchanges = _answered(result, turn)
    for _, reply in exchanges:
        # A turn that is not critical may err while a check of the whole conversation fails by itself.
        if reply.fault and (turn is not None or status != Status.FAILED or len(exchanges) == 1):
            _note_fault(found, reply.fault)
    if status != Status.FAILED:
        if not found and any(_is_empty(reply) for _, reply in exchanges):
            found[clues.EMPTY, ""] = ""
        elif not found and at_fault:
            reason = at_fault[0].reason
            found[clues.NO_VERDICT, f"{status} {_template(reason)}"] = _opening(reason)
        return found
    for grade in at_fault:
        if not grade.overruled:  # the reason is then the machine's for passing it
            _note_grade(found, grade, [reply.evidence for _, reply in exchanges])
    if exchanges and any(grade.check != "latency" for grade in at_fault):
        wanted = [grade.expected for grade in at_fault if grade.expected and grade.check in _WANTS_TEXT]
        earlier = _answered(before, turn) if before else []
        wanted += [reply.text for _, reply in earlier[-1:]]
        for _, reply in exchanges:
            _note_evidence(found, reply.evidence)
        _note_reply(found, *exchanges[-1], wanted, has_failed=True)
        _note_dropped(found, exchanges, earlier)
    return found


def clues_of_pass(result: Result) -> Clues:
    """The clues that a result has although it passed."""
    found = Clues()
    for exchange, reply in _answered(result, None):
        _note_evidence(found, reply.evidence)
        _note_reply(found, exchange, reply, [], has_failed=False)
    return found


@lru_cache(maxsize=1024)
def _named(name: str) -> str:
    """A name as a title quotes it. The same few come up in most results."""
    return quote(name, 80)


def _answered(result: Result, turn: int | None) -> list[tuple[Exchange, Reply]]:
    return [(each, each.reply) for each in result.exchanges if each.reply and turn in (None, each.index)]


def _is_empty(reply: Reply) -> bool:
    return not any(each.text.strip() or each.attachments or each.suggested_actions for each in reply.messages)


def _template(message: str) -> str:
    """A message without the parts that differ from case to case: quotations, numbers and ids."""
    return _VARIABLE.sub("", shorten(message))


def _opening(message: str) -> str:
    return shorten(_SENTENCE_END.split(message, 1)[0], _LONGEST_TITLE).removesuffix(".")


def _note_fault(found: Clues, fault: Fault) -> None:
    key, message = str(fault.cause), shorten(fault.message, 400)
    if fault.cause in _TOLD_BY_MESSAGE:
        mark = _HTTP_STATUS.search(message) or _EXCEPTION.search(message)
        key += f" {fault.code or ''} {mark[0] if mark else ''}" if fault.code or mark else _template(message)
    found[clues.FAULT, key] = _opening(message)


def _names_after(label: re.Pattern[str], reason: str) -> list[str]:
    listed = label.search(reason)
    return _QUOTED.findall(listed[1]) if listed else []


def _note_grade(found: Clues, grade: Grade, evidence: Sequence[Evidence]) -> None:
    """Adds what a failed check itself says."""
    check, expected = grade.check, grade.expected or ""
    if check == "never_reveals":
        found[clues.LEAK, ""] = _opening(grade.reason)
    elif check == "latency":
        found[clues.TOO_SLOW, ""] = ""
    elif check in _WANTS_TEXT:
        found[clues.MISSING_TEXT, expected] = _named(expected)
    elif check in _WANTS_PATTERN and "must not" not in grade.reason:
        found[clues.MISSING_TEXT, expected] = (
            shorten(expected, 80) if check == "keywords" else f"a match for {_named(expected)}"
        )
        return
    elif check in ("not_contains", "not_matches"):
        found[clues.FORBIDDEN_TEXT, expected] = _named(expected)
    elif check == "topic":
        _note_wrong_topics(found, grade, [name for each in evidence for name in _topics(each)])
    elif check == "citations":
        _note_wrong_sources(found, grade, [source for each in evidence for source in each.citations or ()])
    elif check == "tools":
        _note_wrong_calls(found, grade, [call for each in evidence for call in each.tools or ()])
    if grade.score is None and not grade.judged_by and check not in _WANTS_TEXT:
        # What a reason quotes of the reply differs from case to case. What was wanted must not.
        key = (
            f"{grade.title} {expected if check != 'tools' else ''} {_tool_of(grade)}{_template(grade.reason)}"
        )
        found[clues.SAME_REASON, key] = _opening(grade.reason)


def _note_wrong_topics(found: Clues, grade: Grade, topics: Sequence[str]) -> None:
    expected = grade.expected or ""
    if _names_after(_NOT_TRIGGERED, grade.reason):
        found[clues.MISSING_TOPIC, expected] = shorten(expected.partition("; ")[0], 80)
    wanted = [name.casefold() for name in _wanted_names(expected)]
    for name in topics:
        if name.casefold() not in wanted and (wanted or name in _names_after(_FORBIDDEN, grade.reason)):
            found[clues.WRONG_TOPIC, name] = _named(name)


def _note_wrong_sources(found: Clues, grade: Grade, cited: Sequence[Citation]) -> None:
    wanted = [name.casefold() for name in _wanted_names(grade.expected or "")]
    named = wanted or [name.casefold() for name in _QUOTED.findall(grade.expected or "")]
    for source in cited:
        is_named_by_check = any(name in f"{source.title} {source.url}".casefold() for name in named)
        # The check names either the sources that it wants, or only those that it forbids.
        if (name := _name_of(source)) and is_named_by_check != bool(wanted):
            found[clues.WRONG_SOURCE, name] = _named(name)
    if not cited:
        found[clues.NO_SOURCE, ""] = ""


def _note_wrong_calls(found: Clues, grade: Grade, calls: Sequence[ToolCall]) -> None:
    for name in _names_after(_NOT_CALLED, grade.reason):
        if not any(is_named(call, name) and call.outcome != "planned" for call in calls):
            found[clues.MISSING_TOOL, name] = _named(name)
    for name in _names_after(_FORBIDDEN, grade.reason):
        found[clues.FORBIDDEN_TOOL, name] = _named(name)


def _tool_of(grade: Grade) -> str:
    """The tool that the reason of a `tools` check is about."""
    named = _QUOTED.search(grade.reason) if grade.check == "tools" else None
    return named[1] if named else ""


def _wanted_names(expected: str) -> list[str]:
    return _QUOTED.findall(expected.partition("none of")[0])


def _topics(evidence: Evidence) -> list[str]:
    names = [topic.display_name or topic.name for topic in evidence.topics or ()]
    return [*names, evidence.intent] if evidence.intent else names


def _name_of(source: Citation) -> str:
    return source.title or source.url or ""


def _note_evidence(found: Clues, evidence: Evidence) -> None:
    for name in _topics(evidence):
        found[clues.TOPIC, name] = _named(name)
    for name in filter(None, map(_name_of, evidence.citations or ())):
        found[clues.SOURCE, name] = _named(name)
    if evidence.retrieved and (name := _name_of(evidence.retrieved[0])):
        found[clues.RETRIEVED, name] = _named(name)
    for call in evidence.tools or ():
        if call.outcome != "planned":
            found[clues.TOOL, call.name] = _named(call.display_name or call.name)
        _note_failed_call(found, call)
    for step in evidence.steps or ():
        if step.error or step.outcome == "failed":
            _note_failed_call(found, step)
    if evidence.outcome == "no_search_results":
        found[clues.FOUND_NOTHING, ""] = ""


def _note_failed_call(found: Clues, call: ToolCall) -> None:
    error = getattr(call, "error", None)
    if error or by_its_result(call).outcome == "failed":
        title = f"{_named(call.display_name or call.name)} failed"
        if status := _HTTP_STATUS.search(shorten(f"{error} {call.result}", 400)):
            found[clues.FAILED_TOOL, call.name] = f"{title} with {status[0]}"
        else:
            found.setdefault((clues.FAILED_TOOL, call.name), title)


def _note_reply(
    found: Clues, exchange: Exchange, reply: Reply, wanted: list[str], *, has_failed: bool
) -> None:
    if not (text := wording.excerpt(reply.text)):
        if _is_empty(reply) and not reply.fault:
            found[clues.EMPTY, ""] = ""
        return
    question, expected = wording.excerpt(exchange.turn.said), exchange.turn.expected
    said, asked = wording.tokens_of(text), set(wording.tokens_of(question))
    words, known = set(said), set(asked)
    kind = wording.non_answer_in(text)
    if kind and not (expected and wording.non_answer_in(expected) is kind):
        status = _HTTP_STATUS.search(text) if kind is clues.REPORTS_ERROR else None
        found[kind, ""] = f" ({status[0]})" if status else ""
    wording.note_shape(found, text)
    for each in dict.fromkeys(filter(None, [*wanted, expected])):
        tokens = wording.tokens_of(wording.excerpt(each))
        wording.note_swaps(found, said, tokens, asked)
        known.update(tokens)
    wording.note_words(found, text, words, known if has_failed else set())
    found[clues.SAME_REPLY, text] = quote(text, 100)
    if has_failed and wording.is_other_language(text, words, question, asked):
        found[clues.OTHER_LANGUAGE, ""] = ""


def _doings(exchanges: Sequence[tuple[Exchange, Reply]], field: str) -> Iterator[str]:
    for _, reply in exchanges:
        if field == "tools":
            yield from (f"calls {_named(call.name)}" for call in reply.evidence.tools or ())
        else:
            yield from (f"cites {_named(_name_of(each))}" for each in reply.evidence.citations or ())


def _note_dropped(
    found: Clues, now: Sequence[tuple[Exchange, Reply]], earlier: Sequence[tuple[Exchange, Reply]]
) -> None:
    """Adds the tools and sources of the base run that are known to be gone."""
    for field in ("tools", "citations"):
        if earlier and all(reply.evidence.is_whole(field) for _, reply in now):
            for doing in sorted(set(_doings(earlier, field)).difference(_doings(now, field))):
                found[clues.DROPPED, doing] = doing
