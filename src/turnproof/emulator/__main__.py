"""`python -m turnproof.emulator`: serve a script until Ctrl-C."""

import argparse
import asyncio
import contextlib
import json
import pkgutil
from typing import Any

from turnproof.emulator.help_desk import help_desk
from turnproof.emulator.server import Emulator, echo
from turnproof.emulator.turn import Script

SCRIPTS: dict[str, Script] = {"help-desk": help_desk(1), "help-desk-2": help_desk(2), "echo": echo}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m turnproof.emulator", description="Serve a scripted agent."
    )
    parser.add_argument(
        "script", nargs="?", default="help-desk", help=f"{', '.join(SCRIPTS)} or MODULE:FUNCTION"
    )
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--set", type=assignment, action="append", default=[], metavar="SETTING=VALUE")
    parser.add_argument("--fault", type=assignment, action="append", default=[], metavar="FAULT=CHANCE")
    parser.add_argument("--seed", type=int, default=0, help="of the faults")
    arguments = parser.parse_args()
    try:
        script = SCRIPTS.get(arguments.script) or pkgutil.resolve_name(arguments.script)
        emulator = Emulator(script, port=arguments.port, **dict(arguments.set))
        emulator.faults.randomly(seed=arguments.seed, **dict(arguments.fault))
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        parser.error(str(error))
    try:
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(serve(emulator))
    except OSError as error:
        parser.error(str(error))


def assignment(text: str) -> tuple[str, Any]:
    """NAME=VALUE, where the value is JSON or else plain text."""
    name, value = text.split("=", 1)
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


async def serve(emulator: Emulator) -> None:
    async with emulator:
        names = ("url", "chat_url", "token_endpoint", "engine_url")
        print("\n".join(f"{name}: {getattr(emulator, name)}" for name in names), flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    main()
