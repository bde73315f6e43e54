"""The benchmark's job in pydantic-evals. It has no store, so its report is written once, at the end."""

import asyncio
import csv
import json
import sys
from pathlib import Path

import aiohttp
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains, EqualsExpected
from pydantic_evals.reporting import EvaluationReportAdapter


async def main(url: str, concurrency: int) -> None:
    with Path("cases.csv").open(encoding="utf-8", newline="") as file:  # noqa: ASYNC230
        cases = [
            Case(
                inputs=row["question"],
                expected_output=row["expected"],
                evaluators=(Contains(row["expected"]),),
            )
            for row in csv.DictReader(file)
        ]
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def ask(question: str) -> str:
            async with session.post(url, json={"message": question}) as answer:
                return (await answer.json())["reply"]

        dataset = Dataset(name="benchmark", cases=cases, evaluators=[EqualsExpected()])
        report = await dataset.evaluate(ask, max_concurrency=concurrency, progress=False)
    Path("report.json").write_bytes(EvaluationReportAdapter.dump_json(report))  # noqa: ASYNC240
    passed = sum(all(check.value for check in case.assertions.values()) for case in report.cases)
    mean = sum(case.task_duration for case in report.cases) / len(report.cases)
    print(json.dumps({"passed": passed, "latency_ms": 1000 * mean}))


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
