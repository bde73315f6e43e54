"""What a person does on these pages, and how a test looks at the outcome."""

from playwright.sync_api import expect

from turnproof.workspace.authoring import editing
from turnproof.workspace.sets import list_sets, read_set


def settled(page):
    expect(page.locator("form[aria-busy]")).to_have_count(0)
    page.wait_for_load_state()


def press(page, name, within=None):
    """Presses a button by keyboard, and waits for whatever it posts."""
    (within or page).get_by_role("button", name=name, exact=True).first.press("Enter")
    settled(page)


def fill(scope, **texts):
    for label, text in texts.items():
        field(scope, label.replace("_", " ")).fill(text)


def field(scope, label):
    return scope.get_by_label(label, exact=True).locator("visible=true").first


def unfold(scope, title):
    scope.locator("summary", has_text=title).first.press("Enter")


def add_check(page, name, within=None):
    (within or page).get_by_role("button", name="Add check").first.press("Enter")
    page.locator(f"[data-check={name}]").press("Enter")
    settled(page)


def make_set(site, cases, **settings):
    return editing.create_set(site.workspace, "bot", {"name": "Set", **settings}, cases)


def saved(site, stored=None):
    """The current content of a set, by default the only one."""
    [stored] = [stored] if stored else list_sets(site.workspace)
    return read_set(site.workspace, editing.get_set(site.workspace, stored.id))


def asks(site, stored=None):
    return [case.turns[0].said for case in saved(site, stored).cases]


def open_case(page, site, stored, position=0):
    page.goto(f"{site.url}/sets/{stored.id}")
    page.locator(".cases tbody a").nth(position).press("Enter")
    expect(page.locator("#case-title")).to_have_text(f"Case {position + 1}")
    page.wait_for_load_state()


def upload(page, name, content, control="#file"):
    page.set_input_files(control, {"name": name, "mimeType": "application/octet-stream", "buffer": content})
    settled(page)
