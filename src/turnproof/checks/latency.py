"""How long the agent took."""

from pydantic import Field

from turnproof.checks.base import Check, CheckGroup, CheckTraits, Gap, Scope, Sought, Subject
from turnproof.model.grades import Status, Verdict


class Latency(Check):
    """Each turn is answered in time."""

    traits = CheckTraits(group=CheckGroup.ACTIONS, reads=(), may_read_expected=False)
    main = "seconds"
    on_content = False

    seconds: float = Field(gt=0, description="The longest response time that passes.")

    def looks_for(self) -> Sought:
        return "presence"

    def reads_gap(self, gap: Gap) -> bool:
        return gap == Gap.EXPECTED_CALL

    def scope(self) -> Scope:
        return "each turn"

    def grade(self, subject: Subject) -> Verdict:
        took, limit = subject.replies[0].latency_ms, f"{self.seconds:g} s"
        if took is None:
            return Verdict(status=Status.UNKNOWN, reason="The recording has no response time for this turn.")
        in_time = took <= self.seconds * 1000
        reason = f"Answered in {took / 1000:.4g} s, {'within' if in_time else 'over'} the limit of {limit}."
        return Verdict.of(in_time, reason, expected=f"at most {limit}")
