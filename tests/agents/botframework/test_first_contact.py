"""Languages, regions and refusals, as the real services have them."""

import pytest
from yarl import URL

from tests.agents.channels import CHANNELS, ask, directline, engine, one, run_in
from turnproof.agents.directline import client
from turnproof.agents.directline.session import DirectLineAgent
from turnproof.emulator import Emulator


async def in_the_users_language(turn):
    turn.say("Bonjour" if turn.conversation.locale == "fr-FR" else "Hello")


@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize(("locale", "word"), [("fr-FR", "Bonjour"), (None, "Hello")])
async def test_the_locale_chooses_the_language_from_the_greeting_on(channel, locale, word):
    async with Emulator(in_the_users_language, greeting=in_the_users_language) as emulator:
        result = await one(channel(emulator, locale=locale), ask("Hi", {"equals": word}, greet=True))
    [greeting] = result.conversation.replies[0].greeting
    assert (result.status, greeting.text, emulator.received[-1].activity.get("locale")) == (
        "passed",
        word,
        locale,
    )


def test_the_name_of_a_language_is_no_locale():
    with pytest.raises(ValueError, match="such as fr-FR"):
        DirectLineAgent(secret="a-secret", locale="French")


def test_the_united_states_are_a_region():
    settings = DirectLineAgent(secret="a-secret", region="unitedstates")
    assert client.given_host(settings) == "https://unitedstates.directline.botframework.com"


@pytest.mark.parametrize(
    ("is_microsofts", "status", "sent"), [(True, "passed", ["Hi"]), (False, "error", [])]
)
async def test_a_conversation_is_followed_to_its_region_but_to_no_other_host(
    monkeypatch, is_microsofts, status, sent
):
    async with Emulator(in_the_users_language) as emulator:
        emulator.settings.regional_host = regional = f"localhost:{URL(emulator.url).port}"
        if is_microsofts:
            monkeypatch.setitem(client._HOSTS, "unitedstates", f"http://{regional}")
        result = await one(directline(emulator), ask("Hi", {"equals": "Hello"}))
    assert (result.status, emulator.messages) == (status, sent)


async def test_an_environment_that_refuses_applications_asks_for_a_person(tmp_path):
    async with Emulator(refuses_applications=True) as emulator:
        run, _ = await run_in(tmp_path, engine(emulator), ask("Hi", "not_empty"))
    assert run.status == "aborted" and "Use a profile of kind user" in run.message
    assert "published" not in run.message
