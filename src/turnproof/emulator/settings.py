"""How the emulated agent and its services behave."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(slots=True, kw_only=True)
class EmulatorSettings:
    """Read at each use, so a test may change them while the emulator runs. Times are in seconds."""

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

    discovery: bool = True
    json_only: bool = False

    transcripts: bool = True
    transcript_delay: float = 0
    transcript_row_size: int = 1_000_000
    page_size: int = 5000
    app_id: str = "emulator-app"
    telemetry_delay: float = 0

    retry_after: int | None = 1
    late_by: float = 2
    oversize: int = 17 * 1024 * 1024
