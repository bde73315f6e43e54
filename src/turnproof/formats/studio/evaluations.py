"""Copilot Studio's own definitions of a test set and of a case."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from turnproof.model.base import Texts


class _Definition(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_settings(cls, data: Any) -> Any:
        return (
            {key: item for key, item in data.items() if item is not None} if isinstance(data, dict) else data
        )


class StudioLabel(_Definition):
    """A finding of a Custom method."""

    name: str
    description: str = ""
    outcome: str


class StudioGrader(_Definition):
    """A test method."""

    kind: str
    threshold: float | None = Field(None, ge=0, le=100)
    name: str | None = None
    instructions: str | None = None
    labels: list[StudioLabel] = []


class StudioStep(_Definition):
    """A topic or tool that is expected."""

    kind: str = ""
    schema_name: str


class Expectations(_Definition):
    """What a case holds for the methods that need more than an expected response."""

    expected_keywords: Texts = []
    expected_execution_steps: list[StudioStep] = []


class Row(Expectations):
    """A single-response case."""

    input: str
    expected_output: str | None = None


class Activity(_Definition):
    """One message of a conversation. Its text stands in `activity`, or beside it."""

    activity: str | dict[str, Any]
    text: Texts = []
    expected_output: str | None = None


class Evaluation(Expectations):
    """A set, a list of single-response cases, or a conversation: `kind` says which."""

    kind: str = ""
    display_name: str | None = None
    graders: list[StudioGrader] = []
    rows: list[Row] = []
    activities: list[Activity] = []
    extension_data: dict[str, Any] = {}
