"""A gate as a test set or turnproof.yaml states it. `model/gates.py` applies it to a run."""

from collections.abc import Collection
from typing import Annotated, Self

from pydantic import AfterValidator, Field
from pydantic.json_schema import SkipJsonSchema

from turnproof.model.base import Model


def percentage(rate: float) -> float:
    """Refuses a rate such as 0.9, which as a percentage would let nearly any run pass."""
    if not (rate == 0 or 1 < rate <= 100):
        raise ValueError(
            f"The least pass rate is a percentage, above 1 and up to 100, not {rate:g}. For 0.9, write 90."
        )
    return rate


Percentage = Annotated[float, AfterValidator(percentage)]


class GateSettings(Model):
    """What a run must achieve. A case that none of these covers must pass."""

    min_pass_rate: Percentage | None = Field(None, description="The least pass rate, in percent.")
    tags: dict[str, Percentage] = Field(
        default_factory=dict, description="For a tag, the least pass rate of its cases."
    )
    each_case: Percentage | None = Field(
        None, description="With repeats, the share of passes that every case needs, in percent."
    )
    sets: SkipJsonSchema[dict[str, GateSettings]] = Field(
        default_factory=dict, exclude_if=lambda sets: not sets
    )
    """In the run of a folder, each set's own gate, under the tag that all its cases have."""

    def __bool__(self) -> bool:
        return self.covers_every_case or bool(self.tags) or any(self.sets.values())

    @property
    def covers_every_case(self) -> bool:
        """Whether it states a rate for all the cases, whatever their tags."""
        return self.min_pass_rate is not None or self.each_case is not None

    def overridden_by(self, other: GateSettings | None) -> GateSettings:
        """These settings, with each that `other` states in its place. Tags are replaced one by one."""
        if other is None:
            return self
        return GateSettings(
            min_pass_rate=self.min_pass_rate if other.min_pass_rate is None else other.min_pass_rate,
            tags=self.tags | other.tags,
            each_case=self.each_case if other.each_case is None else other.each_case,
            sets={name: own.overridden_by(other) for name, own in self.sets.items()} or other.sets,
        )

    def for_tags(self, present: Collection[str]) -> Self:
        """The same without the rates of other tags."""
        return self.model_copy(
            update={"tags": {tag: rate for tag, rate in self.tags.items() if tag in present}}
        )


def tag_within(set_tag: str, tag: str) -> str:
    """In the run of a folder, the tag under which one set's cases with a gated tag are counted."""
    return f"{set_tag}: {tag}"
