"""Improving a check from people's marks: a better pass score, or a new example for a rubric."""

import asyncio
import random
from dataclasses import dataclass, replace
from typing import Literal

from turnproof.checks.by_model import spoken
from turnproof.checks.registry import build_check, canonical_check, default_check
from turnproof.grading.calibration import Calibration, Labelled, calibrate, mark_of
from turnproof.grading.personal_masks import masked_text
from turnproof.model.base import Model
from turnproof.model.errors import Conflict, TurnproofError
from turnproof.model.grades import Grade
from turnproof.model.run import Run
from turnproof.model.statistics import SIGNIFICANCE, sign_test
from turnproof.model.stored import StoredSet
from turnproof.model.testset import CheckSpec, Rubric, RubricExample, check_name
from turnproof.store.snapshots import Editable
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.editing import edit, get_set
from turnproof.workspace.results.review_queue import GradePlace, grade_at
from turnproof.workspace.running.calibration import marks_of, measure
from turnproof.workspace.running.planning import RunOptions, shared_rubrics
from turnproof.workspace.running.replanning import plan_regrade
from turnproof.workspace.sets import read_set
from turnproof.workspace.setup.setups import change_setup, find_setup
from turnproof.workspace.workspace import Workspace

MOST_TRIED = 50
"""The most replies on which an example is tried. The judge reads each twice."""


def _set_of(workspace: Workspace, run: Run) -> StoredSet:
    if run.set_id is None:
        raise TurnproofError("This run's test set is not stored, or was deleted, so it cannot be changed.")
    return get_set(workspace, run.set_id)


def use_suggested_score(workspace: Workspace, run: Run, title: str, pass_score: float) -> StoredSet:
    """Gives a check the pass score that the run's marks suggest, in a new version of the run's set.

    `pass_score` is the suggestion as the person saw it. Uses of the check with another pass score than the
    one that was measured were set so on purpose, and keep theirs.
    """
    workspace.access.require(Action.EDIT_SETS, run.agent)
    graded = marks_of(workspace, run).get(title)
    suggestion = calibrate(graded).suggestion if graded else None
    if not graded or suggestion is None or suggestion.pass_score != pass_score:
        raise Conflict(f'The marks on "{title}" do not suggest {pass_score:g}. Look at the figures again.')
    grade, stored = graded[0][1], _set_of(workspace, run)

    def rescored(spec: CheckSpec) -> CheckSpec:
        if not _gives(spec, grade):
            return spec
        check = build_check(spec)
        if getattr(check, suggestion.option) != suggestion.current:
            return spec
        options = check.model_dump(mode="json", exclude_defaults=True, by_alias=True)
        return canonical_check({grade.check: options | {suggestion.option: pass_score}})

    def change(content: Editable) -> None:
        settings, cases = content.settings, content.cases(content.ids())
        settings.checks = list(map(rescored, settings.checks))
        for case in cases.values():
            default = default_check(case, settings)
            if default and rescored(default) != default:  # it must be written out to have a score
                case.checks.append(default)
            case.checks = list(map(rescored, case.checks))
            for turn in case.turns:
                turn.checks = list(map(rescored, turn.checks))
        content.replace({case_id: [case] for case_id, case in cases.items()})

    saved = edit(workspace, stored.id, stored.number, change)
    if saved.number == stored.number:
        raise Conflict(
            f'No "{title}" check of the set passes at {suggestion.current:g} now. Nothing was changed.'
        )
    return saved


def _gives(spec: CheckSpec, grade: Grade) -> bool:
    """Whether a check's grades are counted under the same title as this one."""
    try:
        return check_name(spec) == grade.check and build_check(spec).label() == grade.label
    except ValueError:  # an option that a row of `each` fills in
        return False


def _check_behind(item: Labelled, grade: Grade) -> CheckSpec | None:
    own = [] if grade.turn is None else item.case.turns[grade.turn].checks
    specs = [spec for spec in (*own, *item.case.checks) if _gives(spec, grade)]
    with_its_score = (s for s in specs if getattr(build_check(s), "pass_grade", None) == grade.pass_score)
    return next(with_its_score, specs[0] if specs else None)


def _words_of(item: Labelled) -> tuple[str, str]:
    """What the user and the agent said in the part of a conversation that was graded."""
    exchanges = item.conversation.exchanges(item.case.turns)
    said = spoken(
        (each.turn, each.reply) for each in exchanges if each.reply and item.turn in (None, each.index)
    )
    return "\n\n".join(ask for ask, _ in said), "\n\n".join(reply for _, reply in said)


def _example_words(run: Run, item: Labelled) -> tuple[str, str]:
    """The same for an example. More people read a rubric than a run, so real users' data is always masked."""
    ask, reply = _words_of(item)
    return (masked_text(ask), masked_text(reply)) if run.production else (ask, reply)


@dataclass(frozen=True, slots=True)
class Candidate:
    """A reviewed reply that could become an example of the rubric that graded it."""

    name: str
    rubric: Rubric
    """As it is now, which may not be as it was in the run."""
    kept_in: Literal["set", "settings", "file"]
    """Its test set, the shared rubrics under Settings, or a file that the browser cannot change."""
    check: CheckSpec
    grade: Grade
    ask: str
    reply: str
    grades: range
    """Those that agree with the person's mark."""

    def example(self, grade: int, reason: str) -> RubricExample:
        """The reply as an example of one grade."""
        if grade not in self.grades:
            allowed = " or ".join(map(str, self.grades)) or "none"
            raise TurnproofError(f"Grade {grade} contradicts the mark on this reply. Choose from: {allowed}.")
        return RubricExample(ask=self.ask, reply=self.reply, grade=grade, reason=reason.strip())


def _with_example(rubric: Rubric, example: RubricExample) -> Rubric:
    """The new example comes first, because the built-in judge reads only the first few."""
    others = [each for each in rubric.examples if (each.ask, each.reply) != (example.ask, example.reply)]
    return rubric.model_copy(update={"examples": [example, *others]})


def candidate_at(workspace: Workspace, run: Run, place: GradePlace) -> Candidate:
    """The reply behind a marked grade of a rubric."""
    result, grade = grade_at(workspace, run, place)
    is_right = mark_of(grade)
    item = Labelled(result.position, result.case, result.conversation, grade.turn, bool(is_right))
    check = _check_behind(item, grade) if grade.check == "rubric" else None
    if check is None or is_right is None:
        raise TurnproofError(
            "Only a reply whose rubric grade is marked can become an example. Review it first."
        )
    options = build_check(check).model_dump()
    name, pass_grade = options["name"], options["pass_grade"]
    grades = range(pass_grade, 6) if is_right else range(1, pass_grade)
    ask, reply = _example_words(run, item)
    return Candidate(name, *_rubric_named(workspace, run, name), check, grade, ask, reply, grades)


def _rubric_named(
    workspace: Workspace, run: Run, name: str
) -> tuple[Rubric, Literal["set", "settings", "file"]]:
    if run.set_id and (own := read_set(workspace, _set_of(workspace, run), 0, 0).rubrics.get(name)):
        return own, "set"
    if shared := shared_rubrics(workspace).get(name):
        return shared, "file" if find_setup(workspace, "rubrics", name).in_file else "settings"
    if frozen := workspace.store.snapshots.read(run.snapshot, 0, 0).rubrics.get(name):
        return frozen, "file"
    raise TurnproofError(f'There is no rubric "{name}".')


class ExampleTrial(Model):
    """How well a rubric agrees with people on other replies, without an example and with it."""

    before: Calibration
    after: Calibration
    mended: int
    spoiled: int
    beyond_noise: bool


async def try_example(
    workspace: Workspace, run: Run, candidate: Candidate, example: RubricExample
) -> ExampleTrial:
    """Has the judge grade the other marked replies both ways. Nothing is saved, and no agent is called."""
    name, rubrics = candidate.name, (candidate.rubric, _with_example(candidate.rubric, example))
    items = await asyncio.to_thread(_other_replies, workspace, run, candidate, rubrics[1])
    plan = await asyncio.to_thread(plan_regrade, workspace, run, RunOptions())
    calibrations = []
    for rubric in rubrics:
        test_set = plan.test_set.model_copy(update={"rubrics": {name: rubric}})
        calibrations.append(
            await measure(workspace, replace(plan, test_set=test_set), candidate.check, items)
        )
    before, after = ({(each.position, each.turn) for each in found.disagreements} for found in calibrations)
    mended, spoiled = len(before - after), len(after - before)
    return ExampleTrial(
        before=calibrations[0],
        after=calibrations[1],
        mended=mended,
        spoiled=spoiled,
        beyond_noise=sign_test(mended, spoiled) < SIGNIFICANCE,
    )


def _other_replies(workspace: Workspace, run: Run, candidate: Candidate, rubric: Rubric) -> list[Labelled]:
    """The marked replies that are not among the examples, where the judge would be shown the answer."""
    shown = {example.reply for example in rubric.examples}
    items = [
        item
        for item, grade in marks_of(workspace, run).get(candidate.grade.title, ())
        if _check_behind(item, grade) == candidate.check and _example_words(run, item)[1] not in shown
    ]
    if not items:
        raise TurnproofError("No other reply is marked for this rubric. Review some more, then try again.")
    # Seeded, so that every example is tried on the same replies and the judge's cache has the first half.
    return random.Random(run.id).sample(items, min(len(items), MOST_TRIED))


def add_example(
    workspace: Workspace, run: Run, candidate: Candidate, example: RubricExample
) -> StoredSet | None:
    """Saves the example where all who read the rubric will see it. Gives the set, if that was changed."""
    workspace.access.require_publishing(run)
    name = candidate.name
    if candidate.kept_in == "file":
        raise TurnproofError(f'The rubric "{name}" is kept in a file. Add the example there.')
    if candidate.kept_in == "settings":
        setup = find_setup(workspace, "rubrics", name)
        rubric = _with_example(Rubric.model_validate(setup.settings), example)
        change_setup(workspace, "rubrics", name, rubric.model_dump(), based_on=setup.version or 0)
        return None

    def change(content: Editable) -> None:
        rubrics = content.settings.rubrics
        if name not in rubrics:
            raise Conflict(f'Someone removed the rubric "{name}" meanwhile. Nothing was saved.')
        rubrics[name] = _with_example(rubrics[name], example)

    stored = _set_of(workspace, run)
    return edit(workspace, stored.id, stored.number, change)
