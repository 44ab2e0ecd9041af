"""A bare, untuned loop: `with_litellm.py SUBMISSIONS ADDRESS`. It parses nothing and stores nothing."""

import asyncio
import json
import sys
from pathlib import Path

import litellm


async def main(path: str, address: str) -> None:
    room = asyncio.Semaphore(64)

    async def ask(row: dict[str, str], judge: int) -> object:
        messages = [{"role": "user", "content": f"Review this.\n{row['problem']}\n{row['text']}"}]
        async with room:
            return await litellm.acompletion(model=f"openai/judge-{judge}", api_base=address, messages=messages)

    rows = map(json.loads, Path(path).read_text(encoding="utf-8").splitlines())  # noqa: ASYNC240
    await asyncio.gather(*(ask(row, judge) for row in rows for judge in range(4)))


asyncio.run(main(*sys.argv[1:]))
