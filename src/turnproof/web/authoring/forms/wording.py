"""The labels and advice of forms, for people who have never seen the settings file.

A field's label is its name spelled out, and its advice is its description. The tables here hold the
exceptions for test sets, profiles and the judge, and for names that mean the same wherever they occur.
A check or a kind of agent has its own exceptions in its `traits.form`.
"""

import re

from turnproof.agents.base import AGENT_KINDS, traits_of_kind
from turnproof.model.plugins import FormHints

NO_HINTS = FormHints()
COMMON = {
    "Profile": "kind tenant_id client_id client_secret token scope",
    "JudgeSettings": "base_url model api_key",
    "Rubric": "description grades",
    "RubricExample": "ask reply grade reason",
    "Label": "name description passes",
    "Event": "name value",
    "Turn": "ask press which submit event simulate expected checks",
    "Case": "turns checks name tags",
    "GateSettings": "min_pass_rate tags each_case",
    "TestSet": "name description profile checks rubrics",
}
"""By model, the fields that most people fill in. Required ones join them."""
LAST = (
    "instructions",
    "capabilities",
    "timeout",
    "rate",
    "concurrency",
    "safe_to_repeat",
    "prices",
    "message",
)
PROSE = ("ask", "expected", "description", "instructions", "text", "sample", "reference", "reason", "source")
WORDS = ("tags", "rate")
PAIRS = ("headers", "variables", "submit")
DATA = ("body", "options", "parameters", *PAIRS)
"""Settings whose keys are the user's own, and no settings themselves."""
OFFERS = {"profile": "profiles"}

_LABELS = {
    "url": "Address",
    "base_url": "Address",
    "api": "API",
    "api_key": "API key",
    "api_version": "API version",
    "app_id": "Application ID",
    "app_insights": "Application Insights",
    "evidence": "Evidence sources",
    "otlp": "OpenTelemetry spans",
    "tenant_id": "Tenant ID",
    "client_id": "Client ID",
    "environment_id": "Environment ID",
    "conversation_id": "Conversation ID",
    "ask": "Question",
    "expected": "Expected response",
    "press": "Button",
    "which": "Which one",
    "submit": "Card values",
    "all": "All of",
    "any": "Any of",
    "none": "None of",
    "greet": "Start with the agent's greeting",
    "timeout": "Time-out",
    "GateSettings.min_pass_rate": "Least pass rate",
    "GateSettings.tags": "Least pass rate by tag",
    "GateSettings.each_case": "Least pass rate of each case",
    "Case.name": "Name of the case",
    "Case.checks": "Checks on the whole case",
    "Turn.name": "Name of the turn",
    "Turn.checks": "Checks on this reply",
    "Event.name": "Event name",
    "TestSet.checks": "Checks on every case",
}
_ADVICE = {
    "tenant_id": "The Directory (tenant) ID of your app registration in Microsoft Entra.",
    "client_id": "The Application (client) ID of the same app registration.",
    "greet": "Sends startConversation first.",
    "message": "Empty reads every message. To read one: its number from 0, last, or any.",
    "Case.checks": "",
    "Case.name": "Empty uses the first question.",
    "Turn.critical": "Unticked, this turn only sets the scene: its grades do not decide the case.",
    "TestSet.checks": "Copilot Studio calls these test methods.",
    "TestSet.profile": "Who the agent sees as its user. Profiles are added under Settings.",
    "TestSet.rubrics": "Five described grades, for this set's Rubric checks.",
    "Profile.kind": "",
}
_CHOICES = {
    "unitedstates": "United States",
    "true": "Yes",
    "false": "No",
    "user": "A person who signs in",
    "application": "An application with a secret",
    "token": "A token from elsewhere",
    "dod": "DoD",
    "iban": "IBAN",
    "sse": "Server-sent events",
}


def kind_title(kind: object) -> str:
    """What a kind of agent is called."""
    return traits_of_kind(kind).title or str(kind or "No kind")


def spelled_out(key: str) -> str:
    """A name from a file, as a label."""
    return "JSON" if key == "json" else key.replace("_", " ").capitalize()


def of_field(owner: str, key: str, description: str, hints: FormHints = NO_HINTS) -> tuple[str, str]:
    """A field's label, and the advice under it."""
    label = hints.labels.get(key) or _LABELS.get(f"{owner}.{key}") or _LABELS.get(key) or spelled_out(key)
    general_advice = _ADVICE.get(f"{owner}.{key}", _ADVICE.get(key, plain(description, hints)))
    return label, hints.advice.get(key, general_advice)


def of_choice(value: str) -> str:
    """The label of one of a field's values."""
    return _CHOICES.get(value) or (value if value.isupper() else spelled_out(value))


def labelled(advice: str) -> str:
    """A piece of advice, which may be about any kind of agent, with its settings as their labels."""
    labels = {
        key: label for kind in AGENT_KINDS.names() for key, label in traits_of_kind(kind).form.labels.items()
    }
    return plain(advice, FormHints(labels=labels))


def plain(description: str, hints: FormHints = NO_HINTS) -> str:
    """A description with the settings that it quotes as their labels."""
    labels = {**_LABELS, **hints.labels}
    labelled = re.sub(
        r"`([a-z_]+)`", lambda key: f"“{labels.get(key[1]) or spelled_out(key[1])}”", description
    )
    return labelled.replace("`", "")
