"""Four LLMJudge evaluators of pydantic-evals: `with_pydantic_evals.py SUBMISSIONS ADDRESS`."""

import json
import sys
from pathlib import Path

from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import LLMJudge

path, address = sys.argv[1:]
rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]
provider = OpenAIProvider(base_url=address, api_key="none")
judges = [
    LLMJudge(rubric="A complete proof.", model=OpenAIChatModel(f"judge-{n}", provider=provider)) for n in range(4)
]


async def submitted(number: int) -> str:
    return f"{rows[number]['problem']}\n{rows[number]['text']}"


dataset = Dataset(name="bench", cases=[Case(inputs=number) for number in range(len(rows))], evaluators=judges)
report = dataset.evaluate_sync(submitted, max_concurrency=16, progress=False)
assert not report.failures
assert not any(case.evaluator_failures for case in report.cases), report.cases[0].evaluator_failures
