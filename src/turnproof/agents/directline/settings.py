"""The settings of a Direct Line agent."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from turnproof.agents.botframework.settings import BotSettings, Credential
from turnproof.model.advice import advise
from turnproof.net.http import Address


class DirectLineSettings(BotSettings):
    """Where the channel is, and how long to listen to it."""

    listens: ClassVar[bool] = True

    token_endpoint: Address | None = Field(None, description="The address that gives out tokens.")
    secret: Credential | None = Field(None, repr=False, description="The channel's secret.")
    url: Address | None = Field(None, description="The host before /v3/directline.")
    region: Literal["global", "unitedstates", "europe", "india"] | None = Field(
        None, description="The service to use. By default, the one that the token endpoint's host names."
    )
    patience: float = Field(20, gt=0, description="Seconds of silence after which a reply counts as whole.")
    pause: float = Field(1, gt=0, description="Seconds of silence after which the next turn may be sent.")
    end_marker: str | None = Field(
        None, min_length=1, description="The name of an event, or a whole message, that ends every turn."
    )

    @model_validator(mode="after")
    def _names_one_way_in(self) -> Self:
        if not (self.token_endpoint or self.secret or self.url):
            raise ValueError(
                advise("give `token_endpoint` or `secret`. Both are under Channels in Copilot Studio")
            )
        if self.token_endpoint and self.secret:
            raise ValueError(advise("give `token_endpoint` or `secret`, not both"))
        if self.url and self.region:
            raise ValueError(advise("give `url` or `region`, not both"))
        return self
