"""Validating settings from the browser or the API. Their secrets can be written but never read back."""

import json
from collections.abc import Iterator
from typing import Any

from turnproof.agents.base import AGENT_KINDS, Agent, traits_of_kind
from turnproof.evidence.sources import LOOPBACK, EvidenceSources
from turnproof.formats.validation_messages import Place, explain
from turnproof.identity.profiles import Profile
from turnproof.judges.settings import BUILT_IN, BuiltInSettings, JudgeSettings
from turnproof.model.base import Model, as_data, listed
from turnproof.model.errors import suggest
from turnproof.model.testset import Rubric
from turnproof.net.secrets import MASK, REFERENCE, Secrets, public_settings
from turnproof.workspace.config import FILE_NAME
from turnproof.workspace.fields import BadFields, refuse_fields
from turnproof.workspace.stored_settings import LEND_TO, origin_of

_PROSE = ("description", "instructions", "capabilities", "grades", "examples")
_SECRETS = ("secret", "token", "api_key", "client_secret")
# What the judge, a profile and a rubric have in place of `AgentTraits.not_addresses`.
_NOT_ADDRESSES = ("model", "api_version", "parameters", "username")
_MODELS: dict[str, type[Model]] = {"profiles": Profile, "judge": JudgeSettings, "rubrics": Rubric}


def agent_kinds() -> dict[str, type[Agent]]:
    """The kinds that may be set up in the browser or through the API, in the order that they are offered."""
    names = [name for name in AGENT_KINDS.names() if AGENT_KINDS[name].safe_to_enter]
    names.sort(key=lambda name: AGENT_KINDS[name].traits.position)
    return {name: AGENT_KINDS[name] for name in names}


def shown(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings with every secret masked."""
    plain = as_data(settings)
    return public_settings(plain) | {key: plain[key] for key in _PROSE if key in plain}


def _texts(data: Any, place: Place = ()) -> Iterator[tuple[Place, str]]:
    if isinstance(data, str):
        yield place, data
    elif isinstance(data, dict | list):
        items = data.items() if isinstance(data, dict) else enumerate(data)
        for key, item in items:
            if place or key not in _PROSE:
                yield from _texts(item, (*place, key))


def _with(data: Any, texts: dict[Place, str], place: Place = ()) -> Any:
    if isinstance(data, dict):
        return {key: _with(item, texts, (*place, key)) for key, item in data.items()}
    if isinstance(data, list):
        return [_with(item, texts, (*place, index)) for index, item in enumerate(data)]
    return texts.get(place, data)


def destination(section: str, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that decide where its secrets are sent: all but those known not to."""
    own = traits_of_kind(settings.get("kind")).not_addresses if section == "agents" else _NOT_ADDRESSES
    harmless = {*Agent.model_fields, "evidence", *_SECRETS, *own}
    hosts = [value for name, value in settings.get("headers", {}).items() if "host" in name.lower()]
    return {key: value for key, value in settings.items() if key not in harmless} | {"headers": hosts}


def accepted(section: str, submitted: dict[str, Any], before: dict[str, Any]) -> tuple[dict[str, Any], Model]:
    """The settings to store, and what they describe. A value left as it was shown keeps its secret."""
    given = dict(_texts(submitted))
    real, masked = dict(_texts(before)), dict(_texts(shown(before)))
    kept = {
        place: real[place] for place, text in given.items() if text == masked.get(place) != real.get(place)
    }
    for place, text in given.items():
        if REFERENCE.search(text):
            raise BadFields(
                [(place, f"${{NAME}} reads the environment only in {FILE_NAME}. Enter the value.")]
            )
    refuse_fields(
        (place, f"{place[-1]}: enter it in full, in the place of {MASK}.")
        for place, text in given.items()
        if MASK in text and place not in kept
    )
    settings, described = _validated(section, _with(submitted, kept))
    if destination(section, settings) != destination(section, before):
        refuse_fields(
            (place, f"{place[-1]}: enter it again, because where it is sent has changed.")
            for place in kept
            if place[0] != "evidence"
        )
    return settings, described


def _validated(section: str, settings: dict[str, Any]) -> tuple[dict[str, Any], Model]:
    settings = {key: value for key, value in settings.items() if value is not None}
    beside: dict[str, Any] = {}
    if section == "agents":
        model: type[Model] = _kind(kind := settings.pop("kind", None))
        beside["kind"] = kind
        if evidence := settings.pop("evidence", None):
            sources = _read(EvidenceSources, evidence, ("evidence",))
            if sources.otlp and sources.otlp.host != LOOPBACK:
                problem = f"host: only {FILE_NAME} can open a port of this machine to others."
                raise BadFields([(("evidence", "otlp", "host"), problem)])
            beside["evidence"] = _as_settings(sources)
    elif section == "judge" and settings == BUILT_IN:
        model = BuiltInSettings
    else:
        model = _MODELS[section]
    if section == "profiles":
        beside = {"kind": settings.get("kind", "user"), **_allowed_addresses(settings.pop(LEND_TO, None))}
    described = _read(model, settings, ())
    _refuse_foreign_sign_in(described)
    return beside | _as_settings(described), described


def _kind(name: Any) -> type[Agent]:
    kinds = agent_kinds()
    if isinstance(name, str) and name in kinds:
        return kinds[name]
    if name in AGENT_KINDS.names():
        problem = (
            f"an agent of kind {name} can run code on this machine, so it is set up in {FILE_NAME} only."
        )
    else:
        problem = f"choose the kind of agent. {suggest(str(name), kinds)}"
    raise BadFields([(("kind",), f"kind: {problem}")])


def _allowed_addresses(value: Any) -> dict[str, list[str]]:
    addresses = [str(each).strip() for each in listed(value) or ()]
    if all(each == "any" or each.lower().startswith(("http://", "https://")) for each in addresses):
        origins = [each if each == "any" else origin_of(each) for each in addresses]
        return {LEND_TO: origins} if origins else {}
    raise BadFields([((LEND_TO,), f"{LEND_TO}: list addresses such as https://example.com, or write any.")])


def _read[M: Model](model: type[M], settings: Any, place: Place) -> M:
    secrets = Secrets()
    try:
        secrets.add_settings(settings)
        return model.model_validate(settings)
    except ValueError as error:
        problems = explain(error, model)
        raise BadFields(((*place, *inner), secrets.scrub(words)) for inner, words in problems) from None


def _as_settings(described: Model) -> dict[str, Any]:
    # Defaults are left out, so that a form that spells them out does not seem to change an address.
    settings: dict[str, Any] = json.loads(described.model_dump_json(exclude_defaults=True, by_alias=True))
    return settings


def _refuse_foreign_sign_in(described: Model) -> None:
    """People's sign-ins outlast a change of address, so an agent's own may go only to the platform."""
    from turnproof.agents.copilot_studio.addresses import cloud_of

    address = getattr(described, "address", None)
    if isinstance(described, Agent) and described.own_profile() and address and not cloud_of(address):
        problem = "an agent's own sign-in works only at a Power Platform address. Use a profile or a token."
        raise BadFields([(("tenant_id",), f"tenant_id: {problem}")])
