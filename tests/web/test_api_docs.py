from playwright.sync_api import expect


def test_the_api_can_be_tried_on_its_own_page_offline_and_under_the_policy(project, served, page):
    page.goto(f"{served.url}/api/v1/docs")
    operation = page.locator("#operations-Agents-add_agent")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.locator("textarea").fill('{"name": "a", "settings": {"kind": "demo"}}')
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text("201")
    assert served.api.get("/agents/a").status_code == 200
