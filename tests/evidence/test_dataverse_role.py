"""Dataverse answers too weak a role with an empty list, as if no transcript had been written yet."""

import pytest

from tests.evidence.late import ask, reasons, set_up, stages, stored
from tests.identity.tenant import jwt
from turnproof.emulator import Emulator
from turnproof.evidence.dataverse import DataverseFinder

CASES = [ask("Leave", {"topic": "Leave"})]
CURE = "Read on ConversationTranscript at Organization level"


async def classic(turn):
    turn.intent(turn.text, 0.9)
    turn.say("Done.")


def test_too_weak_a_role_ends_the_wait_at_once_and_resume_works_once_it_is_mended(project):
    with Emulator(classic, transcript_depth="Basic") as emulator:
        set_up(project, emulator, dataverse={"deadline": 7200})
        ran = project.run(CASES)
        assert (ran.statuses, stages(project)) == (["unknown"], {"dataverse": "error"})
        assert CURE in reasons(ran)[0] and "saving" not in reasons(ran)[0]
        emulator.settings.transcript_depth = "Global"
        assert project("resume", "last", "--json").statuses == ["passed"]


@pytest.mark.parametrize(
    ("settings", "finding", "names_role", "names_saving"),
    [
        ({"transcript_depth": "Basic"}, "failed", True, False),
        ({"transcript_depth": "Basic", "shows_privileges": False}, "warning", True, True),
        ({"transcripts": False}, "warning", False, True),
    ],
)
def test_doctor_names_the_cure_that_fits(project, settings, finding, names_role, names_saving):
    with Emulator(classic, **settings) as emulator:
        set_up(project, emulator, dataverse={})
        said = " ".join(project("doctor").out.split())
    assert f"{finding} agent bot, dataverse" in said
    assert (CURE in said, "Switch saving" in said) == (names_role, names_saving)


def test_a_role_that_cannot_be_read_is_warned_of_and_waited_for_only_until_a_transcript_is_due(
    project, monkeypatch, caplog
):
    with Emulator(classic, transcript_depth="Basic", shows_privileges=False) as emulator:
        set_up(project, emulator, dataverse={"deadline": 7200})
        assert project.run(CASES, "--no-wait").statuses == ["pending"]
        assert CURE in stored(project)[0].stages["dataverse"].message and CURE in caplog.text
        monkeypatch.setattr(DataverseFinder, "empty_deadline", 0.2)
        resumed = project("resume", "last", "--json")
    assert resumed.statuses == ["unknown"] and CURE in reasons(resumed)[0]


def test_a_person_is_waited_for_since_the_agent_may_be_shared_with_them(project, monkeypatch):
    monkeypatch.setattr("tests.evidence.late.TOKEN", jwt(scp="user_impersonation"))
    with Emulator(classic, transcript_depth="Basic") as emulator:
        set_up(project, emulator, dataverse={})
        assert project.run(CASES, "--no-wait").statuses == ["pending"]
