"""The settings of a Copilot Studio agent that is reached direct to engine."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator
from yarl import URL

from turnproof.agents.botframework.settings import BotSettings, Credential
from turnproof.agents.copilot_studio.addresses import (
    CLOUDS,
    Cloud,
    CloudName,
    Runtime,
    cloud_of,
    environment_of,
)
from turnproof.model.advice import advise, joined
from turnproof.net.http import Address

# Microsoft's clients have more names than there are clouds.
_CLOUD_ALIASES = {"firstrelease": "prod", "govfr": "gov"}


def _cloud_name(name: Any) -> Any:
    return _CLOUD_ALIASES.get(name.lower(), name.lower()) if isinstance(name, str) else name


class CopilotStudioSettings(BotSettings):
    """Which agent it is, and who signs in."""

    listens: ClassVar[bool] = True

    connection_string: Address | None = Field(None, description="From Channels > Native app in the portal.")
    environment_id: str | None = Field(
        None, pattern=r"^[\w-]{3,}$", description="From Settings > Advanced > Metadata."
    )
    schema_name: str | None = Field(
        None, pattern=r"^[\w.-]+$", description="From Settings > Advanced > Metadata."
    )
    url: Address | None = Field(
        None, description="The agent's address before /conversations, or with `schema_name` its host alone."
    )
    cloud: Annotated[CloudName | None, BeforeValidator(_cloud_name)] = Field(
        None, description="By default, the cloud of the address, or else prod."
    )
    runtime: Runtime | None = Field(None, description="By default, the one that the environment names.")
    tenant_id: str | None = Field(
        None, pattern=r"^[\w.-]+$", description="The directory (tenant) ID, for signing in."
    )
    client_id: str | None = Field(None, description="The application (client) ID, for signing in.")
    token: Credential | None = Field(None, repr=False, description="An access token. It is not renewed.")
    agent_id: str | None = Field(
        None,
        pattern=r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$",
        description="To test the draft: the agent's GUID, which follows /bots/ in Studio's address bar.",
    )
    connection_id: str | None = Field(
        None,
        description="To test the draft as a signed-in user: a connection of the Copilot Studio connector.",
    )

    @model_validator(mode="after")
    def _names_one_agent(self) -> Self:
        given = [name for name in ("connection_string", "environment_id", "url") if getattr(self, name)]
        if not given:
            raise ValueError(
                advise("give `connection_string`, or `environment_id` and `schema_name`, or `url`")
            )
        if self.agent_id and self.address and self.environment_id and not cloud_of(self.address):
            given.remove("environment_id")  # evaluations need it, and a proxy's address does not tell it
        if len(given) > 1:
            keys = " and ".join(f"`{name}`" for name in given)
            raise ValueError(advise(f"give only one of {keys}"))
        if "environment_id" in given and not self.schema_name:
            raise ValueError(
                advise("`environment_id` needs `schema_name`, from Settings > Advanced > Metadata")
            )
        if "/directline/token" in (self.address or ""):
            advice = advise(
                "Give it as the `token_endpoint` of a Direct Line agent", command="kind: directline"
            )
            raise ValueError(joined("this is a token endpoint.", advice))
        if bool(self.tenant_id) != bool(self.client_id):
            raise ValueError(advise("give both `tenant_id` and `client_id`, or neither"))
        return self

    @property
    def address(self) -> str | None:
        """The address that was given, in either field."""
        return self.connection_string or self.url

    @property
    def host(self) -> str | None:
        """The environment's address, where the agent is named by its schema name."""
        if self.environment_id and not self.address:
            return self.hosts.host_of(self.environment_id)
        is_host = self.address and self.schema_name and URL(self.address).path == "/"
        return self.address.rstrip("/") if self.address and is_host else None

    @property
    def hosts(self) -> Cloud:
        """Its cloud."""
        return (not self.cloud and self.address and cloud_of(self.address)) or CLOUDS[self.cloud or "prod"]

    @property
    def environment(self) -> str | None:
        """The environment's id, as it was given or as its address tells."""
        return self.environment_id or environment_of(self.address or "")

    @property
    def api_host(self) -> str:
        """Where the Power Platform API is. An address outside Microsoft's clouds stands in for it too."""
        if self.address and not cloud_of(self.address):
            return str(URL(self.address).origin())
        return f"https://{self.hosts.api}"

    def own_profile(self) -> dict[str, Any] | None:
        """Who signs in where no profile is chosen."""
        if self.token or not self.tenant_id:
            return None
        app = {"tenant_id": self.tenant_id, "client_id": self.client_id}
        return {"kind": "user", **app, "scope": self.hosts.scope, "authority": self.hosts.authority}
