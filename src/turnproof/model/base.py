"""What all typed data shares, and the limits on its size."""

import math
import re
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

MAX_CASES = 100_000
MAX_TURNS = 200
MAX_MESSAGE_CHARACTERS = 100_000
MAX_FILE_BYTES = 100 * 1024 * 1024
MAX_UNPACKED_BYTES = 500 * 1024 * 1024
MAX_REPLY_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 100


def _describe_without_python(schema: dict[str, Any], model: type[BaseModel]) -> None:
    """Editors show a schema's description to people who write YAML, so the part for programmers is cut."""
    summary, *for_programmers = re.split(r"\n\n\s*(?:Args|Example):", model.__doc__ or "")
    if for_programmers:
        schema["description"] = summary


class Model(BaseModel):
    """Typed data that refuses unknown fields."""

    # A command uses few of the models that it imports, so each builds its validator on first use.
    model_config = ConfigDict(
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
        json_schema_extra=_describe_without_python,
    )


class Bare(str):
    """An unquoted number or boolean in a file. A text field gets it as written, so `007` stays `007`."""

    __slots__ = ()

    def typed(self) -> bool | int | float | str:
        """The value that it has in JSON data."""
        if self.lower() in ("true", "false"):
            return self.lower() == "true"
        if not math.isfinite(float(self)):
            return str(self)
        return int(self) if self.lstrip("-").isdigit() else float(self)


def as_data(value: Any, depth: int = 0) -> Any:
    """The value as plain JSON data."""
    if depth > MAX_DEPTH:
        raise ValueError(f"the data is nested more than {MAX_DEPTH} deep")
    if isinstance(value, Bare):
        return value.typed()
    if isinstance(value, dict):
        return {str(key): as_data(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(item, depth + 1) for item in value]
    return value


Json = Annotated[Any, BeforeValidator(lambda value: as_data(value))]
JsonObject = Annotated[dict[str, Any], BeforeValidator(lambda value: as_data(value))]


def listed(value: Any) -> Any:
    """Lets one value stand where a list is due."""
    return value if value is None or isinstance(value, (list, tuple)) else [value]


Texts = Annotated[list[str], BeforeValidator(listed)]


def now() -> datetime:
    """The time, in UTC."""
    return datetime.now(UTC)
