from playwright.sync_api import expect

from tests.team.people import bearer, person, session, team_server
from tests.web.browsing import accessibility_faults, scrolls_sideways


def test_schedules_and_webhooks_are_added_tried_and_removed_in_the_browser(project, endpoint, served, page):
    project.run([{"ask": "Hi", "checks": ["not_empty"]}])
    page.goto(f"{served.url}/agents/bot")
    page.get_by_role("link", name="Schedules").click()
    assert accessibility_faults(page) == []

    page.get_by_role("button", name="New schedule").click()
    page.get_by_label("Repeats").select_option(label="By a cron expression")
    page.get_by_label("Cron expression", exact=True).fill("<b>daily")
    page.get_by_label("Time zone").select_option("Asia/Tokyo")
    page.get_by_role("button", name="Add schedule").click()
    expect(page.get_by_role("dialog")).to_contain_text('"<b>daily" is not a cron expression')
    page.get_by_label("Cron expression", exact=True).fill("30 7 1 * *")
    page.get_by_role("button", name="Add schedule").click()
    expect(page.get_by_role("cell", name="30 7 1 * * Asia/Tokyo", exact=True)).to_be_visible()
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("cell", name="Paused")).to_be_visible()
    page.get_by_role("button", name="Resume").click()

    endpoint.answer = lambda _: (410, "gone", {})
    page.get_by_role("button", name="New webhook").click()
    page.get_by_label("Address").fill(f"{endpoint.url}/private-key")
    page.get_by_role("button", name="Add webhook").click()
    assert page.get_by_label("Signing secret").input_value().startswith("whsec_")
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_text("127.0.0.1 answered HTTP 410.")).to_be_visible()
    assert ("whsec_" in page.content(), "private-key" in page.content()) == (False, False)
    page.set_viewport_size({"width": 390, "height": 800})
    assert (accessibility_faults(page), scrolls_sideways(page)) == ([], False)

    for noun in ("schedule", "webhook"):
        page.get_by_role("button", name=f"Delete {noun}").click()
        page.get_by_role("dialog").get_by_role("button", name="Delete").click()
        expect(page.get_by_text(f"No {noun}s yet")).to_be_visible()


def test_a_schedule_is_chosen_in_words_and_in_the_browsers_own_zone(project, endpoint, served, browser):
    project.run([{"ask": "Hi", "checks": ["not_empty"]}])
    with browser.new_context(locale="en-GB", timezone_id="America/New_York") as context:
        page = context.new_page()
        page.goto(f"{served.url}/agents/bot/schedules")
        page.get_by_role("button", name="New schedule").click()
        page.get_by_label("Repeats").select_option(label="Monday to Friday")
        page.get_by_label("At", exact=True).fill("")
        page.get_by_role("button", name="Add schedule").click()
        expect(page.get_by_role("dialog")).to_contain_text("Enter a time of day")
        page.get_by_label("At", exact=True).fill("17:05")
        page.get_by_role("button", name="Add schedule").click()
        expect(page.locator("tbody")).to_contain_text("Monday to Friday at 17:05 America/New York")
        expect(page.locator("tbody")).to_contain_text("17:05 America/New York time")
    [schedule] = served.api.get("/agents/bot/schedules").json()["items"]
    assert (schedule["cron"], schedule["time_zone"]) == ("5 17 * * mon-fri", "America/New_York")


def test_the_api_does_the_same(project, endpoint, served):
    project.run([{"ask": "Hi", "checks": ["not_empty"]}])
    api, set_id = served.api, served.workspace.store.sets.current()[0].id
    refused = api.post("/agents/bot/schedules", json={"set_id": set_id, "cron": "soon"})
    assert (refused.status_code, list(refused.json()["fields"])) == (422, ["cron"])
    schedule = api.post("/agents/bot/schedules", json={"set_id": set_id, "cron": "0 6 * * *"}).json()
    assert api.get("/agents/bot/schedules").json()["items"] == [schedule]
    assert (
        api.patch(f"/agents/bot/schedules/{schedule['id']}", json={"paused": True}).json()["next_at"] is None
    )
    assert api.delete(f"/agents/other/schedules/{schedule['id']}").status_code == 404
    assert api.delete(f"/agents/bot/schedules/{schedule['id']}").status_code == 204

    endpoint.answer = lambda _: (204, "", {})
    webhook = api.post("/agents/bot/webhooks", json={"url": endpoint.url}).json()
    tried = api.post(f"/agents/bot/webhooks/{webhook['id']}/test").json()
    assert (tried["problem"], "secret" in tried, endpoint.calls[-1].body["type"]) == (None, False, "test")
    assert api.get("/agents/bot/webhooks").json()["items"] == [tried]
    assert api.delete(f"/agents/bot/webhooks/{webhook['id']}").status_code == 204

    assert api.put("/retention", json={"days": 0}).status_code == 422
    api.put("/retention", json={"days": 30})
    assert api.get("/retention").json() == {"days": 30, "runs_due": 0}


def test_a_schedule_says_whose_it_is_and_cannot_be_added_twice(project, endpoint):
    project.run([{"ask": "Hi", "checks": ["not_empty"]}])
    with team_server(project.folder) as served:
        workspace = served.workspace
        ann, bob = (person(workspace, login, administrator=True) for login in ("ann", "bob"))
        asked = {"set_id": workspace.store.sets.current()[0].id, "cron": "0 6 * * *"}

        def add(account, **changes):
            headers = bearer(workspace, account)
            return served.api.post("/agents/bot/schedules", json=asked | changes, headers=headers)

        def page_of(account):
            return served.client.get("/agents/bot/schedules", headers=session(workspace, account)).text

        first = add(ann).json()
        assert ("Runs as you" in page_of(ann), "Runs as Ann" in page_of(bob)) == (True, True)
        assert (add(ann).status_code, add(bob).status_code) == (409, 409)
        assert "Ann has a schedule" in add(bob).json()["message"]
        assert add(ann, time_zone="Asia/Tokyo").status_code == 201
        served.api.patch(
            f"/agents/bot/schedules/{first['id']}", json={"paused": True}, headers=bearer(workspace, ann)
        )
        assert "resume it" in add(ann).json()["message"]
        assert add(bob).status_code == 201
