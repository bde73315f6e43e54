"""Calls to the Direct Line service.

`Service` exists once a run: it finds the region and starts conversations. Each conversation gets a
`ConversationClient`, which holds its token, renews it, and sends and fetches activities with it.
"""

import asyncio
import itertools
import time
import uuid
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp
from pydantic_core import to_json
from yarl import URL

from turnproof.agents.botframework.calls import back_off, bearer, call_seconds, field_of, restated
from turnproof.agents.directline.settings import DirectLineSettings
from turnproof.evidence.shapes import Activity, text
from turnproof.model.advice import advise
from turnproof.model.attachments import Attachment
from turnproof.model.conversation import CallError, Cause
from turnproof.net.http import Http, Response
from turnproof.net.secrets import Secrets

TOKEN_REFUSED = "TokenRefused"
_HOSTS = {
    "global": "https://directline.botframework.com",
    "unitedstates": "https://unitedstates.directline.botframework.com",
    "europe": "https://europe.directline.botframework.com",
    "india": "https://india.directline.botframework.com",
}
_REGION_PATH = "/powervirtualagents/regionalchannelsettings?api-version=2022-03-01-preview"


class ConversationClient:
    """One conversation on the service."""

    def __init__(
        self,
        agent: DirectLineSettings,
        http: Http,
        secrets: Secrets,
        url: str,
        user: dict[str, str],
        credential: str | None,
        started: Response,
    ) -> None:
        self.id = field_of(started, "conversationId")
        self.user = user
        self._agent = agent
        self._http = http
        self._secrets = secrets
        self._service = url
        self._path = f"/conversations/{quote(self.id, safe='')}"
        self._token = credential
        self._expires: float | None = None
        self._adopt(started.json())
        self._stream_url: str | None = text(started.json().get("streamUrl"))
        self.offers_socket = bool(self._stream_url)
        self._regional_service = _service_of(self._stream_url) or url

    async def post(self, activity: Activity, seconds: float, files: Sequence[Attachment] = ()) -> str | None:
        """Sends an activity once, and gives the id that the service gave it."""
        activity = self._agent.with_locale(activity)
        if files:
            path = f"{self._path}/upload?{urlencode({'userId': self.user['id']})}"
            answer = (await self._call("POST", path, _upload(activity, files), seconds)).json()
        else:
            answer = (await self._call("POST", f"{self._path}/activities", activity, seconds)).json()
        return str(answer["id"]) if isinstance(answer, dict) and answer.get("id") else None

    async def poll(self, watermark: str | None) -> dict[str, Any]:
        """The activity set after a watermark."""
        answer = (await self._call("GET", f"{self._path}/activities{_after(watermark)}")).json()
        if not is_activity_set(answer):
            raise CallError(Cause.MALFORMED, "Direct Line answered a poll without a list of activities.")
        return dict(answer)

    async def socket(self, watermark: str | None) -> aiohttp.ClientWebSocketResponse:
        """Opens a WebSocket. A stream address works only once, so a reconnection asks for a new one."""
        url, self._stream_url = self._stream_url, None
        url = url or field_of(await self._call("GET", self._path + _after(watermark)), "streamUrl")
        self._secrets.add(URL(url).query.get("t", ""))
        return await self._http.websocket(url, timeout=call_seconds(self._agent))

    async def renew_token(self) -> None:
        """Refreshes the token halfway through each lifetime, for as long as the service allows."""
        while self._expires is not None:
            await asyncio.sleep((self._expires - time.monotonic()) / 2)
            for attempt in itertools.count():
                try:
                    self._adopt((await self._call("POST", "/tokens/refresh")).json())
                    break
                except CallError as error:
                    if error.fault.code == TOKEN_REFUSED or time.monotonic() > (self._expires or 0):
                        return
                    await back_off(attempt, error)

    def _adopt(self, grant: Any) -> None:
        self._expires = None
        if isinstance(grant, dict) and isinstance(grant.get("token"), str):
            self._token = grant["token"]
            self._secrets.add(grant["token"])
            if isinstance(lifetime := grant.get("expires_in"), int | float) and lifetime > 0:
                self._expires = time.monotonic() + lifetime

    async def _call(self, method: str, path: str, body: Any = None, seconds: float | None = None) -> Response:
        token, timeout = self._token, seconds or call_seconds(self._agent)
        service = self._service
        try:
            return await self._http.call(
                method, service + path, headers=bearer(token), json=body, timeout=timeout
            )
        except CallError as error:
            if error.fault.code == "404" and service != self._regional_service:
                # The global host can start a conversation that only its region's host then knows.
                self._service = self._regional_service
            elif error.fault.code not in ("401", "403"):
                raise
            elif token == self._token:
                if self._agent.secret in (None, token):
                    # Our credentials did start the conversation, so this says nothing of other cases.
                    message = f"Direct Line no longer accepts this conversation's token. {error}"
                    raise CallError(Cause.CHANNEL, message, code=TOKEN_REFUSED, raw=error.raw) from None
                self._token, self._expires = self._agent.secret, None
        # A call that was refused did nothing, so it may be made again.
        return await self._call(method, path, body, seconds)


def _upload(activity: Activity, files: Sequence[Attachment]) -> aiohttp.Payload:
    """A message and its files in the form that Web Chat posts. The service gives each file its address."""
    names = _distinct_names(files)
    listed = [each | {"name": name} for each, name in zip(activity["attachments"], names, strict=True)]
    activity = activity | {"attachments": listed}
    form = aiohttp.FormData(quote_fields=False)  # or the agent would see "my%20receipt.pdf"
    form.add_field(
        "activity", to_json(activity), content_type="application/vnd.microsoft.activity", filename="blob"
    )
    for file, name in zip(files, names, strict=True):
        # A browser escapes only the quotation mark.
        form.add_field("file", file.data, content_type=file.media_type, filename=name.replace('"', "%22"))
    return form()


def _service_of(stream_url: str | None) -> str | None:
    """The service on a stream's host, if that is one of Microsoft's. No other host may get the secret."""
    for host in _HOSTS.values():
        if (stream_url or "").partition("://")[2].startswith(f"{host.partition('://')[2]}/"):
            return f"{host}/v3/directline"
    return None


def _distinct_names(files: Sequence[Attachment]) -> list[str]:
    """Only its name ties a file to its place in the message, so Web Chat numbers namesakes too."""
    names: list[str] = []
    for file in files:
        stem, ending = PurePath(file.name).stem, PurePath(file.name).suffix
        candidates = (f"{stem} ({number}){ending}" if number else file.name for number in itertools.count())
        names.append(next(name for name in candidates if name not in names))
    return names


def is_activity_set(data: Any) -> bool:
    """Whether a frame or an answer holds activities."""
    return isinstance(data, dict) and isinstance(data.get("activities"), list)


def _after(watermark: str | None) -> str:
    return "" if watermark is None else "?" + urlencode({"watermark": watermark})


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
                json=self._agent.with_locale({"user": user}),
                timeout=self._seconds,
            )
        except CallError as error:
            if error.fault.cause is Cause.UNAUTHORIZED:
                advice = advise("Check the secret or token endpoint, and the `region`.", page="agent")
                raise restated(error, advice) from None
            raise
        return ConversationClient(self._agent, self._http, secrets, url, user, credential, started)

    async def _token(self) -> str:
        try:
            granted = await self._http.call("GET", self._agent.token_endpoint or "", timeout=self._seconds)
        except CallError as error:
            if error.fault.code in ("401", "403", "404"):
                advice = advise(
                    "Check `token_endpoint`, and that the agent is published and needs no secret.",
                    page="agent",
                )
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
            advice = advise(
                f"The region could not be found. Set `region` ({', '.join(_HOSTS)}) or `url`.",
                page="agent",
            )
            raise restated(error, advice) from None
