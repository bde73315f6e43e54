"""Injected faults: scripted for a test, or seeded and random for a soak test."""

import random
from collections import Counter
from dataclasses import dataclass

CALLS = (
    *("send", "token", "region", "generate", "refresh", "start", "poll", "reconnect", "socket"),
    *("discover", "continue", "transcripts", "query"),
    *("testsets", "evaluate", "testruns", "testrun", "connections"),
)

# Where each fault can strike. A scripted fault strikes at the first, unless it is told otherwise.
POINTS: dict[str, tuple[str, ...]] = {
    "too_many_requests": CALLS,
    "server_error": CALLS,
    "disconnect": CALLS,
    "hang": CALLS,
    "html_page": CALLS,
    "expired_token": CALLS,
    "error_after_delivery": ("send", "evaluate"),
    "disconnect_after_delivery": ("send",),
    "malformed": (*(call for call in CALLS if call != "socket"), "frame"),
    "block_socket": ("socket",),
    "drop_socket": ("frame",),
    "cut_stream": ("frame",),
    "error_event": ("frame",),
    "restart_ids": ("send",),
    "stream_timeout": ("stream",),
    "no_final_message": ("stream",),
    "reorder": ("message",),
    "duplicate": ("message",),
    "late": ("message",),
    "oversized": ("message",),
    "throttle": ("turn",),
}


@dataclass
class _Scripted:
    fault: str
    point: str
    times: int
    after: int


class Faults:
    """Decides which fault, if any, is injected at each point."""

    def __init__(self) -> None:
        self.struck: Counter[str] = Counter()
        self._scripted: list[_Scripted] = []
        self._chances: dict[str, float] = {}
        self._random = random.Random(0)

    def next(self, fault: str, times: int = 1, *, on: str | None = None, after: int = 0) -> None:
        """Inject a fault at the next `times` opportunities, after letting `after` of them pass."""
        points = _points(fault)
        if on is not None and on not in points:
            raise ValueError(f'"{fault}" cannot strike on "{on}". Choose from: {", ".join(points)}.')
        self._scripted.append(_Scripted(fault, on or points[0], times, after))

    def randomly(self, *, seed: int, **chances: float) -> None:
        """Inject each fault wherever it applies, with a probability from 0 to 1."""
        for fault in chances:
            _points(fault)
        self._random = random.Random(seed)
        self._chances = chances

    def clear(self) -> None:
        self._scripted = []
        self._chances = {}

    def draw(self, point: str, *faults: str) -> str | None:
        """The one of these faults that strikes here now."""
        fault = self._draw_scripted(point, faults) or self._draw_random(point, faults)
        if fault:
            self.struck[fault] += 1
        return fault

    def _draw_scripted(self, point: str, faults: tuple[str, ...]) -> str | None:
        for scripted in self._scripted:
            if scripted.times and scripted.point == point and scripted.fault in faults:
                if not scripted.after:
                    scripted.times -= 1
                    return scripted.fault
                scripted.after -= 1
        return None

    def _draw_random(self, point: str, faults: tuple[str, ...]) -> str | None:
        for fault, chance in self._chances.items():
            if fault in faults and point in POINTS[fault] and self._random.random() < chance:
                return fault
        return None


def _points(fault: str) -> tuple[str, ...]:
    if fault not in POINTS:
        raise ValueError(f'Unknown fault "{fault}". Choose from: {", ".join(POINTS)}.')
    return POINTS[fault]
