"""Refusing an option that takes one value but was given several. The parser would silently keep the last."""

from collections import Counter
from typing import Any

from typer.core import TyperGroup, TyperOption

from turnproof.model.errors import TurnproofError


class StrictGroup(TyperGroup):
    """The group of all commands."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        """Finds the command, and looks over its options before it runs."""
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            # Other mistakes are left to the real parse, which reports them with the command's usage.
            lenient = command.context_class(command, parent=ctx, resilient_parsing=True)
            _values, _leftover, given = command.make_parser(lenient).parse_args(list(rest))
            for option, times in Counter(given).items():
                if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                    raise TurnproofError(
                        f"{option.opts[0]} was given {times} times, but takes one value. "
                        "Run the command once for each."
                    )
        return name, command, rest
