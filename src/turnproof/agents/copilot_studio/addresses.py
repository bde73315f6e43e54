"""Where an agent is, in each of Microsoft's clouds."""

import re
from typing import Literal, NamedTuple
from urllib.parse import quote
from uuid import UUID

from yarl import URL

from turnproof.agents.botframework.calls import field_of
from turnproof.model.advice import advise, joined
from turnproof.model.conversation import CallError, Cause
from turnproof.net.http import Response
from turnproof.net.secrets import public_url

CloudName = Literal["prod", "gov", "high", "dod", "mooncake"]
Runtime = Literal["standard", "new"]

_ID = "{conversationId}"


class Cloud(NamedTuple):
    """The hosts of a cloud."""

    api: str
    authority: str
    id_suffix: int = 1

    @property
    def scope(self) -> str:
        """What a token for its agents must be for."""
        return f"https://{self.api}/.default"

    def host_of(self, environment_id: str) -> str:
        """The address of an environment."""
        name = environment_id.lower().replace("-", "")
        return f"https://{name[: -self.id_suffix]}.{name[-self.id_suffix :]}.environment.{self.api}"


CLOUDS: dict[CloudName, Cloud] = {
    "prod": Cloud("api.powerplatform.com", "https://login.microsoftonline.com", id_suffix=2),
    "gov": Cloud("api.gov.powerplatform.microsoft.us", "https://login.microsoftonline.com"),
    "high": Cloud("api.high.powerplatform.microsoft.us", "https://login.microsoftonline.us"),
    "dod": Cloud("api.appsplatform.us", "https://login.microsoftonline.us"),
    "mooncake": Cloud(
        "api.powerplatform.partner.microsoftonline.cn", "https://login.partner.microsoftonline.cn"
    ),
}
_PATHS: dict[Runtime, str] = {
    "standard": "/copilotstudio/dataverse-backed/authenticated/bots/",
    "new": "/copilotstudio/agenticruntime/3p/dataverse-backed/authenticated/bots/",
}
_API_VERSIONS: dict[Runtime, str] = {"standard": "2022-03-01-preview", "new": "1"}


def cloud_of(url: str) -> Cloud | None:
    """The cloud that an address is in."""
    return next((cloud for cloud in CLOUDS.values() if f".{URL(url).host}".endswith(f".{cloud.api}")), None)


def environment_of(url: str) -> str | None:
    """The id of the environment that an address is in: the reverse of `Cloud.host_of`."""
    name = (URL(url).host or "").partition(".environment.")[0].replace(".", "")
    if found := cloud_of(url) and re.fullmatch(r"(default)?([0-9a-f]{32})", name):
        return f"{'Default-' if found[1] else ''}{UUID(found[2])}"
    return None


class Endpoints(NamedTuple):
    """The addresses of an agent's calls. Those within a conversation have a place for its id."""

    start: str
    turn: str
    more: str

    def within(self, conversation_id: str) -> Endpoints:
        """The addresses for one conversation."""
        return Endpoints(*(url.replace(_ID, quote(conversation_id, safe="")) for url in self))


def endpoints_at(url: str, runtime: Runtime | None) -> Endpoints:
    """From a connection string, with or without its /conversations. A runtime overrules the one in it."""
    base, _, query = url.partition("?")
    base = base.rstrip("/").removesuffix("/conversations")
    written: Runtime = "new" if _PATHS["new"] in base else "standard"
    if runtime and runtime != written:
        base, query = base.replace(_PATHS[written], _PATHS[runtime]), ""
    if "api-version=" not in query:
        query += f"&api-version={_API_VERSIONS[runtime or written]}"
    paths = ("", f"/{_ID}", f"/{_ID}/continue")
    return Endpoints(*(f"{base}/conversations{path}?{query.lstrip('&')}" for path in paths))


def fixed_endpoints(host: str, schema_name: str, runtime: Runtime) -> Endpoints:
    """Where an agent is, by the pattern of its runtime."""
    return endpoints_at(host + _PATHS[runtime] + schema_name, runtime)


def discovery_url(host: str, schema_name: str) -> str:
    """Where an environment tells an agent's endpoints."""
    return f"{host}/copilotstudio/agents/{schema_name}/conversation-endpoints"


def discovered_endpoints(answer: Response) -> Endpoints:
    """What discovery answered. The user's token goes to these addresses, so they must stay in the cloud."""
    urls = [field_of(answer, name) for name in ("createConversation", "executeTurn", "continueTurn")]
    for url in urls:
        address, cloud = URL(url), cloud_of(str(answer.url))
        in_the_cloud = cloud and cloud_of(url) == cloud and (address.scheme, address.port) == ("https", 443)
        if not (in_the_cloud or (address.absolute and address.origin() == answer.url.origin())):
            message = f"Discovery named {public_url(url)}, which is outside the environment."
            raise CallError(Cause.FATAL, joined(message, advise("Set `runtime`.", page="agent")))
    return Endpoints(*urls)
