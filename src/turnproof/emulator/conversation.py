"""The emulator's state: its settings, and the log of each conversation."""

import itertools
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

Activity = dict[str, Any]
Channel = Literal["http", "directline", "engine"]


def new_id() -> str:
    return str(uuid.uuid4())


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


class LoggedActivity(NamedTuple):
    """An activity as the platform logs it, whether or not the user saw it."""

    at: float
    from_user: bool
    activity: Activity


class Telemetry(NamedTuple):
    """A row of Application Insights' customEvents."""

    at: float
    name: str
    dimensions: dict[str, str]


class Dependency(NamedTuple):
    """A row of Application Insights' dependencies: one span."""

    at: float
    name: str
    trace_id: str
    id: str
    parent_id: str
    success: bool
    dimensions: dict[str, str]


@dataclass
class EmulatedConversation:
    """One user's conversation, on one channel."""

    channel: Channel
    id: str = field(default_factory=new_id)
    state: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)
    turns: int = 0
    open_turns: int = 0
    log: list[LoggedActivity] = field(default_factory=list)
    telemetry: list[Telemetry] = field(default_factory=list)
    dependencies: list[Dependency] = field(default_factory=list)
    connected: list[EmulatedConversation] = field(default_factory=list)
    schema_name: str | None = None  # of a connected agent
    locale: str | None = None
    user_token: str | None = None
    consents: set[str] = field(default_factory=set)
    awaiting_sign_in: Activity | None = None
    awaiting_consent: tuple[str, Activity] | None = None
    _numbers: itertools.count[int] = field(default_factory=itertools.count)

    @property
    def channel_id(self) -> str:
        return "directline" if self.channel == "directline" else "pva-published-engine-direct"

    def stamp(self, activity: Activity, *, from_user: bool) -> Activity:
        """Give an activity its id, time and address, and log it."""
        now = time.time()
        stamped = {
            **activity,
            "timestamp": iso(now),
            "channelId": self.channel_id,
            "conversation": {"id": self.id},
        }
        if from_user or "id" not in stamped:
            numbered = self.channel == "directline"
            stamped["id"] = f"{self.id}|{next(self._numbers):07}" if numbered else new_id()
        if stamped["type"] != "typing":
            self.log.append(LoggedActivity(now, from_user, stamped))
        return stamped

    def restart_ids(self) -> None:
        self._numbers = itertools.count()

    def track(self, name: str, **dimensions: str) -> None:
        self.telemetry.append(Telemetry(time.time(), name, dimensions))


@dataclass(slots=True, kw_only=True)
class EmulatorSettings:
    """How the emulator answers, with times in seconds. A test may change them while it runs."""

    schema_name: str = "tp_agent"
    runtime: Literal["standard", "new"] = "standard"
    live_traces: bool = True
    plan_finished: bool = True
    turn_complete: bool = False
    reply_to_id: bool = True
    shared: bool = True

    quota: Sequence[tuple[int, float]] = ()
    capacity: int | None = None

    secret: str = "emulator-secret"
    accepts_token: Callable[[str], bool] = bool
    sign_in_code: str = "123456"

    token_lifetime: float = 1800
    post_waits: bool = False
    post_timeout: float = 15
    sockets: bool = True
    keep_alive: float = 15
    regional_host: str | None = None

    discovery: bool = True
    json_only: bool = False
    refuses_applications: bool = False

    agent_id: str = "00000000-0000-4000-8000-000000000001"
    studio_sets: dict[str, dict[str, str]] = field(default_factory=dict)
    evaluations_a_day: int = 20
    connections: dict[str, str] | None = field(default_factory=dict)

    transcripts: bool = True
    transcript_depth: Literal["Basic", "Global"] = "Global"
    shows_privileges: bool = True
    transcript_delay: float = 0
    transcript_row_size: int = 1_000_000
    page_size: int = 5000
    app_id: str = "emulator-app"
    telemetry_delay: float = 0
    agent_telemetry: bool = True
    environment_telemetry: bool = True

    retry_after: int | None = 1
    late_by: float = 2
    oversize: int = 17 * 1024 * 1024
