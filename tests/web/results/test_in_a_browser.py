"""The pages of results, used as a person uses them."""

import json
import re

from playwright.sync_api import expect

from tests.kept_runs import answered, kept_run
from tests.web.browsing import accessibility_faults, scrolls_sideways
from tests.web.results.samples import conversation, every_status, hostile

GATED_AGENT = """
    import pathlib, time

    def reply(ask):
        while ask.startswith("Slow") and not pathlib.Path("go").exists():
            time.sleep(0.02)
        return "Yes" if "good" in ask else "No"
"""


def names(page):
    return page.locator("table.cases a.name")


def test_filters_narrow_the_table_and_stay_in_the_address(site, page):
    run = kept_run(
        site.workspace,
        [
            answered("Leave days", tags=["hr"]),
            answered("Sick leave", "failed", "Call your MANAGER.", tags=["hr"]),
            answered("VPN", "failed", check="topic", tags=["it"]),
        ],
    )
    page.goto(f"{site.url}/runs/{run.id}")
    expect(names(page)).to_have_text(["Sick leave", "VPN", "Leave days"])

    page.get_by_label("Tag", exact=True).select_option("hr")
    expect(names(page)).to_have_text(["Sick leave", "Leave days"])
    page.locator("h1").click()
    page.keyboard.press("/")
    page.keyboard.type("manager")
    expect(names(page)).to_have_text(["Sick leave"])
    assert page.url.endswith("?q=manager&tag=hr")

    page.reload()
    expect(names(page)).to_have_text(["Sick leave"])
    page.get_by_label("Status", exact=True).select_option("passed")
    page.get_by_role("link", name="Show all cases").click()
    page.get_by_role("link", name="Topic", exact=True).click()
    expect(names(page)).to_have_text(["VPN"])


def test_fifteen_rows_fit_a_small_laptop(site, page):
    run = kept_run(site.workspace, [answered(f"Question {number}", tags=["a"]) for number in range(60)])
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto(f"{site.url}/runs/{run.id}")
    expect(page.locator("table.cases tbody tr").nth(14)).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Next page").click()
    expect(names(page)).to_have_count(10)


def test_a_case_shows_its_conversation_evidence_and_grades(site, page):
    run = kept_run(site.workspace, [conversation()])
    page.goto(f"{site.url}/runs/{run.id}/cases/1")
    first, second, third = page.locator(".turn").all()
    expect(first.locator("header")).to_contain_text("not critical")
    expect(third.locator("header")).to_contain_text("Skipped")
    expect(second.locator(".bubble strong")).to_have_text("3 laptops")
    expect(second.locator("del")).to_have_text("5")
    expect(second.locator("ins").first).to_have_text("3")
    for text in ("2.4 s", "Not now", "3 is not 5.", "score 20, needs 50", "App Insights result"):
        expect(second).to_contain_text(text)
    expect(second.locator(".card dd")).to_have_text("Slim 14")

    for summary, inside in (
        ("JSON", "AdaptiveCard"),
        ("Topic Order", "topic-42"),
        ("Tool FindStock", '"left": 3'),
        ("Equipment policy", "One each."),
        ("Activity map", "The user wants a laptop."),
    ):
        expect(second.get_by_text(inside)).to_be_hidden()
        second.locator("summary", has_text=re.compile(summary.replace(" ", r"\s*"))).click()
        expect(second.get_by_text(inside)).to_be_visible()

    page.get_by_role("link", name="Transcript").click()
    expect(page.locator("pre")).to_contain_text('"type": "typing"')
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert json.loads(download.value.path().read_bytes())["replies"][1]["raw"] == [{"type": "typing"}]


def test_reviewing_failures_by_keyboard_keeps_ones_place(site, page):
    statuses = {"A": "passed", "B": "failed", "C": "failed"}
    run = kept_run(site.workspace, [answered(ask, status) for ask, status in statuses.items()])
    page.goto(f"{site.url}/runs/{run.id}")
    names(page).first.press("Enter")
    page.get_by_role("button", name="Mark as passed").press("Enter")
    expect(page.locator(".grade")).to_contain_text("overruled, was failed")

    page.get_by_role("button", name="The grader judged badly").press("Enter")
    page.get_by_label("What did the grader get right or wrong?").fill("It says the same, <in> other words.")
    page.get_by_role("button", name="Save comment").press("Enter")
    expect(page.locator(".grade blockquote")).to_contain_text("It says the same, <in> other words.")
    expect(page.locator(".grade blockquote")).to_contain_text("marked as passed · judged badly")

    page.wait_for_load_state()
    page.keyboard.press("ArrowRight")
    expect(page.locator("h1")).to_have_text("C")
    page.wait_for_load_state()
    page.keyboard.press("j")
    expect(page.locator("h1")).to_have_text("A")
    page.get_by_role("link", name="Questions").click()
    expect(page.locator(".rate b")).to_have_text("67%")
    expect(page.locator("#title")).to_contain_text("1 grade overruled")


def test_a_run_is_renamed_exported_and_deleted(site, page):
    run = kept_run(site.workspace, [answered("Hello")])
    page.goto(f"{site.url}/runs/{run.id}")
    page.get_by_label("More").click()
    page.get_by_role("button", name="Rename").click()
    page.get_by_label("Name", exact=True).fill("   ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("needs 1 to 200 characters")
    page.get_by_label("Name", exact=True).fill("Before the release")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Before the release")

    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Excel workbook").click()
    assert download.value.suggested_filename == "Before the release.xlsx"

    page.get_by_label("More").click()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("status")).to_contain_text('"Before the release" is deleted')
    assert site.client.get(f"/runs/{run.id}").status_code == 404


def test_a_run_from_the_command_line_arrives_live_and_announces_its_end(project, serve, page):
    project.write("gated.py", GATED_AGENT)
    project.agent(kind="python", function="gated.py:reply")
    cases = [{"ask": ask} for ask in ("Quick and good", "Slow and bad")]
    project.write("set.yaml", {"name": "Live", "checks": [{"equals": "Yes"}], "cases": cases})
    site = serve()
    with project.start("run", "set.yaml") as command:
        try:
            while site.client.get("/runs/last").status_code == 404:
                assert command.poll() is None, command.stderr.read()
                page.wait_for_timeout(100)
            page.goto(f"{site.url}/runs/last")
            expect(names(page)).to_have_text(["Quick and good"])
            expect(page.locator(".headline")).to_contain_text("Pass rate so far")
            expect(page.get_by_role("button", name="Stop")).to_be_visible()
        finally:
            project.write("go", "")
        expect(page.get_by_role("status")).to_contain_text("Live has finished: 1 of 2 passed")
        expect(names(page)).to_have_text(["Slow and bad", "Quick and good"])
        expect(page.get_by_role("button", name="Run again")).to_be_visible()


def test_a_page_that_follows_a_run_says_when_the_server_does_not_answer(site, browser):
    run = kept_run(site.workspace, [answered("Hello")])
    site.workspace.store.runs.update(run.id, status="running", background=True)
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{site.url}/runs/{run.id}")
        context.set_offline(True)
        expect(page.locator(".toasts")).to_contain_text("Turnproof does not answer")
        context.set_offline(False)
        expect(page.locator(".toasts")).to_be_empty()


def test_evaluate_stop_resume_rerun_and_compare(project, serve, page):
    project.write("gated_too.py", GATED_AGENT)
    project.agent(kind="python", function="gated_too.py:reply", concurrency=1)
    cases = [{"ask": ask} for ask in ("Quick and bad", "Slow and good", "Last and good")]
    project(
        "import", project.write("set.yaml", {"name": "Set", "checks": [{"equals": "Yes"}], "cases": cases})
    )
    site = serve(jobs=True)
    page.goto(f"{site.url}/agents/bot")
    try:
        page.get_by_role("button", name="Evaluate").click()
        expect(names(page)).to_have_text(["Quick and bad"])
        page.get_by_role("button", name="Stop").click()
        expect(page.locator("#figures")).to_contain_text("This run was stopped")
    finally:
        project.write("go", "")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".counts")).to_contain_text("2 passed")

    first = page.url
    page.get_by_role("button", name="Run again").wait_for()
    page.get_by_label("More").click()
    page.get_by_role("button", name="Rerun failures and errors").click()
    expect(page).not_to_have_url(first)
    page.get_by_text("Compare with").click()
    page.locator("#compare-menu a").click()
    expect(page.locator("main")).to_contain_text("No case was fixed, and none regressed.")
    page.get_by_role("link", name="See every case").click()
    expect(page.locator(".pair")).to_have_count(3)


def every_page(site):
    results = every_status()
    base = kept_run(site.workspace, [answered("Are you there?"), answered("Dropped"), *results[2:]])
    run = kept_run(site.workspace, results)
    at = f"/runs/{run.id}"
    under_the_run = ("", "/cases/1", "/cases/2", "/cases/1/transcript", f"/compare?base={base.id}")
    return ["/", "/runs", "/agents/bot", f"/sets/{run.set_id}/runs", *(at + path for path in under_the_run)]


def test_pages_are_accessible_in_light_and_dark_and_fit_a_phone(site, page):
    def inspect(path):
        for scheme, width in (("light", 1440), ("dark", 390)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 900})
            assert page.goto(site.url + path).status == (404 if path == "/nowhere" else 200)
            page.evaluate("document.querySelectorAll('details:not(.menu)').forEach(d => d.open = true)")
            assert accessibility_faults(page) == [], (path, scheme)
            assert not scrolls_sideways(page), (path, width)

    for path in ("/agents/bot", "/nowhere"):
        inspect(path)
    for path in every_page(site):
        inspect(path)


LIVE_PARTS = """() => [
  ...document.querySelectorAll("main :is(script, img, iframe, object, [style], [onerror])"),
  ...[...document.querySelectorAll("main a[href]")]
    .filter((a) => !/^(https:|[/#])/.test(a.getAttribute("href"))),
  ...document.querySelectorAll(".markdown a[href^='/']"),
].map((element) => element.outerHTML)"""


def test_nothing_from_an_agent_is_live_in_pages_or_reports(site, page, tmp_path):
    attack = hostile()
    base = kept_run(site.workspace, [answered(attack.case.title)], name=attack.case.title)
    run = kept_run(site.workspace, [attack], name=attack.case.title)
    at = f"/runs/{run.id}"
    paths = ("/", "/agents/bot", at, f"{at}/cases/1", f"{at}/cases/1/transcript", f"{at}/compare")
    addresses = [site.url + path for path in paths]
    for name, path in (
        ("run", f"/api/v1{at}/export?format=html"),
        ("two", f"{at}/compare.html?base={base.id}"),
    ):
        (tmp_path / f"{name}.html").write_bytes(site.client.get(path).content)
        addresses.append((tmp_path / f"{name}.html").as_uri())
    for address in addresses:
        page.goto(address)
        assert "<script>" in page.locator("main").text_content(), address
        assert page.evaluate(LIVE_PARTS) == [], address
        assert page.title() != "run"


def test_the_report_is_styled_and_accessible_on_its_own(site, page, tmp_path):
    run = kept_run(site.workspace, every_status())
    report = tmp_path / "report.html"
    report.write_bytes(site.api.get(f"/runs/{run.id}/export?format=html").content)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(report.as_uri())
    expect(page.locator(".headline")).to_have_css("display", "flex")
    expect(page.get_by_text("3 is not 5.")).to_be_visible()
    assert asked == [report.as_uri()]
    assert accessibility_faults(page) == []
