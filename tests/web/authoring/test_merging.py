"""Two people's changes to one set, in a browser."""

from playwright.sync_api import expect

from tests.kept_runs import answered, kept_run
from tests.team.shared_set import TableFile
from tests.web.authoring.using import asks, field, fill, make_set, open_case, press, saved, settled, upload
from tests.web.browsing import in_thread
from turnproof.workspace.access import Actor
from turnproof.workspace.authoring import editing
from turnproof.workspace.sets import list_sets

CASES = [{"id": ask, "ask": ask, "expected": "old"} for ask in "abc"]


def change(site, stored, who, case_id, **fields):
    workspace = site.workspace.acting_as(Actor(f"user:{who}", who, administrator=True))
    based_on = editing.get_set(workspace, stored.id).number
    editing.change_case(workspace, stored.id, case_id, {"ask": case_id} | fields, based_on=based_on)


def choose(page, label, value):
    field(page, label).select_option(value)
    settled(page)


def test_an_update_asks_which_sheet_then_shows_its_changes_and_asks_about_a_clash(site, page):
    stored = make_set(site, CASES)
    file = TableFile("xlsx", site.api.get(f"/sets/{stored.id}/export?format=xlsx").content)
    file.change("a", "expected", "<b>Mine</b>")
    file.remove("c")
    file.add("d")
    change(site, stored, "Ada", "a", expected="Hers")
    change(site, stored, "Ben", "b", expected="His")
    page.goto(f"{site.url}/agents/bot/sets/new?target={stored.id}")
    upload(page, "Set.xlsx", file.saved(sheets=("Cases", "Ideas")))
    expect(page.get_by_role("alert")).to_contain_text("Choose the sheet")
    expect(page.get_by_role("button", name="Import", exact=True)).to_have_count(0)
    choose(page, "Sheet", "Cases")
    expect(page.locator(".update header")).to_contain_text("1 case added, 0 cases changed, 1 case removed")
    for words in ("Ada changed it in version 2", "Hers", "<b>Mine</b>"):
        expect(page.get_by_role("table", name="Clashes")).to_contain_text(words)
    press(page, "Import")
    expect(page.locator("[data-problem]")).to_contain_text("Nothing was saved")
    choose(page, "Keep", "file")
    press(page, "Import")
    expect(page.locator(".toasts")).to_contain_text("1 case added, 1 case changed, 1 case removed")
    assert [case.turns[0].expected for case in saved(site).cases] == ["<b>Mine</b>", "His", None]
    assert len(list_sets(site.workspace)) == 1


def test_saving_again_after_a_clash_keeps_the_field_that_only_the_other_changed(site, page):
    stored = make_set(site, CASES)
    open_case(page, site, stored)
    fill(page, Expected_response="Mine")
    change(site, stored, "Ada", "a", expected="Hers", tags=["leave"])
    change(site, stored, "Ben", "b", expected="His")
    press(page, "Save")
    expect(page.locator("[data-problem]")).to_contain_text("expected response of this case meanwhile: Ada")
    expect(page.get_by_role("region", name="Saved by Ada in version 2")).to_contain_text("Hers")
    press(page, "Save")
    case = saved(site).cases[0]
    assert (case.turns[0].expected, case.tags) == ("Mine", ["leave"])


def test_undoing_a_delete_from_a_stale_page_keeps_a_colleagues_save(site, page):
    stored = make_set(site, CASES)
    open_case(page, site, stored)
    change(site, stored, "Ada", "b", expected="Hers")
    press(page, "Delete", page.locator(".case header"))
    expect(page.locator(".toasts")).to_contain_text("Deleted 1 case")
    press(page, "Undo")
    expect(page.locator(".toasts")).to_contain_text("Undid version 3")
    assert (asks(site), saved(site).cases[1].turns[0].expected) == (["a", "b", "c"], "Hers")


def test_the_preview_shows_every_case_and_turn_and_its_notes_name_rows(site, page):
    rows = ["Turn,Question", '1,"Two\nlines"', "2,And then?", "1,", *(f"1,Question {n}" for n in range(20))]
    page.goto(f"{site.url}/agents/bot/sets/new")
    upload(page, "mine.csv", "\n".join(rows).encode())
    expect(page.locator(".notes")).to_contain_text("Row 4: Skipped a row")
    expect(page.locator(".later-turn")).to_contain_text("And then?")
    choose(page, "Cases to show", "0")
    expect(page.locator("tbody tr").last).to_contain_text("Question 19")


def test_a_note_on_a_workbook_names_its_sheet(site, page):
    file = TableFile("csv", b"Case,Turn,Question\n,1,Hello\nNothing,1,\n")
    file.format = "xlsx"
    page.goto(f"{site.url}/agents/bot/sets/new")
    upload(page, "mine.xlsx", file.saved(sheets=("Ideas", "Cases")))
    expect(page.locator(".notes")).to_contain_text("Sheet “Cases”, row 3: Skipped a row")


def test_a_deleted_set_leaves_its_agents_card_on_home(site, page):
    gone = in_thread(kept_run, site.workspace, [answered("a", "failed")])
    page.goto(site.url)
    expect(page.locator(".agents")).to_contain_text("Questions")
    editing.delete_set(site.workspace, gone.set_id, based_on=1)
    page.reload()
    expect(page.locator(".agents")).not_to_contain_text("Questions")
