"""Sparing the garbage collector needless work, in a process that may be someone else's."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_lock = threading.Lock()
_owners_threshold: list[int] = []
"""The process's own threshold, once for each call that is under way."""


@contextmanager
def collecting_less() -> Iterator[None]:
    """Collects garbage less often for a while. Calls may overlap; the last to end puts things back.

    Imports and test sets are many objects that stay alive. By default a third of a run goes on walking them.
    """
    with _lock:
        own = _owners_threshold[0] if _owners_threshold else gc.get_threshold()[0]
        raised = own and max(own, _OBJECTS_BETWEEN_COLLECTIONS)  # 0 turns collecting off
        if not _owners_threshold:
            gc.set_threshold(raised)
        _owners_threshold.append(own)
    try:
        yield
    finally:
        with _lock:
            _owners_threshold.pop()
            # A threshold that the process has set meanwhile stays.
            if not _owners_threshold and gc.get_threshold()[0] == raised:
                gc.set_threshold(own)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that keeps all that it builds, which collecting would only walk again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
