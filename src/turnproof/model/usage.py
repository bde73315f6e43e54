"""Tokens and what they cost: reading them as agents report them, and the prices that the user sets.

A count that is missing or unreadable is left out and never taken as zero, so a check on it is `unknown`.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from turnproof.model.base import Model, listed
from turnproof.model.figures import COST, INPUT_TOKENS, OUTPUT_TOKENS, FigureValues

_SPELLINGS = {
    INPUT_TOKENS.name: ("input_tokens", "prompt_tokens", "inputTokens", "promptTokens"),
    OUTPUT_TOKENS.name: ("output_tokens", "completion_tokens", "outputTokens", "completionTokens"),
    COST.name: ("cost",),
}
# Anthropic counts these beside `input_tokens`. OpenAI's cached tokens are part of its count.
_CACHED_INPUT = ("cache_read_input_tokens", "cache_creation_input_tokens")
_LARGEST = 1e15


class Prices(Model):
    """What a million tokens cost, in your own currency."""

    input: float = Field(ge=0, le=_LARGEST, description="The price of a million input tokens.")
    output: float = Field(ge=0, le=_LARGEST, description="The price of a million output tokens.")

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        """What so many tokens cost."""
        return round((input_tokens * self.input + output_tokens * self.output) / 1_000_000, 12)

    def applied_to(self, figures: FigureValues) -> FigureValues:
        """A reply's figures with the cost of its tokens. A cost that the agent reported stays."""
        if COST.name in figures or not figures.keys() >= {INPUT_TOKENS.name, OUTPUT_TOKENS.name}:
            return figures
        return figures | {COST.name: self.cost(figures[INPUT_TOKENS.name], figures[OUTPUT_TOKENS.name])}


def usage_figures(usage: Any) -> FigureValues:
    """The figures in a turn's `usage`: one object, or a list with an object for each call of a model.

    A sum is given only if every call reports its part.
    """
    calls = [_of_one_call(call) for call in listed(usage) or ()]
    reported = [name for name in _SPELLINGS if calls and all(name in call for call in calls)]
    return {name: round(sum(call[name] for call in calls), 12) for name in reported}


def _of_one_call(usage: Any) -> FigureValues:
    if not isinstance(usage, Mapping):
        return {}
    figures = {}
    for name, keys in _SPELLINGS.items():
        for key in keys:
            if (amount := _amount(usage.get(key))) is not None:
                figures[name] = amount
                break
    if "input_tokens" in usage and INPUT_TOKENS.name in figures:
        figures[INPUT_TOKENS.name] += sum(_amount(usage.get(key)) or 0 for key in _CACHED_INPUT)
    if figures.keys() >= {INPUT_TOKENS.name, OUTPUT_TOKENS.name}:
        # Some services count a model's reasoning only in the total. It is billed as output.
        rest = (_amount(usage.get("total_tokens")) or 0) - figures[INPUT_TOKENS.name]
        figures[OUTPUT_TOKENS.name] = max(figures[OUTPUT_TOKENS.name], rest)
    return figures


def _amount(value: Any) -> float | None:
    """A number that is not negative. It may be text, which is how JSON carries a decimal."""
    try:
        amount = float(value)
    except TypeError, ValueError, OverflowError:
        return None
    return amount if 0 <= amount < _LARGEST and not isinstance(value, bool) else None
