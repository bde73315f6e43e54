import asyncio

import yaml

from tests.emulator.clients import chat
from turnproof.emulator import Emulator
from turnproof.emulator.help_desk import TEST_SET, help_desk


async def test_the_versions_differ_in_exactly_three_cases(web):
    async def hold(emulator, case):
        said = [turn.get("ask") or turn["press"] for turn in case.get("turns", [case])]
        return [await (await chat(web, emulator, text, case["name"])).json() for text in said]

    async def differs(case):
        before, after = await asyncio.gather(hold(first, case), hold(second, case))
        return case["name"] if before != after else None

    cases = yaml.safe_load(TEST_SET.read_bytes())["cases"]
    cases = [case for case in cases if case["name"] != "Book leave"]  # its questions come at random
    async with Emulator(help_desk(1)) as first, Emulator(help_desk(2)) as second:
        changed = await asyncio.gather(*map(differs, cases))

    assert list(filter(None, changed)) == ["Parental leave", "Connect to the VPN", "Reset a password"]
