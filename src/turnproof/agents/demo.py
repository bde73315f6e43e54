"""The demo's help desk, served by the emulator on loopback for as long as this process lives."""

import asyncio
from functools import cache

from pydantic import Field

from turnproof.agents.base import Agent, AgentTraits, Context, Opener
from turnproof.agents.http import HttpAgent
from turnproof.agents.replies import PARTS
from turnproof.emulator import Emulator
from turnproof.emulator.help_desk import help_desk
from turnproof.model.plugins import FormHints
from turnproof.turns.actions import Feature

_BODY = {"message": "{{ask}}", "session": "{{conversation_id}}", "value": "{{submit}}"}


@cache
def _served(version: int) -> str:
    return Emulator(help_desk(version)).__enter__().chat_url


class DemoAgent(Agent):
    """A sample help desk, to try things on. It needs no account."""

    safe_to_enter = True
    traits = AgentTraits(
        title="Demo",
        icon="flask-conical",
        position=60,
        form=FormHints(common=("version",)),
        not_addresses=("version",),
        suggested_name="Help desk",
        sample_questions=("Hello", "I need a new laptop"),
        has_sample_set=True,
    )

    version: int = Field(1, ge=1, le=2, description="Version 2 fixes one answer and breaks two.")

    def features(self) -> set[Feature]:
        return {"submit"}

    async def connect(self, context: Context) -> Opener:
        url = await asyncio.to_thread(_served, self.version)
        context.http.trust(url)
        settings = {"url": url, "body": _BODY, "timeout": self.timeout, **{part: part for part in PARTS}}
        return await HttpAgent.model_validate(settings).connect(context)
