"""Hiding the parts of a run that the actor may not read."""

from collections.abc import Iterable, Iterator

from turnproof.model.outline import Outline
from turnproof.model.run import Chosen, Result, Run, Stage
from turnproof.model.stored import COMMAND_LINE, LOCAL_ID, LOCAL_NAME
from turnproof.workspace.access import FOR_ALL_WHO_SEE_IT, Action
from turnproof.workspace.workspace import Workspace


def as_seen(workspace: Workspace, run: Run) -> Run:
    """The run without what the actor may not read. A message can quote a reply."""
    if workspace.actor.local:
        return run
    seen, access = run.model_copy(update={"settings": run.settings.model_copy()}), workspace.access
    settings = seen.settings
    if not access.may(Action.CONFIGURE, run.agent):
        settings.agent = {key: settings.agent[key] for key in FOR_ALL_WHO_SEE_IT if key in settings.agent}
    if settings.judge and not workspace.actor.administrator:
        settings.judge = {key: settings.judge[key] for key in FOR_ALL_WHO_SEE_IT if key in settings.judge}
    if not access.may_read(run):
        seen.message, seen.advice, settings.chosen = None, (), Chosen()
        seen.stages = {name: Stage(status=stage.status) for name, stage in run.stages.items()}
        settings.regrades = settings.regrades and "recorded replies"
    return seen


def reviewer_seen(workspace: Workspace, name: str) -> str:
    """A reviewer's name as the actor is shown it. On a team, a review without an account is not by "You"."""
    return COMMAND_LINE if name == LOCAL_NAME and workspace.actor.id != LOCAL_ID else name


def reviews_seen(workspace: Workspace, results: Iterable[Result]) -> Iterator[Result]:
    """Results that were just read from the store, with their reviewers named so."""
    for result in results:
        for grade in result.grades:
            if grade.review:
                grade.review.by = reviewer_seen(workspace, grade.review.by)
                for author in grade.review.authors.values():
                    author.by = reviewer_seen(workspace, author.by)
        yield result


def knows_cases(workspace: Workspace, run: Run) -> bool:
    """Whether the actor may see what a run asked: it may be from a transcript, or another agent's set."""
    if workspace.access.may_read(run):
        return True
    stored = workspace.store.sets.get(run.set_id) if run.set_id else None
    return stored is not None and workspace.access.may(Action.VIEW, stored.agent)


def outlines_seen(workspace: Workspace, run: Run, outlines: Iterable[Outline]) -> list[Outline]:
    """The outlines. For someone who may not see the cases, their names are replaced with numbers."""
    if knows_cases(workspace, run):
        return list(outlines)
    return [each._replace(name=f"Case {each.position // run.settings.repeat + 1}") for each in outlines]
