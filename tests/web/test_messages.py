import pytest
from turnproof.web.messages import for_makers

from turnproof.identity.entra import login_command


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Choose a profile (--profile).", "Choose a profile."),
        (f"Run {login_command('Ada L')}, then try again.", "Sign in under Settings, then try again."),
        ("No header (the first row has a, b).", "No header (the first row has a, b)."),
    ],
)
def test_commands_and_options_are_left_out(message, shown):
    assert for_makers(message) == shown


def test_an_error_page_names_no_command(served):
    page = served.client.get("/runs/last").text
    assert "Run a test set first." in page and "turnproof run" not in page
