"""Sessions and API tokens: random secrets that are shown once, and kept as digests. Every call blocks."""

from dataclasses import asdict, dataclass
from datetime import timedelta
from hashlib import sha256
from secrets import token_hex, token_urlsafe

from turnproof.identity.token_cache import rotate_caches
from turnproof.identity.vault import Vault
from turnproof.model.base import now
from turnproof.model.errors import Forbidden, NotFound, TurnproofError
from turnproof.store.accounts import Account
from turnproof.store.credentials import Credential, Purpose
from turnproof.workspace.access import Actor
from turnproof.workspace.actors import actor_of
from turnproof.workspace.fields import refuse_fields
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.workspace import Workspace

SESSION_LIFE = timedelta(hours=12)
USUAL_TOKEN_DAYS = 90
MOST_TOKEN_DAYS = 366
_MOST_TOKENS = 50
_PREFIX = "tp_"  # lets a secret scanner recognise one


@dataclass(frozen=True, slots=True, kw_only=True)
class NewToken(Credential):
    """An API token that was just made."""

    token: str
    """It is shown only now."""


def digest_of(secret: str) -> str:
    """What is stored of a secret."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def issue(
    workspace: Workspace, purpose: Purpose, account_id: str, life: timedelta, name: str = ""
) -> NewToken:
    """A new secret. The caller has checked who is to get it."""
    secret, moment = _PREFIX + token_urlsafe(32), now()
    credential = Credential(token_hex(6), account_id, name, moment, moment + life)
    workspace.store.credentials(purpose).add(credential, digest_of(secret))
    return NewToken(**asdict(credential), token=secret)


def holder_of(workspace: Workspace, purpose: Purpose, secret: str) -> Account | None:
    """Whose a secret is, unless it is unknown, expired or revoked."""
    return workspace.store.credentials(purpose).holder(digest_of(secret)) if secret else None


def actor_with(workspace: Workspace, purpose: Purpose, secret: str) -> Actor | None:
    """Whoever presents a session or a token."""
    account = holder_of(workspace, purpose, secret)
    return actor_of(account, by_token=purpose == "token") if account else None


def open_session(workspace: Workspace, account: Account) -> str:
    """The secret of a new session, for someone who has just proved who they are."""
    return issue(workspace, "session", account.id, SESSION_LIFE).token


def close_session(workspace: Workspace, secret: str) -> None:
    """Ends one session."""
    workspace.store.credentials("session").delete(digest=digest_of(secret))


def close_sessions(workspace: Workspace, account_id: str) -> None:
    """Signs someone out of every browser."""
    account = own_or_administered(workspace, account_id)
    workspace.store.credentials("session").delete(account=account.id)
    record(workspace, AuditEvent.ACCOUNT, f"{account.name} ({account.detail}): signed out everywhere")


def own_or_administered(workspace: Workspace, account_id: str) -> Account:
    """An account, by its id or as `me`, if it is the actor's or they are an administrator."""
    account_id = workspace.actor.id if account_id == "me" else account_id
    workspace.access.require_self_or_administrator(account_id)
    if account := workspace.store.accounts.get(account_id):
        return account
    raise NotFound("There is no such account.")


def list_tokens(workspace: Workspace, account_id: str) -> list[Credential]:
    """An account's API tokens, newest first."""
    return workspace.store.credentials("token").of(own_or_administered(workspace, account_id).id)


def add_token(workspace: Workspace, account_id: str, name: str, days: int = USUAL_TOKEN_DAYS) -> NewToken:
    """A token with all the rights of the actor or, for an administrator, of an application."""
    account, name = own_or_administered(workspace, account_id), name.strip()
    if workspace.actor.by_token:
        raise Forbidden("A token cannot make another, which could outlive it. Sign in to make one.")
    if not (account.id == workspace.actor.id or account.kind == "application" or workspace.actor.local):
        raise Forbidden("Only a person makes their own tokens, as these can read their runs.")
    problems = {
        "name": not 0 < len(name) <= 100 and "Say what the token is for, in 1 to 100 characters.",
        "days": not 0 < days <= MOST_TOKEN_DAYS and f"A token lasts 1 to {MOST_TOKEN_DAYS} days.",
    }
    refuse_fields(((key,), problem) for key, problem in problems.items() if problem)
    if len(list_tokens(workspace, account.id)) >= _MOST_TOKENS:
        raise TurnproofError(f"An account has at most {_MOST_TOKENS} tokens. Revoke one first.")
    made = issue(workspace, "token", account.id, timedelta(days), name)
    record(workspace, AuditEvent.TOKEN, f'{account.name} ({account.detail}): token "{name}" made')
    return made


def revoke_token(workspace: Workspace, account_id: str, token_id: str) -> None:
    """Ends a token at once."""
    account, tokens = (
        own_or_administered(workspace, account_id),
        workspace.store.credentials("token"),
    )
    token = next((each for each in tokens.of(account.id) if each.id == token_id), None)
    if token is None:
        raise NotFound("There is no such token. It may have expired, or been revoked.")
    tokens.delete(id=token.id)
    record(workspace, AuditEvent.TOKEN, f'{account.name} ({account.detail}): token "{token.name}" revoked')


def rotate_key(workspace: Workspace) -> dict[str, int]:
    """Encrypts every secret with the first key, and says how many there are of each kind."""
    workspace.access.require_local("change the key")
    vault = Vault.of_user()
    counts = {
        "connection": workspace.store.connections.reseal(vault.rotate),
        "webhook": workspace.store.webhooks.reseal(vault.rotate),
        "sign-in": rotate_caches(vault),
    }
    record(workspace, AuditEvent.CONFIGURED, "Secrets encrypted anew")
    return counts
