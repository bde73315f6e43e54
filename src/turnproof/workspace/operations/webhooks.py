"""Addresses that are told when an agent's runs end. An address is a secret: it often holds a key."""

import asyncio
import hmac
import time
from base64 import b64decode, b64encode
from datetime import datetime
from secrets import token_bytes, token_hex
from typing import Any

from pydantic import Field, ValidationError
from pydantic_core import to_json
from yarl import URL

from turnproof.identity.vault import Vault
from turnproof.model.base import Model, now
from turnproof.model.conversation import CallError, Cause
from turnproof.model.errors import NotFound, TurnproofError
from turnproof.model.text import quote
from turnproof.net.http import Address, Http
from turnproof.store.webhooks import WebhookRow
from turnproof.workspace.access import Action
from turnproof.workspace.actors import actor_by_id
from turnproof.workspace.connections import choose_agent
from turnproof.workspace.fields import BadFields
from turnproof.workspace.operations.webhook_shapes import Shape, body_of, shape_for
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.workspace import Workspace

_MOST_AN_AGENT = 20
_SECRET_PREFIX = "whsec_"
_TIMEOUT = 15
_TROUBLES = {
    Cause.UNREACHABLE: "could not be reached",
    Cause.TIMEOUT: f"did not answer in {_TIMEOUT} s",
    Cause.FATAL: "is not allowed. An administrator can add it under Administration, Allowed hosts",
}


class Webhook(Model):
    """A webhook, without its secrets."""

    id: str
    agent: str
    host: str = Field(description="The rest of the address is never shown.")
    only_regressions: bool
    tried_at: datetime | None = Field(description="When it was last called.")
    problem: str | None = Field(description="Why that call failed, if it did.")


class NewWebhook(Webhook):
    """A webhook that was just added."""

    secret: str = Field(description="What its calls are signed with. It is shown only now.")
    shape: Shape


class _Sealed(Model):
    url: Address = Field(max_length=4000, pattern=r"^[^\s\x00-\x1f]+$")
    secret: str
    shape: Shape | None = None
    """None for a webhook that was stored when every call had the shape `json`."""
    site: str | None = None
    """Where whoever added it reached the web app. A worker has no other way to know that."""


class NotDelivered(TurnproofError):
    """A call failed. The message holds nothing of the address but its host, and nothing of the answer."""

    def __init__(self, host: str, error: CallError) -> None:
        code = error.fault.code or ""
        status = int(code) if code.isdecimal() else None
        trouble = (
            f"answered HTTP {status}" if status else _TROUBLES.get(error.fault.cause, "did not take the call")
        )
        super().__init__(f"{host} {trouble}.")
        self.final = status is not None and status < 500 and status not in (408, 429)
        self.retry_after = error.retry_after


def _shown(kept: WebhookRow) -> Webhook:
    return Webhook.model_validate(kept, from_attributes=True)


def list_webhooks(workspace: Workspace, agent: str) -> list[Webhook]:
    """An agent's webhooks."""
    workspace.access.require(Action.CONFIGURE, agent)
    return list(map(_shown, workspace.store.webhooks.of(agent)))


def add_webhook(
    workspace: Workspace,
    agent: str,
    url: str,
    *,
    only_regressions: bool = False,
    shape: Shape | None = None,
    site: str | None = None,
) -> NewWebhook:
    """Adds one. It is called for as long as the actor may see the agent. Its messages link to `site`."""
    workspace.access.require(Action.CONFIGURE, agent)
    agent, webhooks = choose_agent(workspace, agent), workspace.store.webhooks
    try:
        secret = _SECRET_PREFIX + b64encode(token_bytes(32)).decode()
        sealed = _Sealed(url=url.strip(), secret=secret, site=site)
    except ValidationError:
        problem = "The address must begin with http:// or https://, name a host, and hold no spaces."
        raise BadFields([(("url",), problem)]) from None
    sealed.shape = shape or shape_for(sealed.url)
    if len(webhooks.of(agent)) >= _MOST_AN_AGENT:
        raise TurnproofError(f"An agent has at most {_MOST_AN_AGENT} webhooks. Delete one first.")
    kept = WebhookRow(
        id=token_hex(6),
        agent=agent,
        host=URL(sealed.url).host or "",
        only_regressions=only_regressions,
        sealed=Vault.of_user().encrypt(sealed.model_dump_json()),
        made_by=workspace.actor.id,
        made_at=now(),
    )
    webhooks.add(kept)
    record(workspace, AuditEvent.CONFIGURED, f"Webhook {kept.id}, to {kept.host}", agent)
    return NewWebhook(**dict(_shown(kept)), secret=secret, shape=sealed.shape)


def _find(workspace: Workspace, agent: str, webhook_id: str) -> WebhookRow:
    workspace.access.require(Action.CONFIGURE, agent)
    kept = workspace.store.webhooks.get(webhook_id)
    if kept is None or kept.agent != agent:
        raise NotFound(f"{agent} has no webhook {quote(webhook_id, 40)}.")
    return kept


def delete_webhook(workspace: Workspace, agent: str, webhook_id: str) -> None:
    """Deletes one with its secrets."""
    workspace.store.webhooks.delete(_find(workspace, agent, webhook_id).id)
    record(workspace, AuditEvent.DELETED, f"Webhook {webhook_id}", agent)


async def try_webhook(workspace: Workspace, agent: str, webhook_id: str) -> Webhook:
    """Calls it once with an event of the type `test`. Its `problem` then says how that went."""
    kept, problem = await asyncio.to_thread(_find, workspace, agent, webhook_id), None
    try:
        await call(
            workspace,
            kept,
            f"test-{token_hex(8)}",
            {"type": "test", "timestamp": now(), "data": {"agent": agent}},
        )
    except TurnproofError as error:
        problem = str(error)
    await asyncio.to_thread(workspace.store.webhooks.note_attempt, kept.id, problem)
    return _shown(await asyncio.to_thread(_find, workspace, agent, webhook_id))


async def call(workspace: Workspace, webhook: WebhookRow, event_id: str, event: dict[str, Any]) -> None:
    """Posts an event, signed as Standard Webhooks lays down."""
    sealed = _Sealed.model_validate_json((await asyncio.to_thread(Vault.of_user)).decrypt(webhook.sealed))
    key, sent_at = b64decode(sealed.secret.removeprefix(_SECRET_PREFIX)), int(time.time())
    # A flow behind a webhook without a shape was built to read the plain event, and must still get it.
    body = body_of(event, sealed.shape or shape_for(sealed.url, flows="json"), sealed.site)
    signature = hmac.digest(key, f"{event_id}.{sent_at}.".encode() + to_json(body), "sha256")
    headers = {
        "webhook-id": event_id,
        "webhook-timestamp": str(sent_at),
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
    maker = await asyncio.to_thread(actor_by_id, workspace, webhook.made_by)
    try:
        async with Http(vouched=maker.administrator) as http:
            await http.call("POST", sealed.url, headers=headers, json=body, timeout=_TIMEOUT)
    except CallError as error:
        raise NotDelivered(webhook.host, error) from None
