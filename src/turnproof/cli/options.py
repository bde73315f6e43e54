"""Arguments and options that several commands share."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option
from typer.core import TyperGroup, TyperOption

from turnproof.model.errors import TurnproofError

if TYPE_CHECKING:
    from turnproof.formats.imported import ReadOptions


RunArgument = Annotated[str, Argument(metavar="RUN", help="A run's id, a unique prefix of one, or `last`.")]
AgentOption = Annotated[
    str | None, Option("--agent", "-a", metavar="NAME", help="The agent. Needed where there are several.")
]
ProfileOption = Annotated[str | None, Option("--profile", metavar="NAME", help="The identity to test as.")]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON document on standard output.")]
CheckOption = Annotated[
    list[str] | None,
    Option(
        "--check",
        metavar="CHECK",
        help="A check as YAML, such as 'contains: 25'. It replaces all the set's checks.",
    ),
]
ConcurrencyOption = Annotated[
    int | None,
    Option("--concurrency", "-c", metavar="N", help="How many conversations speak at once, from 1 to 1,000."),
]
NameOption = Annotated[str | None, Option("--name", help="A name for the run.")]
OutputOption = Annotated[
    list[Path] | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Also write a file: .csv, .xlsx, .json, .xml (JUnit), .md or .html.",
    ),
]
MinPassRateOption = Annotated[
    float | None,
    Option("--min-pass-rate", min=0, max=100, metavar="P", help="Exit 0 if at least P percent pass."),
]
BaselineOption = Annotated[
    str | None,
    Option(
        "--baseline",
        metavar="RUN",
        help="Exit 0 if nothing got worse since this run, or exported .json file.",
    ),
]
ConfirmOption = Annotated[
    bool,
    Option(
        "--confirm", help="Send again what flipped against the baseline, until it is regressed or unstable."
    ),
]
NoWaitOption = Annotated[
    bool, Option("--no-wait", help="Do not wait for late evidence; `resume` fetches it.")
]
SheetOption = Annotated[str | None, Option("--sheet", help="Of a workbook, only this sheet.")]
ColumnOption = Annotated[
    list[str] | None,
    Option("--column", metavar="ROLE=HEADER", help="What a column holds, such as question=Frage."),
]
NoHeaderOption = Annotated[bool, Option("--no-header", help="The first row is a case too.")]
EncodingOption = Annotated[
    str | None, Option("--encoding", help="Such as windows-1252, if it is misdetected.")
]
SeparatorOption = Annotated[str | None, Option("--separator", help="Such as ; or tab, if it is misdetected.")]


def read_options(
    sheet: str | None, columns: list[str] | None, no_header: bool, encoding: str | None, separator: str | None
) -> ReadOptions:
    """How to read a file, from the five options above."""
    from turnproof.formats.imported import ReadOptions

    mapping = {}
    for pair in columns or ():
        role, equals, header = pair.partition("=")
        if not equals:
            raise TurnproofError(
                f'--column "{pair}" lacks its role. Write ROLE=HEADER, as in question={pair}.'
            )
        mapping[role.strip().lower()] = header.strip()
    return ReadOptions(encoding, separator, sheet, mapping, has_header=not no_header)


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
