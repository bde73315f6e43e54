"""Importing a file, in a browser."""

from playwright.sync_api import expect

from tests.web.authoring.using import asks, field, make_set, press, saved, settled, unfold, upload
from turnproof.formats.reading import read_path
from turnproof.web.authoring.forms.subjects import case_data, case_form
from turnproof.workspace.authoring.importing import sets_in
from turnproof.workspace.authoring.set_fields import checked_case
from turnproof.workspace.sets import list_sets


def choose(page, label, value):
    field(page, label).select_option(value)
    settled(page)


def test_columns_with_unknown_headers_are_mapped_and_nothing_is_saved_before(site, page):
    page.goto(f"{site.url}/agents/bot/sets/new")
    upload(page, "mine.csv", b"Nr;Tekst;Svar\n1;Hej <script>x</script>;Goddag\n2;Ferie?;25 dage\n")
    expect(page.locator("#new-set")).to_contain_text("the first is taken for it")
    choose(page, "Question", "Tekst")
    choose(page, "Expected response", "Svar")
    expect(page.locator("tbody tr").first).to_contain_text("Hej <script>x</script>")
    assert list_sets(site.workspace) == []
    press(page, "Import")
    assert [(case.turns[0].ask, case.turns[0].expected) for case in saved(site).cases][1:] == [
        ("Ferie?", "25 dage")
    ]


def test_the_encoding_and_separator_are_overridden(site, page):
    page.goto(f"{site.url}/agents/bot/sets/new")
    upload(page, "greek.txt", "Ναι, ή όχι|Ναι\n".encode("cp1253"))
    page.get_by_label("The first row is a case").check()
    settled(page)
    choose(page, "Separator", "|")
    choose(page, "Encoding", "cp1253")
    press(page, "Import")
    assert asks(site) == ["Ναι, ή όχι"]


def test_a_file_updates_the_set_that_it_was_chosen_for(site, page):
    stored = make_set(site, ["Old"], checks=[{"latency": 5}])
    page.goto(f"{site.url}/sets/{stored.id}")
    field(page, "More").click()
    page.get_by_role("link", name="Update from a file").click()
    page.wait_for_load_state()
    upload(page, "empty.csv", b" ")
    expect(page.get_by_role("alert")).to_contain_text("the file is empty")
    upload(page, "other name.csv", b"Question\nNew\n")
    press(page, "Import")
    assert (asks(site), saved(site).checks) == (["New"], [{"latency": 5}])
    expect(page.locator(".meta")).to_contain_text("Version 2")


def test_one_sheet_of_a_real_workbook_is_chosen(site, page, shared):
    page.goto(f"{site.url}/agents/bot/sets/new")
    page.set_input_files("#file", shared / "data/testsets/ess-ootb-test-sets.xlsx")
    unfold(page, "Columns and format")
    assert page.locator("table").count() > 1
    sheet = field(page, "Sheet").locator("option").nth(2).text_content()
    choose(page, "Sheet", sheet)
    press(page, "Import")
    assert [each.name for each in list_sets(site.workspace)] == [sheet]


def test_every_blank_template_downloads(site, page):
    page.goto(f"{site.url}/agents/bot/sets/new")
    links = page.locator("a[href*='/templates']").all()
    assert [site.client.get(link.get_attribute("href")).status_code for link in links] == [200] * 4


def test_a_newcomer_gets_the_demos_own_set(site, page):
    page.goto(f"{site.url}/agents/bot/sets/new")
    press(page, "Use the sample test set")
    assert "I forgot my password" in asks(site)


def test_every_public_file_is_previewed_and_its_cases_survive_their_forms(site, shared):
    for path in sorted((shared / "data/testsets").iterdir()):
        answer = site.client.post("/agents/bot/sets/new/file", files={"file": (path.name, path.read_bytes())})
        assert (answer.status_code, 'value="save"' in answer.text) == (200, True), path.name
        for case in (case for each in sets_in(read_path(path)) for case in each.cases):
            assert checked_case(case_data(case_form(case))) == case.model_copy(update={"id": None})
