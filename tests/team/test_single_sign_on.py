from urllib.parse import parse_qs, urlsplit

import pytest

from tests.team.people import team_server
from tests.team.provider import CLIENT, new_browser, provider_for, sign_in, way_back
from turnproof.api.dependencies import Team
from turnproof.identity.oidc import OidcSettings, Provider, claimed_in
from turnproof.workspace.access import Role
from turnproof.workspace.setup.setups import add_setup
from turnproof.workspace.team.accounts import change_account
from turnproof.workspace.team.sharing import share_agent

ME = "/api/v1/accounts/me"


@pytest.fixture(scope="module")
def both(tmp_path_factory, node):
    with team_server(tmp_path_factory.mktemp("team")) as served, provider_for(node, served.url) as issuer:
        yield served, issuer


@pytest.fixture
def trusting(both):
    """Sets the provider up, and gives a browser that has been nowhere."""
    served, issuer = both

    def trust(**settings):
        provider = Provider(OidcSettings(**{"issuer": issuer, **CLIENT, **settings}))
        served.app.state.team = Team(served.url, provider)
        return new_browser(served.url)

    return trust


def test_the_code_flow_has_pkce_and_leads_to_the_page_that_was_wanted(trusting):
    browser = trusting()
    asked = parse_qs(urlsplit(browser.get("/sign-in/oidc").headers["location"]).query)
    assert (
        asked["code_challenge_method"] == ["S256"] and asked["nonce"] and asked["response_type"] == ["code"]
    )
    answer = sign_in(browser, "ada,ada@example.com,qa,ops", start="/sign-in/oidc?next=/runs%3Fpage=2")
    assert answer.headers["location"] == "/runs?page=2"
    me = browser.get(ME).json()
    assert (me["name"], me["email"], me["groups"]) == ("ADA", "ada@example.com", ["ops", "qa"])
    assert not me["administrator"]


def test_someone_is_known_by_their_subject_whatever_their_address(trusting):
    ids = []
    for login in ("bo,bo@example.com", "bo,new@example.com", "other,bo@example.com"):
        sign_in(browser := trusting(), login)
        ids.append(browser.get(ME).json()["id"])
    assert ids[0] == ids[1] != ids[2]


def test_a_groups_role_lasts_while_the_provider_names_the_group(both, trusting):
    workspace = both[0].workspace
    add_setup(workspace, "agents", "hr", {"kind": "demo"})
    share_agent(workspace, "hr", "group:/people/testers", Role.VIEWER)
    sign_in(first := trusting(), "cy,cy@example.com,/people/testers")
    assert first.get("/agents/hr").status_code == 200
    sign_in(trusting(), "cy,cy@example.com,sales")
    assert first.get("/agents/hr").status_code == 404


def test_only_the_allowed_groups_are_let_in_and_too_many_groups_is_said(trusting):
    for login, words in (
        ("di,d@example.com,sales", "none of the groups"),
        ("ed,e@e.com,overage", "than 200"),
    ):
        browser = trusting(allowed_groups=frozenset(["qa"]))
        assert words in sign_in(browser, login).text and browser.get(ME).status_code == 401
    assert sign_in(trusting(allowed_groups=frozenset(["qa"])), "di,d@example.com,qa").status_code == 303
    sign_in(browser := trusting(), "ed,e@example.com,overage")
    assert "more than 200" in browser.get("/accounts/me").text


def test_entras_pointer_in_place_of_groups_is_recognised():
    claims = {"iss": "i", "sub": "s", "_claim_names": {"groups": "src1"}, "roles": "Tester"}
    assert claimed_in(claims, "groups").too_many_groups
    assert (claimed_in(claims, "roles").groups, claimed_in(claims, "roles").too_many_groups) == (
        ["Tester"],
        False,
    )


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(trusting):
    browser, other = trusting(), trusting()
    address = way_back(browser, "fay")
    other.get("/sign-in/oidc")
    assert "not begun in this browser" in other.get(address).text and other.get(ME).status_code == 401
    other.cookies = dict(browser.cookies)
    assert browser.get(address).status_code == 303
    assert other.get(address).status_code == 401 and other.get(ME).status_code == 401


def test_what_goes_wrong_is_said_and_lets_nobody_in(both, trusting):
    assert "access_denied" in sign_in(trusting(), "refuse").text
    wrong = sign_in(trusting(client_secret="a-wrong-secret"), "gus")
    assert wrong.status_code == 401 and "invalid_client" in wrong.text and "a-wrong-secret" not in wrong.text
    assert "No usable answer" in trusting(issuer=f"{both[1]}/other").get("/sign-in/oidc").text
    sign_in(browser := trusting(), "gus")
    change_account(both[0].workspace, browser.get(ME).json()["id"], disabled=True)
    assert browser.get(ME).status_code == 401 and "disabled" in sign_in(trusting(), "gus").text
