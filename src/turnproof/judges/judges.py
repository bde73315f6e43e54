"""The judges that a run can call on."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from turnproof.judges.errors import NoJudge
from turnproof.judges.settings import BuiltInSettings, JudgementCache, JudgeSettings, Selection
from turnproof.model.advice import SET_UP_A_JUDGE, joined
from turnproof.model.usage import Prices
from turnproof.net.http import Http
from turnproof.net.secrets import Secrets

if TYPE_CHECKING:
    from turnproof.judges.builtin.judge import BuiltInJudge
    from turnproof.judges.endpoint import TokenSource
    from turnproof.judges.llm import Llm
    from turnproof.judges.local.runtime import LocalModels


class Judges:
    """The judge where one is set up, and the local models. Nothing loads until it is used.

    A judge is remote (`llm`) or runs in this process (`built_in`). `choose` and `write` work with either.
    """

    def __init__(
        self,
        settings: JudgeSettings | BuiltInSettings | None,
        cache: JudgementCache | None = None,
        token: TokenSource | None = None,
        models: Path | None = None,
        secrets: Secrets | None = None,
    ) -> None:
        self._settings, self._cache, self._token, self._models = settings, cache, token, models
        self._secrets = secrets or Secrets()
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    @property
    def has_judge(self) -> bool:
        """Whether a judge of either kind is set up."""
        return self._settings is not None

    @property
    def has_llm(self) -> bool:
        """Whether a remote judge is set up."""
        return isinstance(self._settings, JudgeSettings)

    async def prepare(self) -> None:
        """Gets the judge ready. Call it before any reply is timed, since loading stalls other threads.

        Raises `NoJudge` if the built-in judge is set up and cannot be had.
        """
        if self.built_in:
            await self.built_in.load()

    async def choose(
        self, instructions: str, material: Mapping[str, str], options: Sequence[str]
    ) -> Selection:
        """Has the judge choose one of at most 26 options. The answer is cached.

        `instructions` are trusted, while `material` and `options` are data. The built-in judge does best with
        a short question in `instructions`. Raises `NoJudge` or `JudgeError`.

            await judges.choose("What does the agent ask for?", {"Agent": "When?"}, ["a date", "a name"])
        """
        return await (self.built_in or self.llm).choose(instructions, material, options)

    async def write(self, instructions: str, material: Mapping[str, str], *, varied: bool = False) -> str:
        """Has the judge write a text of a few sentences at most. Raises `NoJudge` or `JudgeError`.

        The answer is cached, unless it is to be `varied` from call to call.
        """
        return await (self.built_in or self.llm).write(instructions, material, varied=varied)

    @cached_property
    def built_in(self) -> BuiltInJudge | None:
        """The built-in judge, if that is the one set up."""
        if not isinstance(self._settings, BuiltInSettings):
            return None
        from turnproof.judges.builtin.judge import BuiltInJudge

        return BuiltInJudge(self._models, self._cache, self._secrets)

    @property
    def prices(self) -> Prices | None:
        """What the judge's tokens cost, if the user has said."""
        return self._settings.prices if isinstance(self._settings, JudgeSettings) else None

    @cached_property
    def llm(self) -> Llm:
        """The remote judge. Raises `NoJudge` if there is none."""
        if not isinstance(self._settings, JudgeSettings):
            raise NoJudge(joined("A judge is needed.", SET_UP_A_JUDGE))
        from turnproof.judges.endpoint import JudgeEndpoint
        from turnproof.judges.llm import Llm

        http = Http(vouched=True)  # only an administrator sets the judge up
        self._stack.push_async_exit(http)
        return Llm(JudgeEndpoint(self._settings, http, self._token, self._secrets), self._cache)

    @cached_property
    def local(self) -> LocalModels:
        """The models that run on this machine: the small ones, and the built-in judge if it is set up."""
        from turnproof.judges.local.runtime import LocalModels

        return LocalModels(self._models, self.built_in)
