"""Turnproof tests conversational agents.

These names load on first use, so that the command line and the pytest plugin start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turnproof.agents.base import Agent as Agent
    from turnproof.agents.base import Context as Context
    from turnproof.agents.base import Session as Session
    from turnproof.agents.replies import Stopwatch as Stopwatch
    from turnproof.checks.base import Check as Check
    from turnproof.checks.base import Subject as Subject
    from turnproof.checks.registry import check as check
    from turnproof.library.dialogue import Dialogue as Dialogue
    from turnproof.library.monitoring import grade_conversations as grade_conversations
    from turnproof.library.results import Results as Results
    from turnproof.library.results import compare as compare
    from turnproof.library.results import matrix as matrix
    from turnproof.library.results import results as results
    from turnproof.library.runs import load as load
    from turnproof.library.runs import run as run
    from turnproof.library.runs import run_async as run_async
    from turnproof.model.conversation import Message as Message
    from turnproof.model.conversation import Reply as Reply
    from turnproof.model.errors import TurnproofError as TurnproofError
    from turnproof.model.grades import Status as Status
    from turnproof.model.grades import Verdict as Verdict
    from turnproof.model.testset import Case as Case
    from turnproof.model.testset import TestSet as TestSet
    from turnproof.model.testset import Turn as Turn
else:
    _MODULES = {
        "agents.base": "Agent Context Session",
        "agents.replies": "Stopwatch",
        "checks.base": "Check Subject",
        "checks.registry": "check",
        "library.results": "Results compare matrix results",
        "library.runs": "load run run_async",
        "library.monitoring": "grade_conversations",
        "library.dialogue": "Dialogue",
        "model.conversation": "Message Reply",
        "model.errors": "TurnproofError",
        "model.grades": "Status Verdict",
        "model.testset": "Case TestSet Turn",
    }
    _HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'turnproof' has no attribute '{name}'")
        globals()[name] = getattr(import_module(f"turnproof.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__():
        return __all__
