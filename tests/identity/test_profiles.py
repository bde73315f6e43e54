import pytest

from turnproof.identity.profiles import Profile

IDS = {"tenant_id": "contoso", "client_id": "client-1"}


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"kind": "user"}, "kind user needs `tenant_id` and `client_id`"),
        ({"kind": "application", **IDS}, "needs `client_secret`"),
        ({"kind": "token", "token": " \n"}, "needs `token`"),
        ({**IDS, "client_secret": "x"}, "`client_secret` is for kind application"),
        ({**IDS, "authority": "http://127.0.0.1"}, "give https://"),
        ({**IDS, "authority": "https://127.0.0.1/contoso"}, "without the tenant"),
    ],
)
def test_settings_that_do_not_fit_are_refused(settings, problem):
    with pytest.raises(ValueError, match=problem):
        Profile(**settings)


def test_a_pasted_token_loses_its_scheme_and_is_not_printed():
    profile = Profile(kind="token", token="Bearer abc.def\r\n")
    assert profile.token == "abc.def"
    assert "abc.def" not in repr(profile)
