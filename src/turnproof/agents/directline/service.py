"""The Direct Line service: finding its region, and starting conversations on it."""

import asyncio
import uuid

from yarl import URL

from turnproof.agents.botframework.calls import bearer, call_seconds, field_of, restated
from turnproof.agents.directline.client import ConversationClient
from turnproof.agents.directline.settings import DirectLineSettings
from turnproof.model.conversation import CallError, Cause
from turnproof.net.http import Http
from turnproof.net.secrets import Secrets

_HOSTS = {
    "global": "https://directline.botframework.com",
    "europe": "https://europe.directline.botframework.com",
    "india": "https://india.directline.botframework.com",
}
_REGION_PATH = "/powervirtualagents/regionalchannelsettings?api-version=2022-03-01-preview"


def given_host(agent: DirectLineSettings) -> str | None:
    """The host that the settings name, or None where the token endpoint's environment must be asked."""
    if agent.url or agent.region or not agent.token_endpoint:
        return agent.url or _HOSTS[agent.region or "global"]
    return None


class Service:
    """What the conversations of a run share."""

    def __init__(self, agent: DirectLineSettings, http: Http) -> None:
        self._agent = agent
        self._http = http
        self._seconds = call_seconds(agent)
        self._host = given_host(agent)
        self._finding = asyncio.Lock()

    async def start(self, secrets: Secrets) -> ConversationClient:
        """A new conversation, with a user of its own. Its tokens are added to the secrets."""
        credential = self._agent.secret
        if self._agent.token_endpoint:
            secrets.add(credential := await self._token())
        url = f"{await self._base()}/v3/directline"
        # The prefix is required where enhanced authentication is on.
        user = {"id": f"dl_{uuid.uuid4()}"}
        try:
            started = await self._http.call(
                "POST",
                f"{url}/conversations",
                headers=bearer(credential),
                json={"user": user},
                timeout=self._seconds,
            )
        except CallError as error:
            if error.fault.cause is Cause.UNAUTHORIZED:
                raise restated(error, "Check the secret or token endpoint, and the `region`.") from None
            raise
        return ConversationClient(self._agent, self._http, secrets, url, user, credential, started)

    async def _token(self) -> str:
        try:
            granted = await self._http.call("GET", self._agent.token_endpoint or "", timeout=self._seconds)
        except CallError as error:
            if error.fault.code in ("401", "403", "404"):
                advice = "Check `token_endpoint`, and that the agent is published and needs no secret."
                raise restated(error, advice) from None
            raise
        return field_of(granted, "token")

    async def _base(self) -> str:
        async with self._finding:
            self._host = self._host or await self._discover()
        return self._host.rstrip("/").removesuffix("/v3/directline")

    async def _discover(self) -> str:
        # A guess at the region would hand the token to a host that the user never named.
        url = f"{URL(self._agent.token_endpoint or '').origin()}{_REGION_PATH}"
        try:
            answer = await self._http.call("GET", url, timeout=self._seconds)
            return field_of(answer, "channelUrlsById", "directline")
        except CallError as error:
            advice = "The region could not be found. Set `region` (global, europe or india) or `url`."
            raise restated(error, advice) from None
