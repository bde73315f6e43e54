"""Runs side by side, in the browser and through the API."""

from playwright.sync_api import expect

from tests.kept_runs import answered, kept_run
from turnproof.workspace.authoring.editing import create_set
from turnproof.workspace.setup.setups import add_setup


def two_runs(workspace):
    def results(agent, failing):
        statuses = ["failed" if number == failing else "passed" for number in range(30)]
        return [
            answered(f"Question {n}", status, f"<b>{agent}</b> says {n}.")
            for n, status in enumerate(statuses)
        ]

    return [
        kept_run(workspace, results(agent, failing), agent=agent)
        for agent, failing in (("dev", 29), ("prod", 7))
    ]


def test_ticked_runs_open_as_a_matrix_with_the_differences_first(site, page):
    _, prod = two_runs(site.workspace)
    page.goto(f"{site.url}/runs")
    page.get_by_role("button", name="Side by side").click()
    expect(page.locator(".toasts")).to_contain_text("Choose 2 to 10")
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Side by side").click()
    cases = page.get_by_role("table", name="Cases in each run")
    expect(cases.locator("thead th")).to_have_text(["Case", "dev", "prod"])
    assert cases.locator("tbody th").all_inner_texts()[:3] == ["Question 7", "Question 29", "Question 0"]
    expect(cases.locator("tbody tr").first).to_contain_text("prod says 7.")
    page.get_by_role("link", name="Different 2").click()
    expect(cases.locator("tbody tr")).to_have_count(2)
    cases.get_by_role("link", name="Failed").first.click()
    expect(page).to_have_url(f"{site.url}/runs/{prod.id}/cases/8")


def test_the_api_pages_the_matrix_and_reads_no_file(site, project):
    runs = ",".join(run.id for run in two_runs(site.workspace))
    found = site.api.get("/matrix", params={"runs": runs, "offset": 1, "limit": 2}).json()
    assert [case["case"] for case in found["cases"]] == ["Question 29", "Question 0"]
    assert (found["page"]["total"], found["counts"]["differs"], found["gate"]["met"]) == (30, 2, False)
    assert "dev says 3." in site.api.get("/matrix/export", params={"runs": runs}).text
    project("export", "last", "-o", "run.json")
    assert site.api.get("/matrix", params={"runs": "last,run.json"}).status_code == 404
    assert site.api.get("/matrix", params={"runs": "last"}).status_code == 400


def test_a_set_is_started_on_several_agents_and_the_matrix_follows_them(serve, page):
    site = serve(jobs=True)
    for name in ("dev", "prod"):
        add_setup(site.workspace, "agents", name, {"kind": "demo"})
    stored = create_set(site.workspace, "dev", {"name": "Set"}, [{"ask": "Hello", "checks": ["not_empty"]}])
    page.goto(f"{site.url}/sets/{stored.id}/runs")
    page.get_by_text("Side by side with other agents").click()
    page.get_by_label("Also ask prod").check()
    page.get_by_role("button", name="Evaluate").click()
    expect(page.get_by_role("row", name="Gate").locator("td")).to_have_text(["Met", "Met"])
    expect(page.get_by_role("link", name="Passed in all 1")).to_be_visible()
