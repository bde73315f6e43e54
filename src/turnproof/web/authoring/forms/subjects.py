"""The forms for a case, a set's settings, and all that is set up."""

from dataclasses import replace
from functools import cache
from typing import Any

from turnproof.evidence.sources import EvidenceSources, Otlp
from turnproof.formats.tables.rows import rows_as_text
from turnproof.identity.profiles import Profile
from turnproof.judges.settings import JudgeSettings
from turnproof.model.errors import NotFound
from turnproof.model.gate_settings import GateSettings
from turnproof.model.simulation import Simulation
from turnproof.model.templates import Vary
from turnproof.model.testset import ACTION_FIELDS, Case, Rubric, TestSet, Turn
from turnproof.turns.actions import ACTION_KINDS
from turnproof.web.authoring.forms.fields import Field, changed, fields_of
from turnproof.web.authoring.forms.form import Fields, Form
from turnproof.workspace.fields import refuse_fields
from turnproof.workspace.setup.setups import Section
from turnproof.workspace.setup.validate_settings import agent_kinds
from turnproof.workspace.stored_settings import LEND_TO

NAME = Field("name", "text", "Name", required=True, common=True)
_ACTIONS = {name: kind.title for name, kind in ACTION_KINDS.items() if name != "attach"}
"""Files are offered under the question, as in a chat, so they are no choice of their own."""
_DOES = Field("does", "choice", "The user", default="ask", common=True, options=tuple(_ACTIONS.items()))
_EACH = {
    "kind": "prose",
    "label": "Run it for each row",
    "help": "Paste a table from Excel, with its header row. A column City is {{City}} in the case.",
}
_FACTS_ADVICE = "Such as first day: 1 March. The user gives each only when the agent asks for it."
_LEND_TO_ADVICE = (
    "Addresses that other people entered, to which this profile's tokens may be sent, or the word any."
)


@cache
def case_fields() -> Fields:
    """A case with its turns. What the user does in a turn decides which of its fields apply."""
    rules: dict[str, Any] = {}
    for name in ACTION_FIELDS:
        kinds = [does for does, kind in ACTION_KINDS.items() if name in kind.fields and does in _ACTIONS]
        rules[name] = {"when": ("does", *kinds), "required": kinds == [name]}
    rules["ask"]["unless"] = "attach"
    rules["attach"] = {"when": ("does", "ask"), "common": False, "label": "Attached files"}
    rules["wordings"] = {"when": ("does", "ask")}
    vary = changed(fields_of(Vary), typos={"common": True}, paraphrases={"common": True})
    rules["vary"] = {"when": ("does", "ask"), "label": "Typos and paraphrases", "parts": vary}
    simulation = changed(
        fields_of(Simulation),
        facts={"kind": "pairs", "common": True, "label": "What the user knows", "help": _FACTS_ADVICE},
        until={"common": True},
        goal={"kind": "prose", "common": True},
    )
    rules["simulate"] |= {"common": True, "parts": simulation}
    rules["capture"] = {"kind": "pairs"}
    turn = changed(fields_of(Turn), **rules)
    return changed(fields_of(Case), id=None, each=_EACH, turns={"parts": (_DOES, *turn)})


def case_form(case: Case | None) -> Form:
    """The form of a case, or of a new one."""
    data = case.model_dump(exclude_defaults=True) if case else {"turns": [{}]}
    if case and case.each:
        data["each"] = rows_as_text(case.each)
    for turn in data["turns"]:
        turn["does"] = next((action for action in _ACTIONS if action in turn), None)
    return Form.showing(case_fields(), data)


def case_data(form: Form) -> dict[str, Any]:
    """The case in a form."""
    data = form.data()
    for turn in data["turns"]:
        if turn.pop("does", None) == "submit":
            turn.setdefault("submit", {})
    return data


@cache
def settings_fields() -> Fields:
    """A set's own settings."""
    rubrics = {"kind": "items", "parts": (NAME, *fields_of(Rubric))}
    gate = {"parts": changed(fields_of(GateSettings), tags={"kind": "pairs"})}
    return changed(fields_of(TestSet), cases=None, draft=None, rubrics=rubrics, gate=gate)


@cache
def grading_fields() -> Fields:
    """The checks with which recorded replies are graded."""
    advice = "Add none to keep the checks that the cases have. Any that you add replace them all."
    return (Field("checks", "checks", "Checks on every case", advice, common=True),)


def settings_form(settings: TestSet, name: str) -> Form:
    """The form of a set's settings, under the name by which it is known."""
    data = settings.model_dump(exclude={"cases"}, exclude_defaults=True)
    rubrics = [{"name": title, **rubric} for title, rubric in data.get("rubrics", {}).items()]
    return Form.showing(settings_fields(), data | {"name": name, "rubrics": rubrics})


def settings_data(form: Form) -> dict[str, Any]:
    """Every setting in that form. One that is left empty is None."""
    data = dict.fromkeys(each.key for each in form.fields) | form.data()
    names = [rubric.pop("name") for rubric in data["rubrics"] or ()]
    twins = (index for index, name in enumerate(names) if name in names[:index])
    refuse_fields((("rubrics", index, "name"), "Another rubric has this name.") for index in twins)
    return data | {"rubrics": dict(zip(names, data["rubrics"] or (), strict=True))}


def setup_fields(section: Section, kind: str) -> Fields:
    """The settings of an agent of some kind, a profile, the judge or a shared rubric."""
    if section == "profiles":
        return (*map(_for_its_kinds, fields_of(Profile)), Field(LEND_TO, "lines", "Lend to", _LEND_TO_ADVICE))
    if section != "agents":
        return fields_of(JudgeSettings if section == "judge" else Rubric)
    if kind not in agent_kinds():
        raise NotFound(f'There is no kind of agent "{kind}" that can be set up here.')
    advice = "Topics, tools and outcomes that a channel does not report can be read from elsewhere."
    # Only turnproof.yaml may choose the address on which spans are received.
    sources = changed(fields_of(EvidenceSources), otlp={"parts": changed(fields_of(Otlp), host=None)})
    evidence = Field("evidence", "group", "Evidence sources", advice, parts=sources)
    return (*fields_of(agent_kinds()[kind]), evidence)


def _for_its_kinds(field: Field) -> Field:
    kinds = [kind for kind, _ in fields_of(Profile)[0].options if field.key in Profile.fields_of(kind)]
    return field if field.key == "kind" else replace(field, when=("kind", *kinds))
