"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
    Option("--concurrency", "-c", min=1, max=1000, metavar="N", help="How many conversations speak at once."),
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
        help="Exit 0 if no case regressed since this run, or exported .json file.",
    ),
]
NoWaitOption = Annotated[
    bool, Option("--no-wait", help="Do not wait for late evidence; `resume` fetches it.")
]
