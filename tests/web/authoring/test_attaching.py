"""Files in the editor and the test chat, in a browser."""

from playwright.sync_api import expect

from tests.web.authoring.using import field, make_set, press, saved, unfold

TAXI = {"name": "taxi (1).txt", "mimeType": "text/plain", "buffer": b"12 euros"}
HOTEL = {"name": "hotel.txt", "mimeType": "text/plain", "buffer": b"90 euros"}


def contents(site, turn):
    return [(file.name, site.workspace.store.files.read(file)) for file in turn.attach]


def test_the_editor_adds_and_removes_files(site, page):
    stored = make_set(site, ["File this"])
    page.goto(f"{site.url}/sets/{stored.id}?case={saved(site).cases[0].id}")
    unfold(page, "More options")
    page.get_by_label("Attach files").set_input_files([TAXI, HOTEL])
    page.get_by_label("hotel.txt").uncheck()
    field(page, "Question").fill("")
    press(page, "Save")
    [turn] = saved(site).cases[0].turns
    assert (turn.ask, contents(site, turn)) == (None, [("taxi (1).txt", b"12 euros")])


def test_a_file_is_sent_from_the_chat_and_stays_with_the_case(project, served, page):
    project.write("reader.py", "def reply(ask, files):\n    return ask + ': ' + files[0].data.decode()")
    project.agent(kind="python", function="reader.py:reply")
    page.goto(f"{served.url}/agents/bot/chat")
    with page.expect_file_chooser() as choosing:
        press(page, "Attach files")
    choosing.value.set_files(TAXI)
    field(page, "Message").fill("File this")
    press(page, "Send")
    expect(page.get_by_role("log")).to_contain_text("File this: 12 euros")
    expect(page.locator("#chosen-files")).to_be_hidden()
    page.get_by_role("link", name="Save as cases").click()
    press(page, "Save")
    assert contents(served, saved(served).cases[0].turns[0]) == [("taxi (1).txt", b"12 euros")]
