import re
from pathlib import Path

from turnproof.checks.registry import build_check
from turnproof.formats.documents import Document
from turnproof.judges.settings import JudgeSettings
from turnproof.model.testset import Rubric

PAGE = Path(__file__).parents[2] / "docs" / "judge.md"


def test_the_manuals_examples_are_valid():
    blocks = re.findall(r"```yaml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)
    examples = [Document(PAGE.name, block).data for block in blocks]
    checks = [build_check(spec) for example in examples for spec in example.get("checks", ())]
    rubrics = [Rubric(**rubric) for example in examples for rubric in example.get("rubrics", {}).values()]
    judges = [JudgeSettings(**example["judge"]) for example in examples if "judge" in example]
    assert checks and rubrics and judges
