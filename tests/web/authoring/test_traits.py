"""A check or a kind of agent is one class: nothing else in the product has to learn its name."""

import ast
from importlib.metadata import distribution
from pathlib import Path

import pytest

import turnproof
from turnproof.agents.base import AGENT_KINDS, AgentTraits
from turnproof.agents.http import HttpAgent
from turnproof.checks.base import Check, CheckGroup, CheckTraits
from turnproof.checks.registry import CHECKS, traits_of
from turnproof.checks.text import Contains
from turnproof.model.plugins import FormHints
from turnproof.net.secrets import MASK
from turnproof.web.authoring.forms.checks import check_fields, check_groups, studio_name
from turnproof.web.authoring.forms.subjects import setup_fields
from turnproof.web.authoring.forms.wording import kind_title
from turnproof.workspace.fields import BadFields
from turnproof.workspace.setup.validate_settings import accepted, agent_kinds

SOURCE = Path(turnproof.__file__).parent
BUILT_IN = distribution("turnproof").entry_points


class Polite(Check):
    traits = CheckTraits(
        group=CheckGroup.JUDGED,
        studio_name="Manners",
        form=FormHints(common=("tone",), labels={"tone": "Tone of voice"}),
    )
    strict: bool = False
    tone: str = "warm"

    def grade(self, subject):
        return turnproof.Verdict.of(True, "")


class Relay(turnproof.Agent):
    safe_to_enter = True
    traits = AgentTraits(
        title="Relay service",
        position=0,
        form=FormHints(labels={"hub": "Hub address"}),
        not_addresses=("voice",),
    )
    hub: str
    voice: str = "calm"
    api_key: str

    async def connect(self, context):
        raise NotImplementedError


@pytest.fixture
def installed(monkeypatch):
    monkeypatch.setitem(CHECKS._loaded, "polite", Polite)
    monkeypatch.setitem(AGENT_KINDS._loaded, "relay", Relay)


def test_a_new_check_is_offered_as_it_describes_itself(installed):
    assert "polite" in check_groups()["Decided by the judge"]
    assert studio_name("polite") == "Manners"
    shown = [(field.label, field.common) for field in check_fields("polite")]
    assert shown == [("Tone of voice", True), ("Strict", False)]


def test_a_new_kind_is_offered_as_it_describes_itself(installed):
    assert next(iter(agent_kinds())) == "relay"
    assert kind_title("relay") == "Relay service"
    assert setup_fields("agents", "relay")[0].label == "Hub address"


def test_a_new_kind_keeps_its_secret_only_while_it_goes_to_the_same_place(installed):
    before = {"kind": "relay", "hub": "one", "api_key": "a-stored-secret"}
    settings, _ = accepted("agents", before | {"api_key": MASK, "voice": "loud"}, before)
    assert settings["api_key"] == "a-stored-secret"
    with pytest.raises(BadFields, match="enter it again"):
        accepted("agents", before | {"api_key": MASK, "hub": "two"}, before)


def test_a_subclass_inherits_no_promise_of_its_parent():
    class RunsAScript(HttpAgent):
        script: str

    class AlsoReadsTools(Contains):
        pass

    assert not RunsAScript.safe_to_enter
    assert RunsAScript.traits == AgentTraits()
    assert AlsoReadsTools.traits == CheckTraits() == traits_of("not installed")


def test_the_traits_of_built_in_classes_are_complete_and_name_real_settings():
    for entry in BUILT_IN.select(group="turnproof.checks"):
        check = entry.load()
        assert check.traits.group != CheckGroup.PLUGINS, entry.name
        form = check.traits.form
        keys = {field.alias or key for key, field in check.model_fields.items()}
        assert {*form.common, *form.labels, *form.advice, *form.offers} <= keys, entry.name
    for name, kind in agent_kinds().items():
        form = kind.traits.form
        named = {*form.common, *form.labels, *form.advice, *kind.traits.not_addresses}
        assert named <= set(kind.model_fields), name


def test_no_table_is_keyed_by_a_kind_or_by_the_class_of_a_check_or_kind():
    entries = [entry for entry in BUILT_IN if entry.group in ("turnproof.checks", "turnproof.agents")]
    # Class names of one word, such as Keywords, are also ordinary headings.
    names = {entry.attr for entry in entries if not entry.attr.istitle()}
    names |= {entry.name for entry in entries if entry.group == "turnproof.agents"} - {"http", "python"}
    found = []
    for path in SOURCE.rglob("*.py"):
        if path.relative_to(SOURCE).parts[0] in ("agents", "emulator", "formats"):
            continue  # these speak other people's protocols and formats, which use some of the same words
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Constant) and str(node.value).partition(".")[0] in names:
                found.append(f"{path.name}: {node.value}")
    for path in SOURCE.rglob("*.html"):
        found += [f"{path.name}: {name}" for name in names if f'"{name}"' in path.read_text(encoding="utf-8")]
    assert found == []
