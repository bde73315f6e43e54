"""How an agent fares with real users: rates by day, and the questions that it most often leaves unanswered.

All of it is derived from the runs that graded real conversations. Samples may overlap, so a conversation is
counted once, by its case's id. The rates are for all who see the agent. A question is a user's own words, so
it is taken only from runs that the actor may read.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, NamedTuple

from pydantic import Field, computed_field

from turnproof.model.base import Model, now
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import REPLY_CHECK, Status
from turnproof.model.outline import Tally
from turnproof.model.run import Result, Run
from turnproof.model.statistics import wilson_interval
from turnproof.model.summary import Summary
from turnproof.store.runs import RunFilter
from turnproof.workspace.access import Action
from turnproof.workspace.results.runs import with_figures
from turnproof.workspace.workspace import Workspace

ANSWERED_CHECK = "outcome"
LEADS_ON = "The agent asks for details"
"""The name of a turn whose request is answered, or not, in a later one."""
MAX_DAYS = 366
_MOST_READ = 1000
_QUESTIONS_SHOWN = 20
_WORD = re.compile(r"\w+")

Answering = Literal["answered", "unanswered", "error", "unknown"]


class AnswerRates(Model):
    """How many conversations ended in each way. Every rate is a percentage of them all."""

    answered: int = 0
    unanswered: int = 0
    error: int = Field(0, description="The agent gave an error, or no reply.")
    unknown: int = Field(0, description="No grader could decide. These never count as answered.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def total(self) -> int:
        """All of them."""
        return self.answered + self.unanswered + self.error + self.unknown

    @computed_field  # type: ignore[prop-decorator]
    @property
    def answered_rate(self) -> float | None:
        """Those in which every question was answered."""
        return 100 * self.answered / self.total if self.total else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def error_rate(self) -> float | None:
        """Those with an error."""
        return 100 * self.error / self.total if self.total else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% Wilson interval of the answered rate."""
        if not self.total:
            return None
        low, high = wilson_interval(self.answered / self.total, self.total)
        return 100 * low, 100 * high


class DayRates(AnswerRates):
    """The conversations that began on one day, in UTC."""

    day: date


class UnansweredQuestion(Model):
    """A question, whatever its case and punctuation, with the newest conversation in which it was asked."""

    question: str
    conversations: int
    run_id: str
    position: int


class Monitoring(Model):
    """An agent's real conversations over some days."""

    overall: AnswerRates
    days: list[DayRates] = Field(description="Those that have conversations, oldest first.")
    questions: list[UnansweredQuestion] = Field(
        description=f"The commonest, among the newest {_MOST_READ:,} unanswered that the caller may read."
    )
    withheld: int = Field(description="Unanswered conversations that the caller may not read.")


class _Graded(NamedTuple):
    day: date
    answering: Answering
    is_overruled: bool
    run: Run
    position: int

    @property
    def weight(self) -> tuple[bool, bool]:
        """Among several gradings of a conversation, a person's verdict counts first, and `unknown` last."""
        return self.is_overruled, self.answering != "unknown"


def answering_of(grades: Iterable[tuple[str, Status]]) -> Answering:
    """How a conversation ended, given its grades. A judge's error says nothing of the agent."""
    grades = set(grades)
    if (REPLY_CHECK, Status.ERROR) in grades:
        return "error"
    outcomes = {status for check, status in grades if check in (ANSWERED_CHECK, REPLY_CHECK)}
    if Status.FAILED in outcomes:
        return "unanswered"
    return "answered" if outcomes == {Status.PASSED} else "unknown"


def monitoring_of(workspace: Workspace, agent: str, days: int = 30) -> Monitoring:
    """The conversations of today and the days before it."""
    workspace.access.require(Action.VIEW, agent)
    if not 1 <= days <= MAX_DAYS:
        raise TurnproofError(f"Monitoring covers 1 to {MAX_DAYS} days.")
    graded = _graded_since(workspace, agent, now().date() - timedelta(days=days - 1))
    by_day: defaultdict[date, Counter[str]] = defaultdict(Counter)
    for each in graded:
        by_day[each.day][each.answering] += 1
    unanswered = [each for each in graded if each.answering == "unanswered"]
    readable = [each for each in unanswered if workspace.access.may_read(each.run)]
    return Monitoring(
        overall=AnswerRates.model_validate(Counter(each.answering for each in graded)),
        days=[DayRates.model_validate({"day": day, **by_day[day]}) for day in sorted(by_day)],
        questions=_commonest(workspace, readable[:_MOST_READ]),
        withheld=len(unanswered) - len(readable),
    )


def production_runs(workspace: Workspace, agent: str, limit: int) -> list[tuple[Run, Summary]]:
    """The newest runs that graded the agent's real conversations."""
    workspace.access.require(Action.VIEW, agent)
    return with_figures(workspace, workspace.store.runs.newest(RunFilter([agent], production=True), limit))


def _graded_since(workspace: Workspace, agent: str, first: date) -> list[_Graded]:
    """Each conversation once, newest first."""
    which = RunFilter([agent], since=datetime.combine(first, time(), UTC), production=True)
    found: dict[str, _Graded] = {}
    for run in workspace.store.runs.newest(which):
        if run.settings.chosen.replaces_checks:
            continue  # a regrade with other checks does not say what was answered
        for tally, cases in workspace.store.results.cases_by_tally(run.id):
            day, answering = _day_of(tally), answering_of(tally.grades)
            if day < first:
                continue
            for position, case_id in cases:
                graded = _Graded(day, answering, tally.overruled > 0, run, position)
                if case_id not in found or graded.weight > found[case_id].weight:
                    found[case_id] = graded
    return sorted(
        found.values(), key=lambda each: (each.day, each.run.started_at, each.position), reverse=True
    )


def _day_of(tally: Tally) -> date:
    return date.fromisoformat(tally.tags[0])


def _commonest(workspace: Workspace, newest_first: list[_Graded]) -> list[UnansweredQuestion]:
    positions: defaultdict[str, list[int]] = defaultdict(list)
    for each in newest_first:
        positions[each.run.id].append(each.position)
    found: dict[str, UnansweredQuestion] = {}
    for run_id, wanted in positions.items():
        for result in workspace.store.results.read(run_id, wanted):
            asked = {" ".join(_WORD.findall(text.casefold())): text for text in _unanswered_in(result)}
            for key, text in asked.items():
                new = UnansweredQuestion(
                    question=text, conversations=0, run_id=run_id, position=result.position
                )
                found.setdefault(key, new).conversations += 1
    return sorted(found.values(), key=lambda each: -each.conversations)[:_QUESTIONS_SHOWN]


def _unanswered_in(result: Result) -> list[str]:
    """Where the agent asked for details and then failed, the question is the one that began the exchange."""
    questions = []
    for grade in result.grades:
        if grade.check == ANSWERED_CHECK and grade.final == Status.FAILED and grade.turn is not None:
            index = grade.turn
            while index and result.case.turns[index - 1].name == LEADS_ON:
                index -= 1
            questions.append(result.case.turns[index].said)
    return questions
