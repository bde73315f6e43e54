"""People's reviews of grades. A grade is named by its result's position and its index in that result."""

from typing import Any, Literal

from turnproof.model.advice import advise, reworded
from turnproof.model.base import now
from turnproof.model.errors import Conflict, NotFound, TurnproofError
from turnproof.model.grades import DECIDED, REVIEW_PARTS, Grade, Review, Reviewer, Status
from turnproof.model.run import Result, Run, RunStatus
from turnproof.model.text import count, folded, shorten
from turnproof.workspace.access import Action
from turnproof.workspace.results.summaries import summaries_of
from turnproof.workspace.results.visibility import reviewer_seen, reviews_seen
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.workspace import Workspace

MAX_COMMENT_CHARACTERS = 10_000

PersonsVerdict = Literal[Status.PASSED, Status.FAILED]


class CommentClash(Conflict):
    """The comment that a person edited was changed by someone else meanwhile."""

    def __init__(self, by: str) -> None:
        super().__init__(f"{by} saved a comment here while you were writing, so nothing was saved.")


def clear(workspace: Workspace, run: Run, position: int, index: int) -> Result:
    """Removes a grade's verdict, comment and mark."""
    return review(workspace, run, position, index, verdict=None, comment=None, judged_well=None)


def review(
    workspace: Workspace,
    run: Run,
    position: int,
    index: int,
    *,
    comment_based_on: str | None = None,
    **changes: Any,
) -> Result:
    """Sets any of `verdict`, `comment` and `judged_well` at once, and leaves the others as they are.

    `comment_based_on` is the comment as the person last saw it, "" for none. With it, a comment that they did
    not edit is left alone, and one that someone else has changed since raises `CommentClash`.
    """
    workspace.access.require_reading(run)
    workspace.access.require(Action.MANAGE_RUNS, run.agent)
    if changes.get("verdict") not in (None, *DECIDED):
        raise TurnproofError(f'A person\'s verdict is passed or failed, not "{changes["verdict"]}".')
    if "comment" in changes:
        changes["comment"] = _tidied(changes["comment"])
        if len(changes["comment"] or "") > MAX_COMMENT_CHARACTERS:
            raise TurnproofError(
                f"A comment holds at most {MAX_COMMENT_CHARACTERS:,} characters. Shorten it."
            )
        if comment_based_on is not None and changes["comment"] == _tidied(comment_based_on):
            del changes["comment"]

    verdicts: list[Status | None] = []
    statuses: list[Status] = []

    def change(result: Result) -> Result:
        if not 0 <= index < len(result.grades):
            has = count(len(result.grades), "grade")
            raise NotFound(f"Case {position + 1} has {has}, so there is no grade {index + 1}.")
        if result.unfinished:
            # Resuming replaces the result, and the review would go with it.
            raise Conflict(f"Case {position + 1} is not finished. Resume the run first.")
        grade, statuses[:] = result.grades[index], [result.status]
        if comment_based_on is not None and "comment" in changes:
            _refuse_clash(workspace, grade.review, _tidied(comment_based_on), changes["comment"])
        reviews = grade.review, _changed(grade, workspace.actor.name, changes)
        grade.review, verdicts[:] = reviews[1], [each.verdict if each else None for each in reviews]
        return result

    amended = workspace.store.results.amend(run.id, [position], change)[0]
    if amended.status in (statuses[0], Status.PASSED):
        workspace.store.causes.outlast_one_change(run.id)
    if verdicts[0] != verdicts[1]:
        outcome = verdicts[1] or "given back to the machine"
        where = f"Run {run.id}, case {position + 1}, grade {index + 1}"
        record(workspace, AuditEvent.OVERRULED, f"{where}: {outcome}", run.agent)
    if run.status != RunStatus.RUNNING:
        summaries_of(workspace.store, [run])  # derived now, so that no page has to wait for it
    return next(reviews_seen(workspace, [amended]))


def _tidied(comment: str | None) -> str | None:
    """A comment with plain line breaks, so that a browser's CRLF does not count as an edit."""
    return (comment or "").replace("\r\n", "\n").replace("\r", "\n").strip() or None


def _refuse_clash(
    workspace: Workspace, review: Review | None, based_on: str | None, comment: str | None
) -> None:
    if review and _tidied(review.comment) not in (None, based_on, comment):
        raise CommentClash(reviewer_seen(workspace, review.author_of("comment").by))


def _changed(grade: Grade, by: str, changes: dict[str, Any]) -> Review | None:
    """The grade's review with the changes. A part that stays as it was keeps its author."""
    if changes.get("judged_well") is not None and grade.status not in DECIDED:
        raise TurnproofError(f"The grade is {grade.status}, so there is no judgement to mark. Overrule it.")
    parts = grade.review.parts() if grade.review else {}
    author = Reviewer(by=by, at=now())
    for name in REVIEW_PARTS:
        if name not in changes:
            continue
        if changes[name] is None:
            parts.pop(name, None)
        elif name not in parts or parts[name][0] != changes[name]:
            parts[name] = changes[name], author
    return Review.of(parts)


def find_grade(
    result: Result, which: str | None = None, *, to_become: Status | None = None, to_clear: bool = False
) -> int:
    """The index of a grade, given its number from 1 or its check.

    With neither, it is the only grade, or else the only one that is not yet what it is `to_become`, or
    that has a review `to_clear`.
    """
    grades = list(enumerate(result.grades))
    found = [
        (index, grade)
        for index, grade in grades
        if which is None
        or folded(which) in map(folded, (str(index + 1), grade.check, grade.title, grade.label or ""))
    ]
    if len(found) > 1 and to_become:
        found = [(index, grade) for index, grade in found if grade.final != to_become] or found
    if len(found) > 1 and to_clear:
        found = [(index, grade) for index, grade in found if grade.review] or found
    if len(found) == 1:
        return found[0][0]
    problem = "has several grades" if found else f'has no grade "{which}"'
    choices = "".join(f"\n  {index + 1}. {_described(grade)}" for index, grade in found or grades)
    advice = advise("Name one", command="--grade")
    raise TurnproofError(reworded(f"Case {result.position + 1} {problem}. {advice}:{choices}", advice))


def _described(grade: Grade) -> str:
    turn = "" if grade.turn is None else f", turn {grade.turn + 1}"
    overruled = " (overruled)" if grade.overruled else ""
    return f"{grade.title}{turn}, {grade.final}{overruled}: {shorten(grade.reason, 70)}"
