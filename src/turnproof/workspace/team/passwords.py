"""The passwords of local accounts. Every call blocks, and hashing takes a while: call it from a thread."""

import logging
from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network
from threading import BoundedSemaphore
from unicodedata import normalize

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from turnproof.model.errors import Forbidden, NotFound, TurnproofError
from turnproof.store.accounts import WINDOW_SECONDS, Account
from turnproof.workspace.actors import actor_of
from turnproof.workspace.fields import BadFields
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.team.credentials import digest_of, holder_of, own_or_administered
from turnproof.workspace.workspace import Workspace

SHORTEST, _LONGEST = 12, 256
_HASHER = PasswordHasher()
_AT_ONCE = BoundedSemaphore(4)  # each takes 64 MB

log = logging.getLogger(__name__)


class WrongPassword(Forbidden):
    """The name or the password is wrong. The message does not say which."""


class TooManyAttempts(Forbidden):
    """The password was not looked at."""


def login_of(user_name: str) -> str:
    """A user name as it is stored."""
    return normalize("NFKC", user_name).strip().casefold()


def _bytes(password: str) -> bytes:
    """The same password, whichever way a keyboard composes its accents."""
    return normalize("NFKC", password).encode(errors="replace")


def _hash(password: str) -> str:
    with _AT_ONCE:
        return _HASHER.hash(_bytes(password))


def hashed(password: str, login: str) -> str:
    """A new password's hash. Raises `BadFields` if the password will not do."""
    if not SHORTEST <= len(password) <= _LONGEST:
        raise BadFields([(("password",), f"A password has {SHORTEST} to {_LONGEST} characters.")])
    if len(set(password.casefold().replace(login, ""))) < 5:
        raise BadFields([(("password",), "That is too easy to guess. Try three or four unrelated words.")])
    return _hash(password)


def _network_of(client: str) -> str:
    """One subscriber has a whole IPv6 network."""
    with suppress(ValueError):
        address = IPv6Address(client)
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return client[:100]


def check_password(workspace: Workspace, user_name: str, password: str, client: str) -> Account:
    """The account with this name and password. An unknown name takes as long, and gets the same error."""
    login, attempts = login_of(user_name), workspace.store.sign_in_attempts
    # People type their password where the name belongs, so the name is neither stored nor logged.
    attempt = {"login": digest_of(login), "source": _network_of(client)}
    if not attempts.begin(**attempt):
        log.warning("sign-in throttled", extra={"fields": {"client": client}})
        raise TooManyAttempts(f"There have been too many tries. Wait {WINDOW_SECONDS // 60} minutes.")
    if found := workspace.store.accounts.password_of(login):
        with _AT_ONCE, suppress(VerificationError):
            if _HASHER.verify(found[1], _bytes(password)) and not found[0].disabled:
                attempts.forget(**attempt)
                return found[0]
    else:
        _hash(password)
    log.warning("sign-in refused", extra={"fields": {"client": client}})
    raise WrongPassword("The user name or the password is wrong.")


def change_password(workspace: Workspace, current: str, password: str, client: str) -> Account:
    """Changes the actor's own, and ends all their sessions."""
    account = own_or_administered(workspace, "me")
    _require_local(account)
    try:
        check_password(workspace, account.login, current, client)
    except WrongPassword:
        raise BadFields([(("current",), "That is not your current password.")]) from None
    return _set(workspace, account, password)


def reset_password(workspace: Workspace, account: Account, password: str) -> None:
    """Sets a forgotten password.

    It is not offered in the browser, where it would open anyone's runs to administrators.
    """
    workspace.access.require_local("set someone's password")
    _require_local(account)
    _set(workspace, account, password)
    workspace.store.sign_in_attempts.forget(login=digest_of(account.login))


def invited(workspace: Workspace, invitation: str) -> Account:
    """Whom an invitation is for."""
    if account := holder_of(workspace, "invitation", invitation):
        return account
    raise NotFound("This invitation was used, or has expired. Ask an administrator for another.")


def accept_invitation(workspace: Workspace, invitation: str, password: str) -> Account:
    """Sets an account's first password, which uses the invitation up."""
    account = invited(workspace, invitation)
    return _set(workspace.acting_as(actor_of(account)), account, password)


def _require_local(account: Account) -> None:
    if account.kind != "local":
        raise TurnproofError(f"{account.name} has no password here.")


def _set(workspace: Workspace, account: Account, password: str) -> Account:
    workspace.store.accounts.set_password(account.id, hashed(password, account.login))
    record(workspace, AuditEvent.ACCOUNT, f"{account.name} ({account.detail}): password set")
    return account
