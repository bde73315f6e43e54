import pytest
from microsoft_agents.copilotstudio.client import (
    ConnectionSettings,
    PowerPlatformCloud,
    PowerPlatformEnvironment,
)
from pydantic import ValidationError

from turnproof.agents.copilot_studio import CopilotStudioAgent
from turnproof.agents.copilot_studio.addresses import endpoints_at, fixed_endpoints
from turnproof.identity.profiles import Profile

APP = {"tenant_id": "contoso.example", "client_id": "1234"}
HOST = "https://ab.cd.environment.api.powerplatform.com"


@pytest.mark.parametrize(
    "environment", ["A47151CF-4F34-488F-B377-EBE84E17B478", "Default-a47151cf-4f34-488f"]
)
@pytest.mark.parametrize("cloud", ["Prod", "FirstRelease", "Gov", "GovFR", "High", "DoD", "Mooncake"])
def test_addresses_and_scopes_are_those_of_microsofts_client(cloud, environment):
    theirs = ConnectionSettings(environment, "cr_hr", cloud=PowerPlatformCloud(cloud))
    url = PowerPlatformEnvironment.get_copilot_studio_connection_url
    ours = CopilotStudioAgent(environment_id=environment, schema_name="cr_hr", cloud=cloud, **APP)
    endpoints = fixed_endpoints(ours.host, ours.schema_name, "standard").within("c1")
    assert (endpoints.start, endpoints.turn) == (url(theirs), url(theirs, "c1"))
    assert Profile(**ours.own_profile()).scope == PowerPlatformEnvironment.get_token_audience(theirs)
    assert CopilotStudioAgent(connection_string=url(theirs), **APP).own_profile() == ours.own_profile()


def test_the_runtime_overrules_a_connection_string():
    path = "dataverse-backed/authenticated/bots/x/conversations"
    copied = f"{HOST}/copilotstudio/{path}?api-version=2022-03-01-preview"
    wanted = f"{HOST}/copilotstudio/agenticruntime/3p/{path}?api-version=1"
    assert endpoints_at(copied, "new").start == endpoints_at(wanted, None).start == wanted


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({}, "give `connection_string`"),
        ({"environment_id": "abcd"}, "needs `schema_name`"),
        ({"environment_id": "abcd", "schema_name": "x", "url": HOST}, "only one of"),
        ({"url": f"{HOST}/x", "tenant_id": "t"}, "both `tenant_id` and `client_id`"),
        (
            {"connection_string": f"{HOST}/powervirtualagents/botsbyschema/x/directline/token"},
            "kind: directline",
        ),
        ({"environment_id": "evil.example/", "schema_name": "x"}, "pattern"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, advice):
    with pytest.raises(ValidationError, match=advice):
        CopilotStudioAgent(**settings)
