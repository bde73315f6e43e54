"""Listing profiles, and signing in and out. Each person has their own sign-ins. Every call here blocks."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from yarl import URL

from turnproof.identity import sign_in
from turnproof.identity.entra import Entra
from turnproof.identity.profiles import Profile
from turnproof.identity.vault import Undecryptable, Vault
from turnproof.model.advice import advise, joined
from turnproof.model.errors import NotFound, TurnproofError, suggest
from turnproof.net.secrets import Secrets
from turnproof.workspace.config import FILE_NAME
from turnproof.workspace.connections import (
    agent_names,
    cache_owner,
    entries,
    named_agent,
    named_profile,
)
from turnproof.workspace.workspace import Workspace


@dataclass(frozen=True, slots=True)
class ListedProfile:
    """A profile, or an agent that has a sign-in of its own."""

    name: str
    kind: str | None
    account: str | None = None
    """Who is signed in. Whether that still works is for `doctor.examine_profile` to say."""
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class DeviceCode:
    """A sign-in that a person completes by typing a code at an address, on any device."""

    code: str
    address: str
    expires_at: datetime
    interval: float
    """Seconds to leave between polls."""
    ticket: str
    """What to poll with. It is encrypted, so a page may hold it, and any process may be polled."""
    account: str | None = None
    """Set once the person has signed in."""


def identity_names(workspace: Workspace) -> list[str]:
    """The profiles, then the agents that have a sign-in of their own."""
    return list(dict.fromkeys([*entries(workspace, "profiles"), *_agents_that_sign_in(workspace)]))


def _agents_that_sign_in(workspace: Workspace) -> list[str]:
    names = []
    for name in agent_names(workspace):
        with suppress(TurnproofError):  # the agent's own entry reports its faults
            names += [name] if named_agent(workspace, name).agent.own_profile() else []
    return names


def identity_of(workspace: Workspace, name: str, secrets: Secrets) -> Profile:
    """The profile with this name, or else the sign-in of the agent with this name."""
    if name in entries(workspace, "profiles"):
        return named_profile(workspace, name, secrets)
    is_agent = name in agent_names(workspace)
    if is_agent and (own := named_agent(workspace, name).agent.own_profile()):
        return Profile.model_validate(own)
    problem = (
        f'The agent "{name}" has no sign-in of its own.' if is_agent else f'There is no profile "{name}".'
    )
    raise NotFound(joined(problem, _choices(workspace, name)))


def list_profiles(workspace: Workspace) -> list[ListedProfile]:
    """Every identity, with the actor's account in it. Nothing is sent."""
    listed = []
    for name in identity_names(workspace):
        kind = None
        try:
            kind = identity_of(workspace, name, Secrets()).kind
            listed.append(
                ListedProfile(name, kind, _entra(workspace, name).account() if kind == "user" else None)
            )
        except TurnproofError as error:
            listed.append(ListedProfile(name, kind, problem=str(error)))
    return listed


def choose_identity(workspace: Workspace, name: str | None) -> str:
    """The identity that is meant. Where only one can sign in, its name may be left out, or be an agent's."""
    names = identity_names(workspace)
    if name in entries(workspace, "profiles") and name in _agents_that_sign_in(workspace):
        raise TurnproofError(f'"{name}" is both a profile and an agent that signs in. Rename the profile.')
    if name is None or (name not in names and name in agent_names(workspace)):
        people = [each.name for each in list_profiles(workspace) if each.kind in ("user", None)]
        if len(people) == 1 and (name is None or people[0] in entries(workspace, "profiles")):
            return people[0]
    if name is None:
        raise TurnproofError(f"Name a profile. {_choices(workspace, '')}")
    return name


def sign_in_with_browser(workspace: Workspace, name: str, show_address: Callable[[str], None]) -> str:
    """Opens this machine's browser, and names the account that signed in."""
    workspace.access.require_local("open this machine's browser")
    return sign_in.in_browser(_entra(workspace, name), show_address)


def start_redirect(workspace: Workspace, name: str, redirect_uri: str) -> str:
    """The address of the tenant's sign-in page, which sends the browser back to `redirect_uri`.

    The ticket travels as OAuth's `state`. A cookie would not do: the tenant sends the browser back to
    localhost, even if it came from 127.0.0.1.
    """
    address, flow = sign_in.start_code_flow(_entra(workspace, name), redirect_uri)
    return str(URL(address).update_query(state=_ticket(workspace, name, flow)))


def name_in_redirect(workspace: Workspace, query: Mapping[str, str]) -> str:
    """The identity whose sign-in the browser has come back from."""
    return _read_ticket(workspace, query.get("state", ""), "code_verifier")[0]


def finish_redirect(workspace: Workspace, query: Mapping[str, str]) -> str:
    """Completes the sign-in that the browser has come back from, and names the account."""
    name, flow = _read_ticket(workspace, query.get("state", ""), "code_verifier")
    return sign_in.finish_code_flow(_entra(workspace, name), flow, {**query, "state": flow["state"]})


def start_device_code(workspace: Workspace, name: str) -> DeviceCode:
    """Begins a sign-in, which `poll_device_code` follows."""
    return _device_code(workspace, name, sign_in.start_device_flow(_entra(workspace, name)))


def poll_device_code(workspace: Workspace, ticket: str) -> DeviceCode:
    """The sign-in as it stands, with the ticket for the next poll. It raises once declined or expired."""
    name, flow = _read_ticket(workspace, ticket, "device_code")
    account = sign_in.poll_device_flow(_entra(workspace, name), flow)
    return _device_code(workspace, name, flow, account)


def sign_out(workspace: Workspace, name: str) -> bool:
    """Deletes the actor's tokens from this machine, and says whether there were any."""
    return _entra(workspace, name).cache.forget()


def _ticket(workspace: Workspace, name: str, flow: dict[str, Any]) -> str:
    """A sign-in under way, encrypted, so that any process can go on with it, but only for the same person."""
    return Vault.of_user().encrypt(json.dumps([cache_owner(workspace), name, flow]))


def _read_ticket(workspace: Workspace, ticket: str, secret: str) -> tuple[str, dict[str, Any]]:
    """The name and the flow in a ticket. Each kind of flow is known by the name of its secret."""
    with suppress(Undecryptable, ValueError, TypeError):
        owner, name, flow = json.loads(Vault.of_user().decrypt(ticket))
        if owner == cache_owner(workspace) and secret in flow:
            return name, flow
    raise NotFound("There is no such sign-in under way. Start again.")


def _device_code(
    workspace: Workspace, name: str, flow: dict[str, Any], account: str | None = None
) -> DeviceCode:
    ticket = _ticket(workspace, name, flow)
    expires_at = datetime.fromtimestamp(flow["expires_at"], UTC)
    return DeviceCode(
        flow["user_code"], flow["verification_uri"], expires_at, flow["interval"], ticket, account
    )


def _entra(workspace: Workspace, name: str) -> Entra:
    secrets = Secrets()
    profile = identity_of(workspace, name, secrets)
    if profile.kind != "user":
        message = f'Profile "{name}" is of kind {profile.kind}, which needs no sign-in.'
        advice = advise("Test its connection.", command="turnproof doctor", page="profiles")
        raise TurnproofError(joined(message, advice))
    return Entra(name, profile, secrets, cache_owner(workspace))


def _choices(workspace: Workspace, wrong: str) -> str:
    names = identity_names(workspace)
    if names:
        return suggest(wrong, names)
    return advise("Add one under Settings.", command=f"or under `profiles:` in {FILE_NAME}", page="profiles")
