import html
import re

import requests

from tests.team.people import acting, person, session
from turnproof.workspace.setup.profiles import list_profiles
from turnproof.workspace.setup.setups import add_setup
from turnproof.workspace.team.hosts import allow_hosts


def test_a_person_comes_back_to_the_servers_address_and_signs_in_only_themselves(tenant, team):
    root = team.workspace
    allow_hosts(root, ["127.0.0.1"])
    tenant.redirect_uris = [team.url]
    ann, bob = person(root, "ann"), person(root, "bob", administrator=True)
    add_setup(acting(root, ann), "profiles", "tester", tenant.settings())
    page = team.client.post(
        "/setups/profiles/sign-in", data={"name": "tester"}, headers=session(root, ann)
    ).text
    assert f"<code>{team.url}</code>" in page
    address = html.unescape(re.search(r'href="([^"]*/authorize[^"]*)"', page)[1])
    back = requests.get(address, allow_redirects=False, timeout=30).headers["Location"]
    onward = team.client.get(back, headers=session(root, ann), follow_redirects=False).headers["Location"]
    assert team.client.get(onward, headers=session(root, bob)).status_code == 404
    team.client.get(onward, headers=session(root, ann))
    assert [each.account for each in list_profiles(acting(root, ann))] == ["ada@contoso.example"]
