"""The benchmark's job in inspect-ai, with its log on and its display off."""

import json
import sys
from functools import cache

import aiohttp
import inspect_ai
from inspect_ai.dataset import FieldSpec, csv_dataset
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import exact, includes
from inspect_ai.solver import solver

URL, CONCURRENCY = sys.argv[1], int(sys.argv[2])


@cache
def session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))


@solver
def ask():
    async def solve(state, _generate):
        async with session().post(URL, json={"message": state.input_text}) as answer:
            state.output = ModelOutput.from_content("agent", (await answer.json())["reply"])
        return state

    return solve


dataset = csv_dataset("cases.csv", FieldSpec(input="question", target="expected"))
[log] = inspect_ai.eval(
    inspect_ai.Task(dataset=dataset, solver=ask(), scorer=[includes(), exact()]),
    model=None,
    max_samples=CONCURRENCY,
    display="none",
    log_realtime=False,
    score_display=False,
)
share = min(next(iter(score.metrics.values())).value for score in log.results.scores)
print(json.dumps({"passed": round(share * log.results.completed_samples)}))
