"""Inspect AI's model-graded scorer with four graders: `with_inspect.py SUBMISSIONS ADDRESS`."""

import json
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ModelOutput, get_model
from inspect_ai.scorer import model_graded_qa
from inspect_ai.solver import Generate, Solver, TaskState, solver

path, address = sys.argv[1:]
rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


@solver
def submitted() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.output = ModelOutput.from_content("solver", rows[int(state.sample_id) - 1]["text"])
        return state

    return solve


config = GenerateConfig(max_connections=16)
graders = [get_model(f"openai-api/bench/judge-{n}", base_url=address, api_key="none", config=config) for n in range(4)]
task = Task(
    dataset=[Sample(input=row["problem"], target="A complete proof.") for row in rows],
    solver=submitted(),
    scorer=model_graded_qa(model=graders),
)
[log] = eval(task, model="mockllm/model", max_samples=16, display="none")
assert log.status == "success", log.error
