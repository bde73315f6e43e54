"""Accounts, and clients that ask a team server as they would."""

from contextlib import contextmanager

from tests.serving import serving
from turnproof.api.dependencies import Team
from turnproof.workspace.actors import actor_of
from turnproof.workspace.team.accounts import add_account
from turnproof.workspace.team.credentials import add_token, open_session

PASSWORD = "correct horse battery"
COOKIE = "turnproof_session"


def person(workspace, login, **options):
    return add_account(workspace, "local", login, login.title(), **options)


def acting(workspace, account):
    return workspace.acting_as(actor_of(account))


def bearer(workspace, account):
    return {"Authorization": f"Bearer {add_token(workspace, account.id, 'Tests').token}"}


def session(workspace, account):
    return {"Cookie": f"{COOKIE}={open_session(workspace, account)}"}


@contextmanager
def team_server(folder, **options):
    with serving(folder, team=Team("http://127.0.0.1"), **options) as served:
        served.app.state.team = Team(served.url)  # its port is known only now
        yield served
