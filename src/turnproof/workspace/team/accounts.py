"""Administering people and applications. Every call blocks."""

import re
from datetime import timedelta
from secrets import token_hex
from typing import TYPE_CHECKING, Literal

from turnproof.model.advice import advise, joined
from turnproof.model.base import now
from turnproof.model.errors import Conflict, NotFound, TurnproofError, suggest
from turnproof.store.accounts import Account, Kind
from turnproof.workspace.fields import BadFields
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.team.credentials import issue, own_or_administered
from turnproof.workspace.team.lost_access import end_forbidden_work
from turnproof.workspace.team.passwords import hashed, login_of
from turnproof.workspace.workspace import Workspace

if TYPE_CHECKING:
    from turnproof.identity.oidc import Claimed

INVITATION_LIFE = timedelta(days=7)
_LOGIN = re.compile(r"\w[\w.@+-]{0,99}")
_CHANGES = {
    ("administrator", True): "made an administrator",
    ("administrator", False): "no longer an administrator",
    ("disabled", True): "disabled",
    ("disabled", False): "enabled",
}


def has_administrator(workspace: Workspace) -> bool:
    """Whether the server has been set up."""
    return bool(workspace.store.accounts.administrators())


def list_accounts(workspace: Workspace) -> list[Account]:
    """People and applications, by name."""
    workspace.access.require_administrator()
    return workspace.store.accounts.all()


def invitation_states(workspace: Workspace) -> dict[str, Literal["invited", "needs an invitation"]]:
    """The people who cannot sign in until they choose a password, by id. An invitation may have expired."""
    workspace.access.require_administrator()
    waiting = workspace.store.accounts.without_password()
    return {
        account_id: "invited" if expires_at and expires_at > now() else "needs an invitation"
        for account_id, expires_at in waiting.items()
    }


def find_account(workspace: Workspace, reference: str) -> Account:
    """The account with this id, user name or e-mail address."""
    known, wanted = list_accounts(workspace), login_of(reference)
    found = [each for each in known if wanted in (each.id, each.login, login_of(each.email or each.id))]
    if not found:
        names = [each.detail if each.kind == "oidc" else each.login for each in known]
        raise NotFound(f'There is no account "{reference}". {suggest(wanted, names)}')
    if len(found) > 1:
        ids = ", ".join(each.id for each in found)
        raise TurnproofError(f'Several accounts go by "{reference}". Give the id of one: {ids}.')
    return found[0]


def add_account(
    workspace: Workspace,
    kind: Kind,
    login: str,
    name: str = "",
    *,
    administrator: bool = False,
    password: str | None = None,
) -> Account:
    """Adds an application, or a person who then needs a password or an invitation. Raises `BadFields`."""
    workspace.access.require_administrator()
    name, login = name.strip() or login.strip(), login_of(login)
    if not _LOGIN.fullmatch(login):
        raise BadFields([(("login",), "Use 1 to 100 letters and digits, with any of . - @ + but no space.")])
    if len(name) > 100:
        raise BadFields([(("name",), "A name has at most 100 characters.")])
    prefix = "app" if kind == "application" else "user"
    account = Account(f"{prefix}:{token_hex(8)}", kind, login, name, administrator=administrator)
    try:
        workspace.store.accounts.add(account, None if password is None else hashed(password, login))
    except Conflict as error:
        raise BadFields([(("login",), str(error))]) from None
    added = "added as an administrator" if administrator else "added"
    record(workspace, AuditEvent.ACCOUNT, f"{account.name} ({account.detail}): {added}")
    return account


def invite(workspace: Workspace, account_id: str) -> str:
    """The secret with which a new person chooses a password. It replaces any earlier one."""
    workspace.access.require_administrator()
    account = own_or_administered(workspace, account_id)
    if account.kind != "local" or workspace.store.accounts.password_of(account.login):
        advice = advise(
            "Whoever runs the server can set a forgotten password there.", command="turnproof admin password"
        )
        raise Conflict(joined(f"{account.name} needs no invitation.", advice))
    workspace.store.credentials("invitation").delete(account=account.id)
    secret = issue(workspace, "invitation", account.id, INVITATION_LIFE).token
    record(workspace, AuditEvent.ACCOUNT, f"{account.name} ({account.detail}): invited")
    return secret


def change_account(workspace: Workspace, account_id: str, **changes: bool | None) -> Account:
    """Sets `administrator` or `disabled`. Disabling ends their sessions, tokens, schedules and runs."""
    workspace.access.require_administrator()
    account = own_or_administered(workspace, account_id)
    new = {
        key: value for key, value in changes.items() if value is not None and value != getattr(account, key)
    }
    if new:
        needed = account.administrator and account.kind != "application" and not workspace.actor.local
        workspace.store.accounts.change(account.id, new, keep_an_administrator=needed)
        end_forbidden_work(workspace, person=account.id)
        words = ", ".join(_CHANGES[change] for change in new.items())
        record(workspace, AuditEvent.ACCOUNT, f"{account.name} ({account.detail}): {words}")
    return own_or_administered(workspace, account.id)


def account_for(workspace: Workspace, claimed: Claimed) -> Account:
    """The account of someone whom the provider vouches for. An address can change hands; a subject cannot."""
    account = workspace.store.accounts.meet(
        Account(
            id=f"user:{token_hex(8)}",
            kind="oidc",
            login=f"{claimed.issuer} {claimed.subject}",
            name=claimed.name[:100],
            email=claimed.email,
            groups=claimed.groups,
            too_many_groups=claimed.too_many_groups,
        )
    )
    end_forbidden_work(workspace, person=account.id)  # they may have left a group
    return account
