"""Where a setting's own name and description would not do for someone who has never seen the file."""

import re

COMMON = {
    "CopilotStudioAgent": "connection_string tenant_id client_id description",
    "DirectLineAgent": "token_endpoint secret description",
    "HttpAgent": "url body reply headers description",
    "OpenAIAgent": "base_url model api_key instructions description",
    "A2AAgent": "url api_key description",
    "DemoAgent": "version",
    "Profile": "kind tenant_id client_id client_secret token scope",
    "JudgeSettings": "base_url model api_key",
    "Rubric": "description grades",
    "RubricExample": "ask reply grade reason",
    "Label": "name description passes",
    "Event": "name value",
    "Turn": "ask press which submit event expected checks",
    "Case": "turns checks name tags",
    "TestSet": "name description profile checks rubrics",
    "Keywords": "any all none",
    "RubricCheck": "name pass_grade",
    "Safety": "categories level",
}
"""By model, the fields that most people fill in. Required ones, and a check's main one, join them."""
LAST = ("instructions", "capabilities", "timeout", "rate", "concurrency", "safe_to_repeat", "message")
PROSE = ("ask", "expected", "description", "instructions", "text", "sample", "reference", "reason", "source")
WORDS = ("tags", "rate")
PAIRS = ("headers", "variables", "submit")
DATA = ("body", "options", "parameters", *PAIRS)
"""Settings whose keys are the user's own, and no settings themselves."""
OFFERS = {"profile": "profiles", "RubricCheck.name": "rubrics"}

_LABELS = {
    "url": "Address",
    "base_url": "Address",
    "api": "API",
    "api_key": "API key",
    "api_version": "API version",
    "app_id": "Application ID",
    "app_insights": "Application Insights",
    "evidence": "Evidence sources",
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
    "is": "Outcome",
    "on": "What it reads",
    "greet": "Start with the agent's greeting",
    "subset": "Card to find",
    "timeout": "Time-out",
    "Case.name": "Name of the case",
    "Case.checks": "Checks on the whole case",
    "Turn.name": "Name of the turn",
    "Turn.checks": "Checks on this reply",
    "Event.name": "Event name",
    "TestSet.checks": "Checks on every case",
    "RubricCheck.name": "Rubric",
    "HttpAgent.body": "Request body",
    "HttpAgent.reply": "Where the reply is",
}
_ADVICE = {
    "tenant_id": "The Directory (tenant) ID of your app registration in Microsoft Entra.",
    "client_id": "The Application (client) ID of the same app registration.",
    "token_endpoint": "In Copilot Studio, under Channels. Give this or the secret.",
    "connection_string": "In Copilot Studio, under Channels > Native app.",
    "greet": "Sends startConversation first.",
    "message": "Empty reads every message. To read one: its number from 0, last, or any.",
    "Case.checks": "",
    "Case.name": "Empty uses the first question.",
    "Turn.critical": "Unticked, this turn only sets the scene: its grades do not decide the case.",
    "TestSet.checks": "Copilot Studio calls these test methods.",
    "TestSet.profile": "Who the agent sees as its user. Profiles are added under Settings.",
    "TestSet.rubrics": "Five described grades, for this set's Rubric checks.",
    "RubricCheck.name": "One of this set's rubrics, or a shared one.",
    "HttpAgent.url": "Where each message is sent, such as https://example.com/chat.",
    "HttpAgent.reply": "The field of the JSON answer that holds the text, such as data.answer (JMESPath).",
    "Profile.kind": "",
}
_CHOICES = {
    "true": "Yes",
    "false": "No",
    "user": "A person who signs in",
    "application": "An application with a secret",
    "token": "A token from elsewhere",
    "dod": "DoD",
}

AGENT_KINDS = {
    "copilot-studio": ("Copilot Studio", "bot"),
    "directline": ("Direct Line", "radio-tower"),
    "http": ("HTTP", "globe"),
    "openai": ("OpenAI-compatible", "sparkles"),
    "a2a": ("A2A", "network"),
    "demo": ("Demo", "flask-conical"),
}
"""Each kind's title and icon."""
CHECK_GROUPS = {
    "What the reply means": "meaning quality similarity outcome",
    "Decided by the judge": "judge rubric safety",
    "Words in the reply": "keywords contains equals starts_with ends_with matches not_empty",
    "Words not in the reply": "not_contains not_equals not_starts_with not_ends_with not_matches",
    "What the agent does": "topic tools citations attachments suggested_actions latency",
}
STUDIO_NAMES = {
    "meaning": "Compare meaning",
    "quality": "General quality",
    "similarity": "Text similarity",
    "equals": "Exact match",
    "keywords": "Keyword match",
    "judge": "Custom",
    "tools": "Tool use",
    "topic": "Topic match",
    "outcome": "Generative answers",
    "safety": "Content safety",
}


def kind_title(kind: object) -> str:
    """What a kind of agent is called."""
    return AGENT_KINDS[kind][0] if isinstance(kind, str) and kind in AGENT_KINDS else str(kind or "No kind")


def spelled_out(key: str) -> str:
    """A name from a file, as a label."""
    return key.replace("_", " ").capitalize()


def of_field(owner: str, key: str, description: str) -> tuple[str, str]:
    """A field's label, and the advice under it."""
    label = _LABELS.get(f"{owner}.{key}") or _LABELS.get(key) or spelled_out(key)
    return label, _ADVICE.get(f"{owner}.{key}", _ADVICE.get(key, plain(description)))


def of_choice(value: str) -> str:
    """The label of one of a field's values."""
    return _CHOICES.get(value) or (value if value.isupper() else spelled_out(value))


def plain(description: str) -> str:
    """A description with the settings that it quotes as their labels."""
    labelled = re.sub(
        r"`([a-z_]+)`", lambda key: f"“{_LABELS.get(key[1]) or spelled_out(key[1])}”", description
    )
    return labelled.replace("`", "")
