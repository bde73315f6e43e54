"""Telling an agent that is down, or refuses us, from a few cases that went wrong."""

from turnproof.model.conversation import Cause, Fault

_ADVICE = {
    Cause.UNREACHABLE: "The agent is down, or its address is wrong.",
    Cause.UNAVAILABLE: "The agent is down, or its address is wrong.",
    Cause.UNAUTHORIZED: "The agent refuses our credentials.",
    Cause.NO_ACCESS: "The agent does not let this user in.",
    Cause.THROTTLED: "The agent keeps turning us away. Lower its `rate`.",
}
_STREAK = 5
# A firewall answers 403 to single questions, and a safety set may hold many such in a row.
_STREAK_ONCE_ANSWERED = 25


def turned_away(fault: Fault | None) -> bool:
    """Whether the fault says more about the agent as a whole than about the case."""
    return fault is not None and (fault.cause in _ADVICE or fault.cause == Cause.FATAL)


class CircuitBreaker:
    """Follows how turns end. One that sees only part of a run must take it that the rest was `answered`."""

    def __init__(self, *, answered: bool = False) -> None:
        self._answered = answered
        self._streak = 0
        self._latest: Fault | None = None

    def note(self, fault: Fault | None) -> None:
        """A turn ended, with this fault or none."""
        if fault and fault.cause in _ADVICE:
            self._streak, self._latest = self._streak + 1, fault
        else:
            self._streak, self._latest, self._answered = 0, None, True

    def diagnosis(self, *, at_end: bool = False) -> str | None:
        """Why the run should stop, if it should."""
        if self._latest is None:
            return None
        plain = self._latest.cause == Cause.UNREACHABLE or self._latest.code == "401"
        enough = (
            (1 if at_end else _STREAK) if not self._answered else _STREAK if plain else _STREAK_ONCE_ANSWERED
        )
        return f"{_ADVICE[self._latest.cause]} {self._latest.message}" if self._streak >= enough else None
