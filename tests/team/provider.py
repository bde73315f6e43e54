"""The real npm oidc-provider, and a client that signs in at it as a browser does."""

import httpx2

from tests.peers.fixtures import serving

CLIENT = {"client_id": "turnproof", "client_secret": "the-client-secret"}


def provider_for(node, url):
    """Runs it for the server at an address, and gives its issuer."""
    return serving(node, "oidc_provider.js", f"{url}/sign-in/oidc/callback")


def new_browser(url):
    return httpx2.Client(base_url=url, headers={"Origin": url}, trust_env=False, verify=False, timeout=120)


def way_back(browser, login, start="/sign-in/oidc"):
    """Signs in at the provider, and gives the address to which it sends the browser back."""
    form = browser.get(start, follow_redirects=True)
    answer = browser.get(form.url, params={"login": login})
    while "/sign-in/oidc/callback" not in answer.headers["location"]:
        answer = browser.send(answer.next_request)
    return answer.headers["location"]


def sign_in(browser, login, **options):
    """The server's answer to the provider's redirect."""
    return browser.get(way_back(browser, login, **options))
