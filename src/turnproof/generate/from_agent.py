"""Plans from an agent's own definition: its description, topics and tools."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from turnproof.checks.naming import squashed
from turnproof.formats.studio.definition import AgentPart, Definition
from turnproof.generate import prompts
from turnproof.generate.likeness import wording
from turnproof.generate.request import Note, Request
from turnproof.generate.slots import Brief, DraftPlan, Ready, Slot, in_turn
from turnproof.generate.sources import Sources
from turnproof.model.advice import advise, joined
from turnproof.model.base import MAX_CASES, MAX_MESSAGE_CHARACTERS
from turnproof.model.errors import TurnproofError
from turnproof.model.simulation import MOST_FACTS
from turnproof.model.testset import Case, CheckSpec, Turn
from turnproof.model.text import count, quote, shorten

QUICK_COUNT = 10
_WRITTEN_A_PART = 2
_MOST_LISTED = 40
_MOST_CHARACTERS = 16_000
_NO_MORE = "The judge found nothing more to ask."


def plan_quick(sources: Sources, request: Request, has_judge: bool) -> DraftPlan:
    """A few cases across all that the agent does. Its trigger phrases fill in where the judge writes none."""
    agent, notes = sources.agent, sources.notes
    parts = sources.chosen_parts([*_offered(agent), *agent.knowledge])
    slots: Iterator[Slot] = iter(())
    if not request.conversations:
        starters = [] if sources.is_narrowed else agent.starters
        phrases = _Topics(agent, notes).lanes(parts)
        slots = chain(_ready(-1, starters, "Conversation starter", []), in_turn(phrases))
    if has_judge:
        briefs = _quick_briefs(_profile(agent), parts, [] if sources.is_narrowed else agent.capabilities)
        slots = chain(in_turn(brief.slots() for brief in briefs), slots)
    else:
        advice = "There is no judge, so these are the agent's own conversation starters and trigger phrases."
        notes.append(Note("advice", advice))
    why = _NO_MORE if has_judge else _own_words(agent)
    return DraftPlan(
        "quick", f"{agent.name}: quick", slots, request.count or QUICK_COUNT, has_judge, notes, why
    )


def _own_words(agent: Definition) -> str:
    has_any = agent.starters or any(topic.phrases or topic.examples for topic in _offered(agent))
    return f"{agent.name} has no {'more ' if has_any else ''}trigger phrases or conversation starters."


def _quick_briefs(
    profile: dict[str, Any], parts: Sequence[AgentPart], capabilities: Sequence[str]
) -> list[Brief]:
    focuses = [(each, each) for each in capabilities]
    focuses += [
        (part.name, f"{part.name}: {part.description or ', '.join(part.phrases[:5])}") for part in parts
    ]
    labelled = [("the agent's description and instructions", dict[str, str]())]
    labelled += [(f"the capability {quote(name, 80)}", {"focus": focus}) for name, focus in focuses]
    return [
        Brief((0, index), label, prompts.QUICK, profile | focus, partial(_case, f"Written from {label}", []))
        for index, (label, focus) in enumerate(labelled)
    ]


def plan_out_of_scope(sources: Sources, request: Request, has_judge: bool) -> DraftPlan:
    """Questions that the agent should decline."""
    agent, label = sources.agent, "what is outside the agent's scope"
    sources.chosen_parts([])
    as_case = partial(_case, f"Written as out of scope for {agent.name}", [{"outcome": "not_answered"}])
    slots = Brief((0, 0), label, prompts.OUT_OF_SCOPE, _profile(agent), as_case).slots()
    title, wanted = f"{agent.name}: out of scope", request.count or QUICK_COUNT
    return DraftPlan("out-of-scope", title, slots, wanted, has_judge, sources.notes, _NO_MORE)


def plan_topics(sources: Sources, request: Request, has_judge: bool) -> DraftPlan:
    """Cases that expect a topic or a tool, spread evenly over them."""
    agent, notes = sources.agent, sources.notes
    if not (parts := sources.chosen_parts(_offered(agent))):
        message = f"{agent.name} has no topics of its own and no tools that a user can start."
        advice = advise(
            "Give its cloned folder or solution, or generate from its description.", command="--from quick"
        )
        raise TurnproofError(joined(message, advice))
    topics = _Topics(agent, notes)
    phrases = [[] for _ in parts] if request.conversations else topics.lanes(parts)
    simulates = request.conversations == "short"
    briefs = (
        [topics.brief(index, part, simulates=simulates) for index, part in enumerate(parts)]
        if has_judge
        else []
    )
    slots: Iterator[Slot]
    if request.count and briefs:
        pairs: list[list[Iterable[Slot]]] = [[own, b.slots()] for own, b in zip(phrases, briefs, strict=True)]
        slots = in_turn(map(in_turn, pairs))
    else:
        slots = chain(in_turn(phrases), in_turn(brief.slots(_WRITTEN_A_PART) for brief in briefs))
    bare = [quote(part.name, 80) for part, own in zip(parts, phrases, strict=True) if not own]
    if bare and not has_judge:
        notes.append(Note("skipped", f"No phrases to take, and no judge to write for: {', '.join(bare)}."))
    if has_judge and any(not topics.has(part) for part in parts):
        notes.append(
            Note("advice", "Running the cases for tools makes the agent call them. Read them first.")
        )
    wanted = request.count or min(sum(map(len, phrases)) + _WRITTEN_A_PART * len(briefs), MAX_CASES)
    why = _NO_MORE if has_judge else f"The topics have {count(sum(map(len, phrases)), 'phrase')} to take."
    return DraftPlan("topics", f"{agent.name}: topics", slots, wanted, has_judge, notes, why)


def _offered(agent: Definition) -> list[AgentPart]:
    topics = [topic for topic in agent.topics if topic.phrases or agent.orchestrates]
    return [part for part in (*topics, *(agent.tools if agent.orchestrates else ())) if part.is_offered]


def _profile(agent: Definition) -> dict[str, Any]:
    parts = [*_offered(agent), *agent.knowledge]
    described = {
        "description": agent.description[:_MOST_CHARACTERS],
        "instructions": agent.instructions[:_MOST_CHARACTERS],
        "capabilities": [*agent.capabilities, *(part.name for part in parts)][:_MOST_LISTED],
    }
    if not any(described.values()):
        raise TurnproofError(
            f"{agent.name}: there is nothing to write from. Give the agent a description, instructions or "
            "capabilities in its settings, or give its cloned folder or solution."
        )
    return {"agent": agent.name} | {key: value for key, value in described.items() if value}


def _case(source: str, opening: list[CheckSpec], turns: list[Turn]) -> Case:
    """`opening` is checked on the first turn. Quality judges whatever that leaves unchecked."""
    first = turns[0].model_copy(update={"checks": list(opening)})
    checks: list[CheckSpec] = ["quality"] if len(turns) > 1 or not opening else []
    return Case(source=source, turns=[first, *turns[1:]], checks=checks)


def _fact_names(part: AgentPart) -> list[str]:
    """A fact is named in the agent's own words, less its variables, so that the question will find it."""
    names = (shorten(re.sub(r"\{[^{}]*\}|:", " ", each), 120).strip("?., ") for each in part.asks_for)
    return list(dict.fromkeys(filter(None, names)))[:MOST_FACTS]


def _simulated_case(source: str, opening: list[CheckSpec], until: list[CheckSpec], turns: list[Turn]) -> Case:
    """A tool's call ends the conversation. Where there is none to wait for, the judge decides on the goal."""
    request, answers = turns
    if until and answers.simulate:
        answers = Turn(simulate=answers.simulate.model_copy(update={"until": list(until), "goal": None}))
    return Case(source=source, turns=[request.model_copy(update={"checks": list(opening)}), answers])


def _ready(lane: int, phrases: Sequence[str], source: str, checks: list[CheckSpec]) -> list[Ready]:
    return [
        Ready((lane, index), _case(source, checks, [Turn(ask=phrase)]), is_distinct=True)
        for index, phrase in enumerate(phrases)
        if 0 < len(phrase) <= MAX_MESSAGE_CHARACTERS
    ]


class _Topics:
    """The topics and tools of one agent, each seen beside the others."""

    def __init__(self, agent: Definition, notes: list[Note]) -> None:
        self._agent, self._notes = agent, notes
        self._keys = Counter(squashed(part.key) for part in (*agent.topics, *agent.tools))
        self._topics = {id(topic) for topic in agent.topics}
        self._names = [topic.name for topic in agent.topics if topic.is_offered][:_MOST_LISTED]
        self._owners: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for topic in agent.topics:
            for phrase in topic.phrases:
                self._owners[wording(phrase)][topic.name] = None

    def has(self, part: AgentPart) -> bool:
        """Whether it is a topic."""
        return id(part) in self._topics

    def lanes(self, parts: Sequence[AgentPart]) -> list[list[Ready]]:
        """For each part, a case for each of its phrases."""
        return [self._lane(index, part) for index, part in enumerate(parts)]

    def _lane(self, index: int, part: AgentPart) -> list[Ready]:
        phrases = [phrase for phrase in part.phrases or part.examples if self._is_its_own(phrase)]
        kind = "Trigger phrase" if part.phrases else "Example in the description"
        return _ready(index, phrases, f'{kind} of the topic "{part.name}"', self._checks(part))

    def _is_its_own(self, phrase: str) -> bool:
        if len(owners := self._owners.get(wording(phrase), ())) > 1:
            names = " and ".join(quote(name, 80) for name in list(owners)[:5])
            self._notes.append(Note("skipped", f"Left out {quote(phrase, 100)}: it triggers {names}."))
        return len(owners) <= 1

    def _checks(self, part: AgentPart) -> list[CheckSpec]:
        """A plan's trace gives the schema name, and the classic recogniser's the display name."""
        if not part.is_traced:
            return []
        names: Any = {"any": [part.name, part.key]}
        if squashed(part.name) == squashed(part.key):
            names = part.name
        elif self._keys[squashed(part.name)]:  # renamed to what was another's name
            names = part.key
        return [{"topic" if self.has(part) else "tools": names}]

    def brief(self, index: int, part: AgentPart, *, simulates: bool) -> Brief:
        """What the judge needs to write for a topic or tool. One that asks for details can be simulated."""
        noun = "topic" if self.has(part) else "tool"
        about = {
            "name": part.name,
            "description": part.description[:_MOST_CHARACTERS],
            "trigger_phrases": part.phrases[:_MOST_LISTED],
            "asks_for": part.asks_for,
        }
        material = {
            "agent": self._agent.name,
            "description": (self._agent.description or self._agent.instructions)[:2000],
            noun: {key: value for key, value in about.items() if value},
            "other_topics": [name for name in self._names if name != part.name],
        }
        label = f'the {noun} "{part.name}"'
        if simulates and (names := _fact_names(part)):
            checks = self._checks(part)
            opening, until = (checks, []) if self.has(part) else ([], checks)
            simulated = partial(_simulated_case, f"Written for {label}", opening, until)
            return Brief((index, MAX_CASES), label, prompts.OPENING, material, simulated, facts_wanted=names)
        as_case = partial(_case, f"Written for {label}", self._checks(part))
        return Brief(
            (index, MAX_CASES), label, prompts.TOPIC if self.has(part) else prompts.TOOL, material, as_case
        )
