"""Taking what an agent replied as what a case expects from now on."""

from collections.abc import Callable
from typing import Any

from turnproof.checks.coverage import Coverage
from turnproof.checks.registry import build_check, canonical_check, default_check, traits_of
from turnproof.model.advice import joined
from turnproof.model.conversation import Reply
from turnproof.model.errors import Conflict, NotFound, TurnproofError
from turnproof.model.run import Run
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, CheckSpec, check_name
from turnproof.net.secrets import MASK
from turnproof.store.snapshots import Editable
from turnproof.workspace.authoring.editing import case_of, edit, get_set
from turnproof.workspace.authoring.remarks import with_default_kept
from turnproof.workspace.authoring.set_fields import checked_case
from turnproof.workspace.results.runs import read_results
from turnproof.workspace.workspace import Workspace


def _compares_text(name: str) -> bool:
    return traits_of(name).compares_whole_reply is not None


def _compares_cards(name: str) -> bool:
    return name == "attachments"


def expect_reply(
    workspace: Workspace,
    run: Run,
    position: int,
    turn: int,
    *,
    card: bool = False,
    based_on: int | None = None,
) -> StoredSet:
    """Makes a turn's reply, or its cards, the expectation in the run's set. The run stays as it is.

    It is `based_on` the version that was run, so it does not undo a later edit of the same expectation.
    If the set expects this already, nothing is saved.
    """
    workspace.access.require_publishing(run)
    results = read_results(workspace, run, [position])
    exchange = results[0].last_exchange(turn) if results else None
    if exchange is None or exchange.reply is None:
        raise NotFound(f"Case {position + 1} has no reply to turn {turn + 1}.")
    if run.set_id is None or run.set_version is None:
        raise TurnproofError("This run's test set is not stored, or was deleted, so it cannot be changed.")
    ran, reply = results[0].case, exchange.reply
    if reply.fault:
        message = "The turn ended in an error, which cannot be expected:"
        raise TurnproofError(joined(message, reply.fault.explanation))
    if ran.variant and ran.id != ran.written_id:
        raise TurnproofError(
            "This is one row or wording of a case, and the others share its expectation. Edit the case."
        )
    case_id, adopt = ran.id or "", _expect_cards if card else _expect_text

    def change(content: Editable) -> None:
        case = case_of(content, case_id)
        if [each.said for each in case.turns[: turn + 1]] != [each.said for each in ran.turns[: turn + 1]]:
            raise Conflict(
                "The case asks something else now, so this reply does not answer it. Run it again."
            )
        default = default_check(case, content.settings)
        adopt(case, turn, reply)
        if default and any(each.expected for each in case.turns):  # it is what reads the expected response
            case = with_default_kept(case, content.settings)
        content.replace({case_id: [checked_case(case)]})

    def touched(content: Editable) -> object:
        return [_expectation(case, turn, card) for case in content.cases([case_id]).values()]

    current = get_set(workspace, run.set_id)
    trial = Editable(workspace.store.snapshots, current.snapshot)
    before = touched(trial)
    change(trial)
    # A second press finds its own first save, which is no clash.
    based_on = current.number if touched(trial) == before else based_on or run.set_version
    return edit(workspace, run.set_id, based_on, change, touched, "this expectation")


def is_unread(workspace: Workspace, stored: StoredSet, case_id: str, turn: int) -> bool:
    """Whether no check reads the expected response of a turn of a stored case."""
    content = Editable(workspace.store.snapshots, stored.snapshot)
    return turn in Coverage(content.settings).unread_turns(case_of(content, case_id))


def _expectation(case: Case, turn: int, card: bool) -> object:
    if turn >= len(case.turns):
        return None
    applies = _compares_cards if card else _compares_text
    checks = [spec for specs in _checks_on(case, turn) for spec in specs if applies(check_name(spec))]
    if card:
        return checks
    # A bare name holds no text of its own, so adding one leaves the expectation as it is.
    return [spec for spec in checks if not isinstance(spec, str)], case.turns[turn].expected


def _checks_on(case: Case, turn: int) -> list[list[CheckSpec]]:
    """The lists of checks that read this turn alone."""
    return [case.turns[turn].checks, *([case.checks] if len(case.turns) == 1 else [])]


def _rewrite(
    case: Case, turn: int, applies: Callable[[str], bool], new: Callable[[dict[str, Any]], Any]
) -> None:
    for specs in _checks_on(case, turn):
        for index, spec in enumerate(specs):
            if applies(name := check_name(spec)):
                options = build_check(spec).model_dump(mode="json", exclude_defaults=True, by_alias=True)
                specs[index] = canonical_check({name: new(options)})


def _refuse_masked(stored: str) -> None:
    if MASK in stored:
        raise TurnproofError(
            f"A secret in this reply was stored as {MASK}, so the agent's next reply would not match it. "
            "Edit the case, and write what it should expect."
        )


def _expect_text(case: Case, turn: int, reply: Reply) -> None:
    if not reply.text:
        raise TurnproofError("The reply has no text to expect.")
    _refuse_masked(reply.text)
    case.turns[turn].expected = reply.text

    def with_the_expected_text(options: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in options.items() if key not in ("text", "message")}

    _rewrite(case, turn, _compares_text, with_the_expected_text)


def _expect_cards(case: Case, turn: int, reply: Reply) -> None:
    cards = [attachment for message in reply.messages for attachment in message.attachments]
    if not cards:
        raise TurnproofError("The reply has no card to expect.")
    _refuse_masked(str(cards))

    def with_these_cards(options: dict[str, Any]) -> dict[str, Any]:
        others = {key: value for key, value in options.items() if key not in ("equals", "subset", "message")}
        return others | {"equals" if "equals" in options else "subset": cards}

    if not any(_compares_cards(check_name(spec)) for specs in _checks_on(case, turn) for spec in specs):
        case.turns[turn].checks.append("attachments")
    _rewrite(case, turn, _compares_cards, with_these_cards)
