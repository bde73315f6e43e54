"""Taking the built-in judge in a browser."""

from playwright.sync_api import expect

from tests.judges.builtin.tiny_model import publish, tiny_hub
from tests.web.authoring.using import press
from tests.web.browsing import accessibility_faults
from turnproof.workspace.setup.setups import list_setups


def test_a_run_that_needed_a_judge_offers_it_and_settings_show_the_download(
    project, serve, page, tmp_path_factory, monkeypatch
):
    project.agent(kind="demo")
    run = project.run([{"ask": "Hello", "checks": [{"judge": "The reply is polite."}]}]).json["id"]
    served, cache = serve(), tmp_path_factory.mktemp("cache")
    with tiny_hub(publish(cache / "hub"), cache, monkeypatch) as hub:
        hub.is_open.clear()
        page.goto(f"{served.url}/runs/{run}")
        expect(page.locator("#figures")).to_contain_text("1 case needs a judge.")
        assert not hub.requests
        press(page, "Use the built-in judge")
        expect(page.locator("#judge")).to_contain_text("Downloading: 0%")
        assert not accessibility_faults(page)
        hub.is_open.set()
        expect(page.locator("#judge")).to_contain_text("Ready.", timeout=60_000)
        page.goto(f"{served.url}/runs/{run}")
        expect(page.locator("#figures").get_by_role("button", name="Regrade")).to_be_visible()
        page.goto(f"{served.url}/settings")
        press(page, "Stop using it")
        assert list_setups(served.workspace, "judge") == []
