"""The checks on what the agent spent: tokens and cost. The judge's own are no part of them."""

from abc import abstractmethod
from typing import ClassVar

from pydantic import Field

from turnproof.checks.base import Check, CheckGroup, CheckTraits, Gap, Sought, Subject
from turnproof.model.advice import advise, joined
from turnproof.model.figures import COST, INPUT_TOKENS, OUTPUT_TOKENS, Figure, money
from turnproof.model.grades import Status, Verdict

_TRAITS = CheckTraits(group=CheckGroup.ACTIONS, reads=(), may_read_expected=False)
_REPORT_USAGE = "A Python agent returns `usage`, and an HTTP agent needs that path."


class SpendingCheck(Check):
    """A limit on the sum of some figures, over a turn or a conversation.

    A sum that lacks a part can only grow, so it can fail but never pass.
    """

    main = "at_most"
    on_content = False
    figures: ClassVar[tuple[Figure, ...]]
    not_reported: ClassVar[str]

    at_most: float

    @abstractmethod
    def spent(self, amounts: list[float]) -> str:
        """The start of the reason, given the sum of each figure."""

    @abstractmethod
    def limit(self) -> str:
        """The limit, for display."""

    def looks_for(self) -> Sought:
        return "absence"

    def reads_gap(self, gap: Gap) -> bool:
        return gap == Gap.EXPECTED_CALL

    def grade(self, subject: Subject) -> Verdict:
        reported = [reply.figures for reply in subject.replies]
        amounts = [sum(each.get(figure.name, 0) for each in reported) for figure in self.figures]
        # Rounded, so that 0.1 and 0.2 are within 0.3.
        is_within = round(sum(amounts), 12) <= self.at_most
        expected = f"at most {self.limit()}"
        if is_within and not all(figure.name in each for figure in self.figures for each in reported):
            gaps = (reply.evidence.why_unavailable("usage") for reply in subject.replies)
            gap = next(filter(None, gaps), None)
            reason = joined("The usage is not known for every turn.", gap) if gap else self.not_reported
            return Verdict.explained(Status.UNKNOWN, reason, expected=expected)
        reason = f"{self.spent(amounts)}, {'within' if is_within else 'over'} the limit of {self.limit()}."
        return Verdict.of(is_within, reason, expected=expected)


class Tokens(SpendingCheck):
    """The agent uses at most so many tokens, input and output together."""

    traits = _TRAITS
    figures = (INPUT_TOKENS, OUTPUT_TOKENS)
    not_reported = joined("The agent did not report all its tokens.", advise(_REPORT_USAGE, page="agent"))

    at_most: int = Field(ge=0, description="For one turn. On a case or a set, for the whole conversation.")

    def spent(self, amounts: list[float]) -> str:
        return f"Used {sum(amounts):,.0f} tokens ({amounts[0]:,.0f} in, {amounts[1]:,.0f} out)"

    def limit(self) -> str:
        return f"{self.at_most:,}"


class Cost(SpendingCheck):
    """The agent's answer costs at most so much."""

    traits = _TRAITS
    figures = (COST,)
    not_reported = joined(
        "The cost is not known for every turn.",
        advise(
            f"The agent must report it, or report its tokens and have `prices`. {_REPORT_USAGE}", page="agent"
        ),
    )

    at_most: float = Field(ge=0, description="For one turn. On a case or a set, for the whole conversation.")

    def spent(self, amounts: list[float]) -> str:
        [cost] = amounts
        # Rounding must not make a cost look equal to a limit that it is not equal to.
        return f"Cost {cost:.10g}" if money(cost) == money(self.at_most) else f"Cost {money(cost)}"

    def limit(self) -> str:
        return f"{self.at_most:.10f}".rstrip("0").removesuffix(".")
