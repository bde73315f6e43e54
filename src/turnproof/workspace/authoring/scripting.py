"""Turning a simulated conversation into a scripted case, so that it can be replayed word for word."""

import re
from typing import Any

from turnproof.checks.registry import build_check
from turnproof.model.conversation import Exchange
from turnproof.model.errors import NotFound, TurnproofError
from turnproof.model.placeholders import filled_text, names_in
from turnproof.model.run import Result, Run
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, CheckSpec, Turn
from turnproof.net.secrets import MASK, replace_texts
from turnproof.workspace.authoring.editing import add_cases, get_set
from turnproof.workspace.results.runs import read_results
from turnproof.workspace.workspace import Workspace


def as_script(result: Result) -> Case:
    """The result's case, with a written turn for each message that its simulated user sent."""
    case = result.case
    if not any(exchange.simulated for exchange in result.exchanges):
        raise TurnproofError("No simulated user spoke in this conversation, so there is nothing to script.")
    if case.late_values:
        raise TurnproofError(
            "A value of this row has braces, which a scripted case could not tell from a captured name."
        )
    turns: list[Turn] = []
    of_case: list[CheckSpec] = []
    for index, turn in enumerate(case.turns):
        if turn.simulate is None:
            turns.append(turn.model_copy(deep=True))
            continue
        captured = result.conversation.captured(before=index)
        used = {captured[name]: "{{" + name + "}}" for name in names_in(turn.simulate) if name in captured}
        if used:  # so that a captured "1" is not found in the fact "1 March"
            used |= {filled_text(value, captured): value for value in turn.simulate.facts.values()}
        sent = [
            _as_written(each, used) for each in result.exchanges if each.index == index and each.simulated
        ]
        if not (sent or index in result.conversation.stops):
            break  # it was not reached, so nobody knows what its user would have said
        turns += sent
        last = turns[-1]
        last.checks = [*last.checks, *turn.simulate.end_checks]
        last.capture, last.expected = last.capture | turn.capture, turn.expected or last.expected
        of_case += _share_checks(turn, sent or [last])
    checks = [*case.checks, *(spec for spec in of_case if spec not in case.checks)]
    name = f"{case.label} (scripted)"
    return case.model_copy(
        update={"id": None, "variant": None, "name": name, "turns": turns, "checks": checks}
    )


def _as_written(exchange: Exchange, spellings: dict[str, str]) -> Turn:
    """A value that an earlier turn captured will be another in the replay, so it is a `{{name}}` again."""
    action: Any = exchange.turn.action_fields()
    if MASK in str(action):
        raise TurnproofError(f"A secret in what was sent was stored as {MASK}, so it cannot be sent again.")

    def with_placeholders(text: str) -> str:
        if not spellings:
            return text
        values = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        return re.sub(rf"(?<![A-Za-z\d])(?:{values})(?![A-Za-z\d])", lambda found: spellings[found[0]], text)

    turn = exchange.turn.with_action(replace_texts(action, with_placeholders))
    return turn.model_copy(update={"checks": [], "capture": {}, "expected": None})


def _share_checks(simulated: Turn, turns: list[Turn]) -> list[CheckSpec]:
    """Puts each check of a simulated turn where it reads the same replies. Gives those for the whole case."""
    of_case = []
    for spec in simulated.checks:
        check = build_check(spec)
        if check.scope() == "each expected" or len(turns) == 1:
            turns[-1].checks.append(spec)
        elif check.scope() == "each turn" or check.looks_for() == "absence":
            for turn in turns:
                turn.checks.append(spec)
        else:  # what it wants may be in any of the replies
            of_case.append(spec)
    return of_case


def add_script(workspace: Workspace, run: Run, position: int) -> tuple[StoredSet, str]:
    """Adds a result's conversation to the run's set as a scripted case, and gives that case's id too."""
    workspace.access.require_publishing(run)
    results = read_results(workspace, run, [position])
    if not results:
        raise NotFound(f"This run has no result for case {position + 1}.")
    if run.set_id is None:
        raise TurnproofError("This run's test set is not stored, or was deleted, so it cannot be changed.")
    current, case = get_set(workspace, run.set_id), as_script(results[0])
    stored, [case_id] = add_cases(
        workspace, run.set_id, [case.model_dump(exclude_defaults=True)], based_on=current.number
    )
    return stored, case_id
