"""A secret is masked however it is escaped, and wherever a message is cut."""

import html
import json
import random
import string
from urllib.parse import quote, quote_plus

import pytest

from turnproof.model.text import shorten
from turnproof.net.secrets import Secrets, mask_fields, may_hold_credentials


def in_json(text):
    return json.dumps(text)[1:-1]


def as_dotnet(text):
    return "".join(f"\\u{ord(each):04X}" if each in "+&<>'\"é" else in_json(each) for each in text)


ESCAPES = {
    "plain": str,
    "json": in_json,
    "php": lambda text: in_json(text).replace("/", "\\/"),
    "dotnet": as_dotnet,
    "url": lambda text: quote(text, ""),
    "path": quote,
    "form": quote_plus,
    "html": html.escape,
}


def random_secrets(number):
    chance = random.Random(12)
    alphabet = string.ascii_letters + string.digits + "/+=&%\\\"'<é -_" * 2
    return ["".join(chance.choices(alphabet, k=chance.randint(8, 40))) for _ in range(number)]


@pytest.mark.parametrize("outer", ["plain", "json", "php", "url"])
@pytest.mark.parametrize("inner", ESCAPES)
def test_every_spelling_is_found_and_masked(inner, outer):
    for secret in random_secrets(25):
        secrets, text = Secrets([secret]), f"Key ({ESCAPES[outer](ESCAPES[inner](secret))}) is refused."
        assert secrets.scrub(text) == "Key ([secret]) is refused."
        assert secrets.suspects_in(json.dumps([text], ensure_ascii=False)) == [secret]


@pytest.mark.parametrize("escape", ESCAPES.values(), ids=list(ESCAPES))
def test_a_message_cut_inside_a_secret_shows_no_more_than_five_of_its_characters(escape):
    secret = "k9/Qz+7Lm/é&Xw4=Tt"
    secrets, spelled = Secrets([secret]), escape(secret)
    for length in range(len(escape(secret[:6])), len(spelled) - 1):
        assert secrets.scrub(shorten(f"Key {spelled}", length + 5)) == "Key [secret]…"
        assert secrets.scrub("." * 999 + spelled[:length]) == "." * 999 + "[secret]"


def test_a_text_that_only_begins_like_a_secret_stays():
    text = "Contoso Europe… or Contoso"
    assert Secrets(["Contoso America"]).scrub(text) == text


@pytest.mark.parametrize(
    ("traffic", "masked"),
    [
        ({"auth": {"accessToken": "abc123def"}}, {"auth": {"accessToken": "[secret]"}}),
        ({"Set-Cookie": ["id=abc123def"]}, {"Set-Cookie": ["[secret]"]}),
        ({"x-api-key": "abc123def", "key": "holidays"}, {"x-api-key": "[secret]", "key": "holidays"}),
        ('{"refresh_token": "abc\\/123def", "a": 1}', '{"refresh_token": "[secret]", "a": 1}'),
        ('{"client_secret":"abc123d…', '{"client_secret":"[secret]…'),
        ("https://a.example/f?sv=2024-01&sig=abc%2F123", "https://a.example/f?sv=2024-01&sig=[secret]"),
    ],
)
def test_credentials_in_traffic_are_known_by_their_names(traffic, masked):
    assert (may_hold_credentials(json.dumps(traffic)), mask_fields(traffic)) == (True, masked)


def test_counts_of_tokens_are_no_credentials():
    usage = {"total_tokens": 1234567, "token_type": "Bearer", "text": "Reset your password: go to IT."}
    assert mask_fields(usage) == usage
